"""Reshapes that rustnn cannot be told: of sizes that have no name there, or that may be 0."""

from collections.abc import Sequence
from functools import cache

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.constants import precomputed
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.sizes import Expr, Size, at_least, equal, simplify
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import Shape, product, with_size
from webnn_graph.passes.legalize.base import graph_quirk
from webnn_graph.passes.legalize.rustnn.resolvable import Resolver
from webnn_graph.passes.rewriting import apply_rewrites, rewrite


@graph_quirk("zero-copies-a-size")
def keep_empty_axes_in_place(graph: Graph, target: Target) -> None:
    """A size of 0 in rustnn's `newShape` stands for the size that the input has on that axis.

    So the axes that may be empty go to the front, where the reshape leaves them as they are.
    """
    resolver = Resolver(graph)

    @cache  # every layer has the same few reshapes
    def is_at_risk(old: Shape, new: Shape) -> bool:
        return any(_moves_if_empty(old, new, axis) for axis in range(len(new)))

    @rewrite("webnn.reshape")
    def in_place(node: Node) -> Value | None:
        x, shape = node.operands[0], node.output.shape
        if not is_at_risk(x.shape, shape):
            return None
        old, new = _whole_axes(x.shape), _whole_axes(shape)
        dynamic = [key for key in new if isinstance(key[1], Expr)]
        if not all(key in old for key in dynamic):
            return reshape_by_gathering(x, shape, resolver)
        sources = _first([old[key] for key in dynamic], x.rank)
        places = _first([new[key] for key in dynamic], len(shape))
        y = ops.reshape(ops.transpose(x, sources), [shape[axis] for axis in places])
        return ops.transpose(y, map(places.index, range(len(shape))))

    if graph.dimensions:
        apply_rewrites(graph, [in_place])


def _moves_if_empty(old: Shape, new: Shape, axis: int) -> bool:
    stays = axis < len(old) and equal(old[axis], new[axis])
    return isinstance(simplify(new[axis]), Expr) and not stays and not at_least(new[axis], 1)


def _first(axes: list[int], rank: int) -> list[int]:
    return [*axes, *(axis for axis in range(rank) if axis not in axes)]


def reshape_by_gathering(x: Value, shape: Sequence[Size], resolver: Resolver) -> Value | None:
    """Axes that the reshape leaves whole go to the end, and the others are looked up."""
    old, new = _whole_axes(x.shape), _whole_axes(shape)
    kept = [key for key in new if key in old]
    sources, places = [old[key] for key in kept], [new[key] for key in kept]
    moved = [axis for axis in range(x.rank) if axis not in sources]
    made = [axis for axis in range(len(shape)) if axis not in places]
    before, after = [x.shape[axis] for axis in moved], [shape[axis] for axis in made]
    if not all(map(resolver.pieces, before + after)):
        return None
    x = ops.transpose(x, moved + sources)
    if moved:
        x = ops.gatherND(x, _lookup(tuple(before), tuple(after), resolver))
    else:
        x = x * ops.full([1] * len(shape), 1, x.dtype)
    return ops.transpose(x, map((made + places).index, range(len(shape))))


def _lookup(before: Shape, after: Shape, resolver: Resolver) -> Value:
    """For each place in `after`, its coordinates in `before`. All layers share them."""
    found = resolver.lookups.get((before, after))
    if not found or (found.producer and found.producer.is_erased):
        found = precomputed(coordinates(_counting(after, resolver), before))
        resolver.lookups[before, after] = found
    return found


def _whole_axes(shape: Sequence[Size]) -> dict[tuple[Size, Size], int]:
    """The axes of more than one element, by their size and that of all before them."""
    sizes = list(map(simplify, shape))
    return {(product(sizes[:axis]), n): axis for axis, n in enumerate(sizes) if n != 1}


def _counting(shape: Shape, resolver: Resolver) -> Value:
    """0, 1, 2 ... in `shape`, with one more axis of size 1."""
    rank = len(shape) + 1
    total = ops.full([1] * rank, 0, "int64")
    for axis, size in enumerate(shape):
        if size != 1 and (ones := resolver.ones(with_size([1] * rank, axis, size), "int64")):
            total = total * size + ops.cumulativeSum(ones, axis=axis, exclusive=True)
    return total


def coordinates(index: Value, shape: Sequence[Size]) -> Value:
    """Flat positions in `shape` as coordinates. These replace a last axis of size 1."""
    found = []
    for size in shape[:0:-1]:
        quotient = index / ops.max(ops.constant(size, index.dtype), 1)
        found.append(index - quotient * size)
        index = quotient
    return ops.concat([index, *found[::-1]], -1)
