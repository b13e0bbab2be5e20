"""Where the true elements of a padded value lie, and what lies between them."""

import enum
from collections.abc import Hashable, Iterable, Sequence
from math import gcd
from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Size, at_least, maximum
from webnn_graph.ir.types import product, with_size
from webnn_graph.passes.padding.capacities import Capacities


class Fill(enum.Enum):
    """What the padding is known to hold. The better it is known, the cheaper its mask."""

    ANYTHING = enum.auto()
    ZEROS = enum.auto()  # or NaN, after a softmax whose true elements are all NaN
    COPIES = enum.auto()  # the last true element again, so exactly as harmless as that is


class Factor(NamedTuple):
    """A run of `capacity` places, of which the first `size` are true."""

    size: Size
    capacity: Size
    fill: Fill = Fill.ANYTHING

    @property
    def is_padded(self) -> bool:
        return self.size != self.capacity


# The axes that a reshape merged, outermost first. Each keeps its own padding, so merging is free.
Axis = tuple[Factor, ...]


class Padded(NamedTuple):
    """A value of the padded graph, with the layout of each of its axes."""

    value: Value
    axes: tuple[Axis, ...]

    def with_axis(self, index: int, value: Value, *axes: Axis) -> "Padded":
        """Another value, whose layout has `axes` in the place of one."""
        return Padded(value, (*self.axes[:index], *axes, *self.axes[index + 1 :]))


def plain_axis(capacities: Capacities, size: Size, fill: Fill = Fill.ANYTHING) -> Axis:
    """An axis with its true elements first."""
    size = capacities.plainest(size)
    return () if size == 1 else (Factor(size, capacities.of(size), fill),)


def plain_axes(capacities: Capacities, shape: Iterable[Size]) -> tuple[Axis, ...]:
    return tuple(plain_axis(capacities, size) for size in shape)


def padded_factors(*axes: Axis) -> list[Factor]:
    return [x for axis in axes for x in axis if x.size != x.capacity]


def holds(fill: Fill, *axes: Axis) -> bool:
    """Whether all padding of these axes, if they have any, holds `fill`."""
    return all(x.fill is fill for x in padded_factors(*axes))


def size_of(axis: Iterable[Factor]) -> Size:
    return product(x.size for x in axis)


def capacity_of(axis: Iterable[Factor]) -> Size:
    return product(x.capacity for x in axis)


def with_fill(axis: Axis, fill: Fill) -> Axis:
    return tuple([Factor(x.size, x.capacity, fill) for x in axis])


def tidy(factors: Iterable[Factor]) -> Axis:
    """The same layout with neighbouring factors that have no padding merged."""
    axis: list[Factor] = []
    for factor in factors:
        if not factor.is_padded:
            size = factor.size * (axis.pop().size if axis and not axis[-1].is_padded else 1)
            factor = Factor(size, size)
        if factor.size != 1:
            axis.append(factor)
    return tuple(axis)


def is_compact(axis: Axis) -> bool:
    """Whether all its true elements come first."""
    return not padded_factors(axis[1:])


def fitted(x: Value, axis: int, capacity: Size) -> Value:
    """`x` with one axis cut or extended at its end."""
    if (old := x.shape[axis]) == capacity:
        return x
    added = with_size([0] * x.rank, axis, maximum(capacity - old, 0))
    return ops.narrow(ops.pad(x, [0] * x.rank, added), axis, 0, capacity)


def compacted(capacities: Capacities, x: Padded, *indices: int) -> Padded:
    """`x` with some axes as `plain_axis` lays them out."""
    for i in indices:
        x = relaid(capacities, x, i, plain_axis(capacities, size_of(x.axes[i])))
    return x


def resized(x: Padded, index: int, value: Value, axis: Axis) -> Padded:
    """`value`, laid out as `x` is but for one axis, which is cut or extended to its capacity."""
    return x.with_axis(index, fitted(value, index, capacity_of(axis)), axis)


def relaid(capacities: Capacities, x: Padded, index: int, wanted: Axis) -> Padded:
    """`x` with the true elements of one axis moved into another layout."""
    old = x.axes[index]
    if old == wanted or with_fill(old, Fill.ANYTHING) == with_fill(wanted, Fill.ANYTHING):
        return x
    if is_compact(old) and is_compact(wanted):
        value = fitted(x.value, index, capacity_of(wanted))
        is_cut = len(old) == len(wanted) == 1 and at_least(capacity_of(old), capacity_of(wanted))
        return x.with_axis(
            index, value, with_fill(wanted, old[0].fill if is_cut else Fill.ANYTHING)
        )
    return gathered(capacities, x, index, wanted)


def gathered(capacities: Capacities, x: Padded, index: int, wanted: Axis) -> Padded:
    """Like `relaid`, but always by a gather, which leaves copies in the padding."""
    row, old, new = _without_common_row(x.axes[index], wanted)
    key = "layout", with_fill(old, Fill.ANYTHING), with_fill(new, Fill.ANYTHING)
    sources = capacities.once(key, lambda: _sources(capacities, old, new))
    shape = x.value.shape
    rows = ops.reshape(x.value, with_size(shape, index, capacity_of(old), *[row] * (row != 1)))
    value = ops.take(rows, sources, index)
    value = ops.reshape(value, with_size(shape, index, capacity_of(wanted)))
    return x.with_axis(index, value, with_fill(wanted, Fill.COPIES))


def _without_common_row(old: Axis, new: Axis) -> tuple[Size, Axis, Axis]:
    """The length of the runs that are whole in both layouts, and the layouts of those runs."""
    if not (old and new) or old[-1].is_padded or new[-1].is_padded:
        return 1, old, new
    left, right = old[-1].size, new[-1].size
    are_numbers = isinstance(left, int) and isinstance(right, int)
    row = gcd(int(left), int(right)) if are_numbers else left if left == right else 1
    old, new = (tidy([*x[:-1], Factor(x[-1].size // row, x[-1].size // row)]) for x in (old, new))
    return row, old, new


def _sources(capacities: Capacities, old: Axis, new: Axis) -> Value:
    """For each place of the layout `new`, the place in `old` of the element that belongs there."""
    is_same = [x.size for x in old] == [x.size for x in new]
    counted = capacities.positions(size_of(new[:1]))
    for factor in new[1:]:
        stride = factor.capacity if is_same else capacities.value(factor.size)
        outer = ops.unsqueeze(counted * stride, 1)
        counted = ops.flatten(outer + capacities.positions(factor.size))
    if is_same:
        return counted
    # Skip the padding of each inner factor that lies before an element.
    place = counted
    for i, factor in enumerate(old):
        if i and factor.is_padded:
            runs = counted / capacities.value(maximum(size_of(old[i:]), 1))
            skipped = ops.constant(factor.capacity, "int32") - capacities.value(factor.size)
            place = place + runs * skipped * capacity_of(old[i + 1 :])
    return place


def aligned(
    capacities: Capacities, operands: Sequence[Padded], labels: Sequence[Iterable[Hashable]]
) -> tuple[list[Padded], dict[Hashable, Axis]]:
    """The operands with one layout for all axes of one label, as in an einsum; and those layouts.

    A layout's padding holds copies only where it does so in every operand. Axes of size 1 are
    broadcast, and so have no layout.
    """
    results = list(operands)
    places: dict[Hashable, list[tuple[int, int]]] = {}
    for i, (x, names) in enumerate(zip(operands, labels, strict=True)):
        for axis, name in enumerate(names):
            group = places.setdefault(name, [])
            if x.axes[axis]:
                group.append((i, axis))
    layouts: dict[Hashable, Axis] = {}
    for name, group in places.items():
        axes = [results[i].axes[axis] for i, axis in group]
        if axes == axes[:1] * len(axes):  # the common case
            layouts[name] = computed(axes[0]) if axes else ()
            continue
        # An axis with no padding can be among them, where a constraint fixes the size.
        wanted = min(axes, key=lambda x: (bool(padded_factors(x)), -len(x)), default=())
        if padded_factors(*axes):
            for i, axis in group:
                results[i] = relaid(capacities, results[i], axis, wanted)
            alike = zip(*(results[i].axes[axis] for i, axis in group), strict=True)
            wanted = tuple(
                x[0]._replace(fill=Fill.COPIES if holds(Fill.COPIES, x) else Fill.ANYTHING)
                for x in alike
            )
        layouts[name] = wanted
    return results, layouts


def computed(axis: Axis) -> Axis:
    """The layout after an operator that computes alike at each place of the axis."""
    return tuple([x._replace(fill=Fill.ANYTHING) if x.fill is Fill.ZEROS else x for x in axis])
