"""The printed form of the IR, which `frontends.ir_text` reads back.

graph 'example' {
  opset onnx 17
  dim batch 1..8
  input %x: float32[batch, 2]
  %bias = float32[2] {0.5, -inf}
  %table = float32[100, 2] in '/models/model.onnx' at 4096
  %sum: float32[batch, 2] = onnx.Add(%x, %bias) from 'layer/Add'
  %0: float32[batch, 2] = webnn.softmax(%sum, axis=1)
  output %0 as 'y'
}
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.sizes import Expr, dimensions_of
from webnn_graph.ir.sizes.expression import tied_dimensions
from webnn_graph.ir.sizes.ratio import Ratio
from webnn_graph.ir.tensors import FileTensor, Tensor
from webnn_graph.ir.types import Array, TensorType, is_float

INLINE = 32  # constants of up to this many elements show them
WORD = re.compile(r"[A-Za-z_]\w*(\.\w+)*", re.ASCII)
LABEL = re.compile(r"[A-Za-z_/]([\w./]|::)*", re.ASCII)
KEYWORDS = ("graph", "closed")
LITERALS = {"true": True, "false": False, "none": None, "inf": np.inf, "nan": np.nan}

# Says how a large tensor prints: as a place in a file, as itself in full, or (None) left out.
Store = Callable[[Tensor], Tensor | None]
Numbers = dict[Value, int]  # of the values that have no name


def print_graph(graph: Graph, store: Store | None = None, numbers: Numbers | None = None) -> str:
    """The graph as text. With no `store`, large constants that no file holds are given in full.

    Prints that share `numbers` call each unnamed value the same, which keeps their diff small.
    """
    return _whole(graph, store, {} if numbers is None else numbers) + "\n"


def _whole(graph: Graph, store: Store | None, numbers: Numbers) -> str:
    printer = _Printer(store, numbers)
    body = [*printer.statements(graph), *printer.padding(graph)]
    if graph.padded:
        body.append(f"padded {_whole(graph.padded, store, numbers)}")
    if graph.fallback:
        body.append(f"fallback {_whole(graph.fallback, store, numbers)}")
    return _block(graph, [*_declarations(printer.sizes), *body])


def fingerprint(graph: Graph, numbers: Numbers | None = None) -> tuple[str, list[Tensor]]:
    """Equal for as long as the graph stays the same: its print, and the tensors that it omits."""
    omitted: list[Tensor] = []
    return print_graph(graph, omitted.append, numbers), omitted


def _block(graph: Graph, statements: list[str]) -> str:
    lines = "\n".join([f"graph {graph.name!r} {{", *_notes(graph), *statements])
    return lines.replace("\n", "\n  ") + "\n}"


def _notes(graph: Graph) -> Iterator[str]:
    yield from (f"opset {_word(name)} {version}" for name, version in graph.opsets.items())
    yield from (f"metadata {key!r} = {text!r}" for key, text in graph.metadata.items())
    yield from (f"removed {name!r}" for name in graph.removed_inputs)
    yield from (f"original {name!r} = {dtype!r}" for name, dtype in graph.original_types.items())
    yield from (f"alias {alias!r} = {name!r}" for alias, name in graph.aliases.items())
    yield from (f"renamed {port!r} = {name!r}" for port, name in graph.port_origins.items())


def _declarations(sizes: list[Expr]) -> Iterator[str]:
    """The dimensions in `sizes`, those tied to them, and all that is assumed of them."""
    dimensions = sorted(tied_dimensions(dimensions_of(sizes)))
    yield from (f"dim {x} {x.min}..{x.max}" for x in dimensions)
    yield from dict.fromkeys(f"assume {x}" for d in dimensions for x in d.constraints)
    yield from (f"solve {x} = {x.solution}" for x in dimensions if x.solution is not None)


def _word(name: str) -> str:
    return name if WORD.fullmatch(name) else repr(name)


class _Printer:
    def __init__(self, store: Store | None, numbers: Numbers) -> None:
        self.store, self.numbers = store, numbers
        self.labels: dict[Value, str] = {}
        self.name_counts: Counter[str] = Counter()
        self.sizes: list[Expr] = []  # all that were printed
        self.constants: set[Value] = set()

    def label(self, value: Value) -> str:
        """`%name`, `%name~2` for a second value of that name, and `%0` for one with none."""
        if not (name := value.name):
            return f"%{self.numbers.setdefault(value, len(self.numbers))}"
        if value not in self.labels:
            self.name_counts[name] += 1
            suffix = f"~{self.name_counts[name]}" if self.name_counts[name] > 1 else ""
            self.labels[value] = f"%{name if LABEL.fullmatch(name) else repr(name)}{suffix}"
        return self.labels[value]

    def statements(self, graph: Graph) -> Iterator[str]:
        for value in graph.inputs:
            yield f"input {self.result(value)}"
        for node in graph:
            yield from self.new_constants(node)
            yield self.node(node)
        yield from self.new_constants(graph.end)
        for name, value in zip(graph.output_names, graph.end.operands, strict=False):
            renamed = "" if name and name == value.name else f" as {name!r}"
            yield f"output {self.label(value)}{renamed}"

    def padding(self, graph: Graph) -> Iterator[str]:
        if not (padding := graph.padding):
            return
        for x in padding.dimensions:
            self.sizes += (n for n in (x.dimension.size, x.capacity) if isinstance(n, Expr))
            held = f"pad {x.dimension} by {x.input!r} holding {x.extent} in {x.capacity}"
            yield f"{held} of {list(x.choices)}" if x.choices else held
        for kind, types in zip(("input", "output"), graph.true_types(), strict=True):
            yield from (f"true {kind} {name!r}: {self.type(x)}" for name, x in types.items())
        yield from (f"cache {past!r} = {present!r}" for past, present in padding.caches.items())

    def new_constants(self, node: Node) -> Iterator[str]:
        for value in node.operands:
            content = value.content
            if content and value.is_constant and value not in self.constants:
                self.constants.add(value)
                is_plain = value.type == (content.dtype, content.shape)
                label = self.label(value) if is_plain else self.result(value)
                yield f"{label} = {self.tensor(content)}"

    def node(self, node: Node) -> str:
        results = ", ".join(map(self.result, node.outputs))
        operands = ["none" if x is None else self.label(x) for x in node.inputs]
        options = [f"{_word(key)}={self.value(x)}" for key, x in node.attrs.items()]
        origin = f" from {', '.join(map(repr, node.origin))}" if node.origin else ""
        call = f"{_word(node.op)}({', '.join(operands + options)}){origin}"
        return f"{results or 'none'} = {call}"

    def result(self, value: Value) -> str:
        if value.type is None:
            return self.label(value)
        return f"{self.label(value)}: {self.type(value.type)}"

    def type(self, type: TensorType) -> str:
        self.sizes += (x for x in type.shape if isinstance(x, Expr))
        return str(type)

    def value(self, value: Any) -> str:
        match value:
            case None | bool():
                return str(value).lower()
            case int() | float() | str() if not isinstance(value, np.generic):
                return repr(value)
            case list() | tuple() | range():
                return f"[{', '.join(map(self.value, value))}]"
            case Expr():
                self.sizes.append(value)
                # Parentheses keep a size from being read as a string or a keyword.
                names = (x.text for x in dimensions_of([value]))
                is_clear = all(x.isidentifier() and x not in (*LITERALS, *KEYWORDS) for x in names)
                return str(value) if is_clear else f"({value})"
            case Ratio():
                self.value(value.numerator)
                return repr(value)
            case Tensor():
                return self.tensor(value)
            case Graph() if value.is_closed:
                return f"closed {_whole(value, self.store, self.numbers)}"
            case Graph():
                return _block(value, list(self.statements(value)))
            case np.generic() | np.ndarray():
                return self.value(value.tolist())
        raise TypeError(f"an attribute cannot be a {type(value).__name__}")

    def tensor(self, tensor: Tensor) -> str:
        type = TensorType(tensor.dtype, tensor.shape)
        if tensor.count > INLINE and not tensor.is_symbolic:
            place: Tensor | None = tensor
            if self.store and not isinstance(tensor, FileTensor):
                place = self.store(tensor)
            if place is None:
                return f"{type} {{...}}"
            if isinstance(place, FileTensor):
                return f"{type} in {str(place.path.absolute())!r} at {place.offset}"
        elements = [x for block in tensor.blocks() for x in self.elements(block, tensor.dtype)]
        is_fill = len(elements) > 4 and len(set(elements)) == 1
        return f"{type} {{{', '.join(elements[:1] if is_fill else elements)}}}"

    def elements(self, block: Array, dtype: str) -> list[str]:
        if block.dtype.hasobject or not is_float(dtype):
            return list(map(self.value, block.tolist()))
        # The few digits that name each number in its own type, if they read back exactly.
        with np.errstate(all="ignore"):
            exact, short = block.astype(np.float64), np.array([float(str(x)) for x in block])
            chosen = np.where(short.astype(block.dtype) == block, short, exact)
        return list(map(repr, chosen.tolist()))
