"""Fourier transforms, as products with a table, and the filter bank that goes with them."""

import math

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.movement import margins
from webnn_graph.ir.errors import Unsupported, require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.fourier_rounding import LONGEST_PROBED, biased_table
from webnn_graph.ir.onnx.protobuf.tensor_import import element_type
from webnn_graph.ir.onnx.rules import Argument, opset, rule, scalar, sizes
from webnn_graph.ir.onnx.standard.convolution import conv
from webnn_graph.ir.onnx.standard.interpolation import ramp
from webnn_graph.ir.sizes import Size, assume_at_least
from webnn_graph.ir.tensors import MAX_COMPUTED_BYTES
from webnn_graph.ir.webnn.checks import check_rank, check_shape

LONGEST_TRANSFORM = 1 << 14  # its table has 2**29 elements


def _roots_of_unity(length: Size) -> list[Value]:
    """The cosines and the sines of the fractions of a turn."""
    if isinstance(length, int):
        exact = np.arange(length) * (math.tau / length)
        return [ops.constant(f(exact), "float32") for f in (np.cos, np.sin)]
    angles = ramp(length) / length * math.tau
    return [ops.cos(angles), ops.sin(angles)]


def _fourier_table(x: Value, length: Size, rows: Size, columns: Size, inverse: int) -> Value:
    """What each part of each element of `x` adds to each result: [rows, parts, columns, 2]."""
    parts = x.shape[-1]
    require(parts in (1, 2), "the last axis must hold a real or a complex number")
    assume_at_least(length, 1, "the length of a Fourier transform")
    assume_at_least(LONGEST_TRANSFORM, length, "the longest Fourier transform that is supported")
    if parts == 1 and not inverse and isinstance(length, int) and length <= LONGEST_PROBED:
        return ops.constant(biased_table(length)[:, None, : int(columns)], x.dtype)
    turns = ops.positions([rows, 1], 0, "int32") * ops.arange(columns, "int32")
    phases = turns - turns / length * length
    cos, sin = _roots_of_unity(length)
    sin = sin if inverse else -sin
    factors = [ops.stack([cos, sin], 1), ops.stack([-sin, cos], 1)][: int(parts)]
    return ops.stack([ops.take(ops.cast(factor, x.dtype), phases) for factor in factors], 1)


def _size(argument: Argument) -> Size:
    elements = sizes(argument)
    require(len(elements) == 1, "a length must be one number")
    return elements[0]


@rule("DFT")
def dft(
    x: Value,
    dft_length: Value | None = None,
    given_axis: Value | None = None,
    *,
    axis: int = 1,
    inverse: int = 0,
    onesided: int = 0,
) -> Value:
    if opset() >= 20:
        axis = scalar(given_axis or -2)
    axis = ops.axis_of(axis, x.rank)
    require(axis < x.rank - 1, "the last axis holds the parts of complex numbers")
    is_to_real = inverse and onesided
    extent = x.shape[axis]
    length = _size(dft_length) if dft_length else 2 * (extent - 1) if is_to_real else extent
    half = length // 2 + 1
    rows, columns = (half, length) if is_to_real else (length, half if onesided else length)
    table = _fourier_table(x, length, rows, columns, inverse)
    if is_to_real:  # each bin also stands for its mirror image, unless it is its own
        bins = ops.positions(table.shape, 0, "int32")
        is_paired = (bins > 0) & (bins * 2 < length)
        table = ops.narrow(table, 3, 0, 1) * (ops.cast(is_paired, x.dtype) + 1)
    signals = margins(ops.move_axis(x, axis, -2), [0, 0], [rows - extent, 0])
    matrix = ops.flatten(ops.flatten(table / length if inverse else table, 2), 0, 2)
    y = ops.flatten(ops.flatten(signals, x.rank - 2), 0, x.rank - 2) @ matrix
    return ops.move_axis(ops.reshape(y, (*signals.shape[:-2], *table.shape[2:])), -2, axis)


@rule("STFT")
def stft(
    signal: Value,
    frame_step: Value,
    window: Value | None = None,
    frame_length: Value | None = None,
    *,
    onesided: int = 1,
) -> Value:
    if signal.rank == 2:  # as PyTorch exports it
        signal = ops.unsqueeze(signal, 2)
    check_rank(signal, 3)
    length = _size(frame_length) if frame_length else window.count if window else signal.shape[1]
    check_shape(window, [length], "the window")
    bins = length // 2 + 1 if onesided else length
    table = ops.flatten(_fourier_table(signal, length, length, bins, inverse=0), 2)
    filters = ops.transpose(table, [2, 1, 0])
    filters = filters * window if window else filters
    y = conv(ops.move_axis(signal, 2, 1), filters, strides=[scalar(frame_step)])
    return ops.reshape(ops.move_axis(y, 1, 2), (y.shape[0], y.shape[2], bins, 2))


@rule("MelWeightMatrix")
def mel_weight_matrix(
    num_mel_bins: Value,
    dft_length: Value,
    sample_rate: Value,
    lower_edge_hertz: Value,
    upper_edge_hertz: Value,
    *,
    output_datatype: int = 1,
) -> Value:
    filters, length, rate = scalar(num_mel_bins), scalar(dft_length), scalar(sample_rate)
    require(min(filters, length, rate) > 0, "the counts and the sample rate must be positive")
    if filters * length > MAX_COMPUTED_BYTES // 64:
        raise Unsupported(f"a matrix of {filters} filters on {length} samples is too large")
    # Edges that are evenly spaced in mels are evenly spaced in log(1 + hertz / 700).
    low, high = (np.log1p(scalar(hertz) / 700) for hertz in (lower_edge_hertz, upper_edge_hertz))
    edges = 700 * np.expm1(np.linspace(low, high, filters + 2, endpoint=False))
    edges = (length + 1) * edges // rate
    left, peak, right = edges[:-2], edges[1:-1], edges[2:]
    bins = np.arange(length // 2 + 1)[:, None]
    flank = np.where(bins < peak, peak - left, right - peak).clip(min=1)
    return ops.constant((1 - abs(bins - peak) / flank).clip(min=0), element_type(output_datatype))
