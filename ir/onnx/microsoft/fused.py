"""What ONNX Runtime's optimizers fuse: activations, normalizations and products."""

from collections.abc import Sequence
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import MICROSOFT, RULES, output_count, rule
from webnn_graph.ir.onnx.standard.convolution import causal_conv_with_state, conv
from webnn_graph.ir.onnx.standard.elementwise import gelu, swish
from webnn_graph.ir.onnx.standard.matrix import gemm, matmul
from webnn_graph.ir.onnx.standard.normalization import (
    group_normalization,
    layer_statistics,
    rms_normalization,
    root_mean_square,
)

# The attributes of each activation that can be fused, in the order of its parameters.
ACTIVATIONS = {
    **dict.fromkeys(("Relu", "Sigmoid", "Softplus", "Softsign", "Tanh", "HardSwish"), ()),
    **dict.fromkeys(("Elu", "LeakyRelu", "ThresholdedRelu"), ("alpha",)),
    "Clip": ("min", "max"),
    "HardSigmoid": ("alpha", "beta"),
    "Selu": ("alpha", "gamma"),
}


def _plus(x: Value, addend: Value | None) -> Value:
    return x + addend if addend else x


@rule("Gelu", "BiasGelu", domain=MICROSOFT)
def bias_gelu(x: Value, bias: Value | None = None) -> Value:
    return gelu(_plus(x, bias))


@rule("FastGelu", domain=MICROSOFT)
def fast_gelu(x: Value, bias: Value | None = None) -> Value:
    return gelu(_plus(x, bias), approximate="tanh")


@rule("QuickGelu", domain=MICROSOFT)
def quick_gelu(x: Value, *, alpha: float = 1.702) -> Value:
    return swish(x, alpha=alpha)


@rule("BiasSplitGelu", domain=MICROSOFT)
def bias_split_gelu(x: Value, bias: Value) -> Value:
    values, gates = ops.split(x + bias, 2, -1)
    return values * gelu(gates)


@rule("BiasAdd", domain=MICROSOFT)
def bias_add(x: Value, bias: Value, skip: Value) -> Value:
    return x + bias + skip


def _layer_normalized(x: Value, gamma: Value, beta: Value | None, epsilon: float) -> Value:
    gamma, beta = ops.cast(gamma, x.dtype), beta and ops.cast(beta, x.dtype)
    return ops.layerNormalization(x, gamma, beta, axes=[x.rank - 1], epsilon=epsilon)


@rule("SimplifiedLayerNormalization")
@rule("SimplifiedLayerNormalization", domain=MICROSOFT)
def simplified_layer_normalization(
    x: Value, scale: Value, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> list[Value]:
    y = rms_normalization(x, scale, axis=axis, epsilon=epsilon)
    return [y] if output_count() == 1 else [y, ops.reciprocal(root_mean_square(x, axis, epsilon))]


@rule("SkipLayerNormalization", domain=MICROSOFT)
def skip_layer_normalization(
    x: Value,
    skip: Value,
    gamma: Value,
    beta: Value | None = None,
    bias: Value | None = None,
    *,
    epsilon: float = 1e-12,
) -> list[Value]:
    total = _plus(x + skip, bias)
    mean, spread = layer_statistics(total, -1, epsilon)
    return [_layer_normalized(total, gamma, beta, epsilon), mean, spread, total]


@rule("SkipSimplifiedLayerNormalization", domain=MICROSOFT)
def skip_simplified_layer_normalization(
    x: Value, skip: Value, gamma: Value, bias: Value | None = None, *, epsilon: float = 1e-12
) -> list[Value]:
    total = _plus(x + skip, bias)
    spread = ops.reciprocal(root_mean_square(total, -1, epsilon))
    y = rms_normalization(total, gamma, epsilon=epsilon)
    return [y, ops.full(spread.shape, 0, spread.dtype), spread, total]


@rule("EmbedLayerNormalization", domain=MICROSOFT)
def embed_layer_normalization(
    ids: Value,
    segment_ids: Value | None,
    words: Value,
    places: Value,
    segments: Value | None,
    gamma: Value,
    beta: Value,
    mask: Value | None = None,
    positions: Value | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
) -> list[Value]:
    batch, length = ids.shape
    placed = ops.take(places, positions) if positions else ops.narrow(places, 0, 0, length)
    total = _plus(
        ops.take(words, ids) + placed, segments and segment_ids and ops.take(segments, segment_ids)
    )
    if mask:
        lengths = ops.reduceSum(ops.cast(ops.equal(mask, 1), "int32"), axes=[1])
    else:
        lengths = ops.full([batch], 0, "int32")
    return [_layer_normalized(total, gamma, beta, epsilon), lengths, total]


@rule("GroupNorm", domain=MICROSOFT)
def group_norm(
    x: Value,
    gamma: Value,
    beta: Value,
    *,
    groups: int,
    activation: int,
    channels_last: int = 1,
    epsilon: float = 1e-5,
) -> Value:
    channels = -1 if channels_last else 1
    gamma, beta = ops.cast(gamma, x.dtype), ops.cast(beta, x.dtype)
    y = group_normalization(
        ops.move_axis(x, channels, 1), gamma, beta, num_groups=groups, epsilon=epsilon
    )
    return ops.move_axis(swish(y) if activation else y, 1, channels)


@rule("SkipGroupNorm", domain=MICROSOFT)
def skip_group_norm(
    x: Value, gamma: Value, beta: Value, skip: Value, bias: Value | None = None, **attributes: Any
) -> list[Value]:
    if not attributes.get("channels_last", 1):
        raise Unsupported("only channels_last is supported")
    total = _plus(x + (ops.unsqueeze(skip, 1, 2) if skip.rank == 2 else skip), bias)
    return [group_norm(total, gamma, beta, **attributes), total]


@rule("FusedMatMul", "TransposeMatMul", domain=MICROSOFT)
def fused_matmul(
    a: Value,
    b: Value,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Value:
    def arranged(x: Value, batch: int, matrix: int) -> Value:
        x = ops.move_axis(x, 0, -2) if batch else x
        return ops.move_axis(x, -1, -2) if matrix and x.rank > 1 else x

    y = matmul(arranged(a, transBatchA, transA), arranged(b, transBatchB, transB))
    return y if alpha == 1 else y * alpha


def _activated(x: Value, activation: str, parameters: dict[str, float]) -> Value:
    if not activation:
        return x
    if activation not in ACTIVATIONS:
        raise Unsupported(f"the activation {activation!r} is not supported")
    y = RULES[f"onnx.{activation}"](x, **parameters)
    assert isinstance(y, Value)
    return y


@rule("FusedGemm", domain=MICROSOFT)
def fused_gemm(*inputs: Value, activation: str = "", **attributes: Any) -> Value:
    own = [name for name in attributes if name.startswith("activation_")]
    parameters = {name.removeprefix("activation_"): attributes.pop(name) for name in own}
    return _activated(gemm(*inputs, **attributes), activation, parameters)


@rule("FusedConv", domain=MICROSOFT)
def fused_conv(
    x: Value,
    w: Value,
    bias: Value | None = None,
    addend: Value | None = None,
    *,
    activation: str = "",
    activation_params: Sequence[float] = (),
    **attributes: Any,
) -> Value:
    parameters = dict(zip(ACTIVATIONS.get(activation, ()), activation_params, strict=False))
    return _activated(_plus(conv(x, w, bias, **attributes), addend), activation, parameters)


@rule("NhwcConv", domain=MICROSOFT)
def channels_last_conv(x: Value, w: Value, bias: Value | None = None, **attributes: Any) -> Value:
    y = conv(ops.move_axis(x, -1, 1), ops.move_axis(w, -1, 1), bias, **attributes)
    return ops.move_axis(y, 1, -1)


@rule("CausalConvWithState", domain=MICROSOFT)
def causal_conv_in_either_layout(
    x: Value,
    w: Value,
    bias: Value | None = None,
    past: Value | None = None,
    *,
    ndim: int = 1,
    channels_last: int = 0,
    state_window: int = 0,
    **attributes: Any,
) -> list[Value]:
    """The standard operator, whose channels may also come last, on any number of axes."""
    if ndim != 1 or state_window:
        raise Unsupported("only ndim=1 without a state_window is supported")
    if not channels_last:
        return causal_conv_with_state(x, w, bias, past, **attributes)

    def channels_first(tokens: Value) -> Value:
        return ops.move_axis(ops.flatten(tokens, 2), 2, 1)

    past = past and channels_first(past)
    return [
        ops.reshape(ops.move_axis(y, 1, 2), [y.shape[0], y.shape[2], *x.shape[2:]])
        for y in causal_conv_with_state(channels_first(x), w, bias, past, **attributes)
    ]
