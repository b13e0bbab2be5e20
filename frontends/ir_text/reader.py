"""Builds a graph from the statements of printed IR."""

from collections import ChainMap
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from webnn_graph.frontends.ir_text.literals import Sizes, listed_tensor, stored_tensor, text_of
from webnn_graph.frontends.options import check_options
from webnn_graph.ir.errors import Error, InvalidGraph, Remedy, require, suggestion
from webnn_graph.ir.formats.printer import LITERALS
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.host.dimensions import defined_by
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.padding import PaddedDimension, Padding
from webnn_graph.ir.sizes import Expr, checked_size, dimensions_of, simplify
from webnn_graph.ir.sizes.constraints import record_constraint, record_solution, tentatively
from webnn_graph.ir.sizes.ratio import Ratio
from webnn_graph.ir.verifier import inferred_types, verify_padding, verify_types

DEFAULT_OPSETS = {"onnx": 21}  # other domains start at 1


@cache
def _parser() -> Lark:
    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr")


def read_text(text: str, path: Path) -> Graph:
    """The graph that `text` describes. An error names `path` and the line."""
    reader = _Reader(path.parent)
    try:
        return reader.file(_parser().parse(text))
    except UnexpectedInput as error:
        raise InvalidGraph(f"{path}:{error.line}:{error.column}: {_complaint(error)}") from None
    except RecursionError:
        raise InvalidGraph(f"{path}:{reader.line}: this is nested too deeply") from None
    except (Error, OSError) as error:
        raise InvalidGraph(f"{path}:{reader.line}: {error}") from None


def _complaint(error: UnexpectedInput) -> str:
    if isinstance(error, UnexpectedCharacters):
        return f"unexpected {error.char!r}"
    assert isinstance(error, UnexpectedToken)
    patterns = {x.name: x.pattern for x in _parser().terminals}
    expected = sorted(
        f"`{patterns[x].value}`" if patterns[x].type == "str" else x.lower()
        for x in error.accepts or error.expected
        if x in patterns
    )
    found = f"{str(error.token)!r:.60}" if error.token else "the end of the text"
    return f"expected {' or '.join(expected) or 'nothing more'}, but found {found}"


class _Reader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.line = 1
        self.sizes = Sizes()
        self.scope: ChainMap[str, Value] = ChainMap()

    def file(self, syntax: Any) -> Graph:
        is_wrapped = syntax.children and syntax.children[0].data == "graph"
        graph = self.graph(*syntax.children[0].children if is_wrapped else (None, *syntax.children))
        require(graph.output_names, "the graph has no `output`")
        for node in graph.walk():
            dialect = node.op.rpartition(".")[0]
            if dialect not in ("webnn", "core", "host"):
                graph.opsets.setdefault(dialect, DEFAULT_OPSETS.get(dialect, 1))
        return graph

    def graph(self, name: Any, *statements: Any) -> Graph:
        graph = Graph(text_of(name) if name else "graph")
        outputs: dict[str, Value] = {}
        self.scope = self.scope.new_child()
        for statement in statements:
            self.line = next(statement.scan_values(lambda x: x is not None)).line
            self.statement(statement, graph, outputs)
        self.scope = self.scope.parents
        graph.set_outputs(outputs)
        verify_padding(graph)
        graph.inner_dimensions = [x for node in graph for x in defined_by(node)]
        for turn, dimension in enumerate(graph.inner_dimensions, 1):
            dimension.turn = turn
        return graph

    def closed_graph(self, syntax: Any) -> Graph:
        """It sees none of the values and dimensions around it."""
        outer = self.sizes, self.scope
        self.sizes, self.scope = Sizes(), ChainMap()
        graph = self.graph(*syntax.children)
        graph.is_closed = True
        self.sizes, self.scope = outer
        return graph

    def statement(self, syntax: Any, graph: Graph, outputs: dict[str, Value]) -> None:
        parts = syntax.children
        match syntax.data:
            case "node":
                graph.append(self.node(*parts))
            case "constant":
                self.constant(*parts)
            case "input":
                graph.inputs.append(self.define(parts[0]))
            case "output":
                value = self.look_up(parts[0])
                name = text_of(parts[1]) if parts[1] else value.name
                require(name or parts[1], f"the output needs a name: `output {parts[0]} as 'y'`")
                require(name not in outputs, f"there are two outputs named {name!r}")
                outputs[name] = value
            case "opset":
                graph.opsets[text_of(parts[0])] = checked_size(int(parts[1]), "an opset")
            case "removed":
                graph.removed_inputs.append(text_of(parts[0]))
            case "metadata":
                graph.metadata[text_of(parts[0])] = text_of(parts[1])
            case "original":
                graph.original_types[text_of(parts[0])] = text_of(parts[1])
            case "renamed":
                graph.port_origins[text_of(parts[0])] = text_of(parts[1])
            case "alias":
                graph.aliases[text_of(parts[0])] = text_of(parts[1])
            case "padded":
                graph.padded = self.closed_graph(parts[0])
            case "fallback":
                graph.fallback = self.closed_graph(parts[0])
            case "pad" | "true_input" | "true_output" | "cache":
                graph.padding = graph.padding or Padding([], {}, {}, {})
                self.padding(graph.padding, syntax.data, *parts)
            case _:
                self.assumption(syntax.data, *parts)

    def padding(self, padding: Padding, kind: str, subject: Any, *parts: Any) -> None:
        if kind == "pad":
            extent, capacity = map(self.sizes.size, parts[1:3])
            dimension, choices = self.sizes.dimension(subject), tuple(map(int, parts[3:]))
            padded = PaddedDimension(dimension, text_of(parts[0]), extent, capacity, choices)
            padding.dimensions.append(padded)
        elif kind == "cache":
            padding.caches[text_of(subject)] = text_of(parts[0])
        else:
            shapes = padding.inputs if kind == "true_input" else padding.outputs
            shapes[text_of(subject)] = self.sizes.type(parts[0]).shape

    def assumption(self, kind: str, subject: Any, *parts: Any) -> None:
        if kind == "assume":
            excess = self.sizes.size(subject) - self.sizes.size(parts[1])
            excess = -excess if parts[0] == "<=" else excess
            if not isinstance(excess, Expr):
                raise InvalidGraph("an assumption must be about a dimension")
            record_constraint(excess, is_equality=parts[0] == "==")
            return
        dimension = self.sizes.dimension(subject)
        if kind == "dim":
            dimension.min, dimension.max = (checked_size(int(x), "a bound") for x in parts)
            require(dimension.min <= dimension.max, f"the range of {dimension} is empty")
        else:
            solution = self.sizes.size(parts[0])
            is_circular = dimension in dimensions_of([solution, simplify(solution)])
            require(not is_circular, f"{dimension} is solved in terms of itself")
            record_solution(dimension, solution)

    def define(self, result: Any, scope: Any = None) -> Value:
        label, type = result.children
        require(label not in self.scope, f"{label} is defined twice")
        stem = label[1:] if label[-1] in "'\"" else label[1:].rsplit("~", 1)[0]
        value = Value(type and self.sizes.type(type), "" if stem.isdigit() else text_of(stem))
        (self.scope if scope is None else scope)[str(label)] = value
        return value

    def look_up(self, label: Token) -> Value:
        if label not in self.scope:
            raise InvalidGraph(f"{label} is not defined here.{suggestion(label, self.scope)}")
        return self.scope[label]

    def constant(self, results: Any, tensor: Any) -> None:
        require(len(results.children) == 1, "a constant has one name")
        # Constants belong to no graph, so one stays visible after the subgraph that shows it.
        value = self.define(results.children[0], self.scope.maps[-1])
        value.content = content = self.value(tensor)
        value.type = value.type or Value.holding(content).type
        require(value.shape == content.shape, f"the elements do not make a {value.type}")

    def node(self, results: Any, op: Token, arguments: Any, origin: Any) -> Node:
        line, inputs, attrs = self.line, list[Value | None](), {}
        for argument in arguments.children:
            if isinstance(argument, Tree):
                key, value = argument.children
                require(text_of(str(key)) not in attrs, f"{key} is given twice")
                attrs[text_of(str(key))] = self.value(value)
            else:
                inputs.append(None if argument == "none" else self.look_up(argument))
        self.line = line
        outputs = [self.define(x) for x in results.children]
        node = Node(text_of(op), inputs, outputs, attrs, tuple(map(text_of, origin.children)))
        require("." in node.op, f"{node.op!r} lacks a prefix, as in webnn.add or onnx.Add")
        if node.is_webnn or node.is_host_step:
            self.type_results(node)
        return node

    def type_results(self, node: Node) -> None:
        """Check the node against its operator, and give it the result types that were left out."""
        operator = OPERATORS.named(node.op)
        check_options(operator.infer, node.attrs)
        operator.cast_options(node.inputs, node.attrs)
        if not all(x.type for x in node.operands):
            return  # it follows an ONNX node, so propagate-shapes will type it
        if not all(x.type for x in node.outputs):
            for value, type in zip(node.outputs, inferred_types(node), strict=False):
                value.type = value.type or type
        with tentatively(self.sizes.dimensions.values()):  # the text has stated its assumptions
            verify_types(node)

    def value(self, syntax: Any) -> Any:
        match syntax:
            case Token("FLOAT"):
                return float(syntax)
            case Token("STRING"):
                return text_of(syntax)
            case Token("WORD") if syntax in LITERALS:
                return LITERALS[syntax]
            case Tree("negative", [Token("FLOAT") | "inf" as number]):
                return -float(str(number))
            case Tree("list", items):
                return [self.value(x) for x in items]
            case Tree("graph"):
                return self.graph(*syntax.children)
            case Tree("closed", [graph]):
                return self.closed_graph(graph)
            case Tree("ratio", [numerator, Token() as denominator]):
                require(int(denominator), "a size is divided by 0")
                return Ratio(self.sizes.size(numerator), int(denominator))
            case Tree("elements", [type, *elements]):
                return listed_tensor(self.sizes.type(type), [self.value(x) for x in elements])
            case Tree("stored", [type, Token() as path, Token() as offset]):
                file = self.folder / text_of(path)
                return stored_tensor(self.sizes.type(type), file, int(offset))
            case Tree("elided"):
                raise InvalidGraph(
                    "the elements were left out.",
                    Remedy("Use {}, or write an .ir file.", "dump_ir"),
                )
        return self.sizes.size(syntax)
