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
    unbounded,
    with_fill,
)
from webnn_graph.passes.padding.masks import is_tame, masked
from webnn_graph.passes.padding.rules import again, pads


@pads(*having(Trait.REDUCTION | Trait.POSITION))
def reduce(capacities: Capacities, node: Node, x: Padded) -> Padded:
    """A mean has become a sum and a division by now."""
    options, is_position = options_of(node), has_trait(node, Trait.POSITION)
    axes = [options["axis"]] if is_position else node.attrs.get("axes", range(len(x.axes)))
    if is_position:
        x = compacted(capacities, x, axes[0])
    combined = padded_factors(*(x.axes[i] for i in axes))
    rest = padded_factors(*(axis for i, axis in enumerate(x.axes) if i not in axes))
    has_copies = all(factor.fill is Fill.COPIES for factor in combined)
    is_extreme = is_position or has_trait(node, Trait.SELECTION)
    if not (is_extreme and has_copies and is_tame(x, axes, rest)):
        # A copy of an infinity would turn into NaN under a cheap mask.
        wary = (
            with_fill(axis, Fill.ANYTHING) if i in axes and (has_copies or is_extreme) else axis
            for i, axis in enumerate(x.axes)
        )
        x = masked(capacities, x._replace(axes=tuple(wary)), axes, _identity(node), rest)
    (value,) = again(node, x)
    if is_position and combined:  # the padding may win a tie
        last = capacities.value(maximum(size_of(combined) - 1, 0), value.dtype)
        value = ops.min(value, ops.reshape(last, []))
    kept = map(unbounded if has_trait(node, Trait.PARTIAL) else computed, x.axes)
    result = (
        () if i in axes else axis
        for i, axis in enumerate(kept)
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
    index = node.attrs["axis"]
    (value,) = again(node, masked(capacities, x, [index], -math.inf, padded_factors(*x.axes)))
    result = Padded(value, tuple(map(computed, x.axes)))
    return result.with_axis(index, value, with_fill(x.axes[index], Fill.ZEROS))


@pads("webnn.cumulativeSum", keeps_copies=False)
def cumulative_sum(capacities: Capacities, node: Node, x: Padded) -> Padded:
    index = node.attrs["axis"]
    x = compacted(capacities, x, index)
    unknown = with_fill(x.axes[index], Fill.ANYTHING)
    if options_of(node)["reversed"]:
        x = masked(capacities, x.with_axis(index, x.value, unknown), [index], 0)
    (value,) = again(node, x)
    return Padded(value, tuple(map(computed, x.axes))).with_axis(index, value, unknown)


@pads("webnn.matmul", "webnn.gemm")
def product(capacities: Capacities, node: Node, *given: Padded) -> Padded:
    """Along the inner axis, one operand's padding must be 0 and the other's finite."""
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
    if padded_factors(layouts["inner"]):
        result, inner = padded_factors(*axes), [x.index("inner") for x in labels[:2]]
        has_zeros = [
            all(x.fill is Fill.ZEROS for x in padded_factors(operands[i].axes[inner[i]]))
            for i in (0, 1)
        ]
        is_known = [is_tame(operands[i], [inner[i]], result) for i in (0, 1)]
        # The one to get zeros: that which has them, or else that which needs a mask anyway.
        chosen = max((0, 1), key=lambda i: (has_zeros[i], not is_known[i]))
        for i in 0, 1:
            if i == chosen or not is_known[i]:
                operands[i] = masked(capacities, operands[i], [inner[i]], 0, result)
    return Padded(again(node, *operands)[0], axes)
