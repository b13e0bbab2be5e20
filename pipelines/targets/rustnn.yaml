# Valid WebNN that pywebnn 0.5.12 (rustnn on ONNX Runtime) also computes correctly.
extends: webnn

limits:
  # It has no packed 4-bit data.
  input constant output cast: float int32 uint32 int64 uint64 int8 uint8
  # It computes the other types in one that loses bits: integers in float32, float16 in int64.
  div pow prelu sub triangular: float
  argMax argMin: {input: float32 int32 int64 int8 uint8}
  reduceL1 reduceProduct reduceSum reduceSumSquare cumulativeSum: float int32 int64
  reduceMax reduceMin: float int32 int64 int8 uint8
  dequantizeLinear: {input zeroPoint: int8 uint8}
  quantizeLinear: {zeroPoint output: int8 uint8}
  # ONNX Runtime has no other kernels, or wrong ones.
  maxPool2d: float int8 uint8
  resample2d softplus: float32
  sign: float32 int64 int32 int8
  where: {trueValue falseValue output: float int32 uint32 int64 int8 uint8}

quirks:
  - unclamped-indices
  - no-packed-constants
  - no-recurrent-operators
  - drops-optional-operands
  - static-blocks
  - no-split
  - resamples-from-corners
  - onnx-pooling
  - limits
  - options-are-float32
  - reduces-in-float64
  - quantize-overflows
  # Each of these builds nodes that an earlier one must see.
  - dynamic-sizes
  - declared-sizes
  - zero-copies-a-size
  - dynamic-sizes
  - unchecked-sizes
  - limits
  - lost-shapes
