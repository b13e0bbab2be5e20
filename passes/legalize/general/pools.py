"""Pooling for runtimes that are only right without padding, dilation and rounding up."""

from webnn_graph.ir.decompositions.pooling import pool_by_padding
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.kernels import rounded_to
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.target import Target
from webnn_graph.ir.webnn.pooling import pool_geometry
from webnn_graph.ir.windows import Window
from webnn_graph.passes.legalize.base import quirk


@quirk("pools-pad-with-zeros", "webnn.averagePool2d", "webnn.maxPool2d", "webnn.l2Pool2d")
def pad_pools_explicitly(node: Node, target: Target) -> Value | None:
    """Replace a pool that is padded, dilated or rounded up by a pad and a plain pool."""
    x, options = node.operands[0], options_of(node)
    layout = options.pop("layout")
    axes = layout.index("h"), layout.index("w")
    extents = [x.shape[axis] for axis in axes]
    windows, counts = pool_geometry(extents, **options)
    is_plain = options["outputShapeRounding"] == "floor" and options["outputSizes"] is None
    if is_plain and node.op != "webnn.l2Pool2d" and _is_right_as_it_is(node, windows):
        return None
    fitted = list(map(Window.fitted, windows, extents, counts))
    return pool_by_padding(node.op.removeprefix("webnn."), x, fitted, layout, dilates=False)


def _is_right_as_it_is(node: Node, windows: list[Window]) -> bool:
    if any(x.dilation > 1 for x in windows):
        return False
    grid = rounded_to(node.operands[0])
    is_unsigned = producer(node.operands[0], "webnn.relu") or (grid and grid.bounds[0] == 0)
    zeros_never_win = node.op == "webnn.maxPool2d" and is_unsigned
    return (
        all(x.before == x.after == 0 for x in windows)
        # Padding that keeps the size is TFLite's "same", which takes no part in the result.
        or all(
            (x.stride, x.before, x.after) == (1, (x.size - 1) // 2, x.size // 2) for x in windows
        )
        or bool(zeros_never_win)
    )
