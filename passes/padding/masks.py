"""Puts known numbers into the padding, for operators that combine the elements of an axis."""

from collections.abc import Iterable, Sequence
from functools import reduce

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Size, at_least
from webnn_graph.passes.padding.capacities import Capacities
from webnn_graph.passes.padding.layouts import (
    Axis,
    Factor,
    Fill,
    Padded,
    gathered,
    holds,
    padded_factors,
    with_fill,
)


def surely_holds(fill: Fill, axes: Sequence[Axis], result: Sequence[Factor] = ()) -> bool:
    """Whether the padding of these axes holds `fill` at every size that matters.

    An axis with no true element has nothing to copy, so its padding can be anything. That is
    harmless only if the `result` is then empty too.
    """
    return holds(fill, *axes) and all(is_nonempty(x.size, result) for x in padded_factors(*axes))


def is_nonempty(size: Size, result: Sequence[Factor]) -> bool:
    """Whether `size` is at least 1 wherever a result with these factors has elements."""
    return any(at_least(size, least) for least in (1, *(x.size for x in result if x.is_padded)))


def masked(
    capacities: Capacities,
    x: Padded,
    axes: Iterable[int],
    fill: float,
    result: Sequence[Factor] = (),
) -> Padded:
    """`x` with `fill` in the padding of some axes. A product with 0 would not mask an infinity."""
    axes = [i for i in axes if padded_factors(x.axes[i])]
    if not axes or (fill == 0 and surely_holds(Fill.ZEROS, [x.axes[i] for i in axes], result)):
        return x
    known = Fill.ZEROS if fill == 0 else Fill.ANYTHING
    layout = (with_fill(axis, known) if i in axes else axis for i, axis in enumerate(x.axes))
    return Padded(ops.where(true_places(capacities, x, axes), x.value, fill), tuple(layout))


def true_places(capacities: Capacities, x: Padded, axes: Iterable[int]) -> Value:
    """A condition that broadcasts to `x`, and is false in the padding of these padded axes."""
    key = tuple((len(x.axes) - i, with_fill(x.axes[i], Fill.ANYTHING)) for i in axes)
    each = (ops.along(_is_valid(capacities, axis), 0, rank) for rank, axis in key)
    return capacities.once(key, lambda: reduce(ops.logicalAnd, each))


def _is_valid(capacities: Capacities, axis: Axis) -> Value:
    each = [
        ops.along(capacities.is_valid(x.size), i, len(axis))
        for i, x in enumerate(axis)
        if x.is_padded
    ]
    return ops.flatten(ops.expand(reduce(ops.logicalAnd, each), [x.capacity for x in axis]))


def with_copies(capacities: Capacities, x: Padded, axes: Iterable[int]) -> Padded:
    """`x` with copies of the last true element in the padding of some axes."""
    for i in axes:
        if not holds(Fill.COPIES, x.axes[i]):
            x = gathered(capacities, x, i, x.axes[i])
    return x
