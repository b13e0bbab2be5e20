"""Operators that change a layout and move no element, where that is possible."""

from collections.abc import Sequence
from itertools import chain

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node
from webnn_graph.ir.sizes import Size, simplify
from webnn_graph.passes.padding.capacities import Capacities
from webnn_graph.passes.padding.layouts import (
    Axis,
    Factor,
    Fill,
    Padded,
    capacity_of,
    plain_axis,
    relaid,
    size_of,
    tidy,
)
from webnn_graph.passes.padding.rules import again, pads


@pads("core.iota")
def iota(capacities: Capacities, node: Node) -> Padded:
    axis = plain_axis(capacities, node.output.count, Fill.COPIES)
    return Padded(ops.cast(capacities.positions(size_of(axis)), node.output.dtype), (axis,))


@pads("webnn.transpose")
def transpose(capacities: Capacities, node: Node, x: Padded) -> Padded:
    order = node.attrs.get("permutation") or range(len(x.axes))[::-1]
    return Padded(again(node, x)[0], tuple(x.axes[i] for i in order))


@pads("webnn.expand")
def expand(capacities: Capacities, node: Node, x: Padded) -> Padded:
    old = ((),) * (node.output.rank - len(x.axes)) + x.axes
    pairs = zip(old, node.output.shape, strict=True)
    axes = tuple(axis or plain_axis(capacities, size, Fill.COPIES) for axis, size in pairs)
    return Padded(ops.expand(x.value, list(map(capacity_of, axes))), axes)


@pads("webnn.reshape")
def reshape(capacities: Capacities, node: Node, x: Padded) -> Padded:
    """The axes at both ends take over the old factors. Only what is left between them moves."""
    factors, sizes = list(tidy(chain(*x.axes))), list(map(simplify, node.output.shape))
    first = _take_axes(factors, sizes)
    factors.reverse()
    sizes.reverse()
    last = [axis[::-1] for axis in _take_axes(factors, sizes)][::-1]
    between = [plain_axis(capacities, size) for size in reversed(sizes)]
    value = x.value
    if factors or between:
        axes = *first, tuple(factors[::-1]), *last
        merged = Padded(ops.reshape(value, list(map(capacity_of, axes))), axes)
        value, axes = relaid(capacities, merged, len(first), tidy(chain(*between)))
        fills = (x.fill for x in axes[len(first)] if x.is_padded)
        between = [
            tuple(x._replace(fill=next(fills, Fill.ANYTHING)) if x.is_padded else x for x in axis)
            for axis in between
        ]
    axes = *first, *between, *last
    return Padded(ops.reshape(value, list(map(capacity_of, axes))), axes)


def _take_axes(factors: list[Factor], sizes: list[Size]) -> list[Axis]:
    """Remove from both lists the leading sizes that the leading factors make up."""
    axes = []
    while sizes and (found := _leading(factors, sizes[0])):
        axis, factors[:] = found
        axes.append(axis)
        del sizes[0]
    return axes


def _leading(factors: Sequence[Factor], size: Size) -> tuple[Axis, list[Factor]] | None:
    """The factors whose product is `size`, and the rest. One with no padding can be split."""
    taken, rest = [], list(factors)
    while size != 1:
        if not rest:
            return None
        factor = rest.pop(0)
        if factor.size == size:
            size = 1
        elif (quotient := size // factor.size) * factor.size == size:
            size = quotient
        elif not factor.is_padded and (left := factor.size // size) * size == factor.size:
            factor, size = Factor(size, size), 1
            rest.insert(0, Factor(left, left))
        else:
            return None
        taken.append(factor)
    return tuple(taken), rest
