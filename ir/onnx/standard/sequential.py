"""Operators along a sequence: running products and sums, reversal, and writing into a cache."""

import math

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.sequences import delayed, reverse_within, running, take_in_each
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import rule, scalar
from webnn_graph.ir.onnx.standard.slicing import phase_in
from webnn_graph.ir.types import with_size


@rule("CumProd")
def cumulative_product(x: Value, axis: Value, *, exclusive: int = 0, reverse: int = 0) -> Value:
    along = ops.axis_of(scalar(axis), x.rank)
    x = ops.reverse(x, axes=[along]) if reverse else x
    x = running(delayed(x, along, 1, 1) if exclusive else x, along, ops.mul, 1)
    return ops.reverse(x, axes=[along]) if reverse else x


@rule("LogCumSumExp")
def log_cumulative_sum_exp(x: Value, *, axis: int = 0) -> Value:
    def log_add_exp(a: Value, b: Value) -> Value:
        gap = ops.where(ops.equal(a, b), 0, ops.abs(a - b))  # equal infinities have no difference
        return ops.max(a, b) + ops.log(1 + ops.exp(-gap))

    sums = running(ops.cast(x, "float32"), ops.axis_of(axis, x.rank), log_add_exp, -math.inf)
    return ops.cast(sums, x.dtype)


@rule("ReverseSequence")
def reverse_sequence(x: Value, lengths: Value, *, batch_axis: int = 1, time_axis: int = 0) -> Value:
    require({batch_axis, time_axis} == {0, 1}, "batch_axis and time_axis must be 0 and 1")
    batch_first = ops.move_axis(x, batch_axis, 0)
    return ops.move_axis(reverse_within(batch_first, lengths), 0, batch_axis)


@rule("TensorScatter")
def tensor_scatter(
    cache: Value,
    update: Value,
    starts: Value | None = None,
    *,
    axis: int = -2,
    mode: str = "linear",
) -> Value:
    axis = ops.axis_of(axis, cache.rank)
    require(axis > 0, "axis must not be the batch axis")
    require(mode in ("linear", "circular"), f"there is no mode {mode!r}")
    if update.is_empty:
        return cache
    batch, capacity, length = cache.shape[0], cache.shape[axis], update.shape[axis]
    start = ops.unsqueeze(ops.cast(starts or ops.full([batch], 0, "int32"), "int32"), 1)
    steps = ops.arange(capacity, "int32") - start
    if mode == "circular":
        steps = phase_in(capacity, steps)
    nearest = ops.min(ops.max(steps, 0), length - 1)
    mask_shape = with_size([batch, *[1] * (cache.rank - 1)], axis, capacity)
    is_written = ops.reshape(ops.equal(steps, nearest), mask_shape)
    return ops.where(is_written, take_in_each(update, nearest, axis), cache)
