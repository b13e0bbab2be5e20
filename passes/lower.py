"""Moves a graph from ONNX's operators and types to WebNN's."""

from collections.abc import Iterable

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Error, Unsupported
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.onnx.application import apply_rule, is_onnx
from webnn_graph.ir.sizes import MAX_SIZE
from webnn_graph.ir.types import STAND_IN_TYPES, WEBNN_TYPES, TensorType
from webnn_graph.passes.base import Context, Pass, register_pass


@register_pass("lower")
class Lower(Pass):
    """Replace each ONNX node by WebNN nodes, and each type that WebNN lacks by its stand-in."""

    requires = ("resolved",)
    provides = ("webnn",)

    def run(self, graph: Graph, context: Context) -> None:
        for node in filter(is_onnx, graph):
            try:
                with Builder(node, truth="bool"):
                    results = apply_rule(node, graph.opsets) if node.is_used else []
            except Error as error:
                error.blame(node)
                raise
            node.replace_with(results)
        graph.opsets = {}
        _use_stand_in_types(graph, context)


def report_stand_in_types(values: Iterable[Value], context: Context) -> None:
    for dtype in sorted({x.dtype for x in values} & STAND_IN_TYPES.keys() - {"bool"}):
        message = f"WebNN has no {dtype}: it becomes {STAND_IN_TYPES[dtype]}."
        if message not in context.warnings:
            context.warnings.append(message)


def _use_stand_in_types(graph: Graph, context: Context) -> None:
    ports = [*((x.name, x) for x in graph.inputs), *graph.outputs.items()]
    graph.original_types |= {name: x.dtype for name, x in ports if x.dtype in STAND_IN_TYPES}
    values = [*graph.inputs, *graph.constants, *(x for node in graph for x in node.outputs)]
    report_stand_in_types(values, context)
    for value in values:
        if value.dtype in STAND_IN_TYPES:
            value.type = TensorType(STAND_IN_TYPES[value.dtype], value.shape)
            value.content = value.content and value.content.astype(value.dtype)
        _check_representable(value)
    for node in graph:
        if "dataType" in node.attrs:
            node.attrs["dataType"] = node.output.dtype
        if node.op == "webnn.cast" and node.operands[0].dtype == node.output.dtype:
            node.replace_with(node.operands)


def _check_representable(value: Value) -> None:
    if value.dtype not in WEBNN_TYPES:
        raise Unsupported(f"{value.name!r} is a {value.dtype}, which WebNN does not have.")
    if any(isinstance(size, int) and size > MAX_SIZE for size in value.shape):
        raise Unsupported(
            f"{value.producer or value.name} is {value.type}; WebNN's sizes have 32 bits."
        )
