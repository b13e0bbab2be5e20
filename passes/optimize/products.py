"""Sees products as a number and other factors, however they are written."""

from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.patterns import sole_producer, uniform_value
from webnn_graph.ir.types import is_float

MAX_DEPTH = 8
ORDINARY = 1e6  # moving a greater factor, or its inverse, could make a product overflow


def scaling(node: Node) -> tuple[Value, float] | None:
    """`(x, factor)`, if `node` multiplies or divides `x` by one ordinary number."""
    if node.op not in ("webnn.mul", "webnn.div") or not is_float(node.output.dtype):
        return None
    left, right = node.operands
    orders = [(left, right), (right, left)] if node.op == "webnn.mul" else [(left, right)]
    for x, other in orders:
        number = uniform_value(other)
        if number and 1 / ORDINARY < abs(number) < ORDINARY and x.shape == node.output.shape:
            return x, number if node.op == "webnn.mul" else 1 / number
    return None


def factors(node: Node, depth: int = MAX_DEPTH) -> tuple[float, list[Value]]:
    """A product, however it is bracketed, as one number and its other factors."""
    if scaled := scaling(node):
        number, operands = scaled[1], [scaled[0]]
    elif node.op == "webnn.mul":
        number, operands = 1.0, node.operands
    else:
        return 1.0, [node.output]
    found = []
    for operand in operands:
        inner = sole_producer(operand, "webnn.mul", "webnn.div") if depth else None
        factor, values = factors(inner, depth - 1) if inner else (1.0, [operand])
        number *= factor
        found += values
    return number, found
