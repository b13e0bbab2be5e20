"""From a document to the IR, checking every name, option and type on the way."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from webnn_graph.frontends.webnn.calls import Call, build_call
from webnn_graph.frontends.webnn.dimensions import NamedSizes
from webnn_graph.frontends.webnn.indices import OperandIndices
from webnn_graph.frontends.webnn.source import Place, Source
from webnn_graph.frontends.webnn.spellings import respell
from webnn_graph.frontends.webnn.weights import MAX_ELEMENTS, Weights, constant_tensor
from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Error, InvalidGraph, require, suggestion
from webnn_graph.ir.formats.document import (
    NOTES_KEY,
    Declaration,
    Document,
    Statement,
    result_names,
)
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.memory import without_garbage_collection
from webnn_graph.ir.types import STAND_IN_TYPES, WEBNN_TYPES, TensorType
from webnn_graph.ir.verifier import verify_padding

SUGGESTED_FROM = 2000  # names, since comparing with all would hold up the error


@without_garbage_collection()
def build_graph(document: Document, source: Source, weights: Weights) -> Graph:
    """The document as a graph. An error points to its place in `source`."""
    reader = _Reader(document, NamedSizes(document, source), weights)
    try:
        return reader.read()
    except Error as error:
        raise source.error(reader.place, error) from None


class _Reader:
    def __init__(self, document: Document, sizes: NamedSizes, weights: Weights) -> None:
        self.document, self.sizes, self.weights = document, sizes, weights
        self.notes = document["notes"]
        self.graph = Graph(document.get("name", "graph"))
        self.values: dict[str, Value] = {}
        self.place: Place = ()  # what is being read

    def read(self) -> Graph:
        graph, document = self.graph, self.document
        self._restore_interface()
        for name, declaration in self._each("inputs", document["inputs"]):
            graph.inputs.append(Value(self._type(declaration), graph.aliases.get(name, name)))
            self._define(name, graph.inputs[-1])
        require(len({x.name for x in graph.inputs}) == len(graph.inputs), "two inputs share a name")
        for name, constant in self._each("consts", document["consts"]):
            self._define(name, Value.holding(constant_tensor(constant, self.weights)))
        origins = self.notes.get("origins", {})
        with Builder(graph.end, fold=False) as builder:
            for _, statement in self._each("nodes", dict(enumerate(document["nodes"]))):
                builder.origin = tuple(origins.get(result_names(statement)[0], ()))
                self._add_node(statement)
            builder.origin = ()
            self._set_outputs()
        if "padding" in self.notes:
            self.place = NOTES_KEY, "padding"
            graph.padding = self.sizes.padding(self.notes["padding"])
            verify_padding(graph)
        return graph

    def _each(self, block: str, entries: dict[Any, Any]) -> Iterator[tuple[Any, Any]]:
        for key, entry in entries.items():
            self.place = block, key
            yield key, entry

    def _restore_interface(self) -> None:
        graph = self.graph
        graph.aliases = self.notes.get("names", {})
        graph.removed_inputs = self.notes.get("removedInputs", [])
        graph.original_types = self.notes.get("types", {})
        self.place = NOTES_KEY, "types"
        for dtype in graph.original_types.values():
            require(dtype in WEBNN_TYPES or dtype in STAND_IN_TYPES, f"no data type {dtype!r}")
        if self.document["quantized"]:
            graph.metadata["quantized"] = "true"

    def _type(self, declaration: Declaration) -> TensorType:
        shape = tuple(map(self.sizes.resolve, declaration["shape"]))
        return TensorType(declaration["dataType"], shape)

    def _define(self, name: str, value: Value) -> None:
        require(name not in self.values, f"{name!r} is defined twice")
        self.values[name] = value
        value.name = value.name or name

    def _value(self, reference: object) -> Value:
        """An operand, by its name or by rustnn's index."""
        if type(reference) is int:
            reference = self._indices.name_of(reference)
        if not isinstance(reference, str):
            raise InvalidGraph(f"{reference!r} is not the name or index of an operand")
        if reference in self.values:
            return self.values[reference]
        if reference in self._indices.names:
            raise InvalidGraph(f"{reference!r} is used before it is defined")
        recent = list(self.values)[-SUGGESTED_FROM:]
        raise InvalidGraph(f"{reference!r} is not defined.{suggestion(reference, recent)}")

    @cached_property
    def _indices(self) -> OperandIndices:
        return OperandIndices(self.document)

    def _add_node(self, statement: Statement) -> None:
        op, names = statement["op"], result_names(statement)
        options = {
            key: list(map(self.sizes.resolve, x)) if isinstance(x, list) else x
            for key, x in statement["options"].items()
            if x is not None and x != "" and key != "label"
        }
        call = Call(op, list(map(self._value, statement["inputs"])), options, len(names))
        call.label = str(statement["options"].get("label", ""))
        try:
            results = respell(call) or build_call(call, self._value)
        except Error as error:
            raise InvalidGraph(f"{op}: {error}") from None
        if len(results) != len(names):
            raise InvalidGraph(f"{op} has {len(results)} results here, but {len(names)} are named")
        for name, value in zip(names, results, strict=True):
            self._define(name, value)

    def _set_outputs(self) -> None:
        declared = self._each("outputs", self.document["outputs"])
        outputs = {public: self._value(name) for public, name in declared}
        self.place = NOTES_KEY, "emptyOutputs"
        for name, declaration in self.notes.get("emptyOutputs", {}).items():
            outputs[name] = _empty(self._type(declaration))
        self.place = ("outputs",)
        require(outputs, "the graph has no outputs")
        order = [name for name in self.notes.get("outputOrder", ()) if name in outputs]
        renamed = {self.graph.aliases.get(x, x): outputs[x] for x in (*order, *outputs)}
        require(len(renamed) == len(outputs), "two outputs share a name")
        self.graph.set_outputs(renamed)


def _empty(type: TensorType) -> Value:
    require(0 in type.shape, f"{type} is not empty")
    static = [size if isinstance(size, int) else 1 for size in type.shape]
    require(math.prod(filter(None, static)) <= MAX_ELEMENTS, f"{type} is too large")
    return ops.expand(ops.constant(np.empty(static), type.dtype), type.shape)
