"""Pattern rewriting: functions that look at one node and return what should replace it."""

from collections.abc import Callable, Iterable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import OPERATORS

Replacement = Value | Sequence[Value] | None
MAX_REWRITES_PER_NODE = 200


class Rewrite(NamedTuple):
    ops: tuple[str, ...]  # empty for every node
    function: Callable[[Node], Replacement]


def rewrite(*ops: str) -> Callable[[Callable[[Node], Replacement]], Rewrite]:
    """Declare a rewrite of nodes such as "webnn.add".

    The function builds with `ops` and returns the new results, or None to leave the node alone.
    """
    return lambda function: Rewrite(ops, function)


def apply_rewrites(graph: Graph, rewrites: Iterable[Rewrite]) -> None:
    """One sweep. The first rewrite that matches a node wins, and what it builds is swept too."""
    rewrites = list(rewrites)
    by_op: dict[str, list[Rewrite]] = {}
    budget = MAX_REWRITES_PER_NODE * (len(graph) + 100)
    node = graph.end.next
    while node is not graph.end:
        if node.op not in by_op:
            by_op[node.op] = [x for x in rewrites if not x.ops or node.op in x.ops]
        following = None
        for candidate in () if node.is_erased else by_op[node.op]:
            if following := _apply(candidate, node):
                if (budget := budget - 1) < 0:
                    raise Error(f"{node}: the rewrite {candidate.function.__name__} never ends")
                break
        node = following or node.next


def _apply(candidate: Rewrite, node: Node) -> Node | None:
    """The node to go on from, if the rewrite matched."""
    previous = node.previous
    with Builder(node):
        try:
            result = candidate.function(node)
        except Error as error:
            error.blame(node)
            raise
    if result is None:
        while node.previous is not previous:
            node.previous.erase()
        return None
    first, operands = previous.next, node.operands
    node.replace_with([result] if isinstance(result, Value) else result)
    _erase_unused(operands)  # keeps `users` true for the patterns that follow
    return first


def _erase_unused(values: list[Value]) -> None:
    while values:
        node = values.pop().producer
        if node and not node.is_erased and not node.is_used:
            values += node.operands
            node.erase()


def rewrites_in(*modules: ModuleType) -> list[Rewrite]:
    """The rewrites that modules define, in order."""
    return [x for module in modules for x in vars(module).values() if isinstance(x, Rewrite)]


def rebuilt(node: Node, operands: Sequence[Value | None], **options: Any) -> list[Value]:
    """The results of the node's operator on other operands, with some options changed."""
    return OPERATORS[node.op].results(*operands, **node.attrs | options)
