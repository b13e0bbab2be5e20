"""Where an operator leaves its result open, makes the model choose as the conversion does."""

from collections.abc import Callable
from typing import Any

from webnn_graph.ir.builder import constant
from webnn_graph.ir.graph import Graph, Node, Value

INT32 = 6  # ONNX's code for the type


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

    def before(op_type: str, *inputs: Value | None, **attrs: Any) -> Value:
        result = Value()
        Node(f"onnx.{op_type}", inputs, [result], attrs).move_before(node)
        return result

    inputs = list(node.inputs)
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


CHOICES: dict[str, Callable[[Node], bool]] = {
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
