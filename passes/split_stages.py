"""Groups the WebNN nodes between host steps into graphs of their own."""

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.formats.printer import INLINE
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.host.closing import Closure, Repeatable
from webnn_graph.ir.host.dimensions import defined_by, drop_needless_steps, needed_by
from webnn_graph.ir.sizes import Dimension
from webnn_graph.passes.base import Context, Pass, register_pass

Rounds = dict[Node, int]  # each round runs its host steps, and then its stage


@register_pass("split-stages")
class SplitStages(Pass):
    """Make a graph with host steps a program: those steps, and as few stages as they allow.

    Before:  s = sigmoid(x);  rows = host.nonZero(s);  y = gatherND(s, rows)
    After:   s = host.stage(x);  rows = host.nonZero(s);  y = host.stage(s, rows)

    What follows from weights and sizes alone is repeated in each stage that reads it.
    """

    requires = ("webnn",)
    is_finishing = True

    def run(self, graph: Graph, context: Context) -> None:
        if graph.is_program or not any(node.is_host_step for node in graph):
            return
        drop_needless_steps(graph)
        if not any(node.is_host_step for node in graph):
            return
        _compute_large_constants(graph)
        rounds = _latest_rounds(graph, _earliest_rounds(graph))
        repeatable = Repeatable()
        for turn in sorted(set(rounds.values())):
            own = [node for node in graph if rounds.get(node) == turn]
            for node in filter(lambda x: x.is_host_step, own):
                node.move_before(graph.end)
            _make_stage(graph, [x for x in own if x.is_webnn], repeatable)
        for node in reversed(graph):
            if node.is_webnn:
                node.erase()


def _compute_large_constants(graph: Graph) -> None:
    """Only a stage can read weights, so one hands the host those that it needs."""
    for node in (x for x in (*graph, graph.end) if not x.is_webnn):
        large = {x for x in node.operands if x.is_constant and x.count > INLINE}
        with Builder(node, fold=False):
            node.set_inputs([ops.identity(x) if x in large else x for x in node.operands])


def _earliest_rounds(graph: Graph) -> Rounds:
    rounds: Rounds = {}
    definers: dict[Dimension, Node] = {}
    for node in graph:
        before = [x.producer for x in node.operands] + [definers.get(x) for x in needed_by(node)]
        waits = (rounds[x] + (node.is_host_step and x.is_webnn) for x in before if x)
        rounds[node] = max(waits, default=0)
        definers |= dict.fromkeys(defined_by(node), node)
    return rounds


def _latest_rounds(graph: Graph, earliest: Rounds) -> Rounds:
    """WebNN nodes wait until they are needed, so that few values pass between stages."""
    rounds = dict(earliest)
    for node in reversed(graph):
        users = [user for x in node.outputs for user in x.users]
        if node.is_webnn and graph.end not in users:
            rounds[node] = min(rounds[x] - x.is_host_step for x in users)
    return rounds


def _make_stage(graph: Graph, nodes: list[Node], repeatable: Repeatable) -> None:
    inside = set(nodes)

    def is_passed(value: Value, user: Node) -> bool:
        return user not in inside and not (user.is_webnn and value in repeatable)

    results = [x for n in nodes for x in n.outputs if any(is_passed(x, user) for user in x.users)]
    if not results:
        return
    closure = Closure(repeatable)
    body = closure.graph(f"stage{1 + sum(x.op == 'host.stage' for x in graph)}", nodes, results)
    body.erase_unused()
    outputs = [Value(x.type, x.name) for x in results]
    options = closure.options([x.known_type for x in results]) | {"body": body}
    graph.append(Node("host.stage", closure.operands, outputs, options))
    for old, new in zip(results, outputs, strict=True):
        old.replace_with(new, except_in={x for x in old.users if not is_passed(old, x)})
