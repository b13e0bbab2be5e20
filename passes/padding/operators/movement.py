"""Operators that cut, extend and join axes. Their starts have no padded sizes by now."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import named, options_of
from webnn_graph.ir.sizes import Size, maximum
from webnn_graph.ir.types import with_size
from webnn_graph.ir.walks import reachable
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
    resized,
    size_of,
    with_fill,
)
from webnn_graph.passes.padding.masks import masked
from webnn_graph.passes.padding.rules import again, beside_padding, pads

MOVES = named("cast expand identity reshape transpose")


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
            x = resized(x, i, part, axis)
    return x


@pads("webnn.pad", keeps_copies=False)
def pad(capacities: Capacities, node: Node, x: Padded) -> Padded:
    """The padding becomes part of what is added at the end, so it must hold the same value."""
    options = options_of(node)
    before, after, fill = options["beginningPadding"], options["endingPadding"], options["value"]
    changed = [i for i in range(len(x.axes)) if (before[i], after[i]) != (0, 0)]
    x = compacted(capacities, x, *changed)
    x = masked(capacities, x, [i for i in changed if after[i] != 0], fill)
    room = list(map(capacities.of, after))
    (result,) = beside_padding(capacities, x, again(node, x, endingPadding=room))
    for i in changed:
        known = Fill.ZEROS if fill == 0 and after[i] != 0 else Fill.ANYTHING
        axis = plain_axis(capacities, node.output.shape[i], known)
        result = resized(result, i, result.value, axis)
    return result


@pads("webnn.concat")
def concat(capacities: Capacities, node: Node, *given: Padded) -> Padded:
    """Joins the parts as they are, and then gathers the true elements to the front."""
    index, rank = node.attrs["axis"], node.output.rank
    labels = [[(i, n) if i == index else i for i in range(rank)] for n in range(len(given))]
    parts, layouts = aligned(capacities, [compacted(capacities, x, index) for x in given], labels)
    values = [x.value for x in parts]
    layout = Padded(values[0], tuple(layouts.get(i, ()) for i in range(rank)))
    sizes = tuple((size_of(x.axes[index]), capacity_of(x.axes[index])) for x in parts)
    fill = Fill.ZEROS if _is_summed_along(node.output, index) else Fill.COPIES
    axis = plain_axis(capacities, node.output.shape[index])
    if all(size == capacity for size, capacity in sizes[:-1]):
        return resized(layout, index, ops.concat(values, index), axis)
    total = size_of(axis)
    sources = capacities.once(("concat", sizes), lambda: _sources(capacities, total, sizes))
    if fill is Fill.ZEROS and padded_factors(axis):  # the padding reads a last part, of zeros
        values.append(ops.full(with_size(values[0].shape, index, 1), 0, node.output.dtype))
        last = sum(capacity for _, capacity in sizes)
        sources = capacities.once(
            ("concat", sizes, fill), lambda: ops.where(capacities.is_valid(total), sources, last)
        )
    value = ops.take(ops.concat(values, index), sources, index)
    return layout.with_axis(index, value, with_fill(axis, fill))


def _is_summed_along(value: Value, index: int) -> bool:
    """Whether a product combines that axis, as attention does with a cache of values."""

    def moved(x: Value) -> list[Value]:
        return [user.output for user in x.users if user.op in MOVES]

    return any(
        user.op == "webnn.matmul" and user.inputs[1] is x and x.shape[-2] == value.shape[index]
        for x in reachable(value, moved)
        for user in x.users
    )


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
