"""Convolution and its transpose."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import Trait, operator
from webnn_graph.ir.sizes import Size, assume_at_least, assume_equal
from webnn_graph.ir.types import Array, TensorType
from webnn_graph.ir.webnn.checks import check_length, check_shape, float_type
from webnn_graph.ir.webnn.images import (
    Layout,
    array_as,
    padded_for,
    rearranged,
    shape_as,
    tap_views,
)
from webnn_graph.ir.windows import Window, taps, windows_of


def _check_groups(channels: Size, groups: int) -> None:
    require(groups >= 1, "groups must be positive")
    assume_equal(channels % groups, 0, f"the remainder of {channels} channels in groups and 0")


@operator(Trait.SHAPE_BLIND)
def conv2d(
    input: Value,
    filter: Value,
    bias: Value | None = None,
    *,
    padding: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    groups: int = 1,
    inputLayout: Layout = "nchw",
    filterLayout: Literal["oihw", "hwio", "ohwi", "ihwo"] = "oihw",
) -> TensorType:
    """Convolution of a batch of images. `padding` is top, bottom, left, right."""
    batch, channels, *extents = shape_as(input, inputLayout, "nchw")
    features, depth, *kernel = shape_as(filter, filterLayout, "oihw", "the filter")
    _check_groups(features, groups)
    assume_equal(channels, depth * groups, "the channels of the input and of the filter")
    check_shape(bias, [features], "the bias")
    counts = map(Window.places, windows_of(kernel, strides, dilations, padding), extents)
    shape = rearranged((batch, features, *counts), "nchw", inputLayout)
    return TensorType(float_type(input, filter, bias), shape)


@conv2d.evaluator
def _conv2d(
    x: Array,
    filter: Array,
    bias: Array | None = None,
    *,
    groups: int,
    inputLayout: str,
    filterLayout: str,
    **geometry: Any,
) -> Array:
    x, filter = array_as(x, inputLayout, "nchw"), array_as(filter, filterLayout, "hwoi")
    height, width, features, depth = filter.shape
    windows = windows_of((height, width), **geometry)
    rows, columns = map(int, map(Window.places, windows, x.shape[2:]))
    matrices = filter.reshape(height * width, groups, features // groups, depth)
    views = tap_views(padded_for(x, windows), windows, (rows, columns))
    total = sum(
        matrix @ view.reshape(len(x), groups, depth, rows * columns)
        for matrix, view in zip(matrices, views, strict=True)
    )
    return _biased(np.reshape(total, (len(x), features, rows, columns)), bias, inputLayout)


def _biased(result: Array, bias: Array | None, layout: str) -> Array:
    return array_as(result if bias is None else result + bias[:, None, None], "nchw", layout)


def _transposed_sizes(
    extents: Sequence[Size],
    windows: Sequence[Window],
    extras: Sequence[int] | None,
    sizes: Sequence[int] | None,
) -> list[Size]:
    spans = list(map(Window.span, windows, extents))
    if sizes is not None:
        check_length(sizes, 2, "outputSizes")
        extras = [int(size - span) for size, span in zip(sizes, spans, strict=True)]
    extras = [0, 0] if extras is None else extras
    check_length(extras, 2, "outputPadding")
    for window, span, extra in zip(windows, spans, extras, strict=True):
        require(0 <= extra < window.stride, "the output may grow by less than a stride only")
        assume_at_least(span + extra, 1, "the size of the output")
    return [span + extra for span, extra in zip(spans, extras, strict=True)]


@operator(Trait.SHAPE_BLIND)
def convTranspose2d(
    input: Value,
    filter: Value,
    bias: Value | None = None,
    *,
    padding: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    outputPadding: Sequence[int] | None = None,
    outputSizes: Sequence[int] | None = None,
    groups: int = 1,
    inputLayout: Layout = "nchw",
    filterLayout: Literal["iohw", "hwoi", "ohwi"] = "iohw",
) -> TensorType:
    """Transposed convolution, which enlarges images by `strides`."""
    batch, channels, *extents = shape_as(input, inputLayout, "nchw")
    depth, features, *kernel = shape_as(filter, filterLayout, "iohw", "the filter")
    _check_groups(depth, groups)
    assume_equal(channels, depth, "the channels of the input and of the filter")
    check_shape(bias, [features * groups], "the bias")
    windows = windows_of(kernel, strides, dilations, padding)
    sizes = _transposed_sizes(extents, windows, outputPadding, outputSizes)
    shape = rearranged((batch, features * groups, *sizes), "nchw", inputLayout)
    return TensorType(float_type(input, filter, bias), shape)


@convTranspose2d.evaluator
def _conv_transpose2d(
    x: Array,
    filter: Array,
    bias: Array | None = None,
    *,
    outputPadding: Sequence[int] | None,
    outputSizes: Sequence[int] | None,
    groups: int,
    inputLayout: str,
    filterLayout: str,
    **geometry: Any,
) -> Array:
    x, filter = array_as(x, inputLayout, "nchw"), array_as(filter, filterLayout, "iohw")
    batch, channels, height, width = x.shape
    windows = windows_of(filter.shape[2:], **geometry)
    rows, columns = map(int, _transposed_sizes(x.shape[2:], windows, outputPadding, outputSizes))
    grouped = x.reshape(batch, groups, channels // groups, height * width)
    total = padded_for(np.zeros((batch, filter.shape[1] * groups, rows, columns), x.dtype), windows)
    for tap, view in zip(taps(windows), tap_views(total, windows, x.shape[2:]), strict=True):
        matrix = filter[:, :, tap[0], tap[1]].reshape(groups, channels // groups, -1)
        view[...] += (matrix.swapaxes(1, 2) @ grouped).reshape(view.shape)
    top, left = (int(window.before) for window in windows)
    return _biased(total[..., top : top + rows, left : left + columns], bias, inputLayout)
