"""What the random operators give for the numbers that a conversion draws under `SEED`."""

import numpy as np

from webnn_graph.ir.graph import Node
from webnn_graph.ir.host.noise import Distribution, generated
from webnn_graph.ir.onnx.protobuf.tensor_import import element_type
from webnn_graph.ir.types import Array, numpy_type

SEED = 0
RANDOM = {
    f"onnx.{name}"
    for name in (
        *("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"),
        *("Bernoulli", "Multinomial"),
    )
}


def with_our_noise(node: Node, x: Array | None = None) -> Array:
    """The result of a random node whose input is `x`. ONNX Runtime's generator is another."""
    option = node.attrs.get
    shape, dtype = (option("shape", ()), np.dtype("f4")) if x is None else (x.shape, x.dtype)

    def drawn(distribution: Distribution, *shape: int) -> Array:
        return generated(SEED, node.output.name, 0, distribution, shape)

    if "Normal" in node.op:
        result = drawn("normal", *shape) * option("scale", 1.0) + option("mean", 0.0)
    elif x is None or "Uniform" in node.op:
        low, high = option("low", 0.0), option("high", 1.0)
        result = drawn("uniform", *shape) * (high - low) + low
    elif node.op == "onnx.Bernoulli":
        result = drawn("uniform", *shape) < x
    else:
        totals = np.exp(x - x.max(1, keepdims=True)).cumsum(1)
        levels = drawn("uniform", len(x), option("sample_size", 1)) * totals[:, -1:]
        result, dtype = (totals[:, None] <= levels[..., None]).sum(2), np.dtype("i4")
    return np.asarray(
        result, numpy_type(element_type(code)) if (code := option("dtype")) else dtype
    )
