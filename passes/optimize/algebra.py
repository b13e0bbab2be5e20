"""Element-wise work that changes nothing, or has a cheaper form."""

from functools import reduce

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import OPERATORS, Trait, has_trait, having
from webnn_graph.ir.patterns import match, producer, uniform_value
from webnn_graph.ir.types import broadcast_shapes, fits, is_float, value_range
from webnn_graph.passes.rewriting import rebuilt, rewrite

NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "div": 1, "pow": 1, "logicalAnd": 1, "logicalOr": 0}
BROADCASTING = "max", "min", "where", "logicalXor", *NEUTRAL, *having(Trait.COMPARISON)


@rewrite(*NEUTRAL)
def neutral_operand(node: Node) -> Value | None:
    """`x * 1`, a mask of zeros that is added, and their like."""
    name, (left, right) = node.op.removeprefix("webnn."), node.operands
    swapped = [(right, left)] if has_trait(node, Trait.COMMUTATIVE) else []
    for x, other in [(left, right), *swapped]:
        if name.startswith("logical") and not _is_truth(x):
            continue  # `7 and 1` is 1, not 7
        if uniform_value(other) == NEUTRAL[name]:
            return ops.expand(x, node.output.shape)
    return None


def _is_truth(x: Value) -> bool:
    """Whether `x` holds only 0 and 1."""
    while node := producer(x, "webnn.reshape", "webnn.expand"):
        x = node.operands[0]
    return x.producer is not None and OPERATORS[x.producer.op].is_predicate


@rewrite("webnn.where")
def decided_condition(node: Node) -> Value | None:
    """`where(true, a, b)` is `a`."""
    condition, if_true, if_false = node.operands
    if (truth := uniform_value(condition)) is None:
        return None
    return ops.expand(if_true if truth else if_false, node.output.shape)


@rewrite(*BROADCASTING)
def expand_that_broadcasting_does(node: Node) -> Value | None:
    """`expand(a) + b` is `a + b`, if that has the same shape."""
    for index, operand in enumerate(node.operands):
        if expand := producer(operand, "webnn.expand"):
            operands = [*node.operands[:index], expand.operands[0], *node.operands[index + 1 :]]
            if reduce(broadcast_shapes, (x.shape for x in operands)) == node.output.shape:
                return rebuilt(node, operands)[0]
    return None


@rewrite("webnn.pow")
def small_power(node: Node) -> Value | None:
    """`pow(x, 2)` is `x * x`, and `pow(x, 3)` is `x * x * x`."""
    x, exponent = node.operands[0], uniform_value(node.operands[1])
    if exponent not in (2, 3):
        return None
    return ops.expand(x * x if exponent == 2 else x * x * x, node.output.shape)


@rewrite("webnn.div")
def one_over(node: Node) -> Value | None:
    """`1 / x` is `reciprocal(x)`."""
    left, right = node.operands
    if uniform_value(left) == 1 and is_float(right.dtype) and right.shape == node.output.shape:
        return ops.reciprocal(right)
    return None


@rewrite("webnn.cast")
def cast_of_exact_cast(node: Node) -> Value | None:
    """`cast(cast(x))` is one cast or none, if the inner one loses nothing."""
    (x,) = node.operands
    inner = match(x, ("cast", "x"))
    if inner and _holds_all_of(x.dtype, inner["x"].dtype):
        x = inner["x"]
    elif x.dtype != node.output.dtype:
        return None
    return ops.cast(x, node.output.dtype)


def _holds_all_of(wide: str, narrow: str) -> bool:
    if is_float(narrow):
        return wide in (narrow, "float32")
    return fits(value_range(narrow), wide)
