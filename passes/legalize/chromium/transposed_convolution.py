"""convTranspose2d for runtimes that have it only without groups, dilation and padding."""

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.constants import precomputed
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.sizes import Size, maximum
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import product, with_size
from webnn_graph.ir.webnn.images import Layout, permutation, rearranged
from webnn_graph.ir.windows import Window, windows_of
from webnn_graph.passes.legalize.base import quirk

UNSUPPORTED = {"groups", "dilations", "padding", "outputPadding", "outputSizes"}


@quirk("plain-transposed-convolution", "webnn.convTranspose2d")
def simplify_transposed_convolution(node: Node, target: Target) -> Value | None:
    """Compute the whole, unpadded result, then cut it to size.

    With groups or dilation, which Chromium lacks here, the whole result comes from a `conv2d`.
    """
    if not UNSUPPORTED & node.attrs.keys():
        return None
    x, filter, *bias = node.operands
    options = options_of(node)
    layout, groups = options["inputLayout"], options["groups"]
    kernel = rearranged(filter.shape, options["filterLayout"], "hw")
    windows = windows_of(kernel, options["strides"], options["dilations"], options["padding"])
    if groups == 1 and all(window.dilation == 1 for window in windows):
        plain = {name: x for name, x in node.attrs.items() if name not in UNSUPPORTED}
        result = ops.convTranspose2d(x, filter, **plain)
    else:
        filter = ops.transpose(filter, permutation(options["filterLayout"], "iohw"))
        result = _as_convolution(x, filter, windows, groups, layout)
    for axis, window in zip(map(layout.index, "hw"), windows, strict=True):
        result = _cut(result, axis, window.before, node.output.shape[axis])
    return result + ops.along(bias[0], layout.index("c"), 4) if bias else result


def _as_convolution(
    x: Value, filter: Value, windows: list[Window], groups: int, layout: Layout
) -> Value:
    """A convolution with the mirrored filter, over the input spread out by the strides."""
    channels, features, *kernel = filter.shape
    grouped = ops.reshape(filter, [groups, channels // groups, features, product(kernel)])
    mirrored = ops.reverse(ops.transpose(grouped, [0, 2, 1, 3]), axes=[3])
    filter = ops.reshape(mirrored, [groups * features, channels // groups, *kernel])
    for axis, window in zip(map(layout.index, "hw"), windows, strict=True):
        x = _spread(x, axis, window.stride)
    return ops.conv2d(
        x,
        precomputed(filter),
        padding=[int(window.reach) - 1 for window in windows for _ in range(2)],
        dilations=[window.dilation for window in windows],
        groups=groups,
        inputLayout=layout,
    )


def _spread(x: Value, axis: int, stride: int) -> Value:
    """`x` with `stride - 1` zeros after each element of an axis."""
    rows = ops.reshape(x, [product(x.shape[: axis + 1]), 1, product(x.shape[axis + 1 :])])
    padded = ops.pad(rows, [0, 0, 0], [0, stride - 1, 0])
    return ops.reshape(padded, with_size(x.shape, axis, x.shape[axis] * stride))


def _cut(x: Value, axis: int, start: Size, size: Size) -> Value:
    """A slice of one axis that may reach past its end, where it is zero."""
    missing = maximum(start + size - x.shape[axis], 0)
    return ops.narrow(ops.pad(x, [0] * 4, with_size([0] * 4, axis, missing)), axis, start, size)
