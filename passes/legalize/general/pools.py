"""Pooling for runtimes that are only right without padding, dilation and rounding up."""

from functools import reduce

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import Operator, options_of
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.sizes import Size, maximum
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import product, value_range
from webnn_graph.ir.webnn.pooling import pool_geometry
from webnn_graph.ir.windows import Window
from webnn_graph.passes.legalize.base import quirk


@quirk("pools-pad-with-zeros", "webnn.averagePool2d", "webnn.maxPool2d", "webnn.l2Pool2d")
def pad_pools_explicitly(node: Node, target: Target) -> Value | None:
    x, options = node.operands[0], options_of(node)
    layout = options.pop("layout")
    axes = layout.index("h"), layout.index("w")
    extents = [x.shape[axis] for axis in axes]
    windows, counts = pool_geometry(extents, **options)
    is_plain = options["outputShapeRounding"] == "floor" and options["outputSizes"] is None
    if is_plain and node.op != "webnn.l2Pool2d" and _is_right_as_it_is(node, windows):
        return None
    pooling = _Pooling(layout, list(map(Window.fitted, windows, extents, counts)), counts)
    if node.op == "webnn.maxPool2d":
        return pooling.apply(ops.maxPool2d, x, value_range(x.dtype)[0])
    wide = ops.cast(x, "float32")
    area = product(window.size for window in windows)
    if node.op == "webnn.l2Pool2d":
        result = ops.sqrt(pooling.apply(ops.averagePool2d, wide * wide, 0) * area)
    else:
        ones = ops.full([n if i in axes else 1 for i, n in enumerate(x.shape)], 1, "float32")
        covered = pooling.apply(ops.averagePool2d, ones, 0)
        result = pooling.apply(ops.averagePool2d, wide, 0) / ops.max(covered, 1e-30)
    return ops.cast(result, x.dtype)


def _is_right_as_it_is(node: Node, windows: list[Window]) -> bool:
    if any(x.dilation > 1 for x in windows):
        return False
    zeros_never_win = node.op == "webnn.maxPool2d" and producer(node.operands[0], "webnn.relu")
    return (
        all(x.before == x.after == 0 for x in windows)
        # Padding that keeps the size is TFLite's "same", which takes no part in the result.
        or all(
            (x.stride, x.before, x.after) == (1, (x.size - 1) // 2, x.size // 2) for x in windows
        )
        or bool(zeros_never_win)
    )


class _Pooling:
    """The windows of one pool, to be slid over values that are padded beforehand."""

    def __init__(self, layout: str, windows: list[Window], counts: list[Size]) -> None:
        self.layout, self.windows, self.counts = layout, windows, counts
        self.axes = layout.index("h"), layout.index("w")

    def apply(self, pool: Operator, x: Value, fill: float) -> Value:
        before: list[Size] = [0] * 4
        after: list[Size] = [0] * 4
        for axis, window in zip(self.axes, self.windows, strict=True):
            before[axis], after[axis] = window.before, maximum(window.after, 0)
        x = ops.pad(x, before, after, fill)
        if all(window.dilation == 1 for window in self.windows):
            sizes = [window.size for window in self.windows]
            strides = [window.stride for window in self.windows]
            return pool(x, windowDimensions=sizes, strides=strides, layout=self.layout)
        for axis, window, count in zip(self.axes, self.windows, self.counts, strict=True):
            span = (count - 1) * window.stride + 1
            starts = range(0, window.reach, window.dilation)
            taps = [ops.narrow(x, axis, start, span, window.stride) for start in starts]
            x = (
                reduce(ops.max, taps)
                if pool is ops.maxPool2d
                else reduce(ops.add, taps) / len(taps)
            )
        return x
