"""Cures for operators that overflow early, or that mistreat infinities and NaN."""

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.movement import triangular_by_mask
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import Operator, named, options_of
from webnn_graph.ir.patterns import uniform_value
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import is_float
from webnn_graph.passes.legalize.base import isolated_quirk, quirk
from webnn_graph.passes.rewriting import rebuilt

LARGEST = float(np.finfo("float32").max)
SAFE_ARGUMENT = 2.0**100  # sqrt and log are right up to here, with room to spare
INNER_SUMS = {"webnn.reduceL2": ops.reduceSumSquare, "webnn.reduceLogSum": ops.reduceSum}


@quirk("softplus-overflows", "webnn.softplus")
def stable_softplus(node: Node, target: Target) -> Value:
    """`softplus(x)` as `relu(x) + log(1 + exp(-abs(x)))`: Chromium overflows from 89 on."""
    x = ops.cast(node.operands[0], "float32")
    small = ops.exp(-ops.abs(x))
    # Where 1 + small would round, the series for its logarithm keeps the digits.
    tail = ops.where(small < 1e-3, small - small * small / 2, ops.log(small + 1))
    return ops.cast(ops.relu(x) + tail, node.output.dtype)


@quirk("log-sum-exp-overflows", "webnn.reduceLogSumExp")
def stable_log_sum_exp(node: Node, target: Target) -> Value:
    """`log(sum(exp(x - peak))) + peak`, since Chromium takes `exp(x)` as it is and overflows."""
    x, axes = ops.cast(node.operands[0], "float32"), node.attrs.get("axes")
    peak = ops.reduceMax(x, axes=axes, keepDimensions=True)
    peak = ops.clamp(peak, minValue=-LARGEST, maxValue=LARGEST)  # an infinite one would give NaN
    result = ops.log(ops.reduceSum(ops.exp(x - peak), axes=axes, keepDimensions=True)) + peak
    return ops.cast(ops.reshape(result, node.output.shape), node.output.dtype)


@quirk("triangular-multiplies", "webnn.triangular")
def select_triangle(node: Node, target: Target) -> Value:
    """`triangular` as a `where`.

    Chromium multiplies by 0 and 1, which turns the infinities of an attention mask into NaN.
    """
    return triangular_by_mask(node.operands[0], **options_of(node))


# The rest keep to arithmetic: a comparison or a `where` would cut XNNPACK's graph in two.


@isolated_quirk("sines-exceed-one", "webnn.sin", "webnn.cos")
def bound_sines(node: Node) -> Value:
    """Clamp a sine or cosine to the range from -1 to 1.

    Chromium's can be 1.0000001, whose `sqrt(1 - y * y)` is NaN, and is in the hundreds at 1e9.
    """
    return ops.clamp(rebuilt(node, node.inputs)[0], minValue=-1, maxValue=1)


@isolated_quirk("nan-is-lost", *named("exp max min sign"))
def carry_nan(node: Node) -> Value | None:
    """Add `tanh(x) * 0` for each operand: that is NaN where `x` is, and else 0.

    Chromium gives a number for NaN in these operators.
    """
    if not is_float(node.output.dtype):
        return None
    (result,) = rebuilt(node, node.inputs)
    for operand in node.operands:
        if (value := uniform_value(operand)) is None or np.isnan(value):
            result += ops.tanh(operand) * 0
    return result


@isolated_quirk("root-of-infinity", "webnn.sqrt", "webnn.reduceL2")
def root_in_parts(node: Node) -> Value | None:
    """`sqrt(a * b)` as `sqrt(a) * sqrt(b)`, of two factors that are not too large.

    Chromium's root is half as large again from 2**126 on, and in 147 that of infinity is NaN.
    """
    return _in_parts(node, ops.sqrt, ops.mul)


@isolated_quirk("log-of-infinity", "webnn.log", "webnn.reduceLogSum")
def logarithm_in_parts(node: Node) -> Value | None:
    """`log(a * b)` as `log(a) + log(b)`, of two factors that are not too large.

    Chromium 158 gives about 88 for infinity, for NaN and for the largest finite numbers.
    """
    return _in_parts(node, ops.log, ops.add)


def _in_parts(node: Node, function: Operator, join: Operator) -> Value | None:
    """`join(function(a), function(b)) + rest`, where the argument `x` is `a * b + rest`.

    All but huge numbers are `x * 1 + 0`.
    """
    if not is_float(node.output.dtype):
        return None
    # Even in a float16 graph, since Chromium lets its intermediates exceed 65504.
    x = ops.cast(node.operands[0], "float32")
    if node.op in INNER_SUMS:
        x = INNER_SUMS[node.op](x, **node.attrs)
    finite = ops.clamp(x, maxValue=LARGEST)
    a = ops.clamp(x, maxValue=SAFE_ARGUMENT)
    b = ops.clamp(finite * (1 / SAFE_ARGUMENT), minValue=1)
    rest = x - finite
    return ops.cast(join(function(a), function(b)) + rest, node.output.dtype)
