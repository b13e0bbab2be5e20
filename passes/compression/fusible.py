"""Rewrites the layers of a QDQ graph into the one form that becomes an integer kernel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.decompositions.constants import filled
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.kernels import (
    BYTES,
    DEQUANTIZE,
    MAX_GAIN,
    MIN_WEIGHTS,
    QUANTIZE,
    Grid,
    activated,
    grid_of,
    is_integer_layer,
    prevent_fusion,
    rounded,
    rounded_to,
    sole_user,
)
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.tensors import ComputedTensor, Tensor
from webnn_graph.ir.types import Array, value_range
from webnn_graph.passes.base import Context
from webnn_graph.passes.compression import channels_last
from webnn_graph.passes.compression.layers import PRODUCTS, behind_views, is_named, weight_axes
from webnn_graph.passes.eliminate_common_subexpressions import EliminateCommonSubexpressions
from webnn_graph.passes.optimize.layout import transpose_chain
from webnn_graph.passes.rewriting import apply_rewrites, rebuilt, rewrite

LAYERS = (*PRODUCTS, "webnn.conv2d")
MOVES = ("webnn.maxPool2d", "webnn.reshape", "webnn.transpose")  # they commute with rounding
CLAMPS = ("webnn.relu", "webnn.clamp")
MIN_GAIN = 2.0**-31
MAX_BIAS = 2**30  # leaves room in int32 for the sum


class Weights(NamedTuple):
    """A layer's 8-bit operand, with a scale and a zero point for each output channel or for all."""

    codes: Tensor
    name: str
    order: Sequence[int]  # the axes of `codes`, as the layer reads them
    scales: Array
    zeros: Array  # for int8 codes
    divisors: Array | float = 1  # of each channel's codes, to fit `scales`

    def suit(self, dtype: str) -> bool:
        """int8 kernels want symmetric weights, and uint8 kernels one scale."""
        return not self.zeros.any() if dtype == "int8" else self.scales.size == 1


class Candidate(NamedTuple):
    """A layer that reads rounded values, and whose result is rounded."""

    node: Node
    weights: Weights
    before: Grid
    after: Grid


def make_fusible(graph: Graph, context: Context, skip: Sequence[str]) -> None:
    """Rewrite each layer that can be an integer kernel, and what lies between such layers."""
    layers = [node for node in graph if node.op in LAYERS]
    found = [x for node in layers if not is_named(node, skip) and (x := _candidate(node))]
    for node in layers:
        if is_named(node, skip) and is_integer_layer(node):
            prevent_fusion(node)
    served = {t: sum(x.weights.codes.count for x in found if x.weights.suit(t)) for t in BYTES}
    dtype = max(BYTES, key=served.__getitem__)
    if served[dtype] < MIN_WEIGHTS:
        return
    for candidate in found:
        if candidate.weights.suit(dtype) and not _is_ready(candidate, dtype):
            _rebuild(candidate, dtype)
    apply_rewrites(graph, [_move_numbers])
    apply_rewrites(graph, [transpose_chain, channels_last.sink_transpose])
    _retype_roundings(graph, dtype)
    apply_rewrites(graph, [_idle_clamp, _idle_rounding])
    graph.erase_unused()
    EliminateCommonSubexpressions().run(graph, context)


def has_fixed_scales(node: Node) -> bool:
    """Whether the model brings all that it takes to make this layer an integer kernel."""
    return node.op in LAYERS and _candidate(node) is not None


def grid_kept_by(x: Value) -> Grid | None:
    """The grid that `x` is on because it was dequantized, and since then only moved or clamped."""
    while node := producer(x, *MOVES, "webnn.relu"):
        x = node.operands[0]
    return grid_of(producer(x, DEQUANTIZE))


def _grid_awaiting(y: Value) -> Grid | None:
    """The grid that `y` is rounded to before anything but moves and clamps see it."""
    while (user := sole_user(y)) and user.op in (*MOVES, *CLAMPS):
        y = user.output
    grids = {grid_of(x) if x.op == QUANTIZE else None for x in y.users}
    return grids.pop() if len(grids) == 1 else None


def _candidate(node: Node) -> Candidate | None:
    x, _, *bias = node.operands
    options = options_of(node)
    before, after = grid_kept_by(x), _grid_awaiting(node.output)
    if not (before and after and (weights := _weights(node))) or x.content:
        return None
    if options.get("aTranspose") or (options.get("alpha", 1), options.get("beta", 1)) != (1, 1):
        return None
    channels = node.operands[1].shape[weight_axes(node)[0]]
    if bias and not (bias[0].content and bias[0].shape in ((channels,), (1, channels))):
        return None
    gains = weights.scales.astype(np.float64) * before.scale / after.scale
    if not 0 < gains.min() <= gains.max() <= MAX_GAIN:
        return None
    # A channel whose weights vanish beside its bias, or its result's step, gets coarser codes.
    least = np.maximum(np.abs(_bias(node)) / MAX_BIAS, after.scale * MIN_GAIN) / before.scale
    if not (weights.scales >= least).all():
        if weights.scales.size != least.size or weights.zeros.any() or not np.isfinite(least).all():
            return None
        scales = np.maximum(weights.scales, least).astype(np.float32)
        weights = weights._replace(scales=scales, divisors=scales / weights.scales)
    return Candidate(node, weights, before, after)


def _weights(node: Node) -> Weights | None:
    operand = node.operands[1]
    shaped = producer(operand, "webnn.reshape")  # a 1-D filter gains its height by a reshape
    source, order = behind_views(operand, range(operand.rank))
    source = shaped.operands[0] if shaped else source
    dequantize = producer(source, DEQUANTIZE)
    if not dequantize or operand.rank != (4 if node.op == "webnn.conv2d" else 2):
        return None
    codes, scales, zeros = (x.content for x in dequantize.operands)
    if not (codes and scales and zeros) or codes.dtype not in BYTES or scales.dtype != "float32":
        return None
    if shaped:
        if operand.shape != (*codes.shape[:2], 1, codes.shape[-1]):
            return None
        codes = codes.reshaped(list(map(int, operand.shape)))
    axis = order[weight_axes(node)[0]]
    if scales.count != 1 and not scales.count == scales.shape[axis] == codes.shape[axis]:
        return None
    centred = zeros.array().ravel().astype(np.int32) - (128 if codes.dtype == "uint8" else 0)
    return Weights(codes, dequantize.operands[0].name, order, scales.array().ravel(), centred)


def _bias(node: Node) -> Array:
    bias = [x.content.array().ravel() for x in node.operands[2:] if x.content]
    channels = int(node.operands[1].shape[weight_axes(node)[0]])
    return bias[0].astype(np.float64) if bias else np.zeros(channels)


def _is_ready(candidate: Candidate, dtype: str) -> bool:
    """Whether it has the form already. Rebuilding it would store a tied weight twice."""
    node = candidate.node
    return len(node.operands) == 2 and candidate.before.dtype == dtype and is_integer_layer(node)


def _rebuild(candidate: Candidate, dtype: str) -> None:
    node, _, before, after = candidate
    last = activated(node).producer
    assert last
    x = node.operands[0]
    with Builder(node):
        if node.op in PRODUCTS:
            rows = rounded(ops.flatten(x, 0, -1), before.as_type(dtype))
            weights, bias = _constants(candidate, dtype, weight_axes(node), 0)
            y = ops.gemm(rows, weights, bias if node.operands[2:] else None, bTranspose=True)
            y = ops.reshape(rounded(y, after.as_type(dtype)), node.output.shape)
        else:
            options = options_of(node)
            layout, order = options["inputLayout"], channels_last.filter_layout(node)
            axes = [options["filterLayout"].index(axis) for axis in order]
            image = rounded(channels_last.moved(x, layout, "nhwc"), before.as_type(dtype))
            operands = _constants(candidate, dtype, axes, order.index("o"))
            (y,) = rebuilt(node, [image, *operands], inputLayout="nhwc", filterLayout=order)
            y = y if last is node else rebuilt(last, [y])[0]
            y = channels_last.moved(rounded(y, after.as_type(dtype)), "nhwc", layout)
    last.replace_with([y])
    if last is not node:
        node.erase()


def _constants(candidate: Candidate, dtype: str, axes: Sequence[int], channels: int) -> list[Value]:
    """The dequantized weights, with the operand's `axes` in that order, and the bias."""
    codes, name, order, scales, zeros, divisors = candidate.weights
    permutation = [order[axis] for axis in axes]
    sign = np.uint8(0 if codes.dtype == dtype else 128)

    def arranged() -> Array:
        moved: Array = (codes.array().transpose(permutation).view(np.uint8) ^ sign).view(dtype)
        if np.ndim(divisors):
            along = [-1 if axis == channels else 1 for axis in range(moved.ndim)]
            moved = np.rint(moved / np.reshape(divisors, along)).astype(dtype)
        return moved

    shape = [codes.shape[axis] for axis in permutation]
    stored = Value.holding(ComputedTensor(dtype, shape, arranged, [codes]), name)
    zero = ops.constant(zeros + 128 + value_range(dtype)[0], dtype)
    scale, zero = (ops.along(x, channels, len(shape)) for x in (ops.constant(scales), zero))
    unit = (candidate.before.scale * scales).astype(np.float32)
    steps = ops.constant(np.rint(_bias(candidate.node) / unit), "int32")
    bias = ops.dequantizeLinear(steps, ops.constant(unit), filled(unit.shape, 0, "int32"))
    return [ops.dequantizeLinear(stored, scale, zero), bias]


@rewrite(DEQUANTIZE)
def _move_numbers(node: Node) -> Value | None:
    """`dequantize(maxPool2d(codes))` is `maxPool2d(dequantize(codes))`; likewise other moves."""
    move, grid = producer(node.operands[0], *MOVES), grid_of(node)
    if not move or not grid or node.output.content:
        return None
    codes = move.operands[0]
    parameters = (ops.reshape(x, [1] * codes.rank) for x in node.operands[1:])
    return rounded(rebuilt(move, [ops.dequantizeLinear(codes, *parameters)])[0], grid)


def _retype_roundings(graph: Graph, dtype: str) -> None:
    """Give one type to all codes that stay inside the graph, since a kernel cannot mix them."""

    @rewrite(DEQUANTIZE)
    def retyped(node: Node) -> Value | None:
        source, grid = producer(node.operands[0], QUANTIZE), grid_of(node)
        if not source or not grid or grid_of(source) != grid:
            return None
        if grid.dtype == dtype and rounded_to(node.output):
            return None
        return rounded(source.operands[0], grid.as_type(dtype))

    apply_rewrites(graph, [retyped])


@rewrite(*CLAMPS)
def _idle_clamp(node: Node) -> Value | None:
    """A relu or a clamp does nothing next to a rounding whose range is within its own."""
    x, options = node.operands[0], options_of(node)
    least = 0 if node.op == "webnn.relu" else options["minValue"]
    most = options.get("maxValue")
    for grid in filter(None, (rounded_to(x), _grid_awaiting(node.output))):
        slack = grid.scale / 4  # the bound still rounds to the end of the grid
        is_above = least is None or least <= grid.bounds[0] + slack
        if is_above and (most is None or grid.bounds[1] - slack <= most):
            return x
    return None


@rewrite(DEQUANTIZE)
def _idle_rounding(node: Node) -> Value | None:
    """Rounding twice to one grid is rounding once."""
    source, grid = producer(node.operands[0], QUANTIZE), rounded_to(node.output)
    if source and grid and rounded_to(source.operands[0]) == grid:
        return source.operands[0]
    return None
