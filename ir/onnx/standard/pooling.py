"""Pooling over any number of spatial axes, and its relatives."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.movement import margins
from webnn_graph.ir.decompositions.pooling import (
    pool_by_padding,
    tap_views,
    webnn_options,
    with_padding,
)
from webnn_graph.ir.errors import Unsupported, require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import output_count, rule, sizes
from webnn_graph.ir.onnx.standard.normalization import widened
from webnn_graph.ir.onnx.standard.sliding import SAME, Ints, declared_windows, sliding_windows
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import product, value_range, with_size
from webnn_graph.ir.windows import Window

NO_INDEX = 2**31 - 1


def _rounded(x: Value, windows: list[Window], auto_pad: str, ceil_mode: int) -> list[Window]:
    if not ceil_mode or auto_pad in SAME:
        return windows
    return list(map(_rounded_up, windows, x.shape[2:]))


def _rounded_up(window: Window, extent: Size) -> Window:
    """With the padding that admits an overhanging window, unless it would start in the padding."""
    widest = window._replace(after=min(window.after + window.stride, window.reach) - 1)
    if isinstance(extent, int):
        widest = widest.fitted(extent, widest.places(extent))
    return window._replace(after=max(widest.after, window.after))


def _pool(name: str, x: Value, windows: Sequence[Window]) -> Value:
    """The WebNN pool `name`, over any number of axes. The padding does not count."""
    if len(windows) == 2:
        if not _has_plain_padding(windows):
            return pool_by_padding(name, x, windows)
        sizes = [int(w.size) for w in windows]
        pool = OPERATORS[f"webnn.{name}"]
        return pool.results(x, windowDimensions=sizes, **webnn_options(windows))[0]
    for axis, window in enumerate(windows, 2):  # every pool can be taken one axis at a time
        shape = x.shape
        planes = ops.reshape(
            x, (shape[0], product(shape[1:axis]), shape[axis], product(shape[axis + 1 :]))
        )
        pooled = _pool(name, planes, [window, Window(1)])
        x = ops.reshape(pooled, with_size(shape, axis, pooled.shape[2]))
    return x


def _has_plain_padding(windows: Sequence[Window]) -> bool:
    """Runtimes want a pool's padding fixed, and smaller than its window."""
    return all(w.has_fixed_padding and max(w.before, w.after) < w.size for w in windows)


@rule("AveragePool")
def average_pool(
    x: Value,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Value:
    declared = sliding_windows(x, kernel_shape, auto_pad, pads, strides, dilations)
    windows = _rounded(x, declared, auto_pad, ceil_mode)
    if not count_include_pad:
        return _pool("averagePool2d", x, windows)
    if windows != declared and not pads:
        raise Unsupported(
            "with count_include_pad and ceil_mode but no pads, ONNX's reference counts what a "
            "window overhangs and ONNX Runtime does not. Add pads of 0, and it does not count."
        )
    pairs = zip(windows, declared, strict=True)
    overhanging = [w._replace(before=0, after=w.after - d.after) for w, d in pairs]
    return _pool("averagePool2d", with_padding(x, declared)[0], overhanging)


@rule("LpPool")
def lp_pool(
    x: Value,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = None,
    p: float = 2,
    pads: Ints = None,
    strides: Ints = None,
) -> Value:
    declared = sliding_windows(x, kernel_shape, auto_pad, pads, strides, dilations)
    windows = _rounded(x, declared, auto_pad, ceil_mode)
    x, windows = with_padding(x, windows)
    if p == 2:
        return _pool("l2Pool2d", x, windows)
    require(p > 0, "p must be positive")
    total = _pool("averagePool2d", ops.abs(widened(x)) ** p, windows) * product(kernel_shape)
    return ops.cast(total ** (1 / p), x.dtype)


@rule("MaxPool")
def max_pool(
    x: Value,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = None,
    pads: Ints = None,
    storage_order: int = 0,
    strides: Ints = None,
) -> list[Value]:
    declared = sliding_windows(x, kernel_shape, auto_pad, pads, strides, dilations)
    windows = _rounded(x, declared, auto_pad, ceil_mode)
    lowest = value_range(x.dtype)[0]
    y = _pool("maxPool2d", x, windows)
    if output_count() == 1:
        return [y]
    places = ops.reshape(ops.arange(x.count, "int32"), x.shape)
    met = zip(_views(x, windows, lowest), _views(places, windows, NO_INDEX), strict=True)
    first = reduce(
        ops.min, (ops.where(ops.equal(value, y), place, NO_INDEX) for value, place in met)
    )
    if storage_order:
        by_column = ops.reshape(places, (*x.shape[:2], *x.shape[:1:-1]))
        first = ops.take(
            ops.flatten(ops.transpose(by_column, [0, 1, *range(x.rank)[:1:-1]])), first
        )
    return [y, ops.cast(first, "int64")]


def _views(x: Value, windows: Sequence[Window], fill: float) -> list[Value]:
    padded, windows = with_padding(x, windows, fill)
    views = [padded]
    for axis, window in enumerate(windows, 2):
        views = [view for whole in views for view in tap_views(whole, axis, window)]
    return views


@rule("MaxUnpool")
def max_unpool(
    x: Value,
    indices: Value,
    output_shape: Value | None = None,
    *,
    kernel_shape: Sequence[int],
    pads: Ints = None,
    strides: Ints = None,
) -> Value:
    windows = declared_windows(x.rank - 2, kernel_shape, pads=pads, strides=strides)
    spans = map(Window.span, windows, x.shape[2:])
    shape = sizes(output_shape) if output_shape else [*x.shape[:2], *spans]
    zeros = ops.full([product(shape)], 0, x.dtype)
    flat = ops.scatterND(zeros, ops.reshape(indices, (x.count, 1)), ops.flatten(x))
    return ops.reshape(flat, shape)


def _globally(x: Value) -> dict[str, Any]:
    return {"axes": range(2, x.rank), "keepDimensions": True}


@rule("GlobalAveragePool")
def global_average_pool(x: Value) -> Value:
    return ops.reduceMean(x, **_globally(x))


@rule("GlobalMaxPool")
def global_max_pool(x: Value) -> Value:
    return ops.reduceMax(x, **_globally(x))


@rule("GlobalLpPool")
def global_lp_pool(x: Value, *, p: float = 2) -> Value:
    require(p > 0, "p must be positive")
    if p == 2:
        return ops.reduceL2(x, **_globally(x))
    return ops.cast(ops.reduceSum(ops.abs(widened(x)) ** p, **_globally(x)) ** (1 / p), x.dtype)


@rule("LRN")
def local_response_normalization(
    x: Value, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Value:
    wide = widened(x)
    squares = ops.unsqueeze(ops.flatten(wide * wide, 2), 1)
    padded = margins(squares, [(size - 1) // 2, 0], [size // 2, 0])
    mean = ops.reshape(ops.averagePool2d(padded, windowDimensions=[size, 1]), x.shape)
    return ops.cast(wide / (mean * alpha + bias) ** beta, x.dtype)
