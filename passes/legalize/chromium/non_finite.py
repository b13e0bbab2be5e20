"""Cures for operators that overflow early, or that mistreat infinities and NaN."""

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.movement import triangular_by_mask
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import named, options_of
from webnn_graph.ir.patterns import uniform_value
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import is_float
from webnn_graph.passes.legalize.base import quirk
from webnn_graph.passes.legalize.wrapping import wrapping_quirk
from webnn_graph.passes.rewriting import rebuilt


@quirk("softplus-overflows", "webnn.softplus")
def stable_softplus(node: Node, target: Target) -> Value:
    x = ops.cast(node.operands[0], "float32")
    small = ops.exp(-ops.abs(x))
    # Where 1 + small would round, the series for its logarithm keeps the digits.
    tail = ops.where(small < 1e-3, small - small * small / 2, ops.log(small + 1))
    return ops.cast(ops.relu(x) + tail, node.output.dtype)


@quirk("log-sum-exp-overflows", "webnn.reduceLogSumExp")
def stable_log_sum_exp(node: Node, target: Target) -> Value:
    x, axes = ops.cast(node.operands[0], "float32"), node.attrs.get("axes")
    peak = ops.reduceMax(x, axes=axes, keepDimensions=True)
    peak = ops.clamp(peak, minValue=-3e38, maxValue=3e38)  # an infinite one would give NaN
    result = ops.log(ops.reduceSum(ops.exp(x - peak), axes=axes, keepDimensions=True)) + peak
    return ops.cast(ops.reshape(result, node.output.shape), node.output.dtype)


@quirk("triangular-multiplies", "webnn.triangular")
def select_triangle(node: Node, target: Target) -> Value:
    """A product with a mask of 0 and 1 turns the infinities of an attention mask into NaN."""
    return triangular_by_mask(node.operands[0], **options_of(node))


# The next two keep to arithmetic: a comparison or a `where` would cut XNNPACK's graph in two.


@wrapping_quirk("nan-is-lost", *named("exp max min sign"))
def carry_nan(node: Node) -> Value | None:
    if not is_float(node.output.dtype):
        return None
    (result,) = rebuilt(node, node.inputs)
    for operand in node.operands:
        if (value := uniform_value(operand)) is None or np.isnan(value):
            result += ops.tanh(operand) * 0
    return result


@wrapping_quirk("root-of-infinity", *named("sqrt reduceL2"))
def root_of_finite_part(node: Node) -> Value | None:
    if not is_float(node.output.dtype):
        return None
    x = node.operands[0]
    if node.op == "webnn.reduceL2":
        x = ops.reduceSumSquare(ops.cast(x, "float32"), **node.attrs)
    finite = ops.clamp(x, maxValue=float(np.finfo(x.dtype).max))
    return ops.cast(ops.sqrt(finite) + (x - finite), node.output.dtype)
