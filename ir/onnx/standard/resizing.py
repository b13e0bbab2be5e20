"""Resize and Upsample: by resample2d where that is the same, else by gathers along each axis."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.constants import precomputed
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx import rules
from webnn_graph.ir.onnx.rules import opset, rule
from webnn_graph.ir.onnx.standard.interpolation import (
    CUBIC_COEFFICIENT,
    LINEAR,
    Kernel,
    clamped,
    cubic,
    is_inside,
    neighbours,
    ramp,
)
from webnn_graph.ir.onnx.standard.stretching import (
    Scales,
    Stretch,
    by_scales,
    by_sizes,
    coordinates,
    cropped_coordinates,
)
from webnn_graph.ir.sizes import Size, at_least, maximum
from webnn_graph.ir.types import is_float, value_range
from webnn_graph.ir.webnn.checks import check_axes, check_shape

FEW_TAPS = 4  # up to here a gather for each tap beats one gather and a reduction
TIE = 1e-6  # as in ONNX Runtime, a coordinate this near to halfway is halfway
ROUNDINGS: dict[str, Callable[[Value], Value]] = {
    "round_prefer_floor": lambda x: _rounded(x, 0.5 + TIE),
    "round_prefer_ceil": lambda x: _rounded(x, 0.5 - TIE),
    "floor": lambda x: ops.floor(x),
    "ceil": lambda x: ops.ceil(x),
}


class Method(NamedTuple):
    """The defaults are those of Upsample, whose rounding depends on the scale."""

    mode: str
    transformation: str = "asymmetric"
    rounding: str | None = None
    cubic_coefficient: float = CUBIC_COEFFICIENT
    antialias: int = 0
    exclude_outside: int = 0

    def rounding_for(self, stretch: Stretch) -> str:
        return self.rounding or ("ceil" if (stretch.given_scale or 1) < 1 else "floor")


@rule("Upsample")
def upsample(
    x: Value, given: Scales | None = None, *, mode: str = "nearest", scales: Sequence[float] = ()
) -> Value:
    factors = given or ops.constant(scales, "float32")
    return _resize(x, by_scales(x, range(x.rank), factors), Method(mode))


@rule("Resize")
def resize(
    x: Value,
    roi: Value | None = None,
    scales: Scales | None = None,
    sizes: Value | None = None,
    *,
    antialias: int = 0,
    axes: Sequence[int] | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = CUBIC_COEFFICIENT,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Value:
    if opset() < 11:
        return upsample(x, roi, mode=mode)
    axes = ops.axes_of(axes or range(x.rank), x.rank)
    check_axes(x, *axes)
    if sizes and not sizes.is_empty:
        stretches = by_sizes(x, axes, rules.sizes(sizes), keep_aspect_ratio_policy)
    else:
        stretches = by_scales(x, axes, scales or ops.constant([], "float32"))
    transformation = coordinate_transformation_mode
    method = Method(mode, transformation, nearest_mode, cubic_coeff_a, antialias, exclude_outside)
    if transformation == "tf_crop_and_resize" and roi:
        return _crop_and_resize(x, stretches, method, roi, extrapolation_value)
    return _resize(x, stretches, method)


def _resize(x: Value, stretches: Sequence[Stretch], method: Method) -> Value:
    stretches = [stretch for stretch in stretches if stretch.factor != 1]
    is_resampling = stretches and all(_is_resampling(stretch, method) for stretch in stretches)
    if is_resampling and (y := _resampled(x, stretches, method.mode)):
        return y
    places = {s: coordinates(s, method.transformation) for s in stretches}
    # ONNX Runtime copies a tensor whose shape stays the same, even if its scales are not quite 1.
    if any(s.has_own_scale for s in stretches):
        change = sum(maximum(s.new - s.old, s.old - s.new) for s in stretches)
        if change == 0:
            return x
        if not any(s.factor for s in stretches) and not at_least(change, 1):
            is_copy = ops.equal(ops.constant(change, "int32"), 0)
            places = {s: ops.where(is_copy, ramp(s.new), at) for s, at in places.items()}
    return _sampled(x, places, method)


def _crop_and_resize(
    x: Value, stretches: Sequence[Stretch], method: Method, roi: Value, outside: float
) -> Value:
    check_shape(roi, [2 * len(stretches)], "roi")
    ends = ops.split(ops.cast(roi, "float32"), [1] * 2 * len(stretches), 0)
    places = {}
    for i, stretch in enumerate(stretches):
        region = ends[i :: len(stretches)]
        is_whole = all(map(rules.is_known, region)) and list(map(rules.scalar, region)) == [0, 1]
        if stretch.factor != 1 or not is_whole:
            places[stretch] = cropped_coordinates(stretch, *region)
    y = _sampled(x, places, method)
    for stretch, at in places.items():
        y = ops.where(ops.along(is_inside(at, stretch.old), stretch.axis, y.rank), y, outside)
    return y


def _is_resampling(stretch: Stretch, method: Method) -> bool:
    """Whether resample2d, which aligns the centres of pixels, does just this to the axis."""
    factor, transformation = stretch.factor, method.transformation
    is_centred = transformation in ("half_pixel", "half_pixel_symmetric") or (
        transformation == "pytorch_half_pixel" and bool(at_least(stretch.new, 2))
    )
    if method.mode == "linear":
        is_blurred = method.antialias and not at_least(stretch.new, stretch.old)
        return is_centred and not is_blurred and (factor is not None or not stretch.has_own_scale)
    if method.mode != "nearest" or factor is None or factor.denominator != 1:
        return False
    rounding = method.rounding_for(stretch)
    if is_centred:
        return rounding in ("round_prefer_floor", "round_prefer_ceil")
    return rounding == "floor" and transformation in ("asymmetric", "tf_half_pixel_for_nn")


def _resampled(x: Value, stretches: Sequence[Stretch], mode: str) -> Value | None:
    """None if the axes or their sizes are not such as resample2d can be told."""
    changed = {stretch.axis: stretch for stretch in stretches}
    axes = [1, 2] if 1 in changed else [2, 3]
    if x.rank != 4 or not is_float(x.dtype) or not changed.keys() <= set(axes):
        return None
    pair = [changed.get(axis, Stretch(axis, x.shape[axis], x.shape[axis])) for axis in axes]
    resample = partial(
        ops.resample2d,
        x,
        mode="linear" if mode == "linear" else "nearest-neighbor",
        axes=axes if 1 in axes else None,
    )
    if all(isinstance(stretch.new, int) for stretch in pair):
        return resample(sizes=[int(stretch.new) for stretch in pair])
    scales = [float(s.factor) for s in pair if s.factor and s.factor.denominator.bit_count() == 1]
    return resample(scales=scales) if len(scales) == 2 else None


def _sampled(x: Value, places: dict[Stretch, Value], method: Method) -> Value:
    """`x` at the given coordinates along each stretched axis."""
    if method.mode == "nearest":
        for stretch, at in reversed(places.items()):
            rounding = method.rounding_for(stretch)
            require(rounding in ROUNDINGS, f"there is no nearest_mode {rounding!r}")
            nearest = ROUNDINGS[rounding](at)
            if stretch.computed_scale and not method.rounding:
                nearest = ops.where(stretch.scale < 1, ops.ceil(at), nearest)
            x = ops.take(x, precomputed(_indices(nearest, stretch)), stretch.axis)
        return x
    require(method.mode in ("linear", "cubic"), f"there is no mode {method.mode!r}")
    kernel = LINEAR if method.mode == "linear" else cubic(method.cubic_coefficient)
    y = x if is_float(x.dtype) else ops.cast(x, "float32")
    for stretch, at in reversed(places.items()):
        y = _interpolated(y, stretch, at, kernel, method)
    if y.dtype == x.dtype:
        return y
    least, most = value_range(x.dtype)
    return ops.cast(ops.clamp(ops.roundEven(y), minValue=least, maxValue=most), x.dtype)


def _rounded(x: Value, threshold: float) -> Value:
    whole = ops.floor(x)
    return ops.where(x - whole > threshold, whole + 1, whole)


def _indices(positions: Value, stretch: Stretch) -> Value:
    return ops.cast(clamped(positions, stretch.old), "int32")


def _interpolated(x: Value, stretch: Stretch, at: Value, kernel: Kernel, method: Method) -> Value:
    axis, old, new = stretch.axis, stretch.old, stretch.new
    antialias, exclude_outside = method.antialias, method.exclude_outside
    radius: Size = kernel.radius
    if antialias:  # shrinking widens the kernel
        scale = stretch.given_scale or stretch.factor
        wider = math.ceil(kernel.radius / scale) if scale else (radius * old + new - 1) // new
        radius = maximum(radius, wider)
    positions = neighbours(at, radius)
    distances = ops.abs(positions - at)
    weights = kernel.weigh(distances * ops.min(stretch.scale, 1) if antialias else distances)
    if exclude_outside:
        weights = ops.where(is_inside(positions, old), weights, 0)
    if antialias or exclude_outside:
        total = ops.reduceSum(weights, axes=[0])
        weights = weights / ops.where(ops.equal(total, 0), 1, total)
    indices = _indices(positions, stretch)
    weights = ops.reshape(ops.cast(weights, x.dtype), (*weights.shape, *[1] * (x.rank - axis - 1)))
    if not isinstance(radius, int) or 2 * radius > FEW_TAPS:
        return ops.reduceSum(
            ops.take(x, precomputed(indices), axis) * precomputed(weights), axes=[axis]
        )
    terms = (
        ops.take(x, precomputed(ops.select(indices, 0, tap)), axis)
        * precomputed(ops.select(weights, 0, tap))
        for tap in range(2 * radius)
    )
    return reduce(ops.add, terms)
