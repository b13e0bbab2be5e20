"""Brings nodes of opsets 1 to 6 to the oldest form that rules know."""

from collections.abc import Mapping, Sequence

from webnn_graph.ir import ops
from webnn_graph.ir.errors import InvalidGraph
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.onnx.fallbacks import lone_proto
from webnn_graph.ir.onnx.protobuf.exporting import in_opset, schema_of
from webnn_graph.ir.onnx.protobuf.importing import import_body
from webnn_graph.ir.sizes import upper_bound
from webnn_graph.ir.types import TensorType

OLDEST_OPSET = 7
# ONNX's converter has no step for the recurrent layers and comparisons. It refuses most uses of the
# old broadcasting, and lays PRelu's slopes along the last axis, not along the channels.
RECURRENT = ("RNN", "GRU", "LSTM")
BROADCASTING = (
    *("Add", "Sub", "Mul", "Div", "Pow", "PRelu"),
    *("And", "Or", "Xor", "Equal", "Greater", "Less"),
)


def is_outdated(node: Node, opsets: Mapping[str, int]) -> bool:
    """Whether the node has a form that changed before the oldest opset that rules know."""
    if opsets.get("onnx", 0) >= OLDEST_OPSET or not node.op.startswith("onnx."):
        return False
    old, current = schema_of(node.op, opsets), schema_of(node.op, {"onnx": OLDEST_OPSET})
    if not (old and current and "onnx" in opsets):
        raise InvalidGraph("the opset that the model declares has no such operator")
    return old.since_version != current.since_version


def upgraded(
    node: Node, inputs: Sequence[Value | None], opsets: Mapping[str, int]
) -> tuple[Graph, list[Value]]:
    """A body that does what an outdated node did, and the arguments to run it on."""
    proto, arguments = lone_proto(node, opsets), [x for x in inputs if x is not None]
    current = {"onnx": OLDEST_OPSET}
    if proto.op_type in BROADCASTING and len(arguments) == 2:
        arguments[1] = _aligned(node, *arguments)
        del proto.attribute[:]
        opsets = current
    elif proto.op_type in RECURRENT:
        for attribute in [x for x in proto.attribute if x.name == "output_sequence"]:
            proto.attribute.remove(attribute)
        opsets = current
    # The converter sees no weights. It wants fixed sizes, but keeps none in its result.
    types = {
        name: TensorType(x.dtype, tuple(map(upper_bound, x.shape)))
        for name, x in zip(filter(None, proto.input), arguments, strict=True)
    }
    return import_body(in_opset(proto, types, opsets, OLDEST_OPSET), current), arguments


def _aligned(node: Node, first: Value, second: Value) -> Value:
    """The second operand, whose axes used to match those of the first from `axis` on."""
    trailing = first.rank - second.rank
    axis = node.attrs.get("axis", 1 if node.op == "onnx.PRelu" and second.rank == 1 else trailing)
    axis = axis + first.rank if axis < 0 else axis
    return ops.reshape(second, [*second.shape, *[1] * (trailing - axis)])
