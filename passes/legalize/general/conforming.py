"""The quirk that makes a graph keep to its target's table of types and ranks."""

from collections.abc import Hashable

from webnn_graph.ir.errors import Remedy, Unsupported
from webnn_graph.ir.graph import Graph, Node
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.target import Target
from webnn_graph.passes.legalize.base import graph_quirk
from webnn_graph.passes.legalize.general.limits import faults, port_faults
from webnn_graph.passes.legalize.general.operand_ranks import in_allowed_rank
from webnn_graph.passes.legalize.general.operand_types import in_allowed_type
from webnn_graph.passes.legalize.general.storage_types import substitute_types
from webnn_graph.passes.legalize.nodes import listed
from webnn_graph.passes.rewriting import Replacement, apply_rewrites, rewrite


@graph_quirk("limits")
def keep_to_limits(graph: Graph, target: Target) -> None:
    """Rewrite each type and rank that the target lacks, and refuse what is left."""
    stubborn: list[Node] = []
    allowed: set[Hashable] = set()  # layers repeat, so most nodes are like an earlier one

    @rewrite(*(op for op, x in OPERATORS.items() if x.name in target.limits))
    def within_limits(node: Node) -> Replacement:
        kind = node.op, *[x and (x.dtype, x.rank) for x in (*node.inputs, *node.outputs)]
        if kind in allowed or not (found := faults(node, target)):
            allowed.add(kind)
            return None
        fault = next((x for x in found if x.is_of_type), found[0])
        if fault.is_of_type:
            cured = in_allowed_type(node, fault, target)
        else:
            cured = in_allowed_rank(node, fault)
        if cured is None:
            stubborn.append(node)  # it may yet fall out of use
        return cured

    substitute_types(graph, target)
    apply_rewrites(graph, [within_limits])
    graph.erase_unused()
    refusals = [f"{x}: {faults(x, target)[0]}" for x in stubborn if not x.is_erased]
    if refusals := refusals + list(map(str, port_faults(graph, target))):
        remedy = Remedy("{} takes more types and any rank.", "target", "webnn")
        raise Unsupported(
            f"{target.name} has no exact way to compute:{listed(refusals)}",
            *([] if target.name == "webnn" else [remedy]),
            nodes=(x for x in stubborn if not x.is_erased),
        )
