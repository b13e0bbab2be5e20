"""Checks the order of passes against what each requires and provides."""

from collections.abc import Sequence

from webnn_graph.ir.errors import Error
from webnn_graph.passes.base import PASSES
from webnn_graph.pipelines.pipeline import Step


def check_order(steps: Sequence[Step], resumes: bool) -> None:
    """A pipeline that `resumes` takes from its input whatever none of its own passes provides."""
    provided: set[str] = set()
    for step in steps:
        for need in step.kind.requires:
            if need in provided:
                continue
            problem = f"{step.location}: {step.name} requires {need!r}"
            if later := next((x for x in steps if need in x.kind.provides), None):
                raise Error(f"{problem}, which {later.name} provides only later. {_order(steps)}")
            if not resumes:
                providers = " or ".join(x for x in PASSES if need in PASSES[x].provides)
                remedy = f"Put {providers} before it." if providers else "No known pass does."
                raise Error(f"{problem}, which no pass before it provides. {remedy}")
        provided.update(step.kind.provides)


def _order(steps: Sequence[Step]) -> str:
    """Advice: the order nearest to the given one that meets every requirement."""
    import networkx

    first = {x: i for i, step in reversed(list(enumerate(steps))) for x in step.kind.provides}
    needs: networkx.DiGraph[int] = networkx.DiGraph()
    needs.add_nodes_from(range(len(steps)))
    for index, step in enumerate(steps):
        needs.add_edges_from((first[x], index) for x in step.kind.requires if x in first)
    if networkx.is_directed_acyclic_graph(needs):
        order = networkx.lexicographical_topological_sort(needs)
        return f"This order works: {', '.join(steps[i].name for i in order)}."
    cycle = ", ".join(steps[edge[0]].name for edge in networkx.find_cycle(needs))
    return f"No order works, as these passes require each other: {cycle}."
