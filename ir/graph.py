"""The SSA graph: values with use lists, and a linked list of nodes that can be edited in a loop."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from webnn_graph.ir.arithmetic import Arithmetic
from webnn_graph.ir.errors import InvalidGraph, UnknownType, Unsupported, suggestion
from webnn_graph.ir.padding import PaddedDimension, Padding
from webnn_graph.ir.sizes import MAX_SIZE, Constraint, Dimension, Expr, Size, dimensions_of
from webnn_graph.ir.sizes.constraints import constraints_among
from webnn_graph.ir.sizes.copying import SizeCopier
from webnn_graph.ir.sizes.ratio import Ratio
from webnn_graph.ir.tensors import ArrayTensor, Tensor
from webnn_graph.ir.types import Array, Shape, TensorType, product


class Value(Arithmetic):
    """A graph input, a constant, or a node's result.

    `content` is what the value is known to hold. With no producer, that makes it a constant.
    """

    __slots__ = ("content", "counters", "name", "producer", "type", "users")
    counters: tuple[Any, ...]  # set by an `EditCounter`

    def __init__(
        self, type: TensorType | None = None, name: str = "", content: Tensor | None = None
    ) -> None:
        self.type, self.name, self.content = type, name, content
        self.producer: Node | None = None
        self.users: dict[Node, None] = {}

    @staticmethod
    def holding(content: Tensor, name: str = "") -> Value:
        """A constant."""
        return Value(TensorType(content.dtype, content.shape), name, content)

    @property
    def is_constant(self) -> bool:
        """Whether it holds known data, and is no node's result."""
        return self.producer is None and self.content is not None

    @property
    def known_type(self) -> TensorType:
        """Its type. Raises `UnknownType` if it has none yet."""
        if self.type is None:
            raise UnknownType(f"the type of {self.name!r} is unknown; run propagate-shapes first")
        return self.type

    @property
    def dtype(self) -> str:
        return (self.type or self.known_type).dtype

    @property
    def shape(self) -> Shape:
        return (self.type or self.known_type).shape

    @property
    def rank(self) -> int:
        return len((self.type or self.known_type).shape)

    @property
    def count(self) -> Size:
        """The number of its elements."""
        return product(self.shape)

    @property
    def is_empty(self) -> bool:
        """Whether it has no elements at any size."""
        return 0 in (self.type or self.known_type).shape

    def replace_with(self, other: Value, except_in: Container[Node] = ()) -> None:
        """Make its users but those `except_in` read `other`. The graph's outputs count as users."""
        if other is self:
            return
        for user in list(self.users):
            if user not in except_in:
                user.inputs = tuple([other if x is self else x for x in user.inputs])
                other.users[user] = self.users.pop(user)
        other.name = other.name or self.name

    def __repr__(self) -> str:
        return f"%{self.name}: {self.type or '?'}"


class Items(Tensor):
    """What a value of the type `sequence` is known to hold."""

    def __init__(self, values: Iterable[Value]) -> None:
        super().__init__("sequence", ())
        self.values = list(values)

    def elements(self, start: int, stop: int) -> Array:
        raise Unsupported("a sequence is used as a tensor")


class Node:
    """One operation. `op` is `webnn.add`, `onnx.Add`, `com.microsoft.Gelu` or `core.iota`.

    An input is None where an optional operand is left out; change inputs with `set_inputs`.
    `origin` names the ONNX nodes that this one came from.
    """

    __slots__ = (
        "attrs",
        "counters",
        "inputs",
        "is_erased",
        "next",
        "op",
        "origin",
        "outputs",
        "previous",
    )
    counters: tuple[Any, ...]  # set by an `EditCounter`

    def __init__(
        self,
        op: str,
        inputs: Iterable[Value | None] = (),
        outputs: Sequence[Value] = (),
        attrs: dict[str, Any] | None = None,
        origin: tuple[str, ...] = (),
    ) -> None:
        self.op, self.outputs, self.attrs, self.origin = op, outputs, attrs or {}, origin
        self.previous = self.next = self
        self.is_erased = False
        self.inputs: tuple[Value | None, ...] = ()
        self.set_inputs(inputs)
        for output in outputs:
            output.producer = self

    @property
    def output(self) -> Value:
        """Its first result, which for most operators is the only one."""
        return self.outputs[0]

    @property
    def is_webnn(self) -> bool:
        """Whether a WebNN graph can hold it, at least after `legalize`."""
        return self.op.startswith(("webnn.", "core."))

    @property
    def is_host_step(self) -> bool:
        """Whether it runs between WebNN graphs, in numpy or JavaScript."""
        return self.op.startswith("host.")

    @property
    def operands(self) -> list[Value]:
        """The inputs that are present."""
        return list(filter(None, self.inputs))

    @property
    def subgraphs(self) -> list[Graph]:
        """The branches of an If, or the body of a Loop or Scan."""
        return [x for x in self.attrs.values() if isinstance(x, Graph)] if self.attrs else []

    @property
    def captures(self) -> list[Value]:
        """The values, other than constants, that its subgraphs read from the graph around them."""
        found: dict[Value, None] = {}
        for body in (x for x in self.subgraphs if not x.is_closed):
            own = {*body.inputs, *(x for node in body for x in node.outputs)}
            read = (x for node in (*body, body.end) for x in node.reads)
            found |= dict.fromkeys(x for x in read if x not in own and not x.is_constant)
        return list(found)

    @property
    def reads(self) -> list[Value]:
        """All that it depends on: its operands, then its captures."""
        return self.operands + self.captures

    @property
    def is_used(self) -> bool:
        """A host step that defines dimensions counts as used, as sizes keep no list of users."""
        for output in self.outputs:
            if output.users:
                return True
        return bool(self.attrs.get("defines"))

    def set_inputs(self, inputs: Iterable[Value | None]) -> None:
        """Change its inputs, and keep their `users` true."""
        for value in self.inputs:
            if value is not None:
                value.users.pop(self, None)
        self.inputs = tuple(inputs)
        for value in self.inputs:
            if value is not None:
                value.users[self] = None

    def move_before(self, other: Node) -> None:
        """Put it, or move it, right before `other`, in that node's graph."""
        self._unlink()
        self.previous, self.next = other.previous, other
        other.previous.next = other.previous = self

    def replace_with(self, values: Sequence[Value]) -> None:
        """Replace the results, of which unused trailing ones may be left out, and erase this."""
        for output, value in zip(self.outputs, values, strict=False):
            output.replace_with(value)
        self.erase()

    def erase(self) -> None:
        """Take it out of its graph. Its results must have no users left."""
        self._unlink()  # `next` stays, so that a loop standing here can go on
        self.is_erased = True
        self.set_inputs(())
        for subgraph in self.subgraphs:
            for node in (*subgraph, subgraph.end):
                node.erase()

    def _unlink(self) -> None:
        self.previous.next, self.next.previous = self.next, self.previous

    def __repr__(self) -> str:
        label = next(iter(self.origin), "") or next((x.name for x in self.outputs), "")
        return f"{self.op} {label!r}" if label else self.op


class Reference(NamedTuple):
    """What an added output should be: `compute` of the model's inputs and outputs so named."""

    arguments: tuple[str, ...]
    compute: Callable[..., Array]


class Graph:
    """Nodes in order of execution. A subgraph's nodes may read the values around it."""

    def __init__(self, name: str = "graph") -> None:
        self.name = name
        self.inputs: list[Value] = []
        self.output_names: list[str] = []
        self.end = Node("return")  # closes the ring of nodes, and uses the outputs
        self.inner_dimensions: list[Dimension] = []  # those that no input has
        # A host step's graph is like a whole model: it has its own values and dimensions.
        self.is_closed = False
        self.padding: Padding | None = None  # if its shapes are capacities
        self.padded: Graph | None = None  # a padded twin, which a module builds for mixed sizes
        self.fallback: Graph | None = None  # a copy that is not legalized, for ONNX Runtime Web
        self.opsets: dict[str, int] = {}  # by the prefix of `Node.op`
        self.metadata: dict[str, str] = {}
        # Only to be shown: where the model was read from, and what it claims its outputs are.
        self.file_name = ""
        self.declared_types: dict[str, str] = {}
        # How the model's interface differs from the graph's:
        self.removed_inputs: list[str] = []
        self.original_types: dict[str, str] = {}  # such as bool, by input or output name
        self.aliases: dict[str, str] = {}  # a name in the file that was read -> the model's
        self.port_origins: dict[str, str] = {}  # a renamed input or output -> the model's name
        self.added_outputs: dict[str, Reference] = {}  # for `verify`; no file holds these

    @property
    def outputs(self) -> dict[str, Value]:
        """The outputs by name, as a copy: change them with `set_outputs`."""
        return dict(zip(self.output_names, self.end.operands, strict=True))

    def set_outputs(self, outputs: Mapping[str, Value]) -> None:
        """Make these values the outputs, under these names."""
        self.output_names = list(outputs)
        self.end.set_inputs(outputs.values())

    @property
    def constants(self) -> list[Value]:
        """The constants that this graph's own nodes read, in order of first use."""
        given = [x for node in (*self, self.end) for x in node.inputs if x and not x.producer]
        return [x for x in dict.fromkeys(given) if x.content]

    @property
    def dimensions(self) -> list[Dimension]:
        """The dynamic dimensions: those of the inputs in order, then `inner_dimensions`."""
        declared = [size for x in self.inputs if x.type for size in x.shape]
        return dimensions_of([*declared, *(x.size for x in self.inner_dimensions)])

    @property
    def is_bound(self) -> bool:
        """Whether it has dimensions and all have bounds, as in a dump of a dynamic conversion."""
        return max((x.max for x in self.dimensions), default=MAX_SIZE) < MAX_SIZE

    @property
    def constraints(self) -> list[Constraint]:
        """What is assumed about the dimensions, beyond each one's own `min` and `max`."""
        return constraints_among(self.dimensions)

    @property
    def true_dimensions(self) -> list[Dimension]:
        """The dimensions that callers see. Those of a padded graph are not in its own shapes."""
        if not self.padding:
            return self.dimensions
        declared = [size for shape in self.padding.inputs.values() for size in shape]
        return dimensions_of([*declared, *(x.dimension.size for x in self.padding.dimensions)])

    def true_types(self) -> tuple[dict[str, TensorType], dict[str, TensorType]]:
        """The types of the inputs and of the outputs by name, without any padding."""
        inputs = {x.name: x.known_type for x in self.inputs}
        outputs = {name: x.known_type for name, x in self.outputs.items()}
        if not self.padding:
            return inputs, outputs
        return (
            {name: TensorType(inputs[name].dtype, x) for name, x in self.padding.inputs.items()},
            {name: TensorType(outputs[name].dtype, x) for name, x in self.padding.outputs.items()},
        )

    @property
    def is_program(self) -> bool:
        """Whether it consists of host steps, with all its WebNN nodes in their stages."""
        return self.end.next is not self.end and all(node.is_host_step for node in self)

    def parts(self) -> list[Graph]:
        """The graphs that a pass runs on: this one, and the closed ones within it."""
        held = (x for node in self if node.is_host_step for x in node.subgraphs)
        return [self, *(part for x in held for part in x.parts())]

    def append(self, node: Node) -> Node:
        """Add a node after all others."""
        node.move_before(self.end)
        return node

    def erase_unused(self) -> None:
        """Erase the nodes that no output needs, in subgraphs too."""
        for node in reversed(self):
            if not node.is_used:
                node.erase()
            elif node.attrs:
                for subgraph in node.subgraphs:
                    subgraph.erase_unused()

    def value(self, name: str) -> Value:
        """The output, node result or input of this name."""
        values = {x.name: x for x in (*self.inputs, *(x for node in self for x in node.outputs))}
        values |= self.outputs
        if name not in values:
            raise InvalidGraph(f"no value is named {name!r}.{suggestion(name, values)}")
        return values[name]

    def clone(self) -> Graph:
        """A copy with its own nodes, values and dimensions. The bytes of constants are shared."""
        return Copier().whole(self)

    def extract(
        self, inputs: Iterable[Value | str], outputs: Iterable[Value | str] | Mapping[str, Value]
    ) -> Graph:
        """A copy of the part that computes `outputs` from `inputs`, which are values or names.

        One of `inputs` whose content is known becomes a constant. The part keeps what is assumed
        of its sizes; dimensions that its inputs lack become its `inner_dimensions`.
        """
        sources = _with_names(self, inputs)
        results = outputs if isinstance(outputs, Mapping) else _with_names(self, outputs)
        copier, part = Copier(), Graph(self.name)
        for name, value in sources.items():
            copy = copier.value(value)
            copy.name = name
            if not copy.is_constant:
                part.inputs.append(copy)
        given = set(sources.values())
        for node in self._nodes_between(given, results.values()):
            part.append(copier.node(node, keeping=given))
        part.set_outputs({name: copier.value(x) for name, x in results.items()})
        part.opsets, part.metadata = dict(self.opsets), dict(self.metadata)
        ports = {*sources, *results}
        part.original_types = {k: x for k, x in self.original_types.items() if k in ports}
        part.port_origins = {k: x for k, x in self.port_origins.items() if k in ports}
        declared = set(part.dimensions)
        part.inner_dimensions = [x for x in copier.sizes.dimensions.values() if x not in declared]
        return part

    def _nodes_between(self, sources: set[Value], results: Iterable[Value]) -> list[Node]:
        needed = set(results) - sources
        nodes = []
        for node in reversed(self):
            if not needed.isdisjoint(node.outputs):
                nodes.append(node)
                needed.difference_update(node.outputs)
                needed.update(x for x in node.reads if x not in sources)
        if missing := sorted(x.name for x in needed if not x.is_constant):
            raise InvalidGraph(f"the outputs also depend on {missing}. Add them to the inputs.")
        return nodes[::-1]

    def walk(self) -> Iterator[Node]:
        """All nodes, those of subgraphs too."""
        for node in self:
            yield node
            for subgraph in node.subgraphs if node.attrs else ():
                yield from subgraph.walk()

    def bodies(self) -> list[Graph]:
        """This graph, and its subgraphs at any depth."""
        return [self, *(x for node in self.walk() for x in node.subgraphs)]

    def tensors(self) -> Iterator[Tensor]:
        """What constants and attributes hold, in subgraphs too; once for each use."""
        for node in (*self, self.end):
            for held in node.attrs.values():
                if isinstance(held, Graph):
                    yield from held.tensors()
                elif isinstance(held, Tensor):
                    yield held
            for x in node.inputs:
                if x and x.content and not x.producer:
                    yield x.content

    def __deepcopy__(self, memo: dict[int, Any]) -> Graph:
        return self.clone()

    def __iter__(self) -> Iterator[Node]:
        node = self.end.next
        while node is not self.end:
            if not node.is_erased:
                yield node
            node = node.next

    def __reversed__(self) -> Iterator[Node]:
        node = self.end.previous
        while node is not self.end:
            if not node.is_erased:
                yield node
            node = node.previous

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True


def _with_names(graph: Graph, ports: Iterable[Value | str]) -> dict[str, Value]:
    """Each value under a name of its own; inner values may have none, or share one."""
    named: dict[str, Value] = {}
    for port in ports:
        name, value = (port, graph.value(port)) if isinstance(port, str) else (port.name, port)
        while not name or named.get(name, value) is not value:
            name = f"{name or 'value'}_{len(named)}"
        named[name] = value
    return named


class Copier:
    """Copies nodes in order. Only nested subgraphs make it recurse."""

    def __init__(self) -> None:
        self.sizes = SizeCopier()
        self._values: dict[Value, Value] = {}
        self._types: dict[TensorType | None, TensorType | None] = {}

    def whole(self, graph: Graph) -> Graph:
        """The copy of a graph, with all that it records."""
        copy = Graph(graph.name)
        for field, held in vars(graph).items():
            if field != "end":
                setattr(copy, field, self._copied(held))
        for node in graph:
            copy.append(self.node(node))
        copy.end.set_inputs(map(self.value, graph.end.operands))
        return copy

    def node(self, node: Node, keeping: Container[Value] = ()) -> Node:
        """The copy of a node. Results in `keeping` have a copy already, which readers keep."""
        inputs = [x and self.value(x) for x in node.inputs]
        attrs = node.attrs and self._copied(node.attrs)
        outputs = [self._new_value(x) for x in node.outputs]
        for original, copy in zip(node.outputs, outputs, strict=True):
            if original not in keeping:
                self._values[original] = copy
        return Node(node.op, inputs, outputs, attrs, node.origin)

    def value(self, value: Value) -> Value:
        """The copy of a value, which the first call makes."""
        if value not in self._values:
            self._values[value] = self._new_value(value)
        return self._values[value]

    def _new_value(self, value: Value) -> Value:
        if value.type not in self._types:
            self._types[value.type] = self._copied(value.type)
        content = value.content and self._copied(value.content)
        return Value(self._types[value.type], value.name, content)

    def _copied(self, held: Any) -> Any:
        match held:
            case None | str() | int() | float():
                return held
            case TensorType():
                return TensorType(held.dtype, tuple(map(self.sizes.size, held.shape)))
            case Reference():
                return held
            case list() | tuple():
                return type(held)(map(self._copied, held))
            case dict():
                return {key: self._copied(x) for key, x in held.items()}
            case Value():
                return self.value(held)
            case Graph():
                return held.clone() if held.is_closed else self.whole(held)
            case Padding() | PaddedDimension():
                return type(held)(**self._copied(vars(held)))
            case Dimension():
                return self.sizes.dimension(held)
            case Expr():
                return self.sizes.size(held)
            case Ratio():
                return Ratio(self.sizes.size(held.numerator), held.denominator)
            case Items():
                return Items(map(self.value, held.values))
            case Tensor() if held.is_symbolic:
                elements = [self._copied(x) for x in held.array().flat]
                return ArrayTensor(np.array(elements, object).reshape(held.shape), held.dtype)
        return held
