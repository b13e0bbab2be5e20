"""How a cure registers.

A quirk is something that a runtime lacks, gets wrong or runs slowly, and its cure is the rewrite
that avoids it. A target switches a cure on by listing the quirk's name under `quirks`.
"""

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple

from webnn_graph.ir.graph import Graph, Node
from webnn_graph.ir.patterns import op_names
from webnn_graph.ir.registry import Registry
from webnn_graph.ir.target import Target
from webnn_graph.passes.rewriting import Replacement, Rewrite, apply_rewrites, rewrite

NodeCure = Callable[[Node, Target], Replacement]
GraphCure = Callable[[Graph, Target], None]


class NodeQuirk(NamedTuple):
    """A cure that looks at one node at a time, and the operators that it is for."""

    ops: tuple[str, ...]
    cure: NodeCure

    def as_rewrite(self, target: Target) -> Rewrite:
        @wraps(self.cure)  # errors name the cure
        def for_target(node: Node) -> Replacement:
            return self.cure(node, target)

        return Rewrite(self.ops, for_target)


QUIRKS: Registry[NodeQuirk | GraphCure] = Registry(
    "quirk",
    *(f"webnn_graph.passes.legalize.{room}" for room in ("general", "rustnn", "chromium")),
    extensible=True,
)


def quirk(name: str, *ops: str) -> Callable[[NodeCure], NodeCure]:
    """Register a rewrite of `ops` (none: every node). It raises `Unsupported` to refuse."""

    def register(cure: NodeCure) -> NodeCure:
        QUIRKS.add(name, NodeQuirk(op_names(ops), cure))
        return cure

    return register


def isolated_quirk(name: str, *ops: str) -> Callable[[Callable[[Node], Replacement]], GraphCure]:
    """Register a cure that still uses what it cures: it runs `once`, in a sweep of its own."""

    def register(cure: Callable[[Node], Replacement]) -> GraphCure:
        rewrites = [rewrite(*ops, once=True)(cure)]
        return graph_quirk(name)(lambda graph, _: apply_rewrites(graph, rewrites))

    return register


def graph_quirk(name: str) -> Callable[[GraphCure], GraphCure]:
    """Register a cure that sees the whole graph, between the sweeps of the quirks around it."""

    def register(cure: GraphCure) -> GraphCure:
        QUIRKS.add(name, cure)
        return cure

    return register
