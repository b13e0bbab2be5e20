"""Linear quantization: per tensor, per axis or per block, as the shape of the scale says."""

from typing import Any

import numpy as np

from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import Trait, operator
from webnn_graph.ir.sizes import assume_equal
from webnn_graph.ir.types import Array, TensorType, is_float, value_range
from webnn_graph.ir.webnn.checks import check_rank, check_shape, common_type, float_type


def _check_blocks(input: Value, scale: Value, zeroPoint: Value) -> None:
    require(not is_float(zeroPoint.dtype), "zeroPoint must be an integer")
    check_rank(scale, input.rank, "scale")
    check_shape(zeroPoint, scale.shape, "zeroPoint")
    for extent, blocks in zip(input.shape, scale.shape, strict=True):
        assume_equal(extent // blocks * blocks, extent, "an axis and its whole blocks")


def _per_element(parameter: Array, x: Array) -> Array:
    for axis, (blocks, extent) in enumerate(zip(parameter.shape, x.shape, strict=True)):
        if blocks not in (1, extent):
            parameter = parameter.repeat(extent // blocks, axis)
    return parameter


@operator(Trait.QUANTIZATION)
def quantizeLinear(input: Value, scale: Value, zeroPoint: Value) -> TensorType:
    """`round(input / scale) + zeroPoint`, saturated to the type of `zeroPoint`."""
    float_type(input, scale)
    _check_blocks(input, scale, zeroPoint)
    return TensorType(zeroPoint.dtype, input.shape)


@quantizeLinear.evaluator
def _quantize(x: Array, scale: Array, zero: Array) -> Any:
    steps = np.rint(x / _per_element(scale, x)) + _per_element(zero, x).astype(np.float64)
    return np.clip(steps, *value_range(zero.dtype.name))


@operator(Trait.QUANTIZATION)
def dequantizeLinear(input: Value, scale: Value, zeroPoint: Value) -> TensorType:
    """`(input - zeroPoint) * scale`. Both have the input's rank, and one element for each block."""
    common_type(input, zeroPoint)
    _check_blocks(input, scale, zeroPoint)
    return TensorType(float_type(scale), input.shape)


@dequantizeLinear.evaluator
def _dequantize(x: Array, scale: Array, zero: Array) -> Any:
    wide = np.int64 if x.dtype == np.uint32 else np.int32
    steps = x.astype(wide) - _per_element(zero, x).astype(wide)
    return steps.astype(np.float32) * _per_element(scale, x)


dequantizeLinear.folds = False  # quantized weights stay quantized, however small
