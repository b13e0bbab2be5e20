"""QuantizeLinear and its relatives: per tensor, per axis and per block."""

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.constants import filled
from webnn_graph.ir.decompositions.integers import SIXTEEN_BIT_TYPES
from webnn_graph.ir.decompositions.quantization import dequantized, quantized, repeated
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.protobuf.tensor_import import element_type
from webnn_graph.ir.onnx.rules import MICROSOFT, rule
from webnn_graph.ir.packing import as_float
from webnn_graph.ir.sizes import assume_equal


def laid(parameter: Value, axis: int, rank: int) -> Value:
    """A parameter at the rank of its tensor. A vector runs along `axis`."""
    if parameter.count == 1:
        return ops.reshape(parameter, [1] * rank)
    if parameter.rank == 1:
        return ops.along(parameter, axis, rank)
    return ops.with_rank(parameter, rank)


def _parameters(
    x: Value, scale: Value, zero: Value | None, dtype: str, axis: int, block_size: int
) -> tuple[Value, Value, bool]:
    """The scale and the zero point as WebNN takes them, and whether all blocks are whole."""
    scale = laid(scale, axis, x.rank)
    zero = ops.reshape(zero, scale.shape) if zero else filled(scale.shape, 0, dtype)
    if not block_size or scale.count == 1:
        return scale, zero, True
    extent, blocks = x.shape[ops.axis_of(axis, x.rank)], scale.shape[axis]
    assume_equal((extent + block_size - 1) // block_size, blocks, "the blocks and their scales")
    return scale, zero, blocks == 1 or blocks * block_size == extent


def _spread(x: Value, axis: int, block_size: int, *parameters: Value) -> list[Value]:
    if not block_size or parameters[0].count == 1:
        return list(parameters)
    axis = ops.axis_of(axis, x.rank)
    return [repeated(p, axis, block_size, x.shape[axis]) for p in parameters]


@rule("QuantizeLinear")
@rule("QuantizeLinear", domain=MICROSOFT)
def quantize(
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    dtype = zero.dtype if zero else element_type(output_dtype) if output_dtype else "uint8"
    working = element_type(precision) if precision else scale.dtype
    working = working if "float" in working else "float32"
    x, scale = ops.cast(x, working), ops.cast(scale, working)
    scale, zero, is_whole = _parameters(x, scale, zero, dtype, axis, block_size)
    if dtype in SIXTEEN_BIT_TYPES:
        return quantized(x, *_spread(x, axis, block_size, scale, zero))
    if is_whole:
        return ops.quantizeLinear(x, scale, zero)
    # Only `quantizeLinear` can make 4-bit codes.
    scale, zero = _spread(x, axis, block_size, scale, as_float(zero))
    steps = ops.cast(ops.roundEven(x / scale), "float32") + zero
    return quantize(steps, ops.constant(1, "float32"), ops.constant(0, dtype))


@rule("DequantizeLinear")
@rule("DequantizeLinear", domain=MICROSOFT)
def dequantize(
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    dtype = element_type(output_dtype) if output_dtype else scale.dtype
    scale, zero, is_whole = _parameters(x, scale, zero, x.dtype, axis, block_size)
    if is_whole:
        scale = scale if scale.dtype == dtype else ops.cast(scale, "float32")
        return ops.cast(ops.dequantizeLinear(x, scale, zero), dtype)
    scale, zero = _spread(x, axis, block_size, ops.cast(scale, "float32"), as_float(zero))
    return ops.cast(dequantized(as_float(x), scale, zero), dtype)


@rule("DynamicQuantizeLinear")
def dynamic_quantize(x: Value) -> list[Value]:
    least, most = ops.min(ops.reduceMin(x), 0), ops.max(ops.reduceMax(x), 0)
    scale = ops.where(ops.equal(least, most), 1, (most - least) / 255)
    zero = ops.cast(ops.roundEven(ops.clamp(-least / scale, minValue=0, maxValue=255)), "uint8")
    return [quantize(x, scale, zero), scale, zero]
