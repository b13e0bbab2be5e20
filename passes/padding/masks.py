"""Puts known numbers into the padding, for operators that combine the elements of an axis."""

import math
from collections.abc import Iterable, Sequence
from functools import reduce

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Size, at_least
from webnn_graph.ir.types import is_float
from webnn_graph.passes.padding.capacities import Capacities
from webnn_graph.passes.padding.layouts import (
    Axis,
    Factor,
    Fill,
    Padded,
    gathered,
    padded_factors,
    unbounded,
    with_fill,
)

MODERATE = 1e9  # sums and products of numbers up to this stay finite


def is_tame(x: Padded, axes: Iterable[int], result: Sequence[Factor] = ()) -> bool:
    """Whether the padding of these axes is as finite as the true elements are.

    An axis with no true element has nothing to copy, so its padding can be anything. That is
    harmless only if the `result` is then empty too.
    """
    return all(
        factor.fill is not Fill.ANYTHING and is_nonempty(factor.size, result)
        for factor in padded_factors(*(x.axes[i] for i in axes))
    )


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
    """`x` with `fill` in the padding of some axes.

    A `where` is slow, so tame padding is multiplied by 0, or gets an infinity added.
    """
    if not (axes := [i for i in axes if padded_factors(x.axes[i])]):
        return x
    is_cheap = is_tame(x, axes, result)
    is_zero = len(axes) == 1 and all(f.fill is Fill.ZEROS for f in padded_factors(x.axes[axes[0]]))
    if is_cheap and is_zero and fill == 0:
        return x
    dtype, rank = x.value.dtype, x.value.rank
    key = tuple((i - rank, with_fill(x.axes[i], Fill.ANYTHING)) for i in axes)

    def valid() -> Value:
        each = (ops.along(_is_valid(capacities, axis), 0, -i) for i, axis in key)
        return reduce(ops.logicalAnd, each)

    is_valid = capacities.once(key, valid)
    if is_cheap and is_float(dtype) and fill == 0:
        value = x.value * capacities.once((key, dtype), lambda: ops.cast(is_valid, dtype))
    elif is_cheap and math.isinf(fill):
        bias = capacities.once(
            (key, dtype, fill), lambda: ops.where(is_valid, ops.constant(0, dtype), fill)
        )
        value = x.value + bias
    else:
        value = ops.where(is_valid, x.value, fill)
    known = Fill.ZEROS if fill == 0 else Fill.FINITE if abs(fill) < MODERATE else Fill.ANYTHING
    others = unbounded if known is Fill.ANYTHING else tuple
    layout = (
        with_fill(axis, known) if i in axes else others(axis) for i, axis in enumerate(x.axes)
    )
    return Padded(value, tuple(layout))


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
        if any(factor.fill is not Fill.COPIES for factor in padded_factors(x.axes[i])):
            x = gathered(capacities, x, i, x.axes[i])
    return x
