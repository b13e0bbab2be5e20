"""Finds caches, such as a decoder's keys and values, by what the graph does with them."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import Trait, having
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.sizes import Dimension, Expr, Size
from webnn_graph.ir.walks import reachable

GROUPED_ATTENTION, TOTAL_LENGTH = "com.microsoft.GroupQueryAttention", 6  # and an input's index
# Attention operators that extend a cache along axis -2: {index of an output: index of its input}.
ATTENTION_CACHES = {
    "onnx.Attention": {1: 4, 2: 5},
    "com.microsoft.Attention": {1: 4},
    "com.microsoft.MultiHeadAttention": {1: 6, 2: 7},
    GROUPED_ATTENTION: {1: 3, 2: 4},
}
CONCATS = ("onnx.Concat", "webnn.concat")
UNCHANGED = ("onnx.Identity", "onnx.Cast", "webnn.identity", "webnn.cast")


class Cache(NamedTuple):
    """The output named `output` is `input` with more appended along `axis`."""

    input: Value
    output: str
    axis: int


def find_caches(graph: Graph) -> list[Cache]:
    """Each output that is `concat(input, new)` along a dynamic axis, before or after lowering.

    Identities and casts may stand in between, an attention operator may do the appending, and of
    an If one branch is enough.
    """
    inputs = {x for x in graph.inputs if x.type}
    found = (
        Cache(source, name, axis % source.rank)
        for name, output in graph.outputs.items()
        for grown in _sources(output)
        for old, axis in _extended(_before_writing(grown))
        for source in _sources(old)
        if source in inputs and isinstance(_size(source, axis), Expr)
    )
    return list(dict.fromkeys(found))


def mark_cache_lengths(graph: Graph) -> None:
    """Set `is_cache_length` on the dimensions along which caches grow, as those start at 0.

    An input also counts if it is extended but not handed back as it is, or if it is cut to a
    window that is handed back or extended; provided that this holds for each input of that length.
    """
    if not graph.dimensions:
        return
    lengths = {x.input.shape[x.axis] for x in find_caches(graph)}
    moves = {*UNCHANGED, *having(Trait.SELECTION)} - {"webnn.concat"}
    grown: set[tuple[Value, Size | None]] = set()
    appending = (node for node in graph.walk() if node.op in CONCATS or node.op in ATTENTION_CACHES)
    for result in (x for node in appending for x in node.outputs):
        for old, axis in _extended(result):
            for source in _sources(old, moves if old.type else UNCHANGED):
                grown.add((source, _size(old if old.type else source, axis)))
    windowed = {x for x in graph.inputs if _is_only_windowed(x, graph)}
    axes = [(x, size) for x in graph.inputs if x.type for size in x.shape]
    others = {size for x, size in axes if (x, size) not in grown and x not in windowed}
    lengths |= {size for _, size in axes} - others
    for length in lengths:
        if isinstance(length, Expr) and isinstance(length.atom, Dimension):
            length.atom.is_cache_length = True


def _is_only_windowed(value: Value, graph: Graph) -> bool:
    """Whether only slices read it, and only outputs and concatenations read those."""
    return bool(value.users) and all(
        node.op == "onnx.Slice"
        and node.inputs[0] is value
        and all(x is graph.end or x.op == "onnx.Concat" for x in node.output.users)
        for node in value.users
    )


def appends_to_cache(node: Node) -> bool:
    """Whether it is an attention operator that is given a cache."""
    return node.op in ATTENTION_CACHES and any(any(_extended(x)) for x in node.outputs)


def has_length_from_data(node: Node) -> bool:
    """Whether it hands back a cache whose length follows from data, as GroupQueryAttention can."""
    if node.op != GROUPED_ATTENTION or len(node.inputs) <= TOTAL_LENGTH:
        return False
    past, total = node.inputs[3], node.inputs[TOTAL_LENGTH]
    return bool(past and total and not total.content) and any(x.users for x in node.outputs[1:])


def _extended(value: Value) -> Iterator[tuple[Value, int]]:
    """What `value` starts with, and along which axis, if its node appends to something."""
    node = value.producer
    if node and node.op in CONCATS and _appends_data(node):
        if isinstance(axis := node.attrs.get("axis"), int):
            yield node.operands[0], axis
    elif node and node.op in ATTENTION_CACHES:
        index = ATTENTION_CACHES[node.op].get(node.outputs.index(value), len(node.inputs))
        yield from ((x, -2) for x in node.inputs[index : index + 1] if x)


def _before_writing(value: Value) -> Value:
    """Lowered GroupQueryAttention keeps the slots before each batch's own length, by a `where`."""
    node = producer(value, "webnn.where")
    keeps_start = node and producer(node.operands[0], "webnn.lesser")
    return node.operands[1] if node and keeps_start else value


def _appends_data(node: Node) -> bool:
    return any(not x.is_constant for x in node.operands[1:])


def _sources(value: Value, through: Collection[str] = UNCHANGED) -> Iterator[Value]:
    """Where `value` comes from, looking into the branches of Ifs and `through` these operators."""

    def earlier(x: Value) -> list[Value]:
        node = x.producer
        if node and node.op == "onnx.If":
            index = node.outputs.index(x)
            return [y for body in node.subgraphs for y in body.end.operands[index : index + 1]]
        return node.operands[:1] if node and node.op in through else []

    return (x for x in reachable(value, earlier) if not earlier(x))


def _size(value: Value, axis: int) -> Size | None:
    return value.shape[axis] if value.type and -value.rank <= axis < value.rank else None
