"""From the IR to a document and the tensors that go beside it."""

import math
from typing import Any

import numpy as np

from webnn_graph.emitters.webnn.size_names import SizeNames
from webnn_graph.ir.errors import Error, Unsupported
from webnn_graph.ir.formats.document import (
    DYNAMIC_OPTIONS,
    NON_FINITE,
    BytesInit,
    Constant,
    Declaration,
    Document,
    Init,
    Notes,
    PaddedSize,
    PaddingNote,
    Range,
    ScalarInit,
    Statement,
    WeightsInit,
)
from webnn_graph.ir.formats.naming import FileNames
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import OPERATORS, Operator
from webnn_graph.ir.padding import Padding
from webnn_graph.ir.sizes import Expr
from webnn_graph.ir.sizes.constraints import constraints_among
from webnn_graph.ir.tensors import FileTensor, Tensor
from webnn_graph.ir.types import FOUR_BIT_TYPES, WEBNN_TYPES, Shape, is_float
from webnn_graph.ir.webnn.movement import CHECK_LABEL, SIZE_CHECK

MAX_INLINE_BYTES = 1024
REMEDY = "Run a pipeline with the passes lower and legalize, for the target webnn or rustnn."
QUANTIZATION = ("quantizeLinear", "dequantizeLinear")
POSITIONAL_BIAS = ("conv2d", "convTranspose2d")  # rustnn drops a bias that is given by name
ALWAYS_WRITTEN = ("outputDataType", "resetAfter")  # rustnn's defaults are not WebNN's
NON_FINITE_OPTIONS = ("value", "minValue", "maxValue")


def describe(graph: Graph, inline_weights: bool) -> tuple[Document, dict[str, Tensor]]:
    """The document for a legal graph, and the tensors that it refers to, by their keys."""
    describer = _Describer(graph, inline_weights)
    return describer.document(), describer.weights


def _nodes_to_write(graph: Graph) -> list[Node]:
    """All but those that serve only outputs that are always empty, which are merely noted."""
    noted = {x for x in graph.end.operands if x.type and x.is_empty}
    omitted: set[Node] = set()

    def is_read(value: Value) -> bool:
        return any(value not in noted if x is graph.end else x not in omitted for x in value.users)

    for node in reversed(graph) if noted else ():
        if node.is_used and not any(map(is_read, node.outputs)):
            omitted.add(node)
    return [node for node in graph if node not in omitted]


class _Describer:
    def __init__(self, graph: Graph, inline_weights: bool) -> None:
        self.graph, self.inline_weights = graph, inline_weights
        self.names = FileNames(graph, reserved=frozenset({"__metadata__"}))  # of safetensors
        self.sizes = SizeNames(graph)
        self.consts: dict[str, Constant] = {}
        self.weights: dict[str, Tensor] = {}
        self.origins: dict[str, list[str]] = {}

    def document(self) -> Document:
        graph = self.graph
        nodes = list(map(self._statement, _nodes_to_write(graph)))
        outputs = {self.names.outputs[name]: x for name, x in graph.outputs.items()}
        empty = {name: self._declaration(x) for name, x in outputs.items() if x.is_empty}
        nodes += [
            Statement(id=name, op="identity", inputs=[self._operand(x)], options={}, outputs=None)
            for name, x in outputs.items()
            if name not in empty and self.names[x] != name
        ]
        return Document(
            name=graph.name,
            version=2 if graph.dimensions else 1,
            quantized="quantized" in graph.metadata or any(x["op"] in QUANTIZATION for x in nodes),
            inputs={self.names[x]: self._declaration(x) for x in graph.inputs},
            consts=self.consts,
            nodes=nodes,
            outputs={name: name for name in outputs if name not in empty},
            notes=self._notes(list(outputs), empty),
        )

    def _notes(self, outputs: list[str], empty: dict[str, Declaration]) -> Notes:
        graph = self.graph
        ports = *self.names.inputs.items(), *self.names.outputs.items()
        dimensions = graph.true_dimensions
        constraints = constraints_among(dimensions)
        notes = Notes(
            names={written: name for name, written in ports if written != name},
            types=graph.original_types,
            removedInputs=graph.removed_inputs,
            emptyOutputs=empty,
            outputOrder=outputs if empty or outputs != sorted(outputs) else [],
            dimensions={
                x.name: Range(min=x.min, max=x.max)
                for x in dimensions
                if x.min or x.size not in self.sizes.declared
            },
            constraints=list(map(str, constraints)),
            origins=self.origins,
        )
        if graph.padding:
            notes["padding"] = _padding_note(graph.padding)
        return notes

    def _declaration(self, value: Value) -> Declaration:
        return Declaration(dataType=_dtype(value), shape=list(map(self.sizes.declare, value.shape)))

    def _statement(self, node: Node) -> Statement:
        if node.op == "core.check":
            operands, label = [self._operand(node.operands[0])] * 3, node.attrs["message"]
            return Statement(
                id=self.names[node.output],
                op="scatterElements",
                inputs=operands,
                options={"label": CHECK_LABEL + label},
                outputs=None,
            )
        if not node.op.startswith(("webnn.", "core.shape")):
            raise Unsupported(f"{node} is not a WebNN operator. {REMEDY}")
        operator = OPERATORS[node.op]
        positional = len(node.inputs)
        if not operator.is_variadic and operator.name not in POSITIONAL_BIAS:
            positional = operator.required_operands
        inputs = [self._operand(x) for x in node.inputs[:positional] if x is not None]
        named = zip(operator.operands[positional:], node.inputs[positional:], strict=False)
        options: dict[str, Any] = {key: self._operand(x) for key, x in named if x is not None}
        try:
            options |= self._options(operator, node)
        except Error as error:
            error.blame(node)
            raise
        if node.origin == SIZE_CHECK and operator.name == "scatterElements":
            (options["label"],) = SIZE_CHECK  # rustnn names the node that fails by its label
        results = [self.names[x] for x in node.outputs]
        if node.origin:
            self.origins[results[0]] = list(node.origin)
        several = results if len(results) > 1 or operator.name == "split" else None
        return Statement(
            id=results[0], op=operator.name, inputs=inputs, options=options, outputs=several
        )

    def _options(self, operator: Operator, node: Node) -> dict[str, Any]:
        if operator.name == "cast":
            return {"to": _dtype(node.output)}
        options = {key: x for key, x in operator.defaults.items() if key in ALWAYS_WRITTEN}
        options |= {key: x for key, x in node.attrs.items() if x is not None}
        return {
            key: self._option(operator, key, options[key])
            for key in operator.options
            if key in options
        }

    def _option(self, operator: Operator, key: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._option(operator, key, x) for x in value]
        if isinstance(value, Expr):
            size = self.sizes.spell(value)
            if not isinstance(size, int) and key != DYNAMIC_OPTIONS.get(operator.op):
                raise Unsupported(f"files have no room for the size {value} in {key}. {REMEDY}")
            return size
        if isinstance(value, str):
            return value
        if isinstance(operator.defaults.get(key), bool):
            return bool(value)
        return _number(key, value.item() if isinstance(value, np.generic) else value)

    def _operand(self, value: Value) -> str:
        name = self.names[value]
        if value.is_constant and value.content and name not in self.consts:
            shape = list(map(int, value.shape))
            init = self._init(name, value.content, is_initializer=bool(value.name))
            self.consts[name] = Constant(dataType=_dtype(value), shape=shape, init=init)
        return name

    def _init(self, name: str, content: Tensor, is_initializer: bool) -> Init:
        if content.is_symbolic:
            raise Unsupported(f"The constant {name!r} holds dynamic sizes. {REMEDY}")
        is_small = content.nbytes <= MAX_INLINE_BYTES
        is_weight = is_initializer or isinstance(content, FileTensor) or not is_small
        if is_weight and not self.inline_weights:
            self.weights[name] = content
            return WeightsInit(kind="weights", ref=name)
        if is_small and (fill := _exact_fill(content)) is not None:
            return ScalarInit(kind="scalar", value=fill)
        return BytesInit(kind="inlineBytes", bytes=content)


def _padding_note(padding: Padding) -> PaddingNote:
    def spelled(shapes: dict[str, Shape]) -> dict[str, list[int | str]]:
        return {
            name: [x if isinstance(x, int) else x.name for x in shape]
            for name, shape in shapes.items()
        }

    dimensions = {
        x.dimension.name: PaddedSize(input=x.input, holds=str(x.extent), capacity=int(x.capacity))
        for x in padding.dimensions
    }
    return PaddingNote(
        dimensions=dimensions,
        inputs=spelled(padding.inputs),
        outputs=spelled(padding.outputs),
        caches=padding.caches,
    )


def _dtype(value: Value) -> str:
    if value.dtype not in WEBNN_TYPES:
        raise Unsupported(f"{value} has a type that WebNN lacks. {REMEDY}")
    return value.dtype


def _number(key: str, number: float) -> float | str:
    """What a JSON number cannot hold exactly becomes a string."""
    if isinstance(number, int):
        return int(number) if -(2**63) <= number < 2**63 else str(number)
    if math.isfinite(number):
        return number
    if key not in NON_FINITE_OPTIONS:
        raise Unsupported(f"{key} is {number}, but must be finite in a file")
    return NON_FINITE[str(number)]


def _exact_fill(content: Tensor) -> float | None:
    """The value of every element, if `@scalar`, which rustnn reads as a float32, keeps its bits."""
    if content.dtype in FOUR_BIT_TYPES or not content.count:
        return None
    elements = content.elements(0, content.count)
    first: float = elements[0].item()
    if not math.isfinite(first) or float(np.float32(first)) != first:
        return None
    if elements.tobytes() != elements[:1].tobytes() * content.count:
        return None
    shortest = float(str(np.float32(first)))
    return shortest if is_float(content.dtype) and np.float32(shortest) == first else first
