"""Finds how many tokens a language model can read before it runs off a table of positions.

ONNX Runtime fails there, but WebNN clamps the index and goes on with wrong results. Models get
their positions from an input, the mask, the tokens or the cache's length, with or without an
offset. So this assumes no formula: it computes each lookup's indices for texts of several lengths.
"""

from bisect import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from webnn_graph.ir.errors import Error
from webnn_graph.ir.evaluation import constant_at, results_at, substituted
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import OPERATORS, named
from webnn_graph.ir.patterns import match, uniform_value
from webnn_graph.ir.sizes import Dimension, dimensions_of, evaluate, simplify, upper_bound
from webnn_graph.ir.sizes.constraints import constraints_among
from webnn_graph.ir.types import Array, is_float, numpy_type
from webnn_graph.ir.walks import upstream
from webnn_graph.ir.webnn.indexing import indexed_sizes

CHUNK = 256  # the most tokens of a prompt that one run reads
GATHERS = named("gather gatherElements gatherND")
TOKENS = 0, 1  # a model may not count its padding token, but they cannot both be that
# A gather's own clamping, as `legalize` and `pad-dimensions` spell it out.
CLAMPS = (
    ("min", ("max", "index", lambda least: uniform_value(least) != 0), "last"),
    ("max", ("min", "index", "last"), 0),
)


class TextPorts(NamedTuple):
    """The inputs and dimensions that a text decides. `LanguageModel` explains them."""

    tokens: str
    mask: str | None
    positions: list[str]
    past: str
    chunk: str | None


def context_length(graph: Graph, ports: TextPorts) -> int | None:
    """The most tokens that the model's tables and constraints allow. None if only its bounds do."""
    dimensions = {x.name: x for x in (*graph.dimensions, *graph.true_dimensions)}
    past = dimensions[ports.past]
    longest = past.max + (min(dimensions[ports.chunk].max, CHUNK) if ports.chunk else 1)
    sizes_for = cache(partial(_sizes, dimensions, ports))
    constraints = [
        x
        for x in constraints_among(graph.true_dimensions)
        if all(d.name in (ports.past, ports.chunk) for d in dimensions_of([x.excess]))
    ]
    order = {node: index for index, node in enumerate(graph)}

    @cache
    def last_run(length: int, token: int) -> _Run:
        return _Run(graph, order, ports, sizes_for(length), token)

    def breaks_constraint(length: int) -> bool:
        return not all(x.holds(sizes_for(length)) for x in constraints)

    def overruns(lookup: Node, length: int) -> bool:
        try:
            return any(last_run(length, token).overruns(lookup) for token in TOKENS)
        except (Error, ValueError):
            return False  # it needs other sizes for the inputs that are no part of the text

    context = _last_before(breaks_constraint, range(past.min + 1, longest + 1))
    for lookup in _lookups(graph, ports):
        # A table that lasts twice its rows has no row for each position, and longer texts cost.
        rows = max(map(upper_bound, indexed_sizes(lookup)))
        lengths = range(past.min + 1, min(context or longest, 2 * rows) + 1)
        context = _last_before(partial(overruns, lookup), lengths) or context
    return context


def _last_before(fails: Callable[[int], bool], lengths: Sequence[int]) -> int | None:
    """The length after which all fail. None unless the first passes and the last fails."""
    if not lengths or not fails(lengths[-1]) or fails(lengths[0]):
        return None
    return lengths[bisect(lengths, False, key=fails) - 1]


def _sizes(dimensions: Mapping[str, Dimension], ports: TextPorts, length: int) -> dict[str, int]:
    """The dimensions of the run that ends a text: a batch of one, with few new tokens."""
    free = {name: max(x.min, 1) for name, x in dimensions.items()}
    free[ports.past] = min(length - 1, dimensions[ports.past].max)
    if ports.chunk:
        free[ports.chunk] = length - free[ports.past]
    return {name: evaluate(simplify(x.size), free) for name, x in dimensions.items()}


def _lookups(graph: Graph, ports: TextPorts) -> Iterator[Node]:
    """The gathers from a table of floats whose indices follow from the text and the sizes."""
    # `fixed` values follow from constants and sizes, and `known` ones from the text too.
    size_inputs = [x.input for x in graph.padding.dimensions] if graph.padding else []
    fixed = {*graph.constants, *(x for x in graph.inputs if x.name in size_inputs)}
    text_inputs = ports.tokens, ports.mask, *ports.positions
    known = fixed | {x for x in graph.inputs if x.name in text_inputs}
    for node in graph:
        operands = [] if node.op == "core.shape" else node.operands
        if not (node.is_webnn and known.issuperset(operands)):
            continue
        is_lookup = node.op in GATHERS and operands[0] in fixed and is_float(node.output.dtype)
        if is_lookup:
            yield node
        if fixed.issuperset(operands):
            fixed.update(node.outputs)
        elif is_lookup:
            continue  # the model's layers start here, and they are too costly to compute
        known.update(node.outputs)


class _Run:
    """One run of the model on a text of equal tokens. It computes only what it is asked for."""

    def __init__(
        self,
        graph: Graph,
        order: Mapping[Node, int],
        ports: TextPorts,
        sizes: Mapping[str, int],
        token: int,
    ) -> None:
        self._order, self._sizes, self._is_padded = order, sizes, bool(graph.padding)
        first, count = sizes[ports.past], sizes[ports.chunk] if ports.chunk else 1
        elements = {ports.tokens: [token], ports.mask: [1]}
        elements |= {name: list(range(first, first + count)) for name in ports.positions}
        if graph.padding:
            elements |= {x.input: [sizes[x.dimension.name]] for x in graph.padding.dimensions}
        self._arrays = {
            x: np.resize(np.array(elements[x.name], numpy_type(x.dtype)), self._shape(x))
            for x in graph.inputs
            if x.name in elements
        }

    def overruns(self, lookup: Node) -> bool:
        """Whether an index lies beyond the table, before any clamping."""
        indices = lookup.operands[1]
        lasts = np.array(substituted(indexed_sizes(lookup), self._sizes)) - 1
        beyond = [self._array(indices) > lasts]
        for value in upstream(indices):
            # A clamp from another origin is the model's own, as for relative positions.
            if lookup.origin and value.producer and value.producer.origin == lookup.origin:
                clamps = filter(None, (match(value, pattern) for pattern in CLAMPS))
                beyond += [self._array(x["index"]) > self._array(x["last"]) for x in clamps]
        # Padding may hold any index, so there only the first token's counts.
        return any((x.ravel()[:1] if self._is_padded else x).any() for x in beyond)

    def _array(self, value: Value) -> Array:
        missing = [x for x in upstream(value) if x not in self._arrays]
        for x in missing:
            if x.content and x.is_constant:
                self._arrays[x] = constant_at(x.content, self._sizes)
        nodes = {x.producer for x in missing if x.producer}
        for node in sorted(nodes, key=self._order.__getitem__):
            self._arrays.update(zip(node.outputs, self._results(node), strict=True))
        return self._arrays[value]

    def _results(self, node: Node) -> list[Array]:
        if node.op == "core.shape":
            return [np.array(self._shape(node.operands[0]), np.int64)]
        operands = [self._arrays[x] if x else None for x in node.inputs]
        types = [x.known_type for x in node.outputs]
        return results_at(OPERATORS[node.op], operands, node.attrs, types, self._sizes)

    def _shape(self, value: Value) -> list[int]:
        return [evaluate(size, self._sizes) for size in value.shape]
