"""Quantization for runtimes that are slow or inexact with it. Weights stay small on disk."""

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.constants import precomputed
from webnn_graph.ir.decompositions.quantization import quantization_by_arithmetic
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.kernels import (
    DEQUANTIZE,
    grid_of,
    integer_roundings,
    is_integer_layer,
    prevent_fusion,
    rounded_to,
)
from webnn_graph.ir.operator import Trait, having, named
from webnn_graph.ir.packing import SIGN_BITS, NibbleTensor, bytes_of
from webnn_graph.ir.patterns import producer, uniform_value
from webnn_graph.ir.target import Target
from webnn_graph.ir.tensors import DerivedTensor
from webnn_graph.ir.types import fits, value_range
from webnn_graph.passes.legalize.base import graph_quirk, quirk
from webnn_graph.passes.rewriting import Rewrite, apply_rewrites, rewrite


@graph_quirk("inexact-quantization")
def spell_out_for_activations(graph: Graph, target: Target) -> None:
    """Quantize and dequantize activations with plain arithmetic.

    Chromium rounds ties away from 0, and fuses what lies between the two into integer kernels
    whose results differ. A graph with integer layers keeps its roundings, for their speed; there
    only the operators whose kernels are within one step are left to fuse.
    """
    roundings = integer_roundings(graph) if target.integer_kernels else []
    kept = {x for node in roundings for x in (node, *node.output.users)}
    for node in filter(_would_fuse_inexactly, roundings):
        prevent_fusion(node)
    for cure in _round_trip_in_floats, _spelled_out:
        apply_rewrites(graph, [_sparing(kept, cure)])


def _sparing(kept: set[Node], cure: Rewrite) -> Rewrite:
    return Rewrite(cure.ops, lambda node: None if node in kept else cure.function(node))


def _would_fuse_inexactly(rounding: Node) -> bool:
    source = rounding.operands[0].producer
    activation = producer(rounding.operands[0], "webnn.relu", "webnn.clamp")
    before = activation and activation.operands[0].producer
    if before and not rounded_to(before.output):
        source = before
    if not source or not any(producer(x, DEQUANTIZE) for x in source.operands):
        return False
    if source.op in named("add mul") and not all(producer(x, DEQUANTIZE) for x in source.operands):
        return False
    grids = set(map(rounded_to, source.operands))
    if source.op in named("concat maxPool2d reshape transpose"):
        return grids != {grid_of(rounding)}
    is_arithmetic = source.op in named("add mul") and None not in grids and source is not before
    return not (is_arithmetic or is_integer_layer(source))


@rewrite("webnn.dequantizeLinear")
def _round_trip_in_floats(node: Node) -> Value | None:
    """`dequantize(quantize(x))` as a rounding and a clamp: the way through integers is slow."""
    codes, scale, zero = node.operands
    source = producer(codes, "webnn.quantizeLinear")
    if not source or not fits(value_range(codes.dtype), "float32"):
        return None
    x, first_scale, first_zero = source.operands
    if scale.count != 1 or first_scale.count != 1:
        return None
    least, most = value_range(codes.dtype)
    steps = _as_float(ops.roundEven(x / first_scale)) + _as_float(first_zero)
    levels = ops.clamp(steps, minValue=least, maxValue=most)
    return ops.cast((levels - _as_float(zero)) * _as_float(scale), scale.dtype)


def _as_float(x: Value) -> Value:
    return ops.cast(x, "float32")


@rewrite(*having(Trait.QUANTIZATION))
def _spelled_out(node: Node) -> Value | None:
    scale = node.operands[1]
    is_weight = node.op == DEQUANTIZE and all(x.content for x in node.operands)
    number = uniform_value(scale)
    fails_to_build = scale.count == 1 and (number is None or number <= 0)
    return None if is_weight and not fails_to_build else quantization_by_arithmetic(node)


@quirk("no-uint4-weights", "webnn.dequantizeLinear")
def shift_to_int4(node: Node, target: Target) -> Value | None:
    """Store uint4 weights, which Chromium lacks, as int4: codes and zero points both drop by 8.

    Widening them to uint8 would double the download.
    """
    codes, scale, zero = node.operands
    if codes.dtype != "uint4" or not (codes.content and zero.content):
        return None
    return ops.dequantizeLinear(_shifted(codes), scale, _shifted(zero))


def _shifted(codes: Value) -> Value:
    assert codes.content
    packed = bytes_of(codes.content)
    flipped = DerivedTensor("uint8", packed.shape, lambda *run: packed.elements(*run) ^ SIGN_BITS)
    return Value.holding(NibbleTensor("int4", codes.content.shape, flipped), codes.name)


@quirk("slow-quantized-weights", "webnn.dequantizeLinear")
def dequantize_constants_only(node: Node, target: Target) -> Value | None:
    """Make plain constants of the operands of a weight's `dequantizeLinear`.

    The module then expands the weight once, as it builds. Chromium would do so in every run.
    """
    if all(x.is_constant for x in node.operands) or not all(x.content for x in node.operands):
        return None
    return ops.dequantizeLinear(*map(precomputed, node.operands))
