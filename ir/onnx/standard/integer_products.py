"""Matrix products and convolutions of 8-bit integers, computed exactly with WebNN's float ones."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.constants import filled
from webnn_graph.ir.errors import Remedy, Unsupported
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import MICROSOFT, is_known, known, rule
from webnn_graph.ir.onnx.standard.convolution import conv
from webnn_graph.ir.onnx.standard.matrix import matmul
from webnn_graph.ir.onnx.standard.quantization import dequantize, laid, quantize
from webnn_graph.ir.sizes import Size, upper_bound
from webnn_graph.ir.sizes.ratio import EXACT_IN_FLOAT32
from webnn_graph.ir.tensors import Tensor
from webnn_graph.ir.types import product

SPAN = 255  # the width of the range of an 8-bit type, from which a zero point is subtracted
SCANNED = 1 << 16  # weights at a time: larger temporaries cost fresh pages
# A rule runs twice, for its types and for its nodes; the weights are read once.
_GAINS: WeakKeyDictionary[Tensor, dict[Any, int]] = WeakKeyDictionary()


def _centred(x: Value, zero: Value | None, axis: int) -> Value:
    zero = zero if zero and not (is_known(zero) and not known(zero).any()) else None
    return dequantize(x, filled(zero.shape if zero else (), 1, "float32"), zero, axis=axis)


def _gain(weights: Value, zero: Value | None, depth: Size, output_axis: int) -> int:
    """The most that the weights of one sign add up to for one result, or a bound that will do."""
    bound = SPAN * upper_bound(depth)
    is_readable = is_known(weights) and weights.rank > 1 and (zero is None or is_known(zero))
    if bound * SPAN <= EXACT_IN_FLOAT32 or not is_readable or (output_axis and weights.rank > 2):
        return bound
    assert weights.content
    zeros = tuple(known(zero).ravel().tolist()) if zero else (0,)
    found = _GAINS.setdefault(weights.content, {})
    if (zeros, output_axis) not in found:
        found[zeros, output_axis] = _measured_gain(weights.content, zeros, output_axis)
    return found[zeros, output_axis]


def _measured_gain(weights: Tensor, zeros: tuple[int, ...], output_axis: int) -> int:
    rows, columns = weights.shape[0], weights.count // weights.shape[0]
    centres = np.array(zeros, weights.dtype).reshape((1, -1) if output_axis else (-1, 1))
    sums = np.zeros((2, columns if output_axis else rows), np.int64)
    step = max(SCANNED // columns, 1)
    for start in range(0, rows, step):
        run = slice(start, min(start + step, rows))
        block = weights.elements(run.start * columns, run.stop * columns).reshape(-1, columns)
        centre = np.broadcast_to(centres, (rows, columns))[run].copy()  # so that numpy vectorizes
        higher = np.maximum(block, centre)
        sides = (higher - centre).view(np.uint8), (higher - block).view(np.uint8)  # 8 bits do
        sums[:, slice(None) if output_axis else run] += [
            side.sum(1 - output_axis, np.uint32) for side in sides
        ]
    return int(sums.max())


def _exactly(apply: Callable[[Value], Value], x: Value, gain: int, span: int = SPAN) -> Value:
    """A linear map of integers that lie in a range of width `span` around 0.

    float32 holds every partial sum while `span * gain` is within 2**24, as it is for most trained
    weights. Beyond that, the digits of `x` go through the map one by one, and int32 adds them up.
    """
    if span * gain <= EXACT_IN_FLOAT32:
        return apply(x)
    digit_bits = (EXACT_IN_FLOAT32 // gain).bit_length() - 1  # the most that stay exact
    if digit_bits < 1:
        raise Unsupported(
            "its sums are too long to be exact.", Remedy("Bound their length with {}.", "max_dims")
        )
    base = 1 << digit_bits
    high = ops.floor(x * (1 / base))
    above = _exactly(apply, high, gain, span // base + 1)
    return ops.cast(above, "int32") * base + ops.cast(apply(x - high * base), "int32")


def integer_matmul(
    a: Value, a_zero: Value | None, b: Value, b_zero: Value | None, transposed: int = 0
) -> Value:
    """The exact product of two matrices of codes less their zero points, as float32 or int32."""
    weights = _centred(b, b_zero, 0 if transposed else -1)
    weights = ops.move_axis(weights, 0, 1) if transposed else weights
    gain = _gain(b, b_zero, a.shape[-1], 1 - transposed)
    return _exactly(lambda x: matmul(x, weights), _centred(a, a_zero, -2), gain)


def _conv(
    x: Value, x_zero: Value | None, w: Value, w_zero: Value | None, **attributes: Any
) -> Value:
    """The result is float32 or int32."""
    weights = _centred(w, w_zero, 0)
    gain = _gain(w, w_zero, product(w.shape[1:]), 0)
    return _exactly(lambda x: conv(x, weights, **attributes), _centred(x, x_zero, 1), gain)


def combined_scale(
    sums: Value, row_scale: Value, column_scale: Value, column_axis: int = -1
) -> Value:
    """What one unit of `sums` stands for: the scales of both factors multiplied."""
    rows, columns = laid(row_scale, -2, sums.rank), laid(column_scale, column_axis, sums.rank)
    return rows * columns


def requantized(sums: Value, scale: Value, y_scale: Value, y_zero: Value | None) -> Value:
    """Sums of products as codes with the result's scale and zero point."""
    steps = ops.cast(sums, "float32") * ops.cast(scale / y_scale, "float32")
    return quantize(steps, ops.constant(1, "float32"), y_zero)


@rule("MatMulInteger")
def matmul_integer(
    a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None
) -> Value:
    return ops.cast(integer_matmul(a, a_zero, b, b_zero), "int32")


@rule("ConvInteger")
def conv_integer(
    x: Value, w: Value, x_zero: Value | None = None, w_zero: Value | None = None, **attributes: Any
) -> Value:
    return ops.cast(_conv(x, x_zero, w, w_zero, **attributes), "int32")


@rule("QLinearMatMul")
def qlinear_matmul(
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    y_scale: Value,
    y_zero: Value,
) -> Value:
    sums = integer_matmul(a, a_zero, b, b_zero)
    return requantized(sums, combined_scale(sums, a_scale, b_scale), y_scale, y_zero)


@rule("QLinearConv")
@rule("QLinearConv", domain=MICROSOFT)
def qlinear_conv(
    x: Value,
    x_scale: Value,
    x_zero: Value,
    w: Value,
    w_scale: Value,
    w_zero: Value,
    y_scale: Value,
    y_zero: Value,
    bias: Value | None = None,
    *,
    channels_last: int = 0,
    **attributes: Any,
) -> Value:
    channels = -1 if channels_last else 1
    sums = _conv(ops.move_axis(x, channels, 1), x_zero, w, w_zero, **attributes)
    sums = sums + ops.along(ops.cast(bias, sums.dtype), 1, x.rank) if bias else sums
    y = requantized(sums, combined_scale(sums, x_scale, w_scale, 1), y_scale, y_zero)
    return ops.move_axis(y, 1, channels)
