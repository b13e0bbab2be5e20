"""Keeps the effect of an epsilon that is so small that Chromium takes it for 0."""

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import named
from webnn_graph.ir.patterns import producer, uniform_value
from webnn_graph.passes.legalize.base import isolated_quirk
from webnn_graph.passes.rewriting import rebuilt

LEAST_NORMAL = float(np.finfo("float32").tiny)
LIFT = 2.0**24  # makes a normal number of any denormal one


@isolated_quirk("denormals-are-zero", *named("div log pow reciprocal sqrt"))
def apply_to_epsilon(node: Node) -> Value | None:
    """`log(x + 1e-45)` as `where(x == 0, -103.3, log(x))`, and likewise for the other operators.

    Chromium's kernels flush denormal numbers to 0, so the result would be infinite or NaN.
    """
    is_division = node.op == "webnn.div"
    guarded = node.operands[1 if is_division else 0]
    if guarded.dtype != "float32" or not (epsilon := _denormal_epsilon(guarded)):
        return None
    if is_division:
        at_epsilon = node.operands[0] * LIFT / (epsilon * LIFT)
    else:
        (at_epsilon,) = rebuilt(node, [ops.constant(epsilon, "float32"), *node.operands[1:]])
    return ops.where(ops.equal(guarded, 0), at_epsilon, rebuilt(node, node.inputs)[0])


def _denormal_epsilon(x: Value) -> float | None:
    """The denormal number that was added to `x`, or is its lower bound, to keep it from 0."""
    while move := producer(x, "expand", "identity", "reshape", "slice", "transpose"):
        x = move.operands[0]
    guard = producer(x, "add", "clamp", "max")
    numbers = [guard.attrs.get("minValue"), *map(uniform_value, guard.operands)] if guard else []
    return next((float(np.float32(n)) for n in numbers if n and 0 < n < LEAST_NORMAL), None)
