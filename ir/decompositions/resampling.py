"""`resample2d` as gathers, for any sizes and types."""

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.constants import precomputed
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import is_float


def resample_by_gathers(node: Node) -> Value:
    """A `resample2d` as one gather for each axis, or two and their weighted sum if linear."""
    x, dtype = node.operands[0], node.output.dtype
    is_linear = node.attrs.get("mode") == "linear"
    x = ops.cast(x, "float32") if is_linear else x
    for axis, size in enumerate(node.output.shape):
        if size != x.shape[axis]:
            x = _interpolated(x, axis, size) if is_linear else _nearest(x, axis, size)
    return ops.cast(ops.roundEven(x) if is_linear and not is_float(dtype) else x, dtype)


def _centres(old: Size, new: Size) -> Value:
    """Where the new elements' centres lie, in units of `1 / (2 * new)` old elements."""
    return (ops.arange(new) * 2 + 1) * old


def _nearest(x: Value, axis: int, size: Size) -> Value:
    return ops.take(x, precomputed((_centres(x.shape[axis], size) - 1) / (2 * size)), axis)


def _interpolated(x: Value, axis: int, size: Size) -> Value:
    unit = ops.constant(2 * size, "int64")
    source = ops.max(_centres(x.shape[axis], size) - size, 0)
    below = source / unit
    above = ops.min(below + 1, x.shape[axis] - 1)
    weight = ops.cast(source - below * unit, "float32") / ops.cast(unit, "float32")
    weight = precomputed(ops.along(weight, axis, x.rank))
    low, high = (ops.take(x, precomputed(index), axis) for index in (below, above))
    return low * (1 - weight) + high * weight
