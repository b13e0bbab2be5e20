"""Gathers and scatters, whose indices count from the true end and are clamped to it."""

from collections.abc import Hashable, Sequence

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.sizes import maximum
from webnn_graph.passes.padding.capacities import Capacities
from webnn_graph.passes.padding.layouts import (
    Axis,
    Fill,
    Padded,
    aligned,
    compacted,
    computed,
    padded_factors,
    size_of,
    with_fill,
)
from webnn_graph.passes.padding.masks import is_nonempty, with_copies
from webnn_graph.passes.padding.rules import again, pads


def _addressed(
    capacities: Capacities, x: Padded, indices: Padded, axes: Sequence[int]
) -> tuple[Padded, Padded]:
    """`x` with these axes compact, and the indices into them within their true sizes."""
    x = compacted(capacities, x, *axes)
    if not padded_factors(*(x.axes[i] for i in axes)):
        return x, indices
    dtype = "int32" if indices.value.dtype == "int32" else "int64"
    sizes = [size_of(x.axes[i]) for i in axes]

    def vector(values: Sequence[Value]) -> Value:
        return ops.concat(values, 0) if len(values) > 1 else ops.reshape(values[0], [])

    extents = vector([capacities.value(size, dtype) for size in sizes])
    lasts = vector([capacities.value(maximum(size - 1, 0), dtype) for size in sizes])
    given = ops.cast(indices.value, dtype)
    from_start = ops.where(given < 0, ops.min(given, 0) + extents, given)
    return x, indices._replace(value=ops.max(ops.min(from_start, lasts), 0))


@pads("webnn.gather")
def gather(capacities: Capacities, node: Node, x: Padded, indices: Padded) -> Padded:
    axis = options_of(node)["axis"]
    x, indices = _addressed(capacities, x, indices, [axis])
    return x.with_axis(axis, again(node, x, indices)[0], *map(computed, indices.axes))


@pads("webnn.gatherND", exact_sizes=lambda node: node.operands[1].shape[-1:])
def gather_nd(capacities: Capacities, node: Node, x: Padded, indices: Padded) -> Padded:
    depth = int(node.operands[1].shape[-1])
    x, indices = _addressed(capacities, x, indices, range(depth))
    axes = *map(computed, indices.axes[:-1]), *x.axes[depth:]
    return Padded(again(node, x, indices)[0], axes)


@pads("webnn.gatherElements")
def gather_elements(capacities: Capacities, node: Node, x: Padded, indices: Padded) -> Padded:
    axis, labels = options_of(node)["axis"], range(len(x.axes))
    own = ["source" if i == axis else i for i in labels]
    given = _addressed(capacities, x, indices, [axis])
    operands, layouts = aligned(capacities, given, [own, labels])
    return Padded(again(node, *operands)[0], tuple(computed(layouts[i]) for i in labels))


@pads("webnn.scatterElements")
def scatter_elements(
    capacities: Capacities, node: Node, x: Padded, indices: Padded, updates: Padded
) -> Padded:
    axis, labels = options_of(node)["axis"], range(len(x.axes))
    own = ["target" if i == axis else i for i in labels]
    given = *_addressed(capacities, x, indices, [axis]), updates
    (x, indices, updates), _ = aligned(capacities, given, [own, labels, labels])
    return _scattered(capacities, node, x, indices, updates, [axis])


@pads("webnn.scatterND", exact_sizes=lambda node: node.operands[1].shape[-1:])
def scatter_nd(
    capacities: Capacities, node: Node, x: Padded, indices: Padded, updates: Padded
) -> Padded:
    depth, listed = int(node.operands[1].shape[-1]), range(len(indices.axes) - 1)
    own = [("target", i) for i in range(len(x.axes))]
    given = *_addressed(capacities, x, indices, range(depth)), updates
    labels: list[Sequence[Hashable]] = [own, [*listed, "coordinates"], [*listed, *own[depth:]]]
    (x, indices, updates), _ = aligned(capacities, given, labels)
    return _scattered(capacities, node, x, indices, updates, listed)


def _scattered(
    capacities: Capacities,
    node: Node,
    x: Padded,
    indices: Padded,
    updates: Padded,
    listed: Sequence[int],
) -> Padded:
    """The padding of the `listed` axes repeats the last update, which changes nothing."""
    indices, updates = (with_copies(capacities, y, listed) for y in (indices, updates))
    (value,) = again(node, x, indices, updates)
    count: Axis = tuple(padded_factors(*(indices.axes[i] for i in listed)))
    if not all(is_nonempty(factor.size, padded_factors(*x.axes)) for factor in count):
        has_updates = ops.reshape(capacities.value(size_of(count)), []) > 0
        value = ops.where(has_updates, value, x.value)
    return Padded(value, tuple(with_fill(axis, Fill.ANYTHING) for axis in x.axes))
