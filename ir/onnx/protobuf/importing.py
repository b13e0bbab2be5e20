"""From ONNX's model, graph and function messages to the IR. Local functions are inlined."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from webnn_graph.ir.errors import Error, InvalidGraph, Unsupported
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.onnx.protobuf.tensor_import import (
    ELEMENT_TYPES,
    element_type,
    import_sparse_tensor,
    import_tensor,
)
from webnn_graph.ir.onnx.rules import dialect_of
from webnn_graph.ir.sizes import MAX_SIZE, Dimension, Size
from webnn_graph.ir.types import TensorType

if TYPE_CHECKING:
    import onnx

UNNAMED = re.compile(r"\??|0|-\d+")
MAX_NESTING = 64
MAX_INLINED_NODES = 1_000_000
# By `AttributeProto.type`.
SCALAR_FIELDS = {1: "f", 2: "i"}
LIST_FIELDS = {6: "floats", 7: "ints"}
STRING, TENSOR, GRAPH, STRINGS, SPARSE_TENSOR = 3, 4, 5, 8, 11


@dataclass(eq=False, repr=False)
class _Model:
    path: Path | None = None
    functions: Mapping[tuple[str, str, str], onnx.FunctionProto] = field(default_factory=dict)
    is_sorted: bool = True


@dataclass(eq=False, repr=False)
class _Scope:
    """The names that one graph or one call of a function sees."""

    model: _Model
    graph: Graph
    values: dict[str, Value | None] = field(default_factory=dict)
    outer: _Scope | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)  # the attributes of the call
    caller: tuple[str, ...] = ()
    depth: int = 0

    def find(self, name: str) -> Value | None:
        if name in self.values:
            return self.values[name]
        if self.outer is None:
            raise InvalidGraph(f"the value {name!r} is used but never defined")
        return self.outer.find(name)

    def output(self, name: str) -> Value:
        if (value := self.find(name)) is None:
            raise InvalidGraph(f"the output {name!r} has no value")
        return value

    def nested(self, **changes: Any) -> _Scope:
        if self.depth >= MAX_NESTING:
            raise Unsupported(f"subgraphs and functions nest more than {MAX_NESTING} deep")
        return replace(self, **{"values": {}, "depth": self.depth + 1, **changes})


def import_model(proto: onnx.ModelProto, path: Path | None = None) -> Graph:
    """The model as a graph of ONNX nodes. Its external data lies beside `path`."""
    if not proto.graph.output:
        raise InvalidGraph("there is no graph with outputs in it. Is it an ONNX model?")
    functions = {(x.domain, x.name, x.overload): x for x in proto.functions}
    _check_inlining(proto.graph.node, functions)
    graph = Graph(str(proto.graph.name) or "graph")
    imports = [x for function in proto.functions for x in function.opset_import]
    graph.opsets = _opsets([*imports, *proto.opset_import])
    graph.metadata = {str(entry.key): str(entry.value) for entry in proto.metadata_props}
    graph.file_name = path.name if path else ""
    graph.declared_types = {str(x.name): _declared_type(x.type) for x in proto.graph.output}
    scope = _Scope(_Model(path, functions), graph)
    _import_graph(proto.graph, scope)
    _type_inputs(graph, proto.graph.input)
    return graph


def import_function(proto: onnx.FunctionProto, node: Node, defaults: Mapping[str, Any]) -> Graph:
    """The body of a standard operator, for the inputs and attributes that `node` has."""
    graph = Graph(proto.name)
    graph.opsets = _opsets(proto.opset_import)
    inputs = [None if x is None else Value() for x in node.inputs]
    graph.inputs = [x for x in inputs if x is not None]
    outputs = _call(
        proto, inputs, {**defaults, **node.attrs}, _Scope(_Model(), graph), len(node.outputs)
    )
    graph.set_outputs({str(index): x for index, x in enumerate(outputs)})
    return graph


def import_body(proto: onnx.GraphProto, opsets: Mapping[str, int]) -> Graph:
    """A graph that stands in for one node. Its inputs get their types when it is run."""
    graph = Graph(proto.name)
    graph.opsets = dict(opsets)
    return _import_graph(proto, _Scope(_Model(), graph))


def attribute_value(proto: onnx.AttributeProto) -> Any:
    return _attribute(proto, _Scope(_Model(), Graph()))


def _opsets(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {dialect_of(str(x.domain)): x.version for x in imports}


def _import_graph(proto: onnx.GraphProto, scope: _Scope) -> Graph:
    graph, path = scope.graph, scope.model.path
    for tensor in proto.initializer:
        scope.values[tensor.name] = Value.holding(import_tensor(tensor, path), str(tensor.name))
    for sparse in proto.sparse_initializer:
        name = sparse.values.name
        scope.values[name] = Value.holding(import_sparse_tensor(sparse, path), str(name))
    for declared in proto.input:
        if declared.name not in scope.values:  # old models list their weights as inputs
            graph.inputs.append(value := Value(name=str(declared.name)))
            scope.values[declared.name] = value
    _import_nodes(proto.node, scope)
    names = [x.name for x in proto.output]
    # A subgraph's outputs count by position, so one name may stand twice.
    keys = map(str, range(len(names)) if scope.depth else names)
    graph.set_outputs(dict(zip(keys, map(scope.output, names), strict=True)))
    if not scope.model.is_sorted:
        _sort(graph)
    return graph


def _import_nodes(protos: Sequence[onnx.NodeProto], scope: _Scope) -> None:
    results = [[Value(name=str(name)) for name in proto.output] for proto in protos]
    for value in (x for values in results for x in values if x.name):
        if scope.values.setdefault(value.name, value) is not value:
            raise InvalidGraph(f"the value {value.name!r} is defined twice")
    for proto, outputs in zip(protos, results, strict=True):
        origin = (*scope.caller, str(proto.name) or (outputs[0].name if outputs else ""))
        try:
            _import_node(proto, outputs, origin, scope)
        except Error as error:
            error.add_context(f"{proto.op_type} {origin[-1]!r}")
            raise


def _import_node(
    proto: onnx.NodeProto, outputs: list[Value], origin: tuple[str, ...], scope: _Scope
) -> None:
    inputs = [scope.find(name) if name else None for name in proto.input]
    attrs = {}
    for attribute in proto.attribute:
        if not attribute.ref_attr_name:
            attrs[str(attribute.name)] = _attribute(attribute, scope)
        elif attribute.ref_attr_name in scope.arguments:
            attrs[str(attribute.name)] = scope.arguments[attribute.ref_attr_name]
    functions = scope.model.functions
    if functions and (function := functions.get((proto.domain, proto.op_type, proto.overload))):
        results = _call(function, inputs, attrs, replace(scope, caller=origin), len(outputs))
        for output, result in zip(outputs, results, strict=False):
            _append(Node("onnx.Identity", [result], [output], origin=origin), scope)
        return
    while outputs and not outputs[-1].name:
        outputs.pop()
    while inputs and inputs[-1] is None:
        inputs.pop()
    op = f"{dialect_of(proto.domain)}.{proto.op_type}"
    _append(Node(op, inputs, outputs, attrs, origin), scope)


def _append(node: Node, scope: _Scope) -> None:
    if scope.graph.append(node).is_used:
        scope.model.is_sorted = False


def _call(
    function: onnx.FunctionProto,
    inputs: Sequence[Value | None],
    attrs: Mapping[str, Any],
    caller: _Scope,
    output_count: int,
) -> list[Value]:
    defaults = {x.name: _attribute(x, caller) for x in function.attribute_proto}
    values = dict.fromkeys(function.input) | dict(zip(function.input, inputs, strict=False))
    scope = caller.nested(values=values, outer=None, arguments={**defaults, **attrs})
    _import_nodes(function.node, scope)
    return [scope.values.get(name) or Value() for name in function.output[:output_count]]


def _attribute(proto: onnx.AttributeProto, scope: _Scope) -> Any:
    kind = proto.type
    if kind in SCALAR_FIELDS:
        return getattr(proto, SCALAR_FIELDS[kind])
    if kind in LIST_FIELDS:
        return list(getattr(proto, LIST_FIELDS[kind]))
    if kind == TENSOR:
        return import_tensor(proto.t, scope.model.path)
    if kind == STRING:
        return proto.s.decode(errors="replace")
    if kind == STRINGS:
        return [x.decode(errors="replace") for x in proto.strings]
    if kind == GRAPH:
        return _import_graph(proto.g, scope.nested(graph=Graph(str(proto.g.name)), outer=scope))
    if kind == SPARSE_TENSOR:
        return import_sparse_tensor(proto.sparse_tensor, scope.model.path)
    raise Unsupported(f"the attribute {proto.name!r} is of a kind that is not supported")


def _declared_type(proto: onnx.TypeProto) -> str:
    """As text, with `?` for what is left open."""
    declared = proto.tensor_type
    sizes = (x.dim_value if x.dim_value > 0 else x.dim_param or "?" for x in declared.shape.dim)
    shape = f"[{', '.join(map(str, sizes))}]" if declared.HasField("shape") else ""
    return ELEMENT_TYPES.get(declared.elem_type, "?") + shape


def _type_inputs(graph: Graph, declarations: Iterable[onnx.ValueInfoProto]) -> None:
    """Outputs get no declared types: inference is trusted, declarations are not."""
    types = {str(x.name): x.type for x in declarations}
    dimensions: dict[str, Dimension] = {}

    def size(dim: onnx.TensorShapeProto.Dimension, fallback: str) -> Size:
        if dim.dim_value > MAX_SIZE:
            raise InvalidGraph(f"{fallback} is {dim.dim_value}; WebNN's sizes have 32 bits")
        if dim.dim_value > 0:
            return dim.dim_value
        name = str(dim.dim_param)
        name = fallback if UNNAMED.fullmatch(name) else name
        return dimensions.setdefault(name, Dimension(name, MAX_SIZE)).size

    for value in graph.inputs:
        if not types[value.name].HasField("tensor_type"):
            raise Unsupported(f"the input {value.name!r} is not a tensor, and WebNN has no others")
        declared = types[value.name].tensor_type
        dtype = element_type(declared.elem_type)
        if declared.HasField("shape"):
            dims = enumerate(declared.shape.dim)
            value.type = TensorType(dtype, tuple(size(x, f"{value.name}_dim{i}") for i, x in dims))
        else:
            graph.original_types[value.name] = dtype  # until --input-shape gives it a rank


def _check_inlining(
    nodes: Iterable[onnx.NodeProto], functions: Mapping[tuple[str, str, str], onnx.FunctionProto]
) -> None:
    """Counts first, since a few small functions can call each other into billions of nodes."""
    counts: dict[tuple[str, str, str], int] = {}

    def count(nodes: Iterable[onnx.NodeProto], depth: int) -> int:
        if depth > MAX_NESTING:
            raise Unsupported(f"functions call themselves, or nest more than {MAX_NESTING} deep")
        total = 0
        for node in nodes:
            key = node.domain, node.op_type, node.overload
            if key in functions and key not in counts:
                counts[key] = count(functions[key].node, depth + 1)
            bodies = (x.g.node for x in node.attribute if x.type == GRAPH)
            total += counts.get(key, 1) + sum(count(body, depth + 1) for body in bodies)
        return total

    if functions and count(nodes, 0) > MAX_INLINED_NODES:
        raise Unsupported(f"its functions expand to more than {MAX_INLINED_NODES} nodes")


def _sort(graph: Graph) -> None:
    import networkx

    positions = {node: index for index, node in enumerate(graph)}
    order: networkx.DiGraph[Node] = networkx.DiGraph()
    order.add_nodes_from(positions)
    for node in positions:
        sources = (x.producer for x in node.reads)
        order.add_edges_from((x, node) for x in sources if x is not None and x in positions)
    if not networkx.is_directed_acyclic_graph(order):
        cycle = " -> ".join(str(edge[0]) for edge in networkx.find_cycle(order)[:8])
        raise InvalidGraph(f"its nodes form a cycle: {cycle}")
    for node in networkx.lexicographical_topological_sort(order, positions.__getitem__):
        graph.append(node)
