"""A cure for depthwise convolutions, which spread an infinity or NaN beyond its windows.

XNNPACK has kernels of 3, 4, 9 and 25 taps. It fills a smaller filter up with zeros, and multiplies
those by the input of later windows.
"""

from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.target import Target
from webnn_graph.ir.webnn.images import rearranged, shape_as
from webnn_graph.ir.windows import windows_of
from webnn_graph.passes.legalize.base import quirk

FULL_KERNELS = 3, 4, 9, 25


@quirk("depthwise-spreads-nan", "webnn.conv2d")
def depthwise_in_parts(node: Node, target: Target) -> Value | None:
    """A filter of 7 taps as the sum of one of 4 and one of 3, and one of 1 tap as a product."""
    x, filter, *bias = node.operands
    options = options_of(node)
    layout, filter_layout = options["inputLayout"], options["filterLayout"]
    features, depth, *kernel = shape_as(filter, filter_layout, "oihw")
    taps = kernel[0] * kernel[1]
    is_depthwise = (features, depth) == (options["groups"], 1)
    is_filled_up = isinstance(taps, int) and taps < max(FULL_KERNELS) and taps not in FULL_KERNELS
    if not (is_depthwise and is_filled_up) or producer(x, "webnn.dequantizeLinear"):
        return None  # what was quantized is finite

    windows = windows_of(kernel, options["strides"], options["dilations"], options["padding"])
    before = rearranged((0, 0, *(window.before for window in windows)), "nchw", layout)
    after = rearranged((0, 0, *(window.after for window in windows)), "nchw", layout)
    x = ops.pad(x, before, after)
    if taps == 1:
        for axis, window in zip(map(layout.index, "hw"), windows, strict=True):
            x = ops.narrow(x, axis, 0, x.shape[axis], window.stride)
        y = x * ops.along(ops.flatten(filter), layout.index("c"), 4)
        return y + ops.along(bias[0], layout.index("c"), 4) if bias else y

    letter, window = max(zip("hw", windows, strict=True), key=lambda pair: int(pair[1].size))
    axis, length = layout.index(letter), int(window.size)
    unpadded: dict[str, Any] = options | {"padding": None}

    def part(start: int, count: int, bias: Value | None = None) -> Value:
        span = x.shape[axis] - (length - count) * window.dilation
        piece = ops.narrow(filter, filter_layout.index(letter), start, count)
        image = ops.narrow(x, axis, start * window.dilation, span)
        return ops.conv2d(image, piece, bias, **unpadded)

    def full_parts(cut: int) -> int:
        return sum(count * taps // length in FULL_KERNELS for count in (cut, length - cut))

    cut = max(range(1, length), key=full_parts)
    return part(0, cut, *bias) + part(cut, length - cut)
