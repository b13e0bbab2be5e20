"""The body of the module's `define`: a builder call for each value, in the specification's form."""

import base64
from collections.abc import Callable

from webnn_graph.emitters.javascript.empty_operands import fallback
from webnn_graph.emitters.javascript.syntax import Code, listed, literal
from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.formats.naming import FileNames
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.kernels import is_expanded_at_load, is_kernel_weight
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.target import Target
from webnn_graph.ir.tensors import Tensor
from webnn_graph.ir.types import FOUR_BIT_TYPES, byte_length
from webnn_graph.ir.webnn.movement import SIZE_CHECK

SPELLED_OUT = 8  # constants of up to this many elements are written as numbers
EXPANDERS = {"webnn.dequantizeLinear": "dequantized", "webnn.cast": "widened"}  # in recorder.js

Place = tuple[str] | tuple[str, int]  # a key of the manifest, and the bytes to skip there
# Gives the place of a constant that has the given name, or None to put it into the module.
Store = Callable[[Value, str], Place | None]


def is_spelled_out(content: Tensor) -> bool:
    is_short = content.count <= (0 if content.dtype in FOUR_BIT_TYPES else SPELLED_OUT)
    return is_short or content.is_symbolic


class Calls:
    def __init__(self, names: FileNames, target: Target, store: Store) -> None:
        self._names, self._target, self._store = names, target, store
        self._lines: list[str] = []
        self._variables: dict[Value, Code] = {}

    def body(self, graph: Graph) -> str:
        for value in graph.inputs:
            self._assign(self._variable(value), f"builder.input({literal(self._names[value])})")
        for node in graph:
            if node.origin == SIZE_CHECK:  # the module checks sizes itself, so these just pass on
                self._assign(self._variable(node.output), self._operand(node.operands[0]))
            else:
                self._call(node)
        outputs = literal([self._operand(x) for x in graph.end.operands])
        return "".join(f"    {line};\n" for line in [*self._lines, f"return {outputs}"])

    def _assign(self, variable: str, expression: str) -> None:
        self._lines.append(f"{variable} = {expression}")

    def _variable(self, value: Value) -> Code:
        self._variables[value] = Code(f"v.{self._names[value]}")
        return self._variables[value]

    def _operand(self, value: Value) -> Code:
        if value not in self._variables:
            self._assign(self._variable(value), self._constant(value))
        return self._variables[value]

    def _constant(self, value: Value) -> str:
        content = value.content
        assert content is not None
        descriptor = listed((value.dtype, value.shape))
        if content.count and (place := self._store(value, self._names[value])):
            return f"builder.weight({descriptor}, {listed(place)})"
        if is_spelled_out(content):
            return f"builder.values({descriptor}, {literal(content.array().ravel().tolist())})"
        text = base64.b64encode(b"".join(content.byte_blocks())).decode()
        return f'builder.base64({descriptor}, "{text}")'

    def _call(self, node: Node) -> None:
        if node.op not in OPERATORS:
            raise Unsupported(f"{node} is not WebNN. Run the pass `lower` before writing a module.")
        operator = OPERATORS[node.op]
        operands = [x and self._operand(x) for x in node.inputs]
        if is_kernel_weight(node) and len(node.operands[0].users) > 1:
            # Chromium ties one scale to a constant, and fuses nothing if another node reads it.
            operands[0] = Code(self._constant(node.operands[0]))
        required = operator.required_operands
        arguments: list[object] = [operands] if operator.is_variadic else [*operands[:required]]
        arguments += [node.attrs[x] for x in operator.options if x not in operator.defaults]
        optional = [*zip(operator.operands[required:], operands[required:], strict=False)]
        optional += [x for x in node.attrs.items() if x[0] in operator.defaults]
        options = {name: x for name, x in optional if x is not None}
        method = EXPANDERS[node.op] if self._is_expanded_at_load(node) else operator.name
        call = f"builder.{method}({listed([*arguments, options] if options else arguments)})"
        results = [self._variable(x) for x in node.outputs]
        otherwise = fallback(node, self._operand)
        if operator.returns_list:
            self._assign(literal(results), f"{call}{otherwise} ?? []")
        else:
            self._assign(results[0], call + otherwise)

    def _is_expanded_at_load(self, node: Node) -> bool:
        limit = self._target.max_constant_bytes
        return is_expanded_at_load(node, self._target) and not (
            limit and byte_length(node.output.dtype, int(node.output.count)) > limit
        )
