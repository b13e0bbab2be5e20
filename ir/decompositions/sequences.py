"""Work along an axis: running results, exact reductions, and gathers within each batch."""

from collections.abc import Callable, Sequence

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import minimum, upper_bound
from webnn_graph.ir.types import with_size


def delayed(x: Value, axis: int, steps: int, fill: float) -> Value:
    """`x` moved some steps along an axis, with `fill` in the places that it leaves."""
    return ops.narrow(_prefixed(x, axis, steps, fill), axis, 0, x.shape[axis])


def _prefixed(x: Value, axis: int, count: int, fill: float) -> Value:
    none = [0] * x.rank
    return ops.pad(x, with_size(none, axis, count), none, fill)


def running(x: Value, axis: int, combine: Callable[..., Value], neutral: float) -> Value:
    """Each prefix combined, in as many steps as the length has bits."""
    for step in range(max(upper_bound(x.shape[axis]) - 1, 0).bit_length()):
        x = combine(x, delayed(x, axis, 2**step, neutral))
    return x


def product_by_multiplying(x: Value, axes: Sequence[int] | None, keepDimensions: bool) -> Value:
    """A `reduceProduct` as the last of the running products."""
    axes = range(x.rank) if axes is None else axes
    for axis in axes:
        x = ops.take(running(_prefixed(x, axis, 1, 1), axis, ops.mul, 1), [-1], axis)
    return x if keepDimensions else ops.squeeze(x, *axes)


def sum_by_running_sums(x: Value, axes: Sequence[int] | None, keepDimensions: bool) -> Value:
    """An integer `reduceSum`. At each place, the running sums from both ends add up to it."""
    for axis in sorted(range(x.rank) if axes is None else axes, reverse=True):
        later = ops.cumulativeSum(x, axis=axis, exclusive=True, reversed=True)
        totals = ops.cumulativeSum(x, axis=axis) + later
        has_elements = minimum(x.shape[axis], 1)
        x = ops.reduceMax(totals, axes=[axis], keepDimensions=keepDimensions)
        x = x if has_elements == 1 else x * has_elements
    return x


def take_in_each(x: Value, steps: Value, axis: int) -> Value:
    """From each batch of `x`, the positions of `axis` that its row of `steps` lists."""
    batch = ops.expand(ops.positions(steps.shape, 0, "int32"), steps.shape)
    taken = ops.gatherND(ops.move_axis(x, axis, 1), ops.stack([batch, steps], -1))
    return ops.move_axis(taken, 1, axis)


def reverse_within(x: Value, lengths: Value) -> Value:
    """`x`, which is [batch, time, ...], with the first `lengths` steps of each batch reversed."""
    step = ops.arange(x.shape[1], "int32")
    mirrored = ops.unsqueeze(ops.cast(lengths, "int32"), 1) - 1 - step
    return take_in_each(x, ops.where(mirrored >= 0, mirrored, step), 1)
