"""Operators that combine the elements of an axis, whose padding must hold their identity."""

import math

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node
from webnn_graph.ir.operator import Trait, has_trait, having, options_of
from webnn_graph.ir.sizes import maximum
from webnn_graph.ir.types import value_range
from webnn_graph.passes.padding.capacities import Capacities
from webnn_graph.passes.padding.layouts import (
    Fill,
    Padded,
    aligned,
    compacted,
    computed,
    padded_factors,
    size_of,
    with_fill,
)
from webnn_graph.passes.padding.masks import masked, surely_holds, true_places
from webnn_graph.passes.padding.rules import again, pads


@pads(*having(Trait.REDUCTION | Trait.POSITION))
def reduce(capacities: Capacities, node: Node, x: Padded) -> Padded:
    """A mean has become a sum and a division by now."""
    options, is_position = options_of(node), has_trait(node, Trait.POSITION)
    axes = [options["axis"]] if is_position else node.attrs.get("axes", range(len(x.axes)))
    if is_position:
        x = compacted(capacities, x, axes[0])
    combined = [x.axes[i] for i in axes]
    rest = padded_factors(*(axis for i, axis in enumerate(x.axes) if i not in axes))
    is_extreme = is_position or has_trait(node, Trait.SELECTION)
    if not (is_extreme and surely_holds(Fill.COPIES, combined, rest)):
        x = masked(capacities, x, axes, _identity(node), rest)
    (value,) = again(node, x)
    if is_position and padded_factors(*combined):  # the padding may win a tie
        last = capacities.value(maximum(size_of(*combined) - 1, 0), value.dtype)
        value = ops.min(value, ops.reshape(last, []))
    result = (
        () if i in axes else computed(axis)
        for i, axis in enumerate(x.axes)
        if i not in axes or options["keepDimensions"]
    )
    return Padded(value, tuple(result))


def _identity(node: Node) -> float:
    least, most = value_range(node.operands[0].dtype)
    if node.op.endswith(("Max", "LogSumExp")):
        return least
    return most if node.op.endswith("Min") else 1 if node.op == "webnn.reduceProduct" else 0


@pads("webnn.softmax")
def softmax(capacities: Capacities, node: Node, x: Padded) -> Padded:
    """Copies are masked by a sum, which is quicker. If one is infinite, all is NaN either way."""
    index, dtype = node.attrs["axis"], x.value.dtype
    axis = x.axes[index]
    if padded_factors(axis) and surely_holds(Fill.COPIES, [axis], padded_factors(*x.axes)):
        is_true = true_places(capacities, x, [index])
        bias = capacities.once(
            (is_true, dtype), lambda: ops.where(is_true, ops.constant(0, dtype), -math.inf)
        )
        scores = x.value + bias
    else:
        scores = masked(capacities, x, [index], -math.inf).value
    value = ops.softmax(scores, index)
    result = Padded(value, tuple(map(computed, x.axes)))
    return result.with_axis(index, value, with_fill(axis, Fill.ZEROS))


@pads("webnn.cumulativeSum", keeps_copies=False)
def cumulative_sum(capacities: Capacities, node: Node, x: Padded) -> Padded:
    index = node.attrs["axis"]
    x = compacted(capacities, x, index)
    unknown = with_fill(x.axes[index], Fill.ANYTHING)
    if options_of(node)["reversed"]:
        x = masked(capacities, x, [index], 0)
    (value,) = again(node, x)
    return Padded(value, tuple(map(computed, x.axes))).with_axis(index, value, unknown)


@pads("webnn.matmul", "webnn.gemm")
def product(capacities: Capacities, node: Node, *given: Padded) -> Padded:
    """Along the inner axis, the padding of both operands must be 0."""
    options = node.attrs
    matrices = (
        ["rows", "inner"][:: -1 if options.get("aTranspose") else 1],
        ["inner", "columns"][:: -1 if options.get("bTranspose") else 1],
        ["rows", "columns"],
    )
    labels = [
        [*range(2 - len(x.axes), 0), *matrix[max(2 - len(x.axes), 0) :]]
        for x, matrix in zip(given, matrices, strict=False)
    ]
    operands, layouts = aligned(capacities, given, labels)
    axes = tuple(layouts[x] for x in (*range(2 - node.output.rank, 0), "rows", "columns"))
    for i in (0, 1) if padded_factors(layouts["inner"]) else ():
        inner = labels[i].index("inner")
        operands[i] = masked(capacities, operands[i], [inner], 0, padded_factors(*axes))
    return Padded(again(node, *operands)[0], axes)
