"""Operators that treat all places of a padded axis alike, and so need no mask."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node
from webnn_graph.ir.operator import Trait, having, named
from webnn_graph.ir.patterns import match, uniform_value
from webnn_graph.ir.types import is_float
from webnn_graph.passes.padding.capacities import Capacities
from webnn_graph.passes.padding.layouts import (
    Fill,
    Padded,
    aligned,
    holds,
    padded_factors,
    with_fill,
)
from webnn_graph.passes.padding.masks import masked
from webnn_graph.passes.padding.rules import again, beside_padding, pads


@pads(*having(Trait.ELEMENTWISE | Trait.QUANTIZATION))
def elementwise(capacities: Capacities, node: Node, *given: Padded) -> Padded:
    if node.op == "webnn.div" and not is_float(node.output.dtype):
        given = _safe_to_divide(capacities, *given)
    operands, layouts = aligned(capacities, given, [range(-len(x.axes), 0) for x in given])
    (value,) = again(node, *operands)
    axes = (
        with_fill(layouts[i], Fill.ZEROS) if _keeps_zeros(node, operands, i) else layouts[i]
        for i in range(-value.rank, 0)
    )
    return Padded(value, tuple(axes))


def _safe_to_divide(capacities: Capacities, a: Padded, b: Padded) -> tuple[Padded, Padded]:
    """Runtimes fail on a divisor of 0, and on the least integer over -1, in the padding too."""
    if uniform_value(b.value) not in (None, 0, -1):
        return a, b
    a = masked(capacities, a, range(len(a.axes)), 0)
    b = masked(capacities, b, range(len(b.axes)), 1)
    return a, b._replace(value=ops.where(ops.equal(b.value, 0), 1, b.value))


def _keeps_zeros(node: Node, operands: list[Padded], index: int) -> bool:
    """Exporters put these between a softmax and its product, which then needs no second mask."""
    if node.op not in ("webnn.cast", "webnn.identity", "webnn.where"):
        return False
    axes = [x.axes[index] if -index <= len(x.axes) else () for x in operands]
    if node.op == "webnn.where":  # where it replaces a row of NaN, it must do so in the padding too
        is_nan_guard = match(node.output, ("where", ("isNaN", "x"), 0, "x"))
        if not (is_nan_guard or holds(Fill.COPIES, axes[0])):
            return False
    return all(
        holds(Fill.ZEROS, axis) if padded_factors(axis) else uniform_value(x.value) == 0
        for x, axis in zip(operands[-2:], axes[-2:], strict=True)
    )


@pads(*having(Trait.NORMALIZATION), *named("reverse split tile triangular"))
def along_other_axes(capacities: Capacities, node: Node, *operands: Padded) -> list[Padded]:
    """Where one of these works along a padded axis, it has been spelled out before."""
    return beside_padding(capacities, operands[0], again(node, *operands))
