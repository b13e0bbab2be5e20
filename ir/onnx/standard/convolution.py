"""Convolutions over any number of spatial axes, by way of WebNN's two."""

from collections.abc import Callable, Sequence

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.movement import margins
from webnn_graph.ir.decompositions.pooling import tap_views, webnn_options, with_padding
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import ints, rule, sizes
from webnn_graph.ir.onnx.standard.shapes import eye
from webnn_graph.ir.onnx.standard.sliding import (
    SAME,
    Ints,
    centred,
    declared_windows,
    sliding_windows,
)
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import product, with_size
from webnn_graph.ir.webnn.checks import check_length
from webnn_graph.ir.windows import Window


def kernel_of(w: Value, kernel_shape: Ints) -> Sequence[Size]:
    """The spatial sizes of a filter, checked against `kernel_shape`."""
    kernel = w.shape[2:]
    require(tuple(kernel_shape or kernel) == kernel, f"kernel_shape does not match {w.type}")
    return kernel


@rule("Conv")
def conv(
    x: Value,
    w: Value,
    b: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Value:
    windows = sliding_windows(x, kernel_of(w, kernel_shape), auto_pad, pads, strides, dilations)
    if len(windows) > 2 or not all(window.has_fixed_padding for window in windows):
        x, windows = with_padding(x, windows)
    return _convolve(x, w, b, windows, group)


def _convolve(x: Value, w: Value, b: Value | None, windows: list[Window], groups: int) -> Value:
    if len(windows) == 1:
        x, w = ops.unsqueeze(x, 2), ops.unsqueeze(w, 2)
        return ops.squeeze(_convolve(x, w, b, [Window(1), *windows], groups), 2)
    if len(windows) == 2:
        return ops.conv2d(x, w, b, groups=groups, **webnn_options(windows))
    w = ops.flatten(w, 1, 3)
    return _by_slabs(x, windows[0], lambda slabs: _convolve(slabs, w, b, windows[1:], groups))


def _by_slabs(x: Value, window: Window, convolve: Callable[[Value], Value]) -> Value:
    """A convolution over n spatial axes as one over n - 1.

    Each window position on the first axis becomes a batch entry, whose channels are the elements
    under the window.
    """
    views = ops.stack(tap_views(ops.flatten(x, 3), 2, window), 2)
    batch, channels, size, places, _ = views.shape
    slabs = ops.move_axis(views, 3, 1)
    y = convolve(ops.reshape(slabs, (batch * places, channels * size, *x.shape[3:])))
    return ops.move_axis(ops.reshape(y, (batch, places, *y.shape[1:])), 1, 2)


@rule("ConvTranspose")
def conv_transpose(
    x: Value,
    w: Value,
    b: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    output_padding: Ints = None,
    output_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Value:
    kernel = kernel_of(w, kernel_shape)
    windows = declared_windows(x.rank - 2, kernel, auto_pad, pads, strides, dilations)
    extras = output_padding or [0] * len(windows)
    check_length(extras, len(windows), "output_padding")
    require(len(output_shape or extras) in (x.rank, x.rank - 2), "output_shape has the wrong rank")
    for i, (window, extent, extra) in enumerate(zip(windows, x.shape[2:], extras, strict=True)):
        whole = window._replace(before=0, after=0).span(extent) + extra
        wanted = output_shape[i - len(windows)] if output_shape else extent * window.stride
        if output_shape or auto_pad in SAME:
            window = centred(window, whole - wanted, auto_pad)
        size = wanted if output_shape else window.span(extent) + extra
        windows[i] = window.fitted(size, extent)
    return _spread(x, w, b, windows, group)


def _spread(x: Value, w: Value, b: Value | None, windows: list[Window], groups: int) -> Value:
    """A transposed convolution. Padding crops its result; negative padding extends it."""
    first, *others = windows
    if not others:
        x, w = ops.unsqueeze(x, 2), ops.unsqueeze(w, 2)
        return ops.squeeze(_spread(x, w, b, [Window(1), first], groups), 2)
    if len(others) > 1:
        w = ops.flatten(ops.move_axis(ops.reverse(w, axes=[2]), 2, 1), 0, 2)
        window = Window(first.size, dilation=first.dilation)
        return _by_slabs(_spaced(x, first), window, lambda y: _spread(y, w, b, others, groups))
    if all(window.has_fixed_padding and -window.after < window.stride for window in windows):
        extras = [max(-int(window.after), 0) for window in windows]
        options = webnn_options([v._replace(after=max(int(v.after), 0)) for v in windows])
        options["outputPadding"] = extras if any(extras) else None
        return ops.convTranspose2d(x, w, b, groups=groups, **options)
    y = _spread(x, w, None, [window._replace(before=0, after=0) for window in windows], groups)
    y = margins(y, [-window.before for window in windows], [-window.after for window in windows])
    return y + ops.along(b, 1, 4) if b else y


def _spaced(x: Value, window: Window) -> Value:
    """With the zeros on axis 2 that turn a transposed convolution along it into a plain one."""
    rows = margins(ops.unsqueeze(ops.flatten(x, 3), 3), [0, 0], [window.stride - 1, 0])
    before, after = window.reach - 1 - window.before, window.reach - window.stride - window.after
    spaced = margins(ops.flatten(rows, 2, 4), [before, 0], [after, 0])
    return ops.reshape(spaced, with_size(x.shape, 2, spaced.shape[2]))


@rule("Col2Im")
def col2im(
    x: Value,
    image_shape: Value,
    block_shape: Value,
    *,
    dilations: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Value:
    extents, block = sizes(image_shape), ints(block_shape)
    area = product(block)
    require(x.rank == 3 and area > 0, "the input must have rank 3, and blocks must not be empty")
    batch, channels = x.shape[0], x.shape[1] // area
    windows = declared_windows(len(extents), block, "NOTSET", pads, strides, dilations)
    counts = list(map(Window.places, windows, extents))
    # A transposed convolution in which each channel lands on its own element of the block.
    identity = ops.reshape(eye([area, area], x.dtype), (area, 1, *block))
    columns = ops.reshape(x, (batch * channels, area, *counts))
    fitted = list(map(Window.fitted, windows, extents, counts))
    y = _spread(columns, identity, None, fitted, 1)
    return ops.reshape(y, (batch, channels, *extents))


@rule("CausalConvWithState")
def causal_conv_with_state(
    x: Value,
    w: Value,
    b: Value | None = None,
    past: Value | None = None,
    *,
    activation: str = "none",
    dilation: int = 1,
) -> list[Value]:
    require(activation in ("none", "silu", "swish"), f"there is no activation {activation!r}")
    require(x.rank == w.rank == 3, "the input and the weight must have rank 3")
    kept = (w.shape[2] - 1) * dilation
    history = ops.concat([past, x], 2) if past else margins(x, [kept], [0])
    y = x if x.is_empty else conv(history, w, b, dilations=[dilation], group=int(w.shape[0]))
    state = ops.narrow(history, 2, x.shape[2], kept)
    return [y if activation == "none" else y * ops.sigmoid(y), state]
