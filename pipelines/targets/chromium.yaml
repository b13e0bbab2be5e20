# Valid WebNN that Chromium 147 to 158 (TFLite on the CPU) also compute correctly.
extends: webnn

# What opSupportLimits() says in 147.
limits:
  input constant output: float int32 uint32 int64 uint64 int8 uint8 int4 0-8
  reshape: float int32 uint32 int64 uint64 int8 uint8 int4 0-8
  concat: float int32 uint32 int64 uint64 int8 uint8 int4 1-8
  cast expand: float int32 uint32 int64 int8 uint8 0-8
  identity: float int32 int64 int8 uint8 0-8
  split: float int32 int64 int8 uint8 1-8
  transpose: float int32 int64 int8 uint8 0-6
  slice: float int32 uint32 int64 int8 uint8 0-5
  reverse: float int32 int8 uint8 0-8
  tile: float int32 int64 uint8 0-8
  pad: float int32 int64 uint8 0-5
  triangular: float int32 uint32 int64 2-6
  gather: {input: float int32 int64 int8 uint8 1-8, indices: int32 uint32 int64 0-8, output: 0-8}
  gatherElements gatherND:
    {input: float int32 int64 int8 uint8 1-8, indices: int32 uint32 int64 1-8}
  scatterElements scatterND:
    {input updates output: float int32 uint32 int64 int8 1-8, indices: int32 1-8}

  ceil cos exp floor gelu leakyRelu log roundEven sin sqrt tan tanh: float 0-8
  hardSigmoid hardSwish linear sigmoid softplus softsign layerNormalization: float 0-6
  clamp elu erf reciprocal: float 0-5
  prelu: float 0-4
  abs sign: float int32 0-8
  neg: float int32 int64 0-8
  relu: float int32 int64 int8 0-5
  add sub: float int32 int64 0-6
  mul: float int32 uint32 int64 0-6
  div: float int32 0-5
  pow: float int32 0-4
  max min: float int32 int64 int8 uint8 0-5
  equal notEqual greater greaterOrEqual lesser lesserOrEqual:
    {a b: float int32 int64 0-4, output: uint8 0-4}
  isInfinite isNaN: {a: float 0-4, output: uint8 0-4}
  logicalAnd logicalOr logicalXor: uint8 0-4
  logicalNot: uint8 0-8
  where: {condition: uint8 0-5, trueValue falseValue output: float int32 uint32 int64 int8 0-5}

  reduceL2 reduceLogSum reduceLogSumExp reduceMean: float 0-8
  reduceL1 reduceSumSquare: float int32 0-8
  reduceMax reduceMin reduceProduct reduceSum: float int32 int64 0-8
  argMax argMin: {input: float int32 int8 uint8 1-8, output: int32 int64 0-8}
  cumulativeSum: float int32 int64 1-8
  softmax: float 1-6
  batchNormalization: float 1-5
  matmul: float 2-5
  averagePool2d l2Pool2d maxPool2d resample2d: float
  dequantizeLinear: {input zeroPoint: int32 int8 uint8 int4 0-6, scale output: float 0-6}
  quantizeLinear: {input scale: float 0-5, zeroPoint output: int32 int8 uint8 0-5}

caps:
  # Rank 5 is the most on macOS, and for some of these in 158. Merging axes gets there.
  abs add cast ceil cos exp floor gelu hardSigmoid hardSwish identity leakyRelu linear log: 0-5
  logicalNot mul neg roundEven sigmoid sign sin softplus softsign sqrt sub tan tanh: 0-5
  reduceL1 reduceL2 reduceLogSum reduceLogSumExp reduceMax reduceMean reduceMin: 0-5
  reduceProduct reduceSum reduceSumSquare argMax argMin cumulativeSum softmax: 0-5
  expand layerNormalization reverse split tile transpose triangular: 0-5
  # macOS lacks these for integers, and concat and max are as fast.
  pad relu: float
  # What it advertises and then fails to build.
  concat: float int32 uint32 int64 int8 uint8 1-5
  scatterND: {input updates output: float int32 int64 int8}
  gather: {input output: 0-5, indices: 0-4}
  gatherND: {indices: 0-4}
  # A negative exponent stops the whole graph with no error, and an overflow does not wrap.
  pow: float

max_constant_bytes: 134217728
# 147 loses its context from 1.45 GiB on, and 158 refuses 1.64 GiB. Both build this much.
max_weight_bytes: 1500000000
integer_kernels: true

# Sizes stay expressions here, as the module computes them; so no `dynamic-sizes`.
quirks:
  - inexact-quantization
  - no-uint4-weights
  - slow-quantized-weights
  - slow-matrix-products
  - large-constants
  - constant-element-indices
  - scatter-adds-duplicates
  - no-edge-padding
  - pools-pad-with-zeros
  - plain-transposed-convolution
  - depthwise-spreads-nan
  - softplus-overflows
  - log-sum-exp-overflows
  - triangular-multiplies
  - positions-lose-kept-axis
  - nearest-rounds-otherwise
  - prelu-broadcasts-one-way
  - no-ifgo-layout
  - denormals-are-zero
  - sines-exceed-one
  - nan-is-lost
  - root-of-infinity
  - log-of-infinity
  - integer-division-fails
  - limits
  - softmax-loses-transposes
