"""Stores weights in a narrower type. The arithmetic stays as it is."""

from collections.abc import Callable
from functools import partial

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.tensors import Tensor
from webnn_graph.passes.compression.codes import BAND, Quantized, in_int4, in_int8
from webnn_graph.passes.compression.layers import VIEWS, Edit, Layer

HALF = np.finfo("float16")
MIN_CHANNEL = 8  # weights; with fewer, the scales would take back most of the saving
MIN_BLOCK = 16


def is_learned(tensor: Tensor) -> bool:
    """False for tables that were computed and must stay exact: of whole numbers, or of sines."""
    start = max(tensor.count - BAND // 8, 0) // 2
    middle = tensor.elements(start, min(start + BAND // 8, tensor.count))
    is_whole = middle.any() and (middle == np.rint(middle)).all()
    is_wave = 0.999 < np.abs(middle).max() <= 1 and np.abs(middle).mean() > 0.25
    return not (is_whole or is_wave)


def plan_storage(layer: Layer, dtype: str, block_size: int) -> Edit | None:
    """How to store the layer's weight in `dtype`, if that is smaller and can hold it."""
    tensor = layer.tensor
    if dtype == "float16":
        is_smaller = 2 * tensor.count < tensor.source_bytes
        return _store_halves if is_smaller and fits_half(tensor) else None
    if tensor.source_bytes <= tensor.count * 1.5:  # it is quantized already
        return None
    depth = tensor.shape[layer.inner_axis]
    divisors = (x for x in range(block_size, min(MIN_BLOCK, block_size) - 1, -1) if depth % x == 0)
    if dtype == "int4" and (size := next(divisors, None)):
        quantized = in_int4(tensor, layer.inner_axis, size)
    elif tensor.count >= MIN_CHANNEL * tensor.shape[layer.output_axis]:
        quantized = in_int8(tensor, layer.output_axis)
    else:
        return None
    return partial(_store_codes, quantized) if np.isfinite(quantized.scales).all() else None


def fits_half(tensor: Tensor) -> bool:
    """Whether the greatest magnitude is 0, or within the range where float16 has all its digits."""
    peak = np.max([(-block.min(), block.max()) for block in tensor.blocks()], initial=0)
    return bool(peak == 0 or float(HALF.tiny) <= peak <= float(HALF.max))


def looked_up(gather: Node, codes: Value, scales: Value) -> Value:
    """The rows that `gather` picks from an int8 table. Only those are dequantized."""
    indices = gather.operands[1]
    return ops.cast(ops.gather(codes, indices), scales.dtype) * ops.gather(scales, indices)


def _replace_weight(layer: Layer, build: Callable[[], Value]) -> None:
    """Make all that read the weight read what `build` makes, before the first of them."""
    first = node = layer.readers[0]
    waiting = set(layer.weight.users) - {first}
    while waiting and (node := node.previous).op != "return":
        if node in waiting:
            waiting.remove(first := node)
    with Builder(first):
        layer.weight.replace_with(stored := build())
    stale = list(stored.users)
    while stale:  # what is known of a view would bring the float weight back
        node = stale.pop()
        if node.op in VIEWS:
            node.output.content = None
            stale += node.output.users


def _store_halves(layer: Layer) -> None:
    halves = Value.holding(layer.tensor.astype("float16"), layer.weight.name)
    _replace_weight(layer, lambda: ops.cast(halves, layer.weight.dtype))


def _store_codes(quantized: Quantized, layer: Layer) -> None:
    is_table = all(x.op == "webnn.gather" and x in layer.readers for x in layer.weight.users)
    if is_table and quantized.codes.dtype == "int8":
        codes = Value.holding(quantized.codes, layer.weight.name)
        scales = ops.constant(quantized.scales)
        for gather in layer.readers:
            with Builder(gather):
                gather.replace_with([looked_up(gather, codes, scales)])
    else:
        _replace_weight(layer, lambda: quantized.dequantized(layer.weight.name))
