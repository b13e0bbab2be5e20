"""Rebuilds a graph at its capacities, node by node."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.padding import PaddedDimension, Padding
from webnn_graph.ir.sizes import Dimension, Expr, Size, dimensions_of, ratio, simplify
from webnn_graph.ir.sizes.ratio import Ratio, numerators
from webnn_graph.ir.types import FOUR_BIT_TYPES, TensorType
from webnn_graph.passes.padding.capacities import Capacities
from webnn_graph.passes.padding.layouts import (
    Fill,
    Padded,
    capacity_of,
    plain_axes,
    relaid,
)
from webnn_graph.passes.padding.masks import with_copies
from webnn_graph.passes.padding.preparing import prepare
from webnn_graph.passes.padding.rules import RULES


def obstacles(graph: Graph) -> dict[Dimension, str]:
    """The dimensions that cannot be padded, each with the first reason."""
    found: dict[Dimension, str] = {}
    for node in graph:
        sizes = RULES[node.op].exact_sizes(node) if node.op in RULES else _sizes_of(node)
        for dimension in dimensions_of(sizes):
            found.setdefault(dimension, f"{node} has no rule for padding it")
    for value in *graph.inputs, *graph.end.operands:
        for dimension in dimensions_of(value.shape) if value.dtype in FOUR_BIT_TYPES else ():
            found.setdefault(dimension, f"{value.name!r} packs two elements into a byte")
    return found


def _sizes_of(node: Node) -> Iterator[Size]:
    for value in *node.operands, *node.outputs:
        yield from value.shape
    for option in node.attrs.values():
        yield from option if isinstance(option, list) else [option]


def pad_graph(graph: Graph, dimensions: Sequence[PaddedDimension], caches: dict[str, str]) -> None:
    """Give `graph` the capacities as its shapes, and an input for each true size."""
    capacities = Capacities(dimensions)
    padding = Padding(
        list(dimensions),
        inputs={x.name: x.shape for x in graph.inputs},
        outputs={name: x.shape for name, x in graph.outputs.items()},
        caches=caches,
    )
    if any(x.solution is not None for x in graph.dimensions):
        _put_in_free_dimensions(graph)
    prepare(graph, capacities.is_padded)
    graph.erase_unused()
    _Sweep(graph, capacities).run()
    graph.erase_unused()
    graph.padding = padding
    rooms = dimensions_of(x.capacity for x in dimensions)
    graph.inner_dimensions = [x for x in graph.inner_dimensions if x not in capacities.padded]
    graph.inner_dimensions += [x for x in rooms if x not in graph.dimensions]


def _put_in_free_dimensions(graph: Graph) -> None:
    """Simplify every size, as the padded inputs will not show a dimension that others decide."""

    def plain(held: Any) -> Any:
        if isinstance(held, list | tuple):
            return type(held)(map(plain, held))
        if isinstance(held, Ratio):
            return ratio.divide(plain(held.numerator), held.denominator)
        return simplify(held) if isinstance(held, Expr) else held

    for node in graph:
        node.attrs = {key: plain(x) for key, x in node.attrs.items()}
    for value in *graph.inputs, *graph.constants, *(x for node in graph for x in node.outputs):
        value.type = TensorType(value.dtype, plain(value.shape))
        if value.content and value.content.is_symbolic:
            elements = np.array(plain(value.content.array().tolist()), object)
            value.content = ops.constant(elements, value.dtype).content


class _Sweep:
    def __init__(self, graph: Graph, capacities: Capacities) -> None:
        self.graph, self.capacities = graph, capacities
        self.wanted = _copies_wanted(graph, capacities)
        self.padded: dict[Value, Padded] = {}  # only the values that change
        self.divides = cache(lambda factor, size: size // factor * factor == size)

    def run(self) -> None:
        graph, capacities = self.graph, self.capacities
        nodes, inputs = list(graph), []
        with Builder(graph.end.next) as builder:
            builder.origin = ()
            for old in graph.inputs:
                new = old
                if any(map(capacities.is_padded, old.shape)):
                    axes = plain_axes(capacities, old.shape)
                    new = Value(TensorType(old.dtype, tuple(map(capacity_of, axes))), old.name)
                    self.padded[old] = self._with_wanted_copies(old, Padded(new, axes))
                inputs.append(new)
            for node in nodes:
                builder.move_before(node)
                try:
                    self._rebuild(node)
                except Error as error:
                    error.blame(node)
                    raise
            builder.move_before(graph.end)
            graph.set_outputs({name: self._as_output(x) for name, x in graph.outputs.items()})
        graph.inputs = [*inputs, *capacities.inputs.values()]

    def _rebuild(self, node: Node) -> None:
        if not any(map(self.capacities.is_padded, _sizes_of(node))):
            if any(x in self.padded or self._holds_padded_sizes(x) for x in node.operands):
                node.set_inputs([x and self._operand(x).value for x in node.inputs])
                for output in node.outputs:
                    output.content = None
            return
        results: Padded | list[Padded]
        operands = [x and self._operand(x) for x in node.inputs]
        if all(x.is_empty for x in node.outputs):
            results = [self._nothing(x) for x in node.outputs]
        else:
            results = RULES[node.op].build(self.capacities, node, *operands)
        listed = [results] if isinstance(results, Padded) else results
        # Such a node mostly stands between a softmax and its product, where copies are of no use.
        factors = [factor for x in operands if x for axis in x.axes for factor in axis]
        reads_zeros = any(x.fill is Fill.ZEROS and x.is_padded for x in factors)
        for old, new in zip(node.outputs, listed, strict=True):
            self.padded[old] = new if reads_zeros else self._with_wanted_copies(old, new)

    def _nothing(self, old: Value) -> Padded:
        axes = plain_axes(self.capacities, old.shape)
        return Padded(ops.full(list(map(capacity_of, axes)), 0, old.dtype), axes)

    def _with_wanted_copies(self, old: Value, new: Padded) -> Padded:
        unknown = [
            i
            for i, axis in enumerate(new.axes)
            for x in axis
            if x.fill is Fill.ANYTHING and x.is_padded
            if any(self.divides(x.size, n) for n in self.wanted.get(old, ()))
        ]
        return with_copies(self.capacities, new, unknown)

    def _holds_padded_sizes(self, value: Value) -> bool:
        content = value.content
        if not (value.is_constant and content and content.is_symbolic):
            return False
        return any(map(self.capacities.is_padded, numerators(content.array().flat)))

    def _operand(self, old: Value) -> Padded:
        if old in self.padded:
            return self.padded[old]
        axes = plain_axes(self.capacities, old.shape)
        if old.content and self._holds_padded_sizes(old):
            return self.padded.setdefault(old, Padded(self.capacities.as_data(old.content), axes))
        return Padded(old, axes)

    def _as_output(self, old: Value) -> Value:
        x = self._operand(old)
        for i, axis in enumerate(plain_axes(self.capacities, old.shape)):
            x = relaid(self.capacities, x, i, axis)
        return x.value


def _copies_wanted(graph: Graph, capacities: Capacities) -> dict[Value, frozenset[Size]]:
    """The sizes along which a value reaches a softmax.

    One gather where such a value starts fills its padding with copies, and copies stay copies
    through every layer of a transformer. That spares each layer a slow mask.
    """
    wanted: dict[Value, frozenset[Size]] = {}
    for node in reversed(graph):
        sizes: frozenset[Size] = frozenset()
        if node.op in RULES and RULES[node.op].keeps_copies:
            sizes = sizes.union(*(wanted.get(x, ()) for x in node.outputs))
        if node.op == "webnn.softmax":
            size = node.output.shape[node.attrs["axis"]]
            sizes |= {simplify(size)} if capacities.is_padded(size) else set()
        for operand in node.operands if sizes else ():
            wanted[operand] = wanted.get(operand, sizes) | sizes
    return wanted
