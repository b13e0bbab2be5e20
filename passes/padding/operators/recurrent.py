"""Recurrent layers. By now one with padded steps runs forward, and its last state is unread."""

from collections.abc import Iterator

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import OPERATORS, Trait, having, options_of
from webnn_graph.ir.sizes import Size
from webnn_graph.passes.padding.capacities import Capacities
from webnn_graph.passes.padding.layouts import (
    Fill,
    Padded,
    aligned,
    compacted,
    padded_factors,
    plain_axes,
    size_of,
    with_fill,
)
from webnn_graph.passes.padding.masks import masked
from webnn_graph.passes.padding.rules import again, pads

SATURATING = 1e4  # a sigmoid of it is exactly 1


def _is_state(node: Node) -> list[bool]:
    return [name.endswith("State") for name in OPERATORS[node.op].operands]


def _reads_last_cell(node: Node) -> bool:
    return node.op == "webnn.lstm" and bool(node.outputs[1].users)


def _exact_sizes(node: Node) -> Iterator[Size]:
    x, *others = node.inputs
    for operand, is_state in zip(others, _is_state(node)[1:], strict=False):
        yield from operand.shape if operand and not is_state else ()
    activations = options_of(node)["activations"]
    is_unusual = activations and list(activations[:2]) != ["sigmoid", "tanh"]
    if x and is_unusual and _reads_last_cell(node):
        yield x.shape[0]


@pads(*having(Trait.RECURRENT), exact_sizes=_exact_sizes, keeps_copies=False)
def recurrent(capacities: Capacities, node: Node, *given: Padded | None) -> list[Padded]:
    present = {i: x for i, x in enumerate(given) if x and (i == 0 or _is_state(node)[i])}
    labels = [
        ["batch" if axis == len(x.axes) - 2 else (i, axis) for axis in range(len(x.axes))]
        for i, x in present.items()
    ]
    batched, layouts = aligned(capacities, list(present.values()), labels)
    operands = list(given)
    for i, x in zip(present, batched, strict=True):
        operands[i] = x
    options = {}
    if "steps" in node.attrs:
        operands[0] = x = compacted(capacities, batched[0], 0)
        options["steps"] = x.value.shape[0]
        if padded_factors(x.axes[0]) and _reads_last_cell(node):
            operands[:2] = _standing_still(capacities, node, x, node.operands[1])
    results = []
    for value, old in zip(again(node, *operands, **options), node.outputs, strict=True):
        axes = list(plain_axes(capacities, old.shape))
        axes[-2] = with_fill(layouts["batch"], Fill.ANYTHING)
        results.append(Padded(value, tuple(axes)))
    return results


def _standing_still(capacities: Capacities, node: Node, x: Padded, weight: Value) -> list[Padded]:
    """An LSTM's input and weight, with a further feature that is 1 in the padding.

    That feature shuts the input gate and opens the forget gate, so the cell keeps its last state.
    """
    dtype, options = weight.dtype, options_of(node)
    is_padding = ops.cast(~capacities.is_valid(size_of(x.axes[0])), dtype)
    feature = ops.expand(ops.along(is_padding, 0, 3), [*x.value.shape[:2], 1])
    gates = [{"i": -SATURATING, "f": SATURATING}.get(gate, 0) for gate in options["layout"]]
    column = ops.constant(np.repeat(gates, options["hiddenSize"]).reshape(1, -1, 1), dtype)
    features = ops.concat([masked(capacities, x, [0], 0).value, feature], 2)
    return [Padded(features, ()), Padded(ops.concat([weight, column], 2), ())]
