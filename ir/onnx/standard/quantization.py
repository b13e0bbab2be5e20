"""QuantizeLinear and its relatives: per tensor, per axis and per block."""

from collections.abc import Sequence

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.protobuf.tensor_import import element_type
from webnn_graph.ir.onnx.rules import MICROSOFT, rule
from webnn_graph.ir.packing import as_float
from webnn_graph.ir.sizes import Size, assume_equal
from webnn_graph.ir.types import numpy_type, value_range, with_size

SIXTEEN_BIT_TYPES = ("int16", "uint16")  # WebNN holds them in int32, which saturates elsewhere


def filled(shape: Sequence[Size], fill: float, dtype: str) -> Value:
    """A scale or zero point that is the same everywhere. Runtimes want these to be constants."""
    if all(isinstance(size, int) for size in shape):
        element = np.array(fill).astype(numpy_type(dtype))
        return ops.constant(np.broadcast_to(element, [int(size) for size in shape]))
    return ops.full(shape, fill, dtype)


def laid(parameter: Value, axis: int, rank: int) -> Value:
    """A parameter at the rank of its tensor. A vector runs along `axis`."""
    if parameter.count == 1:
        return ops.reshape(parameter, [1] * rank)
    return (
        ops.along(parameter, axis, rank) if parameter.rank == 1 else ops.with_rank(parameter, rank)
    )


def per_element(parameter: Value, axis: int, block_size: int, extent: Size) -> Value:
    """Each block's parameter for all elements of the block."""
    blocks = parameter.shape[axis]
    if not block_size or blocks == 1:
        return parameter
    shape = with_size(parameter.shape, axis, blocks, block_size)
    repeated = ops.expand(ops.unsqueeze(parameter, axis + 1), shape)
    return ops.narrow(ops.flatten(repeated, axis, axis + 2), axis, 0, extent)


def _parameters(
    x: Value, scale: Value, zero: Value | None, dtype: str, axis: int, block_size: int
) -> tuple[Value, Value, bool]:
    """The scale and the zero point as WebNN takes them, and whether all blocks are whole."""
    scale = laid(scale, axis, x.rank)
    zero = ops.reshape(zero, scale.shape) if zero else filled(scale.shape, 0, dtype)
    if not block_size or scale.count == 1:
        return scale, zero, True
    extent, blocks = x.shape[ops.axis_of(axis, x.rank)], scale.shape[axis]
    assume_equal((extent + block_size - 1) // block_size, blocks, "the blocks and their scales")
    return scale, zero, blocks == 1 or blocks * block_size == extent


def _spread(x: Value, axis: int, block_size: int, *parameters: Value) -> list[Value]:
    if not block_size or parameters[0].count == 1:
        return list(parameters)
    axis = ops.axis_of(axis, x.rank)
    return [per_element(p, axis, block_size, x.shape[axis]) for p in parameters]


@rule("QuantizeLinear")
@rule("QuantizeLinear", domain=MICROSOFT)
def quantize(
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    dtype = zero.dtype if zero else element_type(output_dtype) if output_dtype else "uint8"
    working = element_type(precision) if precision else scale.dtype
    working = working if "float" in working else "float32"
    x, scale = ops.cast(x, working), ops.cast(scale, working)
    scale, zero, is_whole = _parameters(x, scale, zero, dtype, axis, block_size)
    if is_whole and dtype not in SIXTEEN_BIT_TYPES:
        return ops.quantizeLinear(x, scale, zero)
    scale, zero = _spread(x, axis, block_size, scale, as_float(zero))
    steps = ops.cast(ops.roundEven(x / scale), "float32") + zero
    if dtype not in SIXTEEN_BIT_TYPES:
        return quantize(steps, ops.constant(1, "float32"), ops.constant(0, dtype))
    least, most = value_range(dtype)
    return ops.cast(ops.clamp(steps, minValue=least, maxValue=most), dtype)


@rule("DequantizeLinear")
@rule("DequantizeLinear", domain=MICROSOFT)
def dequantize(
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    dtype = element_type(output_dtype) if output_dtype else scale.dtype
    scale, zero, is_whole = _parameters(x, scale, zero, x.dtype, axis, block_size)
    if is_whole:
        scale = scale if scale.dtype == dtype else ops.cast(scale, "float32")
        return ops.cast(ops.dequantizeLinear(x, scale, zero), dtype)
    scale, zero = _spread(x, axis, block_size, ops.cast(scale, "float32"), as_float(zero))
    return ops.cast((as_float(x) - zero) * scale, dtype)


@rule("DynamicQuantizeLinear")
def dynamic_quantize(x: Value) -> list[Value]:
    least, most = ops.min(ops.reduceMin(x), 0), ops.max(ops.reduceMax(x), 0)
    scale = ops.where(ops.equal(least, most), 1, (most - least) / 255)
    zero = ops.cast(ops.roundEven(ops.clamp(-least / scale, minValue=0, maxValue=255)), "uint8")
    return [quantize(x, scale, zero), scale, zero]
