"""Pooling, in which padding takes no part, and resampling."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, Literal

import numpy as np

from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import Trait, operator
from webnn_graph.ir.sizes import Size, assume_at_least
from webnn_graph.ir.types import Array, Shape, TensorType, value_range, with_size
from webnn_graph.ir.webnn.checks import check_axes, check_length, check_rank
from webnn_graph.ir.webnn.images import (
    Layout,
    array_as,
    padded_for,
    rearranged,
    shape_as,
    tap_views,
)
from webnn_graph.ir.windows import Window, windows_of

# Gives, for an array and what to pad it with, the elements under each tap of the window.
Views = Callable[[Array, float], Iterator[Array]]


def pool_geometry(
    extents: Sequence[Size],
    windowDimensions: Sequence[int] | None,
    padding: Sequence[int] | None,
    strides: Sequence[int] | None,
    dilations: Sequence[int] | None,
    outputShapeRounding: str,
    outputSizes: Sequence[int] | None,
) -> tuple[list[Window], list[Size]]:
    """The windows of a pool with these options, and how many places each takes."""
    sizes = extents if windowDimensions is None else windowDimensions
    check_length(sizes, 2, "windowDimensions")
    windows = windows_of(sizes, strides, dilations, padding)
    round_up = outputShapeRounding == "ceil" or outputSizes is not None
    counts = [x.places(extent, round_up) for x, extent in zip(windows, extents, strict=True)]
    if outputSizes is None:
        return windows, counts
    check_length(outputSizes, 2, "outputSizes")
    for window, extent, most, size in zip(windows, extents, counts, outputSizes, strict=True):
        require(size == most or size == window.places(extent), "outputSizes do not fit the input")
    return windows, list(outputSizes)


def _pool_type(
    input: Value,
    *,
    windowDimensions: Sequence[int] | None = None,
    padding: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    layout: Layout = "nchw",
    outputShapeRounding: Literal["floor", "ceil"] = "floor",
    outputSizes: Sequence[int] | None = None,
) -> TensorType:
    batch, channels, *extents = shape_as(input, layout, "nchw")
    _, counts = pool_geometry(
        extents, windowDimensions, padding, strides, dilations, outputShapeRounding, outputSizes
    )
    return TensorType(input.dtype, rearranged((batch, channels, *counts), "nchw", layout))


def _pooling(combine: Callable[[Array, Views], Any]) -> Callable[..., Array]:
    def evaluate(x: Array, layout: str, **options: Any) -> Array:
        x = array_as(x, layout, "nchw")
        windows, counts = pool_geometry(x.shape[2:], **options)
        result = combine(
            x, lambda y, fill: tap_views(padded_for(y, windows, fill), windows, counts)
        )
        return array_as(result, "nchw", layout)

    return evaluate


def _average(x: Array, views: Views) -> Any:
    return sum(views(x, 0)) / np.maximum(sum(views(np.ones(x.shape[2:], x.dtype), 0)), 1)


def _maximum(x: Array, views: Views) -> Any:
    return reduce(np.maximum, views(x, value_range(x.dtype.name)[0]))


averagePool2d = operator(Trait.SHAPE_BLIND, "averagePool2d")(_pool_type)
maxPool2d = operator(Trait.SHAPE_BLIND | Trait.SELECTION, "maxPool2d")(_pool_type)
l2Pool2d = operator(Trait.SHAPE_BLIND, "l2Pool2d")(_pool_type)
averagePool2d.evaluator(_pooling(_average))
maxPool2d.evaluator(_pooling(_maximum))
l2Pool2d.evaluator(_pooling(lambda x, views: np.sqrt(sum(views(x * x, 0)))))


def _scaled(extent: Size, scale: float) -> Size:
    """The product is exact, as it is in a browser: a float32 scale times a size, in float64."""
    require(0 < scale < 2**32, "scales must be positive and finite")
    numerator, denominator = float(np.float32(scale)).as_integer_ratio()
    return extent * numerator // denominator


def _resampled_shape(
    shape: Shape, scales: Sequence[float] | None, sizes: Sequence[int] | None, axes: Sequence[int]
) -> Shape:
    scales = [1.0, 1.0] if scales is None else scales
    for option, what in (axes, "axes"), (scales, "scales"), (sizes or axes, "sizes"):
        check_length(option, 2, what)
    for i, axis in enumerate(axes):
        size = sizes[i] if sizes else _scaled(shape[axis], scales[i])
        assume_at_least(size, 1, "a resampled size")
        shape = with_size(shape, axis, size)
    return shape


@operator()
def resample2d(
    input: Value,
    *,
    mode: Literal["nearest-neighbor", "linear"] = "nearest-neighbor",
    scales: Sequence[float] | None = None,
    sizes: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
) -> TensorType:
    """Resizes two axes, by default the last two, to `sizes` or by `scales`."""
    check_rank(input, 4)
    check_axes(input, *axes or ())
    return TensorType(input.dtype, _resampled_shape(input.shape, scales, sizes, axes or (2, 3)))


@resample2d.evaluator
def _resample2d(x: Array, mode: str, axes: Sequence[int] | None, **amounts: Any) -> Array:
    axes = axes or (2, 3)
    shape, is_integer = _resampled_shape(x.shape, axes=axes, **amounts), x.dtype.kind in "iu"
    for axis in axes:
        old, new = x.shape[axis], int(shape[axis])
        source = np.clip((np.arange(new) + 0.5) * old / new - 0.5, 0, old - 1)
        if mode == "linear":
            low, high = (x.take(f(source).astype(int), axis) for f in (np.floor, np.ceil))
            weight = (source % 1).reshape(-1, *[1] * (3 - axis))
            x = low * (1 - weight) + high * weight
        else:
            x = x.take(np.ceil(source - 0.5).astype(int), axis)
    return np.rint(x) if is_integer and mode == "linear" else x
