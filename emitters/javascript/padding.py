"""What a module needs to know to pad its inputs, to choose capacities and to generate text."""

from collections import Counter

from webnn_graph.emitters.javascript.syntax import Code, block, literal
from webnn_graph.ir.generation import LAST_LOGITS, LanguageModel, context_of
from webnn_graph.ir.graph import Graph, Node
from webnn_graph.ir.padding import PaddedDimension
from webnn_graph.ir.sizes import Size, simplify
from webnn_graph.ir.types import product

# The time of a run, in multiply-adds on a CPU: for each node, element written and weight read.
PER_NODE, PER_ELEMENT, PER_WEIGHT = 100_000, 20, 5


def padding_members(padded: Graph) -> str:
    """The members that the specification of a padded graph has beyond those of any graph."""
    padding = padded.padding
    assert padding

    def described(x: PaddedDimension) -> dict[str, object]:
        is_cache = x.extent != x.dimension.size
        return {
            "name": x.dimension.name,
            "capacity": x.capacity if isinstance(x.capacity, int) else x.capacity.name,
            "input": x.input,
            "extent": Code(f"(dims) => {literal(x.extent)}"),
            "caches": [
                present
                for past, present in padding.caches.items()
                if is_cache and x.dimension.size in map(simplify, padding.inputs[past])
            ],
            "choices": sorted(x.choices),
        }

    return f"""\
  padding: {block(map(described, padding.dimensions), depth=2)},
  work: (dims) => {literal(_work(padded))},"""


def _work(graph: Graph) -> Size:
    costs: Counter[tuple[Size, ...]] = Counter()  # by shape, as layers repeat theirs
    for node in graph:
        costs[()] += PER_NODE
        if node.op != "webnn.reshape" and not node.output.content:
            shape = node.output.shape
            costs[shape] += PER_ELEMENT
            if depth := _multiplications_each(node):
                costs[(*shape, *depth)] += 1
                costs[node.operands[1].shape] += PER_WEIGHT
    return sum(product(shape) * cost for shape, cost in costs.items())


def _multiplications_each(node: Node) -> tuple[Size, ...]:
    if node.op in ("webnn.matmul", "webnn.gemm"):
        return (node.operands[0].shape[-2 if node.attrs.get("aTranspose") else -1],)
    if node.op in ("webnn.conv2d", "webnn.convTranspose2d"):
        return node.operands[1].shape[1:]
    return ()


def generation_text(graph: Graph, model: LanguageModel) -> str:
    """The value of a specification's `generation`."""
    has_last = graph.padded and LAST_LOGITS in graph.padded.output_names
    more = {"context": context_of(graph, model), "lastLogits": LAST_LOGITS if has_last else None}
    return literal(model._asdict() | more)
