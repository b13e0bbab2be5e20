"""The normalizations. Their statistics are taken in float32, since squares overflow float16."""

from collections.abc import Sequence

from webnn_graph.ir import ops
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import output_count, rule
from webnn_graph.ir.types import product


def widened(x: Value) -> Value:
    """float16 as float32, in which squares and sums do not overflow."""
    return ops.cast(x, "float32") if x.dtype == "float16" else x


def _trailing_axes(x: Value, axis: int) -> list[int]:
    """The axes from `axis` on."""
    return list(range(ops.axis_of(axis, x.rank), x.rank))


def _mean(x: Value, axes: Sequence[int]) -> Value:
    return ops.reduceMean(x, axes=axes, keepDimensions=True)


def _moments(x: Value, axes: Sequence[int]) -> tuple[Value, Value]:
    mean = _mean(wide := widened(x), axes)
    centred = wide - mean
    return mean, _mean(centred * centred, axes)


def _per_channel(x: Value, scale: Value, bias: Value) -> Value:
    return x * ops.along(scale, 1, x.rank) + ops.along(bias, 1, x.rank)


@rule("LayerNormalization")
def layer_normalization(
    X: Value,
    Scale: Value,
    B: Value | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> list[Value]:
    axes = _trailing_axes(X, axis)
    Scale, B = ops.cast(Scale, X.dtype), B and ops.cast(B, X.dtype)
    if all(x is None or x.shape == X.shape[axes[0] :] for x in (Scale, B)):
        result = ops.layerNormalization(X, Scale, B, axes=axes, epsilon=epsilon)
    else:
        result = ops.layerNormalization(X, axes=axes, epsilon=epsilon) * Scale
        result = result if B is None else result + B
    return [result] if output_count() == 1 else [result, *layer_statistics(X, axis, epsilon)]


def layer_statistics(x: Value, axis: int, epsilon: float) -> list[Value]:
    """The mean and the inverse standard deviation over the axes from `axis` on."""
    mean, variance = _moments(x, _trailing_axes(x, axis))
    return [mean, ops.reciprocal(ops.sqrt(variance + epsilon))]


def root_mean_square(x: Value, axis: int, epsilon: float) -> Value:
    """Over the axes from `axis` on."""
    wide = widened(x)
    return ops.sqrt(_mean(wide * wide, _trailing_axes(x, axis)) + epsilon)


@rule("RMSNormalization")
def rms_normalization(
    X: Value, scale: Value, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Value:
    x = widened(X)
    return ops.cast(x / root_mean_square(x, axis, epsilon), scale.dtype) * scale


@rule("BatchNormalization")
def batch_normalization(
    X: Value,
    scale: Value,
    B: Value,
    input_mean: Value,
    input_var: Value,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    spatial: int = 1,
) -> list[Value]:
    x = ops.flatten(X, 1) if X.rank == 1 or not spatial else X
    mean, variance, running = input_mean, input_var, []
    if training_mode:
        moments = _moments(x, [axis for axis in range(x.rank) if axis != 1])
        mean, variance = (ops.cast(ops.flatten(m), input_mean.dtype) for m in moments)
        pairs = (input_mean, mean), (input_var, variance)
        running = [old * momentum + new * (1 - momentum) for old, new in pairs]
    x = x if x.dtype == variance.dtype == scale.dtype else widened(x)
    parameters = (ops.cast(ops.flatten(p), x.dtype) for p in (mean, variance, scale, B))
    result = ops.batchNormalization(x, *parameters, epsilon=epsilon)
    return [ops.reshape(ops.cast(result, X.dtype), X.shape), *running]


@rule("InstanceNormalization")
def instance_normalization(input: Value, scale: Value, B: Value, *, epsilon: float = 1e-5) -> Value:
    if input.rank == 4:
        return ops.instanceNormalization(input, scale, B, epsilon=epsilon)
    normalized = ops.layerNormalization(input, axes=_trailing_axes(input, 2), epsilon=epsilon)
    return _per_channel(normalized, scale, B)


@rule("GroupNormalization")
def group_normalization(
    X: Value,
    scale: Value,
    bias: Value,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Value:
    batch, channels, *rest = X.shape
    grouped = ops.reshape(X, [batch, num_groups, channels // num_groups * product(rest)])
    normalized = ops.layerNormalization(grouped, axes=[2], epsilon=epsilon)
    if scale.shape != (channels,):  # opset 18 scales each group
        return ops.reshape(_per_channel(normalized, scale, bias), X.shape)
    return _per_channel(ops.reshape(normalized, X.shape), scale, bias)


@rule("LpNormalization")
def lp_normalization(input: Value, *, axis: int = -1, p: int = 2) -> Value:
    require(p in (1, 2), "p must be 1 or 2")
    x, reduce = widened(input), ops.reduceL1 if p == 1 else ops.reduceL2
    norm = reduce(x, axes=[ops.axis_of(axis, x.rank)], keepDimensions=True)
    return ops.cast(x / ops.where(ops.equal(norm, 0), 1, norm), input.dtype)
