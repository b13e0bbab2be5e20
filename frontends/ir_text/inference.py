"""Checks each WebNN node of printed IR, and gives it the result types that were left out."""

import typing
from collections.abc import Iterable
from functools import cache
from typing import Any

from webnn_graph.ir.annotations import conforms, describe
from webnn_graph.ir.errors import InvalidGraph, require, suggestion
from webnn_graph.ir.graph import Node
from webnn_graph.ir.operator import OPERATORS, Operator
from webnn_graph.ir.sizes import Dimension
from webnn_graph.ir.sizes.constraints import tentatively
from webnn_graph.ir.verifier import inferred_types, verify_types


def type_results(node: Node, dimensions: Iterable[Dimension]) -> None:
    require("." in node.op, f"{node.op!r} lacks a prefix, as in webnn.add or onnx.Add")
    if not (node.is_webnn or node.is_host_step):
        return
    _check_options(OPERATORS.named(node.op), node.attrs)
    OPERATORS[node.op].cast_options(node.inputs, node.attrs)
    if not all(x.type for x in node.operands):
        return  # it follows an ONNX node, so propagate-shapes will type it
    if not all(x.type for x in node.outputs):
        for value, type in zip(node.outputs, inferred_types(node), strict=False):
            value.type = value.type or type
    with tentatively(dimensions):  # the text has stated its assumptions
        verify_types(node)


def _check_options(operator: Operator, options: dict[str, Any]) -> None:
    annotations = _annotations(operator)
    for key, value in options.items():
        if key not in annotations:
            raise InvalidGraph(
                f"{operator.op} has no option {key!r}.{suggestion(key, annotations)}"
            )
        if not conforms(value, annotations[key]):
            raise InvalidGraph(f"{key} must be {describe(annotations[key])}, not {value!r:.60}")


@cache
def _annotations(operator: Operator) -> dict[str, Any]:
    hints = typing.get_type_hints(operator.infer)
    return {key: hints[key] for key in operator.options}
