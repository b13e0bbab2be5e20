"""Operators that read images at coordinates that are data."""

import itertools
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.movement import margins
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx import rules
from webnn_graph.ir.onnx.rules import MICROSOFT, rule
from webnn_graph.ir.onnx.standard.convolution import conv, kernel_of
from webnn_graph.ir.onnx.standard.interpolation import LINEAR, clamped, cubic, neighbours, ramp
from webnn_graph.ir.onnx.standard.sliding import Ints, declared_windows
from webnn_graph.ir.sizes import Size, maximum
from webnn_graph.ir.types import product, with_size
from webnn_graph.ir.webnn.checks import check_rank, check_shape
from webnn_graph.ir.windows import Window


class Tap(NamedTuple):
    """Whole positions along one axis, and how much the pixels there count."""

    position: Value
    weight: Value | None = None


def taps_around(at: Value, mode: str) -> list[Tap]:
    """The pixels along one axis that interpolating at these coordinates reads."""
    if mode == "nearest":
        return [Tap(ops.roundEven(at))]
    require(mode in ("linear", "cubic"), f"there is no mode {mode!r}")
    kernel = LINEAR if mode == "linear" else cubic()
    positions = neighbours(at, kernel.radius)
    weights = kernel.weigh(ops.abs(positions - at))
    return [
        Tap(ops.select(positions, 0, i), ops.select(weights, 0, i))
        for i in range(2 * kernel.radius)
    ]


def weighted_pixels(x: Value, images: Value, axes: Sequence[Sequence[Tap]]) -> Iterator[Value]:
    """The weighted pixels of each combination of taps, clamped to the image, channels last."""
    pixels = ops.flatten(ops.move_axis(ops.flatten(x, 2), 1, 2), 0, 2)
    for taps in itertools.product(*axes):
        index = images
        for tap, extent in zip(taps, x.shape[2:], strict=True):
            index = index * extent + ops.cast(clamped(tap.position, extent), "int32")
        term = ops.take(pixels, index)
        if weights := [tap.weight for tap in taps if tap.weight]:
            term *= ops.unsqueeze(ops.cast(reduce(ops.mul, weights), x.dtype), -1)
        yield term


def _sample(x: Value, axes: list[list[Tap]], has_zeros_around: bool) -> Value:
    """From taps of shape [batch, points] to [batch, channels, points]."""
    if has_zeros_around:
        x = margins(x, [1] * len(axes), [1] * len(axes))
        axes = [[Tap(tap.position + 1, tap.weight) for tap in taps] for taps in axes]
    images = ops.positions([x.shape[0], 1], 0, "int32")
    return ops.move_axis(reduce(ops.add, weighted_pixels(x, images, axes)), 2, 1)


def _reflected(position: Value, extent: Size, align_corners: int) -> Value:
    period = maximum(2 * extent - 2, 1) if align_corners else 2 * extent
    phase = position - ops.floor((position + 0.5) / period) * period
    return ops.min(phase, (period if align_corners else period - 1) - phase)


@rule("GridSample")
@rule("GridSample", domain=MICROSOFT)
def grid_sample(
    x: Value,
    grid: Value,
    *,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> Value:
    require(padding_mode in ("zeros", "border", "reflection"), f"no padding {padding_mode!r}")
    check_rank(grid, x.rank, "the grid")
    check_shape(grid, [x.shape[0], *grid.shape[1:-1], x.rank - 2], "the grid")
    points = ops.cast(ops.flatten(grid, 1, -1), "float32") + 1
    axes = []
    for i, extent in enumerate(x.shape[2:]):
        twice = ops.select(points, 2, x.rank - 3 - i)
        at = twice / 2 * (extent - 1) if align_corners else (twice * extent - 1) / 2
        taps = taps_around(at, mode.removeprefix("bi"))
        if padding_mode == "reflection":
            taps = [Tap(_reflected(p, extent, align_corners), weight) for p, weight in taps]
        axes.append(taps)
    return ops.reshape(_sample(x, axes, padding_mode == "zeros"), (*x.shape[:2], *grid.shape[1:-1]))


@rule("AffineGrid")
def affine_grid(theta: Value, size: Value, *, align_corners: int = 0) -> Value:
    extents = rules.sizes(size)[2:]
    rank, batch = len(extents), theta.shape[0]
    check_shape(theta, [batch, rank, rank + 1], "theta")
    columns = ops.reshape(ops.move_axis(theta, 2, 0), (rank + 1, batch, *[1] * rank, rank))
    grid = ops.select(columns, 0, rank)
    for axis, extent in enumerate(extents):
        twice = ramp(extent) * 2
        line = twice / maximum(extent - 1, 1) if align_corners else (twice + 1) / extent
        line = ops.along(ops.cast(line - 1, theta.dtype), axis + 1, rank + 2)
        grid += line * ops.select(columns, 0, rank - 1 - axis)
    return grid


@rule("DeformConv")
def deform_conv(
    x: Value,
    w: Value,
    offset: Value,
    b: Value | None = None,
    mask: Value | None = None,
    *,
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    offset_group: int = 1,
    pads: Ints = None,
    strides: Ints = None,
) -> Value:
    kernel, (batch, channels, *extents) = kernel_of(w, kernel_shape), x.shape
    windows = declared_windows(len(extents), kernel, "NOTSET", pads, strides, dilations)
    counts = list(map(Window.places, windows, extents))
    images, area, places = batch * offset_group, product(kernel), product(counts)
    shifts = ops.reshape(ops.cast(offset, "float32"), (images, area, len(windows), places))
    axes = []
    for axis, window in enumerate(windows):
        within = _raveled(kernel, axis) * window.dilation - window.before
        regular = ops.unsqueeze(within, 1) + _raveled(counts, axis) * window.stride
        axes.append(taps_around(ops.flatten(ops.select(shifts, 2, axis) + regular, 1), "linear"))
    grouped = ops.reshape(x, (images, channels // offset_group, *extents))
    met = _sample(grouped, axes, has_zeros_around=True)
    if mask:
        met *= ops.reshape(mask, (images, 1, area * places))
    columns = ops.reshape(met, (batch, channels * area, places))
    y = conv(columns, ops.unsqueeze(ops.flatten(w, 1), 2), b, group=group)
    return ops.reshape(y, with_size(y.shape, 2, *counts))


def _raveled(shape: Sequence[Size], axis: int) -> Value:
    """The index along `axis` of each element of a shape, as a vector."""
    return ops.flatten(ops.expand(ops.positions(shape, axis, "float32"), shape))
