"""What the viewer says about a graph: a box for each input, node, output and subgraph."""

from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple

from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.tensors import ArrayTensor, FileTensor, Tensor

SHOWN_ELEMENTS = 8
SHOWN_CHARACTERS = 400
# The `op` of boxes that are no nodes. A subgraph has parameters and results; the model has ports.
INPUT, OUTPUT, PARAMETER, RESULT = "input", "output", "parameter", "result"
SUBGRAPH, LAYER = "subgraph", "layer"


class Operand(NamedTuple):
    """What a box reads. steps.js takes the fields in this order."""

    role: str
    name: str
    type: str
    source: int | None  # the box that makes it; a constant has none
    elements: str = ""
    bytes: int = 0  # of a constant


class Box(NamedTuple):
    """steps.js takes the fields in this order."""

    id: int  # the same in every step that has this input, node or output
    op: str
    name: str
    operands: tuple[Operand, ...] = ()
    results: tuple[tuple[str, str], ...] = ()  # name and type
    options: tuple[tuple[str, str], ...] = ()
    origin: tuple[str, ...] = ()


class Snapshot:
    """A graph as it is now. `ids` carries the identities of boxes from step to step."""

    def __init__(self, graph: Graph, ids: dict[Hashable, int]) -> None:
        self.boxes: dict[int, Box] = {}  # each after those that it reads
        self.groups: dict[int, int] = {}  # a box inside a subgraph -> the box that holds it
        self.constants: list[tuple[int, int]] = []  # the first use of each: a box and its operand
        self.matrices: dict[int, tuple[int, ...]] = {}  # a box -> the shape of its weight matrix
        self._ids = ids
        self._sources: dict[Value, int] = {}
        self._seen: set[Value] = set()
        self._declared = {x: graph.declared_types.get(name) for name, x in graph.outputs.items()}
        self._add_graph(graph, None)

    def identify(self, key: Hashable) -> int:
        """The number of the box for a node, an input or any other key."""
        return self._ids.setdefault(key, len(self._ids))

    def _add_graph(self, graph: Graph, group: int | None) -> None:
        first, last = (INPUT, OUTPUT) if group is None else (PARAMETER, RESULT)
        for value in graph.inputs:
            box = Box(self.identify(value), first, value.name, (), (self._typed(value),))
            self._add(box, group)
            self._sources[value] = box.id
        for node in graph:
            self._add_node(node, group)
        for key, value in graph.outputs.items():
            identity, name = self.identify((group, key)), key if group is None else value.name
            read = self._operands(identity, [("value", value)])
            self._add(Box(identity, last, name, read, ((name, read[0].type),)), group)

    def _add_node(self, node: Node, group: int | None) -> None:
        identity = self.identify(node)
        bodies = {key: x for key, x in node.attrs.items() if isinstance(x, Graph)}
        for key, body in bodies.items():
            if len(bodies) == 1:
                self._add_graph(body, identity)
            else:
                self._add_graph(body, self.identify(body))
                self._add(Box(self.identify(body), SUBGRAPH, key), identity)
        name = next((x.name for x in node.outputs if x.name), "")
        operands = self._operands(identity, list(_roles(node)))
        results = tuple(map(self._typed, node.outputs))
        options = tuple(
            (key, _clipped(str(x)))
            for key, x in node.attrs.items()
            if not isinstance(x, Graph | Tensor)
        )
        self._add(Box(identity, node.op, name, operands, results, options, node.origin), group)
        self._sources.update(dict.fromkeys(node.outputs, identity))

    def _add(self, box: Box, group: int | None) -> None:
        self.boxes[box.id] = box
        if group is not None:
            self.groups[box.id] = group

    def _operands(self, reader: int, values: list[tuple[str, Value]]) -> tuple[Operand, ...]:
        operands = []
        for index, (role, value) in enumerate(values):
            operand = Operand(role, *self._typed(value), self._sources.get(value))
            if value.is_constant and (tensor := value.content):
                operand = operand._replace(elements=_elements(tensor), bytes=tensor.nbytes)
                if value not in self._seen:
                    self._seen.add(value)
                    self.constants.append((reader, index))
                if sum(size > 1 for size in tensor.shape) > 1:
                    self.matrices.setdefault(reader, tuple(tensor.shape))
            operands.append(operand)
        return tuple(operands)

    def _typed(self, value: Value) -> tuple[str, str]:
        text = _type_text(value.type) if value.type else self._declared.get(value)
        return value.name, text or "?"


def _roles(node: Node) -> Iterator[tuple[str, Value]]:
    """A tensor among the attributes counts as a constant operand."""
    operator = OPERATORS.get(node.op)
    roles = operator.operands if operator and not operator.is_variadic else ()
    for index, value in enumerate(node.inputs):
        if value is not None:
            yield roles[index] if index < len(roles) else str(index), value
    yield from ((key, Value.holding(x)) for key, x in node.attrs.items() if isinstance(x, Tensor))


_type_text = lru_cache(maxsize=1024)(str)


def _elements(tensor: Tensor) -> str:
    """Only stored tensors are read: a computed one could cost anything."""
    if tensor.count > SHOWN_ELEMENTS or not isinstance(tensor, ArrayTensor | FileTensor):
        return ""
    return _clipped(", ".join(map(str, tensor.elements(0, tensor.count))))


def _clipped(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}…"
