"""Operators that Chromium has, but gets wrong or fails to build with some of their options."""

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.constants import precomputed
from webnn_graph.ir.decompositions.movement import pad_axis_by_axis
from webnn_graph.ir.decompositions.resampling import resample_by_gathers
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import OPERATORS, named, options_of
from webnn_graph.ir.target import Target
from webnn_graph.ir.webnn import movement
from webnn_graph.passes.legalize.base import isolated_quirk, quirk
from webnn_graph.passes.rewriting import Replacement, rebuilt

FENCES = named("gemm matmul reshape where")  # Chromium cancels no transposes across these
GATE_AXES = {"weight": -2, "recurrentWeight": -2, "bias": -1, "recurrentBias": -1}


@quirk("no-edge-padding", "webnn.pad")
def gather_edges(node: Node, target: Target) -> Replacement:
    """Edge padding, which Chromium lacks, as a gather that repeats the first and last index."""
    is_edge = node.attrs.get("mode") == "edge"
    return pad_axis_by_axis(node.operands[0], **options_of(node)) if is_edge else None


@quirk("positions-lose-kept-axis", "webnn.argMax", "webnn.argMin")
def restore_kept_axis(node: Node, target: Target) -> Replacement:
    """Drop the axis and put it back with `reshape`.

    With `keepDimensions`, Chromium 147 drops it anyway, and later operators broadcast wrongly.
    """
    if not node.attrs.get("keepDimensions"):
        return None
    return ops.reshape(rebuilt(node, node.inputs, keepDimensions=False)[0], node.output.shape)


@isolated_quirk("softmax-loses-transposes", "webnn.softmax")
def fence_softmax(node: Node) -> Replacement:
    """A `reshape` to the same shape after a softmax, so that the transposes around it stay.

    Chromium cancels them as if it were elementwise, and leaves its axis as it is. That includes
    the transposes that it puts around convolutions and pools. Attention is fenced by its product.
    """
    if any(user.op in FENCES for user in node.output.users):
        return None
    return movement.reshape(rebuilt(node, node.inputs)[0], newShape=node.output.shape)


@quirk("nearest-rounds-otherwise", "webnn.resample2d")
def gather_nearest(node: Node, target: Target) -> Replacement:
    """Nearest-neighbour resampling as gathers, since Chromium picks other neighbours.

    Enlarging by a whole factor stays: there every way of rounding agrees.
    """
    sizes = zip(node.operands[0].shape, node.output.shape, strict=True)
    if node.attrs.get("mode") == "linear" or all(new % old == 0 for old, new in sizes):
        return None
    return resample_by_gathers(node)


@quirk("prelu-broadcasts-one-way", "webnn.prelu")
def expand_prelu_input(node: Node, target: Target) -> Replacement:
    """Expand the input to the result's shape, since Chromium 147 broadcasts only the slope."""
    x, slope = node.operands
    if x.shape == node.output.shape:
        return None
    return ops.prelu(ops.expand(x, node.output.shape), slope)


@quirk("no-ifgo-layout", "webnn.lstm", "webnn.lstmCell")
def reorder_gates(node: Node, target: Target) -> Replacement:
    """Put an LSTM's gates in the order `iofg`: Chromium 147 fails on `ifgo` with peepholes."""
    if node.attrs.get("layout") != "ifgo":
        return None

    def reordered(weights: Value, axis: int) -> Value:
        i, f, g, o = ops.split(weights, 4, axis)
        return precomputed(ops.concat([i, o, f, g], axis))

    operands = [
        reordered(x, GATE_AXES[role]) if x and role in GATE_AXES else x
        for role, x in zip(OPERATORS[node.op].operands, node.inputs, strict=False)
    ]
    return rebuilt(node, operands, layout="iofg")
