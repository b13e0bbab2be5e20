# Chromium's Core ML back end, going by its source. Not saved from a Mac.
limits:
  input output: float int32 0-5
  constant: float int32 uint32 int8 uint8 int4 uint4 0-5
  cast reshape slice: float int32 int8 uint8 0-5
  gather gatherND: {input output: float int32 int8 uint8 0-5, indices: int32 0-5}
  gatherElements: {input output: float int32 1-5, indices: int32 1-5}
  scatterElements scatterND: {input updates output: float int32 0-5, indices: int32 1-5}
  where: {condition: uint8 0-5, trueValue falseValue output: float int32 0-5}
  concat expand identity reverse split tile transpose: float int32 0-5
  abs add cumulativeSum div max min mul neg pow sign sub: float int32 0-5
  reduceL1 reduceMax reduceMin reduceSum reduceSumSquare: float int32 0-5
  argMax argMin: {input: float int32 1-5, output: int32 0-5}
  equal notEqual greater greaterOrEqual lesser lesserOrEqual:
    {a b: float int32 0-5, output: uint8 0-5}
  isInfinite isNaN: {a: float 0-5, output: uint8 0-5}
  logicalAnd logicalNot logicalOr logicalXor: uint8 0-5
  dequantizeLinear: {input zeroPoint: int8 uint8 0-5, scale output: float 0-5}
  quantizeLinear: {input scale: float 0-5, zeroPoint output: int8 uint8 0-5}
  ceil clamp cos elu erf exp floor gelu hardSigmoid hardSwish leakyRelu linear log: float 0-5
  pad prelu reciprocal relu roundEven sigmoid sin softmax softplus softsign sqrt: float 0-5
  tan tanh triangular reduceL2 reduceLogSum reduceLogSumExp reduceMean reduceProduct: float 0-5
  batchNormalization instanceNormalization layerNormalization gemm matmul: float 0-5
  averagePool2d l2Pool2d maxPool2d conv2d convTranspose2d resample2d: float 0-5
  gru gruCell lstm lstmCell: float 0-5
