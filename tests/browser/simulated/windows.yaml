# Chromium's ONNX Runtime back end, going by `context_impl_ort.cc`. Not saved from a PC.
# Listed is where it takes less than the back end that these tests run on, whose limits hold too.
extends: chromium
limits:
  gather gatherElements gatherND: {indices: int32 int64}
  where: {trueValue falseValue output: float uint8 int32 int64}
  reshape concat: float int32 uint32 int64 uint64 int8 uint8
  triangular: float int64
  dequantizeLinear: {input: int4 uint4 int8 uint8}
  quantizeLinear: {zeroPoint output: int4 uint4 int8 uint8}
