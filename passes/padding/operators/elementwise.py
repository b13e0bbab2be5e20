"""Operators that treat all places of a padded axis alike, and so need no mask."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node
from webnn_graph.ir.operator import Trait, has_trait, having, named
from webnn_graph.ir.patterns import uniform_value
from webnn_graph.ir.types import is_float
from webnn_graph.passes.padding.capacities import Capacities
from webnn_graph.passes.padding.layouts import (
    Fill,
    Padded,
    aligned,
    padded_factors,
    unbounded,
    with_fill,
)
from webnn_graph.passes.padding.masks import MODERATE, masked
from webnn_graph.passes.padding.rules import again, beside_padding, pads


@pads(*having(Trait.ELEMENTWISE | Trait.QUANTIZATION))
def elementwise(capacities: Capacities, node: Node, *given: Padded) -> Padded:
    if node.op == "webnn.div" and not is_float(node.output.dtype):
        given = _safe_to_divide(capacities, *given)
    operands, layouts = aligned(capacities, given, [range(-len(x.axes), 0) for x in given])
    (value,) = again(node, *operands)
    axes = [layouts[i] for i in range(-value.rank, 0)]
    has_extreme = any(abs(uniform_value(x) or 0) > MODERATE for x in node.operands)
    # A quotient is finite for as long as its divisor is a true element.
    risky = operands[1:] if node.op == "webnn.div" else operands
    is_partial = has_trait(node, Trait.PARTIAL)
    for i in range(-value.rank, 0):
        if has_extreme or (is_partial and any(_is_padded(x, i) for x in risky)):
            axes[i] = unbounded(axes[i])
        elif _keeps_zeros(node, operands, i):
            axes[i] = with_fill(axes[i], Fill.ZEROS)
    return Padded(value, tuple(axes))


def _safe_to_divide(capacities: Capacities, a: Padded, b: Padded) -> tuple[Padded, Padded]:
    """Runtimes fail on a divisor of 0, and on the least integer over -1, in the padding too."""
    if uniform_value(b.value) not in (None, 0, -1):
        return a, b
    a, b = (
        masked(capacities, a, range(len(a.axes)), 0),
        masked(capacities, b, range(len(b.axes)), 1),
    )
    return a, b._replace(value=ops.where(ops.equal(b.value, 0), 1, b.value))


def _is_padded(x: Padded, axis: int) -> bool:
    return -axis <= len(x.axes) and bool(padded_factors(x.axes[axis]))


def _keeps_zeros(node: Node, operands: list[Padded], axis: int) -> bool:
    """Exporters put these between a softmax and its product, which then needs no second mask."""
    if node.op not in ("webnn.cast", "webnn.identity", "webnn.where"):
        return False
    return all(
        all(factor.fill is Fill.ZEROS for factor in padded_factors(x.axes[axis]))
        if _is_padded(x, axis)
        else uniform_value(x.value) == 0
        for x in operands[-2:]
    )


@pads(*having(Trait.NORMALIZATION), *named("reverse split tile triangular"))
def along_other_axes(capacities: Capacities, node: Node, *operands: Padded) -> list[Padded]:
    """Where one of these works along a padded axis, it has been spelled out before."""
    return beside_padding(capacities, operands[0], again(node, *operands))
