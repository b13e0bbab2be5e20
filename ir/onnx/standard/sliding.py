"""What the rules for convolution and pooling share: ONNX's padding, and windows over values."""

from collections.abc import Sequence
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Size, maximum, minimum, simplify
from webnn_graph.ir.windows import Window, windows_of

Ints = Sequence[int] | None
SAME = ("SAME_UPPER", "SAME_LOWER")


def declared_windows(
    rank: int,
    kernel: Sequence[Size],
    auto_pad: str = "NOTSET",
    pads: Ints = None,
    strides: Ints = None,
    dilations: Ints = None,
) -> list[Window]:
    """The windows over `rank` spatial axes, before any automatic padding."""
    require(len(kernel) == rank > 0, f"a kernel of {list(kernel)} does not fit {rank} spatial axes")
    require(auto_pad in ("NOTSET", "", "VALID", *SAME), f"there is no auto_pad {auto_pad!r}")
    padding = None
    if pads and auto_pad in ("NOTSET", ""):
        require(len(pads) == 2 * rank, f"pads must have {2 * rank} entries")
        padding = [amount for axis in range(rank) for amount in pads[axis::rank]]
    return windows_of(kernel, strides or None, dilations or None, padding)


def sliding_windows(
    x: Value, kernel: Sequence[Size], auto_pad: str, pads: Ints, strides: Ints, dilations: Ints
) -> list[Window]:
    windows = declared_windows(x.rank - 2, kernel, auto_pad, pads, strides, dilations)
    if auto_pad not in SAME:
        return windows
    return [_same(*axis, auto_pad) for axis in zip(windows, x.shape[2:], strict=True)]


def _same(window: Window, extent: Size, auto_pad: str) -> Window:
    count = (extent + window.stride - 1) // window.stride
    window = centred(window, window.span(count) - extent, auto_pad)
    # Fitting keeps a symbolic result in its plain form.
    return window if window.has_fixed_padding else window.fitted(extent, count)


def centred(window: Window, total: Size, auto_pad: str) -> Window:
    """With `total` padding shared between the ends."""
    total = maximum(total, 0)
    before = total // 2 if auto_pad == "SAME_UPPER" else (total + 1) // 2
    return window._replace(before=before, after=total - before)


def margins(x: Value, before: Sequence[Size], after: Sequence[Size], fill: float = 0) -> Value:
    """`x` with its last axes padded, or cropped where an amount is negative."""
    untouched = [0] * (x.rank - len(before))
    before, after = [*untouched, *before], [*untouched, *after]
    shape = [simplify(sum(sizes)) for sizes in zip(before, x.shape, after, strict=True)]
    x = ops.pad(x, [maximum(n, 0) for n in before], [maximum(n, 0) for n in after], fill)
    for axis, size in enumerate(shape):
        x = ops.narrow(x, axis, -minimum(before[axis], 0), size)
    return x


def with_padding(
    x: Value, windows: Sequence[Window], fill: float = 0
) -> tuple[Value, list[Window]]:
    """`x` with the windows' padding made part of it, and the windows without."""
    padded = margins(x, [w.before for w in windows], [w.after for w in windows], fill)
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
