"""Brings an ONNX node to a newer opset, for graphs that also hold WebNN nodes."""

from collections.abc import Mapping, Sequence

import onnx
from onnx import helper

from webnn_graph.emitters.onnx.editing import rename_values
from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.formats.naming import Identifiers
from webnn_graph.ir.graph import Node
from webnn_graph.ir.onnx.protobuf.exporting import (
    in_opset,
    schema_of,
)


def upgraded(
    node: Node, proto: onnx.NodeProto, opsets: Mapping[str, int], opset: int, names: Identifiers
) -> Sequence[onnx.NodeProto]:
    """Nodes that mean in `opset` what `proto`, the export of `node`, means in `opsets`."""
    old, new = schema_of(node.op, opsets), schema_of(node.op, {**opsets, "onnx": opset})
    if not old or not new or old.since_version == new.since_version or node.subgraphs:
        return [proto]  # control flow has only ever gained types
    ports = zip([*proto.input, *proto.output], [*node.inputs, *node.outputs], strict=True)
    try:
        graph = in_opset(proto, {name: x.type for name, x in ports if x}, opsets, opset)
    except Unsupported as error:
        raise Unsupported(
            f"{node} cannot stand beside WebNN operators in ONNX ({error}). Lower it first."
        ) from None
    constants = [helper.make_node("Constant", [], [x.name], value=x) for x in graph.initializer]
    nodes = [*constants, *graph.node]
    added = (x for converted in nodes for x in converted.output if x and x not in proto.output)
    rename_values(nodes, {x: names.fresh(x) for x in added})
    return nodes
