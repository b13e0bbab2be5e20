"""RoiAlign: regions of images, pooled into bins."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.errors import Unsupported, require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import opset, rule
from webnn_graph.ir.onnx.standard.interpolation import LINEAR, clamped, ramp
from webnn_graph.ir.onnx.standard.sampling import Tap, taps_around, weighted_pixels
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.webnn.checks import check_rank, check_shape

# Samples are over half a pixel apart, so four reach a pixel; one more allows for rounding.
SAMPLES_NEAR_A_PIXEL = 5


class Side(NamedTuple):
    """The regions along one axis. `start` and `length` are [regions, 1]."""

    start: Value
    length: Value
    bins: int
    extent: Size

    def counts(self, at: Value) -> Value:
        """1 up to a pixel beyond the image, where its border stands in, and 0 further out."""
        return ops.cast((at >= -1) & (at <= self.extent), "float32")


@rule("RoiAlign")
def roi_align(
    x: Value,
    rois: Value,
    batch_indices: Value,
    *,
    coordinate_transformation_mode: str = "half_pixel",
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Value:
    require(mode in ("avg", "max"), f"there is no mode {mode!r}")
    check_rank(x, 4)
    check_shape(rois, [batch_indices.count, 4], "rois")
    is_centred = coordinate_transformation_mode == "half_pixel" and opset() >= 16
    corners = ops.cast(rois, "float32") * spatial_scale - (0.5 if is_centred else 0)
    starts, ends = ops.split(corners, 2, 1)
    lengths = ends - starts if is_centred else ops.max(ends - starts, 1)
    (left, top), (width, height) = ops.split(starts, 2, 1), ops.split(lengths, 2, 1)
    rows = Side(top, height, output_height, x.shape[2])
    columns = Side(left, width, output_width, x.shape[3])
    images = ops.along(ops.cast(batch_indices, "int32"), 0, 3)
    if sampling_ratio > 0:
        return _pool_samples(x, images, [rows, columns], sampling_ratio, mode)
    if mode == "max":
        raise Unsupported(
            "the number of samples that it takes the maximum of depends on data. "
            "Export the model with a positive sampling_ratio."
        )
    return _average_adaptively(x, images, rows, columns)


def _pool_samples(x: Value, images: Value, sides: Sequence[Side], ratio: int, mode: str) -> Value:
    axes = []
    for axis, side in enumerate(sides):
        samples = side.bins * ratio
        at = ops.unsqueeze(side.start + (ramp(samples) + 0.5) * (side.length / samples), 2 - axis)
        taps, counts = taps_around(clamped(at, side.extent), "linear"), side.counts(at)
        axes.append([Tap(position, weight and weight * counts) for position, weight in taps])
    # The maximum is over the weighted corners, as ONNX defines it, not over their sums.
    combine, pool = (ops.add, ops.averagePool2d) if mode == "avg" else (ops.max, ops.maxPool2d)
    sampled = ops.move_axis(reduce(combine, weighted_pixels(x, images, axes)), 3, 1)
    return pool(sampled, windowDimensions=[ratio] * 2, strides=[ratio] * 2)


def _average_adaptively(x: Value, images: Value, rows: Side, columns: Side) -> Value:
    """The number of samples is data, so weigh every row, and then every column, for every bin."""
    (batch, channels, height, width), regions = x.shape, images.count
    down, across = (ops.cast(_pixel_weights(side), x.dtype) for side in (rows, columns))
    is_own = ops.cast(ops.equal(images, ops.arange(batch, "int32")), x.dtype)
    down = ops.unsqueeze(down, 2) * ops.unsqueeze(is_own, 3)
    all_rows = ops.reshape(ops.move_axis(x, 2, 1), (batch * height, channels * width))
    strips = ops.reshape(down, (regions * rows.bins, batch * height)) @ all_rows
    y = ops.reshape(strips, (regions, rows.bins * channels, width)) @ ops.move_axis(across, 2, 1)
    return ops.move_axis(ops.reshape(y, (regions, rows.bins, channels, columns.bins)), 2, 1)


def _pixel_weights(side: Side) -> Value:
    """[regions, bins, extent]: each pixel's share in a bin's samples, about one to a pixel."""
    size = ops.unsqueeze(side.length, 2) / side.bins
    start = ops.unsqueeze(side.start, 2) + ops.along(ramp(side.bins), 1, 3) * size
    samples, pixels = ops.ceil(size), ramp(side.extent)
    step = ops.where(samples > 0, size / samples, 1)
    first = ops.relu(ops.floor((pixels - 1 - start) / step - 0.5))
    index = first + ops.along(ramp(SAMPLES_NEAR_A_PIXEL), 0, 4)
    at = start + (index + 0.5) * step
    shares = LINEAR.weigh(ops.abs(clamped(at, side.extent) - pixels)) * side.counts(at)
    return ops.reduceSum(ops.where(index < samples, shares, 0), axes=[0]) / ops.max(samples, 1)
