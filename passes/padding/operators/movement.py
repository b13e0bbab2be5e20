"""Operators that cut, extend and join axes. Their starts have no padded sizes by now."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.sizes import Size, maximum
from webnn_graph.passes.padding.capacities import Capacities
from webnn_graph.passes.padding.layouts import (
    Fill,
    Padded,
    aligned,
    capacity_of,
    compacted,
    fitted,
    padded_factors,
    plain_axis,
    size_of,
    unbounded,
)
from webnn_graph.passes.padding.masks import MODERATE, masked
from webnn_graph.passes.padding.rules import again, beside_padding, pads


@pads("webnn.slice")
def slice_(capacities: Capacities, node: Node, x: Padded) -> Padded:
    strides = node.attrs.get("strides") or [1] * len(x.axes)
    cuts = zip(node.attrs["starts"], node.attrs["sizes"], strides, strict=True)
    for i, (start, span, stride) in enumerate(cuts):
        if (start, span, stride) != (0, node.operands[0].shape[i], 1):
            x = compacted(capacities, x, i)
            axis, room = plain_axis(capacities, node.output.shape[i]), capacities.of(span)
            whole = fitted(x.value, i, maximum(x.value.shape[i], start + room))
            part = ops.narrow(whole, i, start, room, stride)
            x = x.with_axis(i, fitted(part, i, capacity_of(axis)), axis)
    return x


@pads("webnn.pad", keeps_copies=False)
def pad(capacities: Capacities, node: Node, x: Padded) -> Padded:
    """The padding becomes part of what is added at the end, so it must hold the same value."""
    options = options_of(node)
    before, after, fill = options["beginningPadding"], options["endingPadding"], options["value"]
    changed = [i for i in range(len(x.axes)) if (before[i], after[i]) != (0, 0)]
    for i in changed:
        x = compacted(capacities, x, i)
    x = masked(capacities, x, [i for i in changed if after[i] != 0], fill)
    room = list(map(capacities.of, after))
    (result,) = beside_padding(capacities, x, again(node, x, endingPadding=room))
    for i in changed:
        is_known = all(factor.fill is not Fill.ANYTHING for factor in padded_factors(x.axes[i]))
        known = Fill.ZEROS if fill == 0 and after[i] != 0 else Fill.FINITE
        axis = plain_axis(capacities, node.output.shape[i], known if is_known else Fill.ANYTHING)
        result = result.with_axis(i, fitted(result.value, i, capacity_of(axis)), axis)
    is_moderate = abs(fill) < MODERATE
    return result if is_moderate else Padded(result.value, tuple(map(unbounded, result.axes)))


@pads("webnn.concat")
def concat(capacities: Capacities, node: Node, *given: Padded) -> Padded:
    """Joins the parts as they are, and then gathers the true elements to the front."""
    index, rank = node.attrs["axis"], node.output.rank
    labels = [[(i, n) if i == index else i for i in range(rank)] for n in range(len(given))]
    parts, layouts = aligned(capacities, [compacted(capacities, x, index) for x in given], labels)
    (value,) = again(node, *parts)
    joined = Padded(value, tuple(layouts.get(i, ()) for i in range(rank)))
    sizes = tuple((size_of(x.axes[index]), capacity_of(x.axes[index])) for x in parts)
    total = node.output.shape[index]
    if all(size == capacity for size, capacity in sizes[:-1]):
        axis = plain_axis(capacities, total)
        return joined.with_axis(index, fitted(value, index, capacity_of(axis)), axis)
    axis = plain_axis(capacities, total, Fill.COPIES)
    sources = capacities.once(("concat", sizes), lambda: _sources(capacities, size_of(axis), sizes))
    return joined.with_axis(index, ops.take(value, sources, index), axis)


def _sources(capacities: Capacities, total: Size, parts: tuple[tuple[Size, Size], ...]) -> Value:
    """Each element's place among the joined parts: past the padding of the parts before it."""
    positions = sources = capacities.positions(total)
    end: Size = 0
    for size, capacity in parts[:-1]:
        end += size
        if size != capacity:
            skipped = ops.constant(capacity, "int32") - capacities.value(size)
            sources = sources + ops.cast(positions >= capacities.value(end), "int32") * skipped
    return sources
