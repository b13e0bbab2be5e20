"""Keeps from integer division the divisors that make its kernel fail."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.ranges import Ranges
from webnn_graph.ir.types import is_float
from webnn_graph.passes.legalize.base import isolated_quirk


@isolated_quirk("integer-division-fails", "webnn.div")
def avoid_dangerous_divisors(node: Node) -> Value | None:
    """Divide by 1 where the divisor is 0 or -1, and take 0 or `-x` as the quotient there.

    One divisor of 0, even in a branch that is not taken, stops the whole graph with no error, and
    the outputs keep what the last run left in them. The least int32 over -1 loses the context.
    """
    dividend, divisor = node.operands
    if is_float(divisor.dtype):
        return None
    least, most = Ranges().of(divisor)
    answers: list[tuple[Value, Value | int]] = []  # where, and what
    if least <= 0 <= most:
        answers.append((ops.equal(divisor, 0), 0))
    if least <= -1 <= most:
        answers.append((ops.equal(divisor, -1), -dividend))
    if not answers:
        return None
    for place, _ in answers:
        divisor = ops.where(place, 1, divisor)
    quotient = dividend / divisor
    for place, answer in answers:
        quotient = ops.where(place, answer, quotient)
    return quotient
