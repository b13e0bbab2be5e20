"""Checks that a graph is well formed: SSA order, use lists, and each WebNN node's types."""

from collections import Counter

from webnn_graph.ir.errors import Error, InvalidGraph, require
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.sizes import equal
from webnn_graph.ir.sizes.constraints import tentatively
from webnn_graph.ir.types import TensorType


def verify(graph: Graph) -> None:
    """Raise `InvalidGraph`, naming the node, unless the graph is well formed."""
    verify_port_names(graph)
    _verify_body(graph, set())


def verify_port_names(graph: Graph) -> None:
    """No two inputs, and no two outputs, may share a name."""
    for kind, names in ("inputs", [x.name for x in graph.inputs]), ("outputs", graph.output_names):
        for name, count in Counter(names).items():
            require(count == 1, f"there are {count} {kind} named {name!r}")


def _verify_body(graph: Graph, outer: set[Value]) -> None:
    defined = {*outer, *graph.inputs}
    require(len(graph.output_names) == len(graph.end.operands), "an output has no value")
    for node in (*graph, graph.end):
        try:
            _verify_links(node, defined)
            if node.is_webnn or node.is_host_step:
                verify_types(node)
        except Error as error:
            raise InvalidGraph(f"{node}: {error}", nodes=[node]) from None
        for subgraph in node.subgraphs:
            _verify_body(subgraph, set() if subgraph.is_closed else defined)
        defined.update(node.outputs)
    verify_padding(graph)
    for twin in filter(None, [graph.padded, graph.fallback]):
        with tentatively(twin.dimensions):
            verify(twin)


def verify_padding(graph: Graph) -> None:
    """Checks that a padded graph's account of its ports fits them."""
    if not (padding := graph.padding):
        return
    sizes = {x.input: (1,) for x in padding.dimensions}
    inputs = {x.name: x for x in graph.inputs}
    for ports, shapes in (inputs, {**padding.inputs, **sizes}), (graph.outputs, padding.outputs):
        differing = sorted(ports.keys() ^ shapes.keys())
        require(not differing, f"the padding and the graph do not both have the ports {differing}")
        for name, shape in shapes.items():
            require(len(shape) == ports[name].rank, f"the true shape of {name!r} has another rank")
    is_paired = all(x in inputs and y in padding.outputs for x, y in padding.caches.items())
    require(is_paired, "a cache of the padding is no input and output")


def _verify_links(node: Node, defined: set[Value]) -> None:
    for value in node.operands:
        if not value.is_constant and value not in defined:
            raise InvalidGraph(f"{value} is used before it is defined")
        if value.is_constant and value.content:
            held = TensorType(value.content.dtype, value.content.shape)
            if value.type != held:
                raise InvalidGraph(f"{value} holds {held}; replace a constant with replace_with")
        if node not in value.users:
            raise InvalidGraph(f"{value} does not list this use; change inputs with set_inputs")
    for value in node.outputs:
        if value.producer is not node or value in defined:
            raise InvalidGraph(f"{value} is defined twice")


def inferred_types(node: Node) -> list[TensorType]:
    """The types that a WebNN node's operator gives its results."""
    for name, option in node.attrs.items():
        if isinstance(option, Value):
            raise InvalidGraph(f"{name} is an operand, so it belongs in the inputs, not in attrs")
    try:
        return OPERATORS.named(node.op).types(node.inputs, node.attrs)
    except (TypeError, AttributeError) as error:
        raise InvalidGraph(f"wrong operands or options: {error}") from None


def verify_types(node: Node) -> None:
    """Check a WebNN node's declared result types against those that its operator gives."""
    inferred = inferred_types(node)
    require(len(inferred) == len(node.outputs), f"there must be {len(inferred)} results")
    for value, expected in zip(node.outputs, inferred, strict=True):
        if not types_agree(value.known_type, expected):
            raise InvalidGraph(f"the result is {expected}, but is declared {value.type}")


def types_agree(left: TensorType, right: TensorType) -> bool:
    """False only where they provably differ. Until lowering ends, bool stands for uint8."""
    return left == right or (
        (left.dtype == right.dtype or {left.dtype, right.dtype} == {"bool", "uint8"})
        and len(left.shape) == len(right.shape)
        and False not in map(equal, left.shape, right.shape)
    )
