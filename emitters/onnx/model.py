"""Turns a graph into an ONNX model, whose weights stay where they are."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import onnx
from onnx import helper

from webnn_graph.emitters.onnx.editing import needed_for, rename_values
from webnn_graph.emitters.onnx.idioms import INTEGER_IDIOMS, Idiom, as_idiom
from webnn_graph.emitters.onnx.sizes import SizeWriter
from webnn_graph.emitters.onnx.translation import OPSET, TRANSLATIONS, TRUTH_OPERANDS, Site
from webnn_graph.emitters.onnx.upgrading import upgraded
from webnn_graph.emitters.onnx.writer import UNKNOWN, Term, Writer
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Error
from webnn_graph.ir.formats.naming import Identifiers, name_hint
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.onnx.protobuf import exporting
from webnn_graph.ir.onnx.rules import MICROSOFT
from webnn_graph.ir.operator import OPERATORS, options_of
from webnn_graph.ir.tensors import Tensor
from webnn_graph.ir.types import TensorType

INLINE_BYTES = 1024  # shape inference reads constants, and only those that are in the model
LEAST_IR_VERSION = 4  # before it, initializers had to be inputs
LOOP_INPUTS = TensorType("int64", ()), TensorType("bool", ())


class Model(NamedTuple):
    """An ONNX model, with its large tensors kept apart so that they can stream."""

    proto: onnx.ModelProto
    weights: dict[str, Tensor]  # the initializers that `proto` still lacks


def build_model(
    graph: Graph,
    port_types: Mapping[str, str] | None = None,
    idioms: Sequence[Idiom] = INTEGER_IDIOMS,
) -> Model:
    """Inputs and outputs keep their order and names; `port_types` gives some another data type."""
    opsets = {"onnx": OPSET} | graph.opsets
    dialects = {node.op.rpartition(".")[0] for node in graph.walk()}
    if "onnx" not in dialects:
        opsets["onnx"] = OPSET
    elif dialects & {"webnn", "core"}:
        opsets["onnx"] = max(opsets["onnx"], OPSET)
    exporter = _Exporter(graph, port_types or {}, opsets["onnx"], idioms)
    proto = exporter.export()
    if any(node.domain == MICROSOFT for node in proto.node):
        dialects.add(MICROSOFT)
        opsets.setdefault(MICROSOFT, 1)
    weights = {}
    for name, content in exporter.writer.initializers.items():
        if content.nbytes > INLINE_BYTES:
            weights[name] = content
        else:
            proto.initializer.append(exporting.tensor_to_proto(content, name))
    imports = exporting.opsets_to_proto(
        {name: version for name, version in opsets.items() if name in {"onnx", *dialects}}
    )
    ir_version = max(helper.find_min_ir_version_for(imports, True), LEAST_IR_VERSION)
    model = helper.make_model(
        proto, opset_imports=imports, ir_version=ir_version, producer_name="webnn-graph"
    )
    return Model(model, weights)


class _Exporter:
    def __init__(
        self, graph: Graph, port_types: Mapping[str, str], opset: int, idioms: Sequence[Idiom]
    ) -> None:
        self._graph, self._port_types, self._opset = graph, port_types, opset
        self._idioms = idioms
        ports = frozenset(x.name for x in graph.inputs) | frozenset(graph.output_names)
        self.writer = Writer(Identifiers(ports))
        self._terms = {
            x: Term(x.name, port_types.get(x.name, x.dtype), x.shape) for x in graph.inputs
        }
        self._size_nodes = self.writer.nested()  # they come first, where all subgraphs see them
        self._sizes = SizeWriter(self._size_nodes, self._terms.values())
        self._types: dict[str, TensorType] = {}
        self._node_names: set[str] = set()

    def export(self) -> onnx.GraphProto:
        graph = self._graph
        self._write_nodes(graph)
        inputs = [self._port(x, x.name, self._terms[x].dtype) for x in graph.inputs]
        outputs, renamed = self._outputs()
        nodes = [*self._size_nodes.nodes, *self.writer.nodes]
        rename_values(nodes, renamed)
        nodes, used = needed_for((x.name for x in outputs), nodes)
        self.writer.initializers = {k: x for k, x in self.writer.initializers.items() if k in used}
        # Inference loses sizes that the graph computes, and fusions need to know them.
        known = [exporting.type_to_proto(t, x) for x, t in self._types.items() if x in used]
        return helper.make_graph(nodes, graph.name or "graph", inputs, outputs, value_info=known)

    def _outputs(self) -> tuple[list[onnx.ValueInfoProto], dict[str, str]]:
        """Also what to rename: a result takes its output's name, since an `Identity` copies."""
        ports = []
        renamed: dict[str, str] = {}
        inputs = {x.name for x in self._graph.inputs}
        for name, value in self._graph.outputs.items():
            term = self._read(value, self._port_types.get(name))
            if term.name != name:
                name = self.writer.names.fresh(name) if name in inputs else name
                if any(term.name in x for x in (inputs, renamed, self.writer.initializers)):
                    (term,) = self.writer.node("Identity", [term], [term.dtype])
                renamed[term.name] = name
            ports.append(self._port(value, name, term.dtype))
        return ports, renamed

    def _subgraph(self, owner: Node, graph: Graph) -> onnx.GraphProto:
        inner = copy.copy(self)
        inner.writer, inner._types = self.writer.nested(), {}
        # ONNX Runtime does not infer the shapes of a loop's counter and condition.
        given = dict(
            zip(graph.inputs, LOOP_INPUTS if owner.op == "onnx.Loop" else (), strict=False)
        )
        inputs = [
            exporting.type_to_proto(x.type or given.get(x), self._declare(x).name)
            for x in graph.inputs
        ]
        inner._write_nodes(graph)
        outputs = [
            self._port(x, inner.writer.node("Identity", [inner._read(x)], [UNKNOWN])[0].name)
            for x in graph.end.operands
        ]
        return helper.make_graph(inner.writer.nodes, graph.name or "body", inputs, outputs)

    @staticmethod
    def _port(value: Value, name: str, dtype: str | None = None) -> onnx.ValueInfoProto:
        type = value.type and TensorType(dtype or value.dtype, value.shape)
        return exporting.type_to_proto(type, name)

    def _declare(self, value: Value) -> Term:
        name = self.writer.names.fresh(name_hint(value))
        self._terms[value] = Term(name, value.dtype if value.type else UNKNOWN)
        return self._terms[value]

    def _read(self, value: Value, dtype: str | None = None) -> Term:
        """The term for a value, in its own data type unless another is given."""
        if value not in self._terms:
            assert value.content is not None
            if value.content.is_symbolic:
                self._terms[value] = self._sizes.tensor(value.content)
            else:
                self._terms[value] = self.writer.initializer(value.content, name_hint(value))
        if value.type is None:
            return self._terms[value]
        term = self._terms[value]._replace(shape=value.shape)
        return self.writer.cast(term, dtype or value.dtype)

    def _write_nodes(self, graph: Graph) -> None:
        for node in graph:
            try:
                self._translate(node) if node.op in OPERATORS else self._copy(node)
            except Error as error:
                error.blame(node)
                raise

    def _copy(self, node: Node) -> None:
        inputs = [self._read(x).name if x else "" for x in node.inputs]
        outputs = [self._declare(x).name if x.name or x.users else "" for x in node.outputs]
        outputs[0] = outputs[0] or self._declare(node.output).name
        opsets = self._graph.opsets
        proto = exporting.node_to_proto(
            node, inputs, outputs, opsets, partial(self._subgraph, node)
        )
        if (name := "/".join(node.origin)) not in self._node_names:
            proto.name = name
            self._node_names.add(name)
        if opsets.get("onnx", self._opset) == self._opset:
            self.writer.nodes.append(proto)
        else:
            self.writer.nodes += upgraded(node, proto, opsets, self._opset, self.writer.names)

    def _translate(self, node: Node) -> None:
        site = Site(self.writer, self._sizes, node.output.shape, self._read, self._inline)
        results: Term | Sequence[Term]
        if all(x.is_empty for x in node.outputs):
            results = [site.full(x.shape, 0, x.dtype) for x in node.outputs]
        elif fused := as_idiom(self._idioms, site, node):
            results = fused
        else:
            translation, truths = TRANSLATIONS.named(node.op), TRUTH_OPERANDS[node.op]
            operands = [
                x and self._read(x, "bool" if index < truths else None)
                for index, x in enumerate(node.inputs)
            ]
            results = translation(site, *operands, **options_of(node))
        terms = [results] if isinstance(results, Term) else results
        for value, term in zip(node.outputs, terms, strict=True):
            # A truth value becomes uint8 only if something reads it as a number.
            if (term.dtype, value.dtype) != ("bool", "uint8"):
                term = self.writer.cast(term, value.dtype)
            self._terms[value] = term
            if self.writer.nodes and term.name in self.writer.nodes[-1].output:
                self._types[term.name] = TensorType(term.dtype, value.shape)

    def _inline(
        self, build: Callable[..., Sequence[Value]], terms: Sequence[Term | None]
    ) -> list[Term]:
        scratch = Graph()
        arguments = [x and Value(TensorType(x.dtype, x.shape)) for x in terms]
        self._terms |= {value: x for value, x in zip(arguments, terms, strict=True) if value and x}
        with Builder(scratch.end):
            results = build(*arguments)
        self._write_nodes(scratch)
        return [self._read(x) for x in results]
