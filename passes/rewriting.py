"""Pattern rewriting: functions that look at one node and return what should replace it."""

from collections.abc import Callable, Iterable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.patterns import op_names

Replacement = Value | Sequence[Value] | None
MAX_REWRITES_PER_NODE = 200


class Rewrite(NamedTuple):
    """What `@rewrite` makes of a function."""

    ops: tuple[str, ...]  # empty for every node
    function: Callable[[Node], Replacement]
    once: bool = False


def rewrite(*ops: str, once: bool = False) -> Callable[[Callable[[Node], Replacement]], Rewrite]:
    """Declare a rewrite of nodes such as "webnn.add", or of every node.

    The function builds with `ops` and returns the new results, or None to leave the node alone.
    It may build on the node's own results, and then the node stays. In that case, or with `once`,
    the sweep passes over what it builds.
    """
    return lambda function: Rewrite(op_names(ops), function, once)


def apply_rewrites(graph: Graph, rewrites: Iterable[Rewrite]) -> None:
    """One sweep. The first rewrite that matches a node wins, and what it builds is swept too."""
    rewrites = list(rewrites)
    by_op: dict[str, list[Rewrite]] = {}
    budget = MAX_REWRITES_PER_NODE * (len(graph) + 100)
    node = graph.end.next
    with Builder(None) as builder:
        while node is not graph.end:
            if node.op not in by_op:
                by_op[node.op] = [x for x in rewrites if not x.ops or node.op in x.ops]
            following = None
            for candidate in () if node.is_erased else by_op[node.op]:
                builder.move_before(node)
                if following := _apply(candidate, node):
                    budget -= 1
                    if budget < 0:
                        raise Error(
                            f"{node}: the rewrite {candidate.function.__name__} never ends. "
                            "If it builds what it matches, declare it with `once=True`."
                        )
                    break
            node = following or node.next


def _apply(candidate: Rewrite, node: Node) -> Node | None:
    """The node to go on from, if the rewrite matched."""
    previous, following = node.previous, node.next
    try:
        result = candidate.function(node)
    except Error as error:
        error.blame(node)
        raise
    if result is None:
        for unwanted in _between(previous, node) if previous.next is not node else ():
            unwanted.erase()
        return None
    built = _between(previous, node)
    results = [result] if isinstance(result, Value) else result
    own, operands = set(node.outputs), node.operands
    readers = [x for x in built if not own.isdisjoint(x.inputs)]
    if readers or not own.isdisjoint(results):
        node.move_before(readers[0] if readers else following)
        for output, wrapped in zip(node.outputs, results, strict=False):
            output.replace_with(wrapped, except_in=readers)
        return following
    first = previous.next
    node.replace_with(results)
    _inherit_origins(built, [node, *_erase_unused(operands)])
    return following if candidate.once else first


def _between(first: Node, last: Node) -> list[Node]:
    nodes = []
    while (first := first.next) is not last:
        nodes.append(first)
    return nodes


def _erase_unused(values: list[Value]) -> list[Node]:
    """Erases at once, so that the patterns that follow see who really uses a value."""
    erased = []
    while values:
        node = values.pop().producer
        if node and not node.is_erased and not node.is_used:
            values += node.operands
            node.erase()
            erased.append(node)
    return erased


def _inherit_origins(built: list[Node], replaced: list[Node]) -> None:
    """Messages name a node by its first origin, so that of the node it was rebuilt from leads.

    Nodes of one operator pair up from the last, with which `replaced` starts.
    """
    unpaired = list(replaced)
    for node in reversed(built) if len(replaced) > 1 else ():
        own = [x for x in unpaired if x.op == node.op][:1]
        unpaired = [x for x in unpaired if x not in own]
        node.origin = tuple(dict.fromkeys(name for x in (*own, *replaced) for name in x.origin))


def wrap(graph: Graph, value: Value, build: Callable[[Value], Value]) -> Value:
    """Make all that reads `value` read `build(value)`, and return that.

    `value` may be an input, a constant or a result, and an output of the graph.
    """
    following = value.producer.next if value.producer else graph.end.next
    previous = following.previous
    with Builder(following) as builder:
        builder.origin = value.producer.origin if value.producer else ()
        wrapped = build(value)
    value.replace_with(wrapped, except_in=_between(previous, following))
    return wrapped


def rewrites_in(*modules: ModuleType) -> list[Rewrite]:
    """The rewrites that modules define, in order."""
    return [x for module in modules for x in vars(module).values() if isinstance(x, Rewrite)]


def rebuilt(node: Node, operands: Sequence[Value | None], **options: Any) -> list[Value]:
    """The results of the node's operator on other operands, with some options changed."""
    return OPERATORS[node.op].results(*operands, **node.attrs | options)
