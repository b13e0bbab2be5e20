"""Keeps from integer division the divisors that make its kernel fail."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.ranges import Ranges
from webnn_graph.ir.types import is_float
from webnn_graph.passes.legalize.base import isolated_quirk


@isolated_quirk("integer-division-fails", "webnn.div")
def multiply_by_dangerous_divisors(node: Node) -> Value | None:
    """Where the divisor is 0 or -1, multiply by it instead. So `x / 0` is 0.

    One divisor of 0, even in a branch that is not taken, stops the whole graph with no error, and
    the outputs keep what the last run left in them. The least int32 over -1 loses the context.
    """
    dividend, divisor = node.operands
    if is_float(divisor.dtype):
        return None
    least, most = Ranges().of(divisor)
    dangers = [number for number in (0, -1) if least <= number <= most]
    if not dangers:
        return None
    is_dangerous = (divisor >= min(dangers)) & (divisor <= max(dangers))
    quotient = dividend / ops.where(is_dangerous, 1, divisor)
    return quotient * ops.where(is_dangerous, divisor, 1)
