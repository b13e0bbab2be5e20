"""Where an operator leaves its result open, makes the model choose as the conversion does."""

from collections.abc import Callable
from functools import partial
from typing import Any

from webnn_graph.ir.builder import constant
from webnn_graph.ir.graph import Graph, Node, Value

UINT8, INT32 = 2, 6  # ONNX's codes for the types
# Where an integer product has its weights and their zero points among its inputs.
WEIGHTS_AND_ZEROS = {
    "onnx.MatMulInteger": [(1, 3)],
    "onnx.QLinearConv": [(3, 5)],
    "onnx.QLinearMatMul": [(3, 5)],
    "com.microsoft.DynamicQuantizeLSTM": [(1, 9), (2, 11)],
    "com.microsoft.DynamicQuantizeMatMul": [(1, 3)],
    "com.microsoft.MatMulIntegerToFloat": [(1, 5)],
    "com.microsoft.QAttention": [(1, 7)],
    "com.microsoft.QGemm": [(3, 5)],
}


def _sort_the_top(node: Node) -> bool:
    """An unsorted TopK may give any order."""
    if node.attrs.get("sorted", 1):
        return False
    node.attrs["sorted"] = 1
    return True


def _attend_in_padding(node: Node) -> bool:
    """The rows that pad a prompt may hold anything. Here they count as tokens.

    The real rows stay as they are, since causal attention never looks ahead to the padding.
    """
    if not node.attrs.get("causal", 1):
        return False
    before, inputs = partial(_insert_before, node), list(node.inputs)
    query, last_positions = inputs[0], inputs[5]
    length = before("Gather", before("Shape", query), constant(1, "int64"))
    last_row = before("Sub", before("Cast", length, to=INT32), constant(1, "int32"))
    is_padded = before("Less", last_positions, last_row)
    inputs[5] = before("Where", is_padded, last_row, last_positions)
    node.set_inputs(inputs)
    return True


def _multiply_in_floats(node: Node) -> bool:
    """An `accuracy_level` allows, but does not demand, that activations be rounded to 8 bits."""
    return bool(node.attrs.pop("accuracy_level", 0) > 1)


def _multiply_unsigned(node: Node) -> bool:
    """Sums of uint8 by int8 products saturate on x86 without VNNI. Unsigned ones do not."""
    before, inputs = partial(_insert_before, node), dict(enumerate(node.inputs))
    places = [
        index
        for at, zero_at in WEIGHTS_AND_ZEROS[node.op]
        if (weights := inputs[at]) and weights.type and weights.dtype == "int8"
        for index in (at, zero_at)
    ]
    for index in places:
        wide = before("Cast", inputs.get(index) or constant(0, "int8"), to=INT32)
        inputs[index] = before("Cast", before("Add", wide, constant(128, "int32")), to=UINT8)
    node.set_inputs([inputs.get(index) for index in range(max(inputs) + 1)])
    return bool(places)


def _insert_before(node: Node, op_type: str, *inputs: Value | None, **attrs: Any) -> Value:
    result = Value()
    Node(f"onnx.{op_type}", inputs, [result], attrs).move_before(node)
    return result


CHOICES: dict[str, Callable[[Node], bool]] = {
    **dict.fromkeys(WEIGHTS_AND_ZEROS, _multiply_unsigned),
    "onnx.TopK": _sort_the_top,
    "com.microsoft.GroupQueryAttention": _attend_in_padding,
    "com.microsoft.MatMulNBits": _multiply_in_floats,
    "com.microsoft.QMoE": _multiply_in_floats,
}


def settled(graph: Graph) -> Graph | None:
    """A copy of a model with those choices made, or None if it leaves none open."""
    copy = graph.clone()
    edits = [CHOICES[node.op](node) for node in list(copy.walk()) if node.op in CHOICES]
    return copy if any(edits) else None
