"""Mixtures of experts, with float or quantized weights.

No size in a WebNN graph can depend on the routing, so every expert runs on every token, and the
results of those that were not chosen are dropped. Activations are
[batch, experts, features, tokens], so that the weights [experts, outputs, inputs] stand on the left
of each product as they are stored.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.errors import Unsupported, require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.microsoft.block_quantized import check_bits, dequantized_rows, in_rows
from webnn_graph.ir.onnx.microsoft.fused import fast_gelu
from webnn_graph.ir.onnx.rules import MICROSOFT, refuse, rule
from webnn_graph.ir.onnx.standard.elementwise import swish
from webnn_graph.ir.onnx.standard.normalization import widened
from webnn_graph.ir.onnx.standard.sorting import top_k
from webnn_graph.ir.packing import unpacked
from webnn_graph.ir.types import pad_rank

ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "identity": lambda x: x,
    "relu": lambda x: ops.relu(x),
    "relu2": lambda x: ops.relu(x) * x,
    "gelu": fast_gelu,
    "geglu": fast_gelu,
    "silu": swish,
}
INTERLEAVED, CONCATENATED = 1, 2  # how one projection holds both the gate and the linear part


class _Projection(NamedTuple):
    weights: Value
    bias: Value | None

    def __call__(self, x: Value) -> Value:
        """Old exports declare the weights' last two axes swapped, but store the same bytes."""
        experts, inputs = self.weights.shape[0], x.shape[-2]
        outputs = self.weights.count // (experts * inputs)
        y = ops.reshape(self.weights, [experts, outputs, inputs]) @ x
        return y + ops.unsqueeze(self.bias, 2) if self.bias else y


@rule("MoE", domain=MICROSOFT)
def mixture_of_experts(
    x: Value,
    logits: Value,
    w1: Value,
    b1: Value | None,
    w2: Value,
    b2: Value | None = None,
    w3: Value | None = None,
    b3: Value | None = None,
    *,
    k: int = 1,
    normalize_routing_weights: int = 0,
    **attributes: Any,
) -> Value:
    """Each token's `k` best experts, weighted by the softmax of the router's logits."""
    logits = _per_token(logits, x)
    is_chosen = _is_chosen(logits, k)
    shares = _softmax(logits, is_chosen if normalize_routing_weights else None)
    layers = _Projection(w1, b1), _Projection(w2, b2), _Projection(w3, b3) if w3 else None
    return _mixed(x, is_chosen, shares, *layers, **attributes)


@rule("QMoE", domain=MICROSOFT)
def quantized_mixture_of_experts(
    x: Value,
    logits: Value,
    w1: Value,
    scales1: Value,
    b1: Value | None,
    w2: Value,
    scales2: Value,
    b2: Value | None = None,
    w3: Value | None = None,
    scales3: Value | None = None,
    b3: Value | None = None,
    zeros1: Value | None = None,
    zeros2: Value | None = None,
    zeros3: Value | None = None,
    shares: Value | None = None,
    *,
    k: int = 1,
    normalize_routing_weights: int = 0,
    expert_weight_bits: int = 4,
    fc1_expert_weight_bits: int = 0,
    fc2_expert_weight_bits: int = 0,
    fc3_expert_weight_bits: int = 0,
    block_size: int = 0,
    quant_type: str = "int",
    weights_prepacked: int = -1,
    accuracy_level: int = 0,
    **attributes: Any,
) -> Value:
    """As on ONNX Runtime's CPU, shares that come from the logits always sum to 1."""
    if quant_type != "int":
        raise Unsupported(f"weights in {quant_type} are not supported. Quantize to integers.")
    refuse(weights_prepacked=weights_prepacked == 1)

    def projection(
        packed: Value, scales: Value, zeros: Value | None, bias: Value | None, bits: int
    ) -> _Projection:
        weights = _dequantized(packed, scales, zeros, bits or expert_weight_bits)
        return _Projection(ops.cast(weights, x.dtype), bias)

    logits = _per_token(logits, x)
    is_chosen = _is_chosen(logits, k)
    shares = shares and _per_token(shares, x)
    if shares is None:
        shares = _softmax(logits, is_chosen)
    elif normalize_routing_weights:
        shares = ops.where(is_chosen, widened(shares), 0)
        total = ops.reduceSum(shares, axes=[2], keepDimensions=True)
        shares = ops.where(ops.equal(total, 0), 0, shares / total)
    require(scales3 or not w3, "the weights of fc3 need scales")
    first = projection(w1, scales1, zeros1, b1, fc1_expert_weight_bits)
    second = projection(w2, scales2, zeros2, b2, fc2_expert_weight_bits)
    third = projection(w3, scales3, zeros3, b3, fc3_expert_weight_bits) if w3 and scales3 else None
    return _mixed(x, is_chosen, shares, first, second, third, **attributes)


def _dequantized(packed: Value, scales: Value, zeros: Value | None, bits: int) -> Value:
    """The scales are [experts, outputs], or [experts, outputs, blocks]."""
    check_bits(bits)
    experts, outputs = scales.shape[:2]
    if zeros and zeros.rank == 2 and bits < 8:  # packed along the outputs
        zeros = ops.narrow(unpacked(zeros, bits), 1, 0, outputs)
    block_size = int(packed.count * 8 // bits // scales.count)
    rows = experts * outputs
    packed, scales = in_rows(packed, rows), in_rows(scales, rows)
    weights = dequantized_rows(packed, scales, zeros and in_rows(zeros, rows), bits, block_size)
    return ops.reshape(weights, [experts, outputs, weights.shape[1]])


def _per_token(routing: Value, x: Value) -> Value:
    """As [batch, tokens, experts]. The two stay apart, since rustnn cannot multiply free sizes."""
    return ops.reshape(routing, [*pad_rank(x.shape, 3)[:2], routing.shape[-1]])


def _is_chosen(logits: Value, k: int) -> Value:
    """Whether each expert is among a token's `k` best. Ties go to the later expert."""
    experts = logits.shape[2]
    _, from_the_end = top_k(ops.reverse(logits, axes=[2]), [k])
    chosen = experts - 1 - ops.cast(from_the_end, "int32")
    matches = ops.equal(ops.unsqueeze(chosen, 3), ops.arange(experts, "int32"))
    return ops.reduceMax(ops.cast(matches, "int32"), axes=[2]) > 0


def _softmax(logits: Value, among: Value | None) -> Value:
    logits = widened(logits)
    return ops.softmax(ops.where(among, logits, -math.inf) if among else logits, axis=2)


def _mixed(
    x: Value,
    is_chosen: Value,
    shares: Value,
    first: _Projection,
    second: _Projection,
    third: _Projection | None,
    *,
    activation_type: str = "relu",
    activation_alpha: float = 1.0,
    activation_beta: float = 0.0,
    swiglu_fusion: int = 0,
    swiglu_limit: float = math.inf,
    swiglu_limit_after_activation: int = 0,
    use_sparse_mixer: int = 0,
) -> Value:
    refuse(
        use_sparse_mixer=use_sparse_mixer,
        swiglu_limit_after_activation=swiglu_limit_after_activation,
    )
    tokens = ops.unsqueeze(ops.move_axis(ops.with_rank(x, 3), 1, 2), 1)
    gate, linear = first(tokens), third(tokens) if third else None
    if activation_type.endswith("glu") and not linear:
        gate, linear = _halves(gate, swiglu_fusion)
    if activation_type == "swiglu" and linear:
        if swiglu_limit < math.inf:
            gate = ops.clamp(gate, maxValue=swiglu_limit)
            linear = ops.clamp(linear, minValue=-swiglu_limit, maxValue=swiglu_limit)
        hidden = swish(gate, alpha=activation_alpha) * (linear + activation_beta)
    else:
        require(activation_type in ACTIVATIONS, f"there is no activation {activation_type!r}")
        hidden = ACTIVATIONS[activation_type](gate)
        hidden = hidden * linear if linear else hidden

    def by_expert(routing: Value) -> Value:
        return ops.unsqueeze(ops.move_axis(routing, 1, 2), 2)

    # A share of 0 would not hide an expert that overflows on a token that it never sees.
    weighted = widened(second(hidden)) * by_expert(widened(shares))
    total = ops.reduceSum(ops.where(by_expert(is_chosen), weighted, 0), axes=[1])
    return ops.reshape(ops.move_axis(ops.cast(total, x.dtype), 1, 2), x.shape)


def _halves(fused: Value, fusion: int) -> list[Value]:
    require(fusion in (INTERLEAVED, CONCATENATED), "a gate needs fc3, or swiglu_fusion 1 or 2")
    if fusion == CONCATENATED:
        return ops.split(fused, 2, 2)
    return [ops.narrow(fused, 2, start, fused.shape[2] - 1, 2) for start in (0, 1)]
