"""Operators that rustnn drops parts of, or computes differently."""

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions import recurrence
from webnn_graph.ir.decompositions.layers import laid_along, parameter_axes, plus_addend
from webnn_graph.ir.decompositions.movement import split_by_slices
from webnn_graph.ir.decompositions.quantization import per_element, quantization_by_arithmetic
from webnn_graph.ir.decompositions.resampling import resample_by_gathers
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import OPERATORS, Trait, having, options_of
from webnn_graph.ir.target import Target
from webnn_graph.passes.legalize.base import isolated_quirk, quirk
from webnn_graph.passes.legalize.general.pools import pad_pools_explicitly
from webnn_graph.passes.rewriting import Replacement, rebuilt

BEYOND_ANY_BYTE = 512
WHOLE_IMAGE = {
    "webnn.averagePool2d": "reduceMean",
    "webnn.maxPool2d": "reduceMax",
    "webnn.l2Pool2d": "reduceL2",
}


@quirk("drops-optional-operands", "webnn.gemm", *having(Trait.NORMALIZATION))
def apply_optional_operands_apart(node: Node, target: Target) -> Value | None:
    """rustnn ignores a scale, a bias and gemm's `c`, so `mul` and `add` apply them."""
    required = OPERATORS[node.op].required_operands
    if len(node.inputs) <= required:
        return None
    x = rebuilt(node, node.inputs[:required])[0]
    if node.op == "webnn.gemm":
        return plus_addend(x, node)
    scale, bias = (*node.inputs[required:], None)[:2]
    axes = parameter_axes(node)
    x = x * laid_along(scale, axes, x.rank) if scale else x
    return x + laid_along(bias, axes, x.rank) if bias else x


@quirk("static-blocks", *having(Trait.QUANTIZATION))
def quantize_dynamic_blocks(node: Node, target: Target) -> Value | None:
    """rustnn takes blocks only in a static tensor, so the others become arithmetic."""
    x, scale, _ = node.operands
    has_blocks = any(n not in (1, extent) for n, extent in zip(scale.shape, x.shape, strict=True))
    return quantization_by_arithmetic(node) if has_blocks and not x.known_type.is_static else None


@quirk("no-recurrent-operators", *having(Trait.RECURRENT))
def unroll_recurrence(node: Node, target: Target) -> list[Value]:
    """rustnn gets most options of recurrent layers wrong, so each step is spelled out."""
    return recurrence.decompose(node.op.removeprefix("webnn."), node.inputs, node.attrs)


@quirk("no-split", "webnn.split")
def slice_each_part(node: Node, target: Target) -> list[Value]:
    """rustnn loses the shapes and types of a split's parts, so each becomes a slice."""
    return split_by_slices(node)


@quirk("resamples-from-corners", "webnn.resample2d")
def resample_from_centres(node: Node, target: Target) -> Value | None:
    """Corners and centres agree for whole factors, and rustnn rounds no other factor right."""
    x, axes = node.operands[0], list(node.attrs.get("axes", (2, 3)))
    if x.dtype != "float32" or axes != [2, 3]:
        return resample_by_gathers(node)
    if "sizes" not in node.attrs:
        is_right = all(scale % 1 == 0 for scale in node.attrs.get("scales", ()))
    else:
        sides = zip(x.shape, node.output.shape, strict=True)
        is_right = x.known_type.is_static and (
            node.attrs.get("mode") == "linear" or all(new % old == 0 for old, new in sides)
        )
    return None if is_right else resample_by_gathers(node)


@quirk("onnx-pooling", *WHOLE_IMAGE)
def pool_as_specified(node: Node, target: Target) -> Replacement:
    """ONNX drops a window that starts in the padding, and wants a static window that exceeds it."""
    options = options_of(node)
    window, padding = options["windowDimensions"], options["padding"] or [0] * 4
    if window is None and not any(padding):
        axes = [options["layout"].index(side) for side in "hw"]
        reduce = OPERATORS[f"webnn.{WHOLE_IMAGE[node.op]}"]
        return reduce.results(node.operands[0], axes=axes, keepDimensions=True)
    rounds_up = options["outputShapeRounding"] == "ceil" or options["outputSizes"]
    loses_dilations = node.op != "webnn.maxPool2d" and max(options["dilations"] or [1]) > 1
    is_mostly_padding = not window or max(padding[:2]) >= window[0] or max(padding[2:]) >= window[1]
    if rounds_up or loses_dilations or is_mostly_padding:
        return pad_pools_explicitly(node, target)
    return None


@isolated_quirk("quantize-overflows", "webnn.quantizeLinear")
def bound_quantized_values(node: Node) -> Value:
    """rustnn passes through int32 before it saturates, which huge values do not survive."""
    x, scale, zero = node.operands
    reach = ops.abs(per_element(scale, x)) * BEYOND_ANY_BYTE
    return ops.quantizeLinear(ops.min(ops.max(x, -reach), reach), scale, zero)
