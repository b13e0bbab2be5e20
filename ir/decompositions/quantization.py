"""Linear quantization as arithmetic."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.types import fits, value_range


def quantization_by_arithmetic(node: Node) -> Value:
    x, scale, zero = node.operands
    scale, zero = per_element(scale, x), per_element(zero, x)
    if node.op == "webnn.dequantizeLinear":
        wide = "int64" if x.dtype == "uint32" else "int32"
        steps = ops.cast(ops.cast(x, wide) - ops.cast(zero, wide), "float32")
        return ops.cast(steps * ops.cast(scale, "float32"), scale.dtype)
    least, most = value_range(zero.dtype)
    steps = ops.cast(ops.roundEven(x / scale), "float32")
    if fits((least, most), "float32"):
        level = ops.clamp(steps + ops.cast(zero, "float32"), minValue=least, maxValue=most)
    else:
        whole = ops.cast(ops.clamp(steps, minValue=-(2.0**33), maxValue=2.0**33), "int64")
        level = ops.clamp(whole + ops.cast(zero, "int64"), minValue=least, maxValue=most)
    return ops.cast(level, zero.dtype)


def per_element(parameter: Value, x: Value) -> Value:
    """A parameter for each block of `x`, ready to broadcast against it."""
    for axis, (blocks, extent) in enumerate(zip(parameter.shape, x.shape, strict=True)):
        if blocks not in (1, extent):
            parameter = ops.take(parameter, ops.arange(extent, "int32") / (extent // blocks), axis)
    return parameter
