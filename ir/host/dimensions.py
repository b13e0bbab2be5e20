"""Where nodes use dimensions, and the upkeep of those that host steps define."""

from collections.abc import Collection

from webnn_graph.ir.evaluation import map_sizes
from webnn_graph.ir.graph import Graph, Node
from webnn_graph.ir.sizes import Dimension, Size, dimensions_of, simplify, substitute


def defined_by(node: Node) -> list[Dimension]:
    """The dimensions that become known when the node runs."""
    return dimensions_of(node.attrs.get("defines", ())) if node.is_host_step else []


def depends_on_data(size: Size) -> bool:
    """Whether only a host step can tell this size."""
    return any(x.turn for x in dimensions_of([size]))


def needed_by(node: Node) -> list[Dimension]:
    """The dimensions that must be known before the node can run."""
    found: list[Size] = []

    def note(size: Size) -> Size:
        found.append(size)
        return size

    types = [x.type for x in (*node.operands, *node.outputs)]
    map_sizes([*node.attrs.values(), *types, *(x.content for x in node.operands)], note)
    own = defined_by(node)
    return [x for x in dimensions_of(found) if x not in own]


def drop_needless_steps(graph: Graph) -> None:
    """Erase what no output needs, counting a host step as needed for the dimensions it defines.

    A dimension that is assumed to equal an earlier size gives way to that size everywhere.
    """
    solved = {x for x in graph.inner_dimensions if x.solution is not None}
    for node in (*graph, graph.end) if solved else ():
        # A step's own results keep the axes that it defines, so that a run can check them.
        _replace_sizes(node, solved - set(defined_by(node)))
    needed = set(needed_by(graph.end))
    for node in reversed(graph):
        own = defined_by(node)
        is_checked = any(x.solution is not None for x in own) and not _is_as_usual(node)
        if any(x.users for x in node.outputs) or is_checked or not needed.isdisjoint(own):
            needed.update(needed_by(node), dimensions_of(x.solution for x in own))
        else:
            node.erase()
    graph.inner_dimensions = [x for node in graph for x in defined_by(node)]
    forget_others(graph.dimensions)


def forget_others(dimensions: Collection[Dimension]) -> None:
    """Drop what is assumed of these dimensions in terms of any others."""
    kept = set(dimensions)
    for dimension in dimensions:
        dimension.constraints = tuple(
            x for x in dimension.constraints if kept.issuperset(dimensions_of([x.excess]))
        )
        if not kept.issuperset(dimensions_of([dimension.solution])):
            dimension.solution = None


def _is_as_usual(node: Node) -> bool:
    usually = node.attrs.get("usually")
    return usually is not None and simplify(node.attrs["defines"][0]) == simplify(usually)


def _replace_sizes(node: Node, solved: Collection[Dimension]) -> None:
    def replaced(size: Size) -> Size:
        if not any(x in solved for x in dimensions_of([size])):
            return size
        return substitute(size, lambda x: simplify(x.size) if x in solved else x.size)

    node.attrs = {key: map_sizes(x, replaced) for key, x in node.attrs.items()}
    for value in (*node.outputs, *(x for x in node.operands if x.is_constant)):
        value.type, value.content = map_sizes((value.type, value.content), replaced)
