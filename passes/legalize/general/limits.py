"""Compares a graph with the types and ranks that its target takes."""

from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Any, NamedTuple

from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.target import Target


class Fault(NamedTuple):
    """An operand or a result that is outside its limit."""

    role: str
    value: Value
    limit: Mapping[str, Any]

    @property
    def is_of_type(self) -> bool:
        return not allows_type(self.limit, self.value.dtype)

    def __str__(self) -> str:
        found = f"{self.role} is {self.value.type}"
        if self.is_of_type:
            return (
                f"{found}, but the types allowed are: {', '.join(self.limit['dataTypes']) or '-'}"
            )
        ranks = self.limit["rankRange"]
        return f"{found}, but its rank must be from {ranks.get('min', 0)} to {ranks.get('max')}"


def allows_type(limit: Mapping[str, Any], dtype: str) -> bool:
    """Whether an operand's limit admits a data type."""
    return "dataTypes" not in limit or dtype in limit["dataTypes"]


def allows_rank(limit: Mapping[str, Any], rank: int) -> bool:
    """Whether an operand's limit admits a rank."""
    ranks = limit.get("rankRange")
    return not ranks or bool(ranks.get("min", 0) <= rank <= ranks.get("max", rank))


def limit_of(target: Target, name: str, role: str) -> Mapping[str, Any]:
    """The limit on one operand of the operator `name`, such as "add" and "a"."""
    limit: Mapping[str, Any] = target.limits.get(name, {}).get(role, {})
    return limit


def roles(node: Node) -> Iterator[tuple[str, Value]]:
    """A WebNN node's operands and results, by the names that limits give them."""
    operator = OPERATORS[node.op]
    names = repeat("inputs") if operator.is_variadic else operator.operands
    yield from ((name, x) for name, x in zip(names, node.inputs, strict=False) if x is not None)
    yield from (("output", x) for x in node.outputs)


def faults(node: Node, target: Target) -> list[Fault]:
    """The operands and results of a node that the target does not take."""
    limits = target.limits.get(node.op.removeprefix("webnn."))
    if not limits:
        return []
    return [
        Fault(role, x, limits[role])
        for role, x in roles(node)
        if role in limits and not _allows(limits[role], x)
    ]


def port_faults(graph: Graph, target: Target) -> list[Fault]:
    """The inputs, constants and outputs of a graph that the target does not take."""
    ports = {
        "input": [(x.name, x) for x in graph.inputs],
        "constant": [(x.name, x) for x in graph.constants] if "constant" in target.limits else [],
        "output": list(graph.outputs.items()),
    }
    return [
        Fault(f"the {kind} {name!r}", x, target.limits[kind])
        for kind, values in ports.items()
        for name, x in values
        if not _allows(target.limits.get(kind, {}), x)
    ]


def violations(graph: Graph, target: Target) -> list[str]:
    """A sentence for each type and rank in `graph` that `target` does not take."""
    found = [f"{node}: {fault}" for node in graph for fault in faults(node, target)[:1]]
    return found + list(map(str, port_faults(graph, target)))


def _allows(limit: Mapping[str, Any], value: Value) -> bool:
    dtype, shape = value.known_type
    return allows_type(limit, dtype) and allows_rank(limit, len(shape))
