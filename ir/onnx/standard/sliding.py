"""What the rules for convolution and pooling share: ONNX's padding, and windows over values."""

from collections.abc import Sequence

from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Size, maximum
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
    """The window for each spatial axis of `x`, with automatic padding worked out."""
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
