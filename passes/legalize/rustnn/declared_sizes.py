"""Rewrites away the sizes that rustnn would silently replace by their maximum."""

from webnn_graph.ir.decompositions.layers import gemm_by_matmul, normalization_by_arithmetic
from webnn_graph.ir.decompositions.movement import (
    pad_axis_by_axis,
    reverse_by_gathers,
    slice_by_gathers,
)
from webnn_graph.ir.decompositions.quantization import quantization_by_arithmetic
from webnn_graph.ir.decompositions.resampling import resample_by_gathers
from webnn_graph.ir.errors import Remedy, Unsupported
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import Trait, has_trait, options_of
from webnn_graph.ir.padding import padding_advice
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.sizes import dimensions_of, override_advice
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import pad_rank
from webnn_graph.ir.webnn.indexing import indexed_sizes
from webnn_graph.passes.legalize.base import graph_quirk
from webnn_graph.passes.legalize.general.dynamic_sizes import range_by_summing
from webnn_graph.passes.legalize.nodes import listed, view
from webnn_graph.passes.legalize.rustnn.factored_axes import on_factored_axes
from webnn_graph.passes.legalize.rustnn.regrouping import reshape_by_gathering
from webnn_graph.passes.legalize.rustnn.resolvable import Resolver
from webnn_graph.passes.rewriting import Replacement, apply_rewrites, rewrite


@graph_quirk("declared-sizes")
def use_declared_sizes(graph: Graph, target: Target) -> None:
    """Leave only sizes that an input declares, give or take a number, or refuse."""
    if not graph.dimensions:
        return
    resolver = Resolver(graph)

    @rewrite()
    def factored(node: Node) -> Replacement:
        if node.op == "webnn.reshape":
            source = producer(node.operands[0], "webnn.reshape")
            return view(source.output, node.output.shape) if source else None
        merged = [x for x in node.operands if producer(x, "webnn.reshape")]
        merged += node.outputs if node.op == "webnn.expand" else ()
        if any(resolver.is_product(size) for x in merged for size in x.shape):
            return on_factored_axes(node, resolver)
        return None

    @rewrite()
    def unnamed(node: Node) -> Replacement:
        return _without_naming(node, resolver) if _is_at_risk(node, resolver) else None

    apply_rewrites(graph, [range_by_summing, factored])
    graph.erase_unused()
    apply_rewrites(graph, [range_by_summing, unnamed])
    _refuse([node for node in graph if _is_at_risk(node, resolver)], resolver)


def _is_at_risk(node: Node, resolver: Resolver) -> bool:
    if has_trait(node, Trait.SHAPE_BLIND):
        return False
    if node.op == "webnn.reshape":
        return bool(resolver.unresolved(node.output))
    if has_trait(node, Trait.INDEXING):
        # It asks only for the rank and the indexed sizes, which `lost-shapes` can supply.
        return not all(map(resolver.pieces, indexed_sizes(node)))
    named = [*node.attrs.get("newShape", ()), *node.attrs.get("sizes", ())]
    return any(map(resolver.unresolved, node.operands)) or not all(map(resolver.resolves, named))


def _without_naming(node: Node, resolver: Resolver) -> Value | None:
    x, wanted = node.operands[0], node.output.shape
    if has_trait(node, Trait.NORMALIZATION):
        return normalization_by_arithmetic(node)
    match node.op.removeprefix("webnn."):
        case "reshape":
            return reshape_by_gathering(x, wanted, resolver)
        case "expand":
            pairs = zip(pad_rank(x.shape, len(wanted)), wanted, strict=True)
            ones = resolver.ones([new if old == 1 else 1 for old, new in pairs], x.dtype)
            return ones and x * ones
        case "gemm":
            return gemm_by_matmul(node)
        case "resample2d":
            return resample_by_gathers(node)
        case "slice":
            return slice_by_gathers(node, [True] * x.rank)
        case "pad":
            return pad_axis_by_axis(x, **options_of(node))
        case "reverse":
            return reverse_by_gathers(x, **options_of(node))
        case "quantizeLinear" | "dequantizeLinear":
            return quantization_by_arithmetic(node)
    return None


def _refuse(nodes: list[Node], resolver: Resolver) -> None:
    if not nodes:
        return
    lines, blamed = [], []
    for node in nodes:
        values = [*node.outputs, *node.operands]
        sizes = [size for x in values for size in resolver.unresolved(x)]
        sizes += [size for size in node.attrs.get("sizes", ()) if not resolver.resolves(size)]
        lines.append(f"{node}: {sizes[0]}")
        blamed += sizes
    raise Unsupported(
        f"rustnn cannot work out these sizes:{listed(list(dict.fromkeys(lines)))}",
        override_advice(dimensions_of(blamed)),
        padding_advice(dimensions_of(blamed)),
        Remedy("Or use {}, which can.", "target", "webnn"),
        nodes=nodes,
    )
