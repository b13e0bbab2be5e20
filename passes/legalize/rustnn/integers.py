"""Integers that rustnn, or ONNX Runtime below it, would round on the way through floating point."""

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions import integers
from webnn_graph.ir.decompositions.movement import pad_axis_by_axis
from webnn_graph.ir.decompositions.sequences import product_by_multiplying, sum_by_running_sums
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import named, options_of
from webnn_graph.ir.ranges import Ranges
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import fits, is_float, value_range
from webnn_graph.ir.webnn.checks import EXACT_IN_FLOAT64
from webnn_graph.passes.legalize.base import quirk


@quirk("options-are-float32", *named("clamp pad"))
def use_constants_for_large_options(node: Node, target: Target) -> Value | None:
    """A pad's value and a clamp's bounds are read as float32. Constants keep every bit."""
    x, options = node.operands[0], options_of(node)
    numbers = [node.attrs[key] for key in ("value", "minValue", "maxValue") if key in node.attrs]
    if is_float(x.dtype) or all(fits((number, number), "float32") for number in numbers):
        return None
    return (pad_axis_by_axis if node.op == "webnn.pad" else integers.clamp)(x, **options)


@quirk("reduces-in-float64", *named("reduceL1 reduceProduct reduceSum reduceSumSquare"))
def reduce_integers_exactly(node: Node, target: Target) -> Value | None:
    """Sums and products of integers are taken in float64. Running sums and `mul` are exact."""
    x, options = node.operands[0], options_of(node)
    if is_float(x.dtype):
        return None
    if node.op == "webnn.reduceProduct":
        return product_by_multiplying(x, **options)
    if node.op != "webnn.reduceSum":
        return integers.CONSTRUCTIONS[node.op](x, **options)
    least, most = Ranges().of(node.output)
    may_wrap = (least, most) == value_range(x.dtype)
    if may_wrap and x.dtype != "int64":
        return ops.cast(ops.reduceSum(ops.cast(x, "int64"), **options), x.dtype)
    return None if max(-least, most) <= EXACT_IN_FLOAT64 else sum_by_running_sums(x, **options)
