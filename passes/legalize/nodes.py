"""Helpers that legalizations share."""

from collections.abc import Sequence

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import product


def around(shape: Sequence[Size], axis: int) -> tuple[Size, Size, Size]:
    """A shape in three axes: all that come before `axis`, that one, and all that come after."""
    return product(shape[:axis]), shape[axis], product(shape[axis + 1 :])


def view(x: Value, shape: Sequence[Size]) -> Value:
    """`x` reshaped, from before any reshape that made it, which may then fall out of use."""
    while node := producer(x, "webnn.reshape"):
        x = node.operands[0]
    return ops.reshape(x, shape)


def as_results(node: Node, values: Sequence[Value]) -> list[Value]:
    """`values` in the shapes of the node's results."""
    return [view(x, old.shape) for x, old in zip(values, node.outputs, strict=True)]


def listed(refusals: Sequence[str], most: int = 10) -> str:
    """One indented line each, for an error message."""
    more = [f"and {len(refusals) - most} more"] if len(refusals) > most else []
    return "".join(f"\n  {line}" for line in (*refusals[:most], *more))
