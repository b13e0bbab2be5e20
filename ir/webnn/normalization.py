"""Batch, instance and layer normalization."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import Trait, operator
from webnn_graph.ir.types import Array, TensorType
from webnn_graph.ir.webnn.checks import check_axes, check_rank, check_shape, float_type

EPSILON = 1e-5


def _normalized_type(input: Value, axes: Sequence[int], *parameters: Value | None) -> TensorType:
    check_axes(input, *axes)
    for parameter in parameters:
        check_shape(parameter, [input.shape[axis] for axis in axes], "a parameter")
    return TensorType(float_type(input, *parameters), input.shape)


def _along(parameter: Array, axes: Sequence[int], rank: int) -> Array:
    """A parameter whose axes are `axes` of the input, ready to broadcast."""
    padded = parameter.reshape(parameter.shape + (1,) * (rank - len(axes)))
    return np.moveaxis(padded, range(len(axes)), axes)


def _affine(x: Array, axes: Sequence[int], scale: Array | None, bias: Array | None) -> Array:
    x = x if scale is None else x * _along(scale, axes, x.ndim)
    return x if bias is None else x + _along(bias, axes, x.ndim)


def _standardized(x: Array, axes: Sequence[int], epsilon: float) -> Any:
    x = x.astype(np.result_type(x, np.float32))
    centred = x - x.mean(tuple(axes), keepdims=True)
    return centred / np.sqrt((centred * centred).mean(tuple(axes), keepdims=True) + epsilon)


@operator(Trait.NORMALIZATION)
def batchNormalization(
    input: Value,
    mean: Value,
    variance: Value,
    scale: Value | None = None,
    bias: Value | None = None,
    *,
    axis: int = 1,
    epsilon: float = EPSILON,
) -> TensorType:
    """Normalizes with a given mean and variance for each place along `axis`."""
    return _normalized_type(input, [axis], mean, variance, scale, bias)


@batchNormalization.evaluator
def _batch_normalization(
    x: Array,
    mean: Array,
    variance: Array,
    scale: Array | None = None,
    bias: Array | None = None,
    *,
    axis: int,
    epsilon: float,
) -> Array:
    centred = _affine(x, [axis], None, -mean)
    return _affine(
        centred / np.sqrt(_along(variance, [axis], x.ndim) + epsilon), [axis], scale, bias
    )


@operator(Trait.NORMALIZATION)
def instanceNormalization(
    input: Value,
    scale: Value | None = None,
    bias: Value | None = None,
    *,
    epsilon: float = EPSILON,
    layout: Literal["nchw", "nhwc"] = "nchw",
) -> TensorType:
    """Normalizes each channel of each image by its own mean and variance."""
    check_rank(input, 4)
    return _normalized_type(input, [layout.index("c")], scale, bias)


@instanceNormalization.evaluator
def _instance_normalization(
    x: Array, scale: Array | None = None, bias: Array | None = None, *, epsilon: float, layout: str
) -> Array:
    standardized = _standardized(x, [layout.index("h"), layout.index("w")], epsilon)
    return _affine(standardized, [layout.index("c")], scale, bias)


@operator(Trait.NORMALIZATION)
def layerNormalization(
    input: Value,
    scale: Value | None = None,
    bias: Value | None = None,
    *,
    axes: Sequence[int] | None = None,
    epsilon: float = EPSILON,
) -> TensorType:
    """Normalizes by the mean and variance over `axes`; by default, all but the first."""
    return _normalized_type(input, range(1, input.rank) if axes is None else axes, scale, bias)


@layerNormalization.evaluator
def _layer_normalization(
    x: Array,
    scale: Array | None = None,
    bias: Array | None = None,
    *,
    axes: Sequence[int] | None,
    epsilon: float,
) -> Array:
    axes = range(1, x.ndim) if axes is None else axes
    return _affine(_standardized(x, axes, epsilon), axes, scale, bias)
