"""Recognizes a language model by its ports, so that a runtime can generate text with no glue."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.operator import OPERATORS, Trait, has_trait
from webnn_graph.ir.positions import TextPorts, context_length
from webnn_graph.ir.sizes import Dimension, Expr, Size, at_least, dimensions_of, maximum, simplify
from webnn_graph.ir.types import TensorType, is_float
from webnn_graph.ir.walks import upstream

LAST_LOGITS = "logits of the last position"
HEAD_DEPTH = 6  # the most operators that a head is searched for
FLAT_HEAD_DEPTH = 20  # an integer kernel with its scales has 15


class CachePorts(NamedTuple):
    """The output is the input with more appended along `axis`."""

    input: str
    output: str
    axis: int


class LanguageModel(NamedTuple):
    """The names of the ports that a generation loop owns."""

    tokens: str
    mask: str | None
    positions: list[str]
    logits: str
    caches: list[CachePorts]
    past: str  # the dimension that is the caches' length
    chunk: str | None  # that which is the number of new tokens; None where it is fixed at 1
    # Of a merged decoder, whose first run reads the prompt and whose later ones read a token each:
    flag: str | None = None  # the input that chooses, such as use_cache_branch
    fixed: Sequence[tuple[str, str]] = ()  # inputs for later runs, and the first run's outputs
    total: str | None = None  # the dimension that is the mask's length, if it has its own
    # What has a fixed size and is handed from run to run, as in a recurrent layer. It starts as 0.
    states: Sequence[tuple[str, str]] = ()


def language_model(graph: Graph) -> LanguageModel | None:
    """None unless the graph takes tokens, appends to caches and gives logits."""
    if graph.is_program:
        return _merged_decoder(graph)
    inputs, outputs = graph.true_types()
    caches = _caches(graph, inputs, outputs)
    if not caches:
        return None
    past = simplify(inputs[caches[0].input].shape[caches[0].axis])
    total = simplify(outputs[caches[0].output].shape[caches[0].axis])
    new = total - past
    if not (past_name := _dimension_name(past)) or (new != 1 and not _dimension_name(new)):
        return None

    def ending_in(size: Size) -> list[str]:
        vectors = {name: x.shape for name, x in inputs.items() if 1 <= len(x.shape) <= 3}
        return [name for name, shape in vectors.items() if simplify(shape[-1]) == size]

    # Tokens and their positions have one type and shape, so only their names tell them apart.
    # Positions may have a row for each of several rotary embeddings.
    integers = [name for name in ending_in(new) if "int" in inputs[name].dtype]
    positions = [name for name in integers if "pos" in name.lower()]
    tokens = [name for name in integers if name not in positions and len(inputs[name].shape) < 3]
    tokens.sort(key=lambda name: ("input_ids" not in name, "type" in name or "mask" in name))
    states = _states(inputs, outputs)
    logits = [
        name
        for name, (dtype, shape) in outputs.items()
        if is_float(dtype) and len(shape) in (2, 3) and isinstance(shape[-1], int)
        if name not in (x.output for x in caches) and name not in states.values()
    ]
    if not (tokens and logits):
        return None
    mask = next((name for name in ending_in(total) if len(inputs[name].shape) < 3), None)
    widest = max(logits, key=lambda name: int(outputs[name].shape[-1]))
    ports = tokens[0], mask, positions, widest, caches
    return LanguageModel(*ports, past_name, _dimension_name(new), states=list(states.items()))


def context_of(graph: Graph, model: LanguageModel) -> int | None:
    """The most tokens, such as the rows of a table of positions. Finding it out takes time."""
    if graph.is_program:
        later = next(iter(graph)).subgraphs[0]
        inner = language_model(later)
        return inner and (context_of(later, inner) or _own_bound(later, graph, inner.past))
    ports = TextPorts(model.tokens, model.mask, model.positions, model.past, model.chunk)
    return context_length(graph, ports)


def _states(inputs: dict[str, TensorType], outputs: dict[str, TensorType]) -> dict[str, str]:
    """Each input and the output that is its next value. Layers are alike, so names pair them."""

    def plain(x: TensorType) -> tuple[str, list[Size]]:
        return x.dtype, list(map(simplify, x.shape))

    named = {name: re.sub("past(_key_values)?", "present", name) for name in inputs}
    return {
        old: new
        for old, new in named.items()
        if new != old and new in outputs and plain(inputs[old]) == plain(outputs[new])
    }


def _merged_decoder(graph: Graph) -> LanguageModel | None:
    """One If on an input, between a decoder with caches and the same decoder without."""
    node, *others = graph
    if others or node.op != "host.branch" or not set(graph.inputs).issuperset(node.operands):
        return None
    later, first = node.subgraphs
    if not (model := language_model(later)):
        return None
    inputs = dict(zip(node.attrs["names"], node.operands, strict=False))
    ports = {name: x.name for name, x in inputs.items()}
    results = dict(zip(node.outputs, later.output_names, strict=True))
    ports |= {results[x]: name for name, x in graph.outputs.items() if x in results}
    # Cross-attention's keys and values: the first run makes them, and later runs pass them by.
    known = {model.tokens, model.mask, *model.positions, *(x.input for x in model.caches)}
    known.update(x.name for x in first.inputs)
    read = {x.name for x in later.inputs if x.name not in known}
    needed = [x.name for x in graph.inputs if any(inputs.get(name) is x for name in read)]
    made = [ports.get(name) for name, x in later.outputs.items() if _is_passed_by(x)]
    if not ports.keys() >= {model.logits, *(x.output for x in model.caches)}:
        return None
    fixed = [(x, y) for x, y in zip(needed, made, strict=False) if y]
    return LanguageModel(
        ports[model.tokens],
        model.mask and ports[model.mask],
        [ports[x] for x in model.positions],
        ports[model.logits],
        [CachePorts(ports[x], ports[y], axis) for x, y, axis in model.caches],
        model.past,
        _dimension_name(inputs[model.tokens].shape[-1]),
        node.operands[0].name,
        fixed if len(fixed) == len(needed) == len(made) else [],
        _dimension_name(inputs[model.mask].shape[-1]) if model.mask else None,
    )


def _own_bound(branch: Graph, graph: Graph, past: str) -> int | None:
    """The most tokens that a branch reads one by one, if its bound is below the graph's."""
    inner, outer = ({x.name: x.max for x in y.dimensions} for y in (branch, graph))
    return inner[past] + 1 if inner[past] < outer.get(past, 0) else None


def _is_passed_by(output: Value) -> bool:
    """Whether an output is only a placeholder, or an input that is handed back."""
    node = output.producer
    is_copy = node and node.op == "webnn.identity" and not node.operands[0].producer
    return bool(is_copy or not node or output.is_empty)


def _caches(
    graph: Graph, inputs: dict[str, TensorType], outputs: dict[str, TensorType]
) -> list[CachePorts]:
    """Each output with the nearest input upstream that it is longer than, along one axis.

    Legalization and padding may have hidden the concat, but not where its elements come from.
    """

    def grown_axis(past: TensorType, present: TensorType) -> int | None:
        if past.dtype != present.dtype or len(past.shape) != len(present.shape):
            return None
        pairs = zip(map(simplify, past.shape), map(simplify, present.shape), strict=True)
        grown = [(i, old, new) for i, (old, new) in enumerate(pairs) if old != new]
        if len(grown) != 1:
            return None
        axis, old, new = grown[0]
        return axis if _dimension_name(old) and at_least(new, old) else None

    having: dict[Size, list[Value]] = {}  # the inputs, by each size in their shapes
    for x in (x for x in graph.inputs if x.name in inputs):
        for size in inputs[x.name].shape:
            having.setdefault(simplify(size), []).append(x)

    @cache
    def shorter_inputs(present: TensorType) -> dict[Value, int]:
        dimensions = dimensions_of(map(simplify, present.shape))
        related = {x for dimension in dimensions for x in having.get(dimension.size, ())}
        axes = {x: grown_axis(inputs[x.name], present) for x in related}
        return {x: axis for x, axis in axes.items() if axis is not None}

    caches: dict[str, CachePorts] = {}
    for name, output in graph.outputs.items():
        candidates = shorter_inputs(outputs[name])
        sources = upstream(output) if candidates else ()
        if past := next((x for x in sources if x in candidates), None):
            caches.setdefault(past.name, CachePorts(past.name, name, candidates[past]))
    return list(caches.values())


def _dimension_name(size: Size) -> str | None:
    return size.name if isinstance(size, Expr) and isinstance(size.atom, Dimension) else None


def at_last_position(logits: Value, depth: int = HEAD_DEPTH) -> Value:
    """The last row of `[..., positions, vocabulary]`, taken before the head where possible."""
    if logits.rank < 2 or (rows := logits.shape[-2]) == 1:
        return logits
    node = logits.producer
    if node and depth and (node.op == "webnn.matmul" or has_trait(node, Trait.ELEMENTWISE)):
        count = 1 if node.op == "webnn.matmul" else len(node.operands)
        operands = [at_last_position(x, depth - 1) for x in node.operands[:count]]
        return OPERATORS[node.op].results(*operands, *node.operands[count:], **node.attrs)[0]
    is_unflattened = node and node.op == "webnn.reshape" and depth
    if node and is_unflattened and (last := _of_last_rows(node.operands[0], logits.shape[:-1])):
        return ops.reshape(last, [*logits.shape[:-2], 1, logits.shape[-1]])
    return ops.take(logits, ops.constant([maximum(rows - 1, 0)], "int32"), -2)


def _of_last_rows(matrix: Value, places: Sequence[Size]) -> Value | None:
    """A head that flattens its `places` into rows, as gemm needs, on each text's last row alone."""

    @cache
    def rebuilt(x: Value, depth: int) -> Value | None:
        if x.content or x.rank < 2:
            return x
        if not (node := x.producer) or x.rank != 2 or not depth:
            return None
        if node.op == "webnn.reshape" and node.operands[0].shape == (*places, x.shape[1]):
            return ops.flatten(at_last_position(node.operands[0], 0), 0, -1)
        is_by_row = has_trait(node, Trait.ELEMENTWISE | Trait.QUANTIZATION) or (
            node.attrs == {"bTranspose": True} and node.operands[1].content
        )
        if not is_by_row and node.attrs != {"axes": [1], "keepDimensions": True}:
            return None
        operands = [rebuilt(y, depth - 1) for y in node.operands]
        if not all(operands) or any(y.content and y.shape == x.shape for y in node.operands):
            return None
        return OPERATORS[node.op].results(*operands, **node.attrs)[0]

    return rebuilt(matrix, FLAT_HEAD_DEPTH) if matrix.rank == 2 and matrix.producer else None
