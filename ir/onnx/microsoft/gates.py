"""The gates that exporters fuse around linear attention and shared experts."""

from webnn_graph.ir import ops
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import MICROSOFT, rule
from webnn_graph.ir.onnx.standard.elementwise import swish
from webnn_graph.ir.onnx.standard.normalization import rms_normalization, widened


@rule("LinearAttentionGate", domain=MICROSOFT)
def linear_attention_gate(
    a: Value, dt_bias: Value, decay_scale: Value, b: Value | None = None
) -> list[Value]:
    """The decay of gated DeltaNet and, given `b`, its update rate."""
    decay = ops.cast(decay_scale * ops.softplus(widened(a) + dt_bias), a.dtype)
    return [decay, ops.sigmoid(b)] if b else [decay]


@rule("GatedRMSNorm", domain=MICROSOFT)
def gated_rms_norm(
    x: Value, scale: Value, gate: Value, *, activation: str = "silu", epsilon: float = 1e-5
) -> Value:
    """The last axis holds several heads, each as long as `scale`, which are normalized apart."""
    require(activation in ("silu", "swish", "sigmoid"), f"there is no activation {activation!r}")
    heads = ops.reshape(x, [*x.shape[:-1], x.shape[-1] // scale.count, scale.count])
    normalized = ops.reshape(rms_normalization(heads, widened(scale), epsilon=epsilon), x.shape)
    opened = ops.sigmoid(widened(gate)) if activation == "sigmoid" else swish(widened(gate))
    return ops.cast(normalized * opened, x.dtype)


@rule("GatedAdd", domain=MICROSOFT)
def gated_add(x: Value, y: Value, gate: Value) -> Value:
    """Adds `y` to `x`, with a weight for each row."""
    return x + y * gate
