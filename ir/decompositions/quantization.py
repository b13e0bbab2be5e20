"""Linear quantization as arithmetic: per tensor, per axis and per block."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import fits, is_float, value_range, with_size

BEYOND_32_BITS = 2.0**33


def quantization_by_arithmetic(node: Node) -> Value:
    """A `quantizeLinear` or `dequantizeLinear` node without that operator."""
    return (dequantized if node.op == "webnn.dequantizeLinear" else quantized)(*node.operands)


def dequantized(codes: Value, scale: Value, zero: Value) -> Value:
    """`(codes - zero) * scale`, in the scale's type. The codes may be floats already."""
    wide = "float32" if is_float(codes.dtype) else "int64" if codes.dtype == "uint32" else "int32"
    steps = ops.cast(codes, wide) - per_element(ops.cast(zero, wide), codes)
    result = ops.cast(steps, "float32") * per_element(ops.cast(scale, "float32"), codes)
    return ops.cast(result, scale.dtype)


def quantized(x: Value, scale: Value, zero: Value) -> Value:
    """`round(x / scale) + zero`, saturated to the zero point's type."""
    least, most = value_range(zero.dtype)
    steps = ops.cast(ops.roundEven(x / per_element(scale, x)), "float32")
    if not fits((least, most), "float32"):
        bounded = ops.clamp(steps, minValue=-BEYOND_32_BITS, maxValue=BEYOND_32_BITS)
        steps = ops.cast(bounded, "int64")
    level = steps + per_element(ops.cast(zero, steps.dtype), x)
    return ops.cast(ops.clamp(level, minValue=least, maxValue=most), zero.dtype)


def per_element(parameter: Value, x: Value) -> Value:
    """A parameter for each whole block of `x`, ready to broadcast against it."""
    for axis, extent in enumerate(x.shape, parameter.rank - x.rank):
        if axis >= 0 and parameter.shape[axis] not in (1, extent):
            parameter = repeated(parameter, axis, extent // parameter.shape[axis], extent)
    return parameter


def repeated(parameter: Value, axis: int, block_size: Size, extent: Size) -> Value:
    """Each block's parameter for all its elements along an axis. The last block may be short."""
    blocks = parameter.shape[axis]
    if blocks == 1:
        return parameter
    if not isinstance(block_size, int):  # not every target can merge dynamic axes
        return ops.take(parameter, ops.arange(extent, "int32") / block_size, axis)
    shape = with_size(parameter.shape, axis, blocks, block_size)
    copies = ops.expand(ops.unsqueeze(parameter, axis + 1), shape)
    return ops.narrow(ops.flatten(copies, axis, axis + 2), axis, 0, extent)
