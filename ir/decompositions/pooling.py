"""Pooling with its padding made explicit, and windows as strided slices."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.movement import margins
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import product, value_range
from webnn_graph.ir.webnn.images import Layout
from webnn_graph.ir.windows import Window


def pool_by_padding(
    name: str, x: Value, windows: Sequence[Window], layout: Layout = "nchw", dilates: bool = True
) -> Value:
    """The pool `name`, such as "maxPool2d", as a pad and then a pool that has no padding.

    An average leaves the padding out by dividing by the share of each window that is not padding.
    For a runtime that `dilates` no pool, a dilated window becomes one slice per element.
    """
    first = layout.index("h")

    def pooled(images: Value, fill: float = 0) -> Value:
        images, bare = with_padding(images, windows, fill, first)
        is_maximum = name == "maxPool2d"
        if dilates or all(window.dilation == 1 for window in windows):
            pool = ops.maxPool2d if is_maximum else ops.averagePool2d
            sizes = [int(window.size) for window in windows]
            return pool(images, windowDimensions=sizes, layout=layout, **webnn_options(bare))
        for axis, window in enumerate(bare, first):
            taps = tap_views(images, axis, window)
            images = reduce(ops.max, taps) if is_maximum else reduce(ops.add, taps) / len(taps)
        return images

    if name == "maxPool2d":
        return pooled(x, value_range(x.dtype)[0])
    wide = x if x.dtype == "float64" else ops.cast(x, "float32")
    if name == "l2Pool2d":
        area = product(window.size for window in windows)
        return ops.cast(ops.sqrt(pooled(wide * wide) * area), x.dtype)
    plane = [size if letter in "hw" else 1 for letter, size in zip(layout, x.shape, strict=True)]
    share = pooled(ops.full(plane, 1, wide.dtype))
    return ops.cast(pooled(wide) / ops.where(share > 0, share, 1), x.dtype)


def with_padding(
    x: Value, windows: Sequence[Window], fill: float = 0, first_axis: int = 2
) -> tuple[Value, list[Window]]:
    """`x` with the windows' padding made part of it, and the windows without."""
    trailing: list[Size] = [0] * (x.rank - first_axis - len(windows))
    before, after = [w.before for w in windows], [w.after for w in windows]
    padded = margins(x, before + trailing, after + trailing, fill)
    return padded, [window._replace(before=0, after=0) for window in windows]


def tap_views(x: Value, axis: int, window: Window) -> list[Value]:
    """For each element of a window with no padding, what it meets at each of its places."""
    span = (window.places(x.shape[axis]) - 1) * window.stride + 1
    starts = range(0, window.reach, window.dilation)
    return [ops.narrow(x, axis, start, span, window.stride) for start in starts]


def webnn_options(windows: Sequence[Window]) -> dict[str, Any]:
    """Those of the options for two axes that are not at their defaults."""
    options = {
        "padding": [int(amount) for w in windows for amount in (w.before, w.after)],
        "strides": [w.stride for w in windows],
        "dilations": [w.dilation for w in windows],
    }
    defaults = [0, 0, 0, 0], [1, 1], [1, 1]
    return {name: x for (name, x), y in zip(options.items(), defaults, strict=True) if x != y}
