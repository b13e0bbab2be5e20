"""The random operators. The host draws standard numbers, and the graph shapes them."""

from collections.abc import Sequence

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.host import noise
from webnn_graph.ir.onnx.host_rules import host_rule
from webnn_graph.ir.onnx.protobuf.tensor_import import element_type
from webnn_graph.ir.onnx.rules import APPLICATION
from webnn_graph.ir.sizes import Size

FLOAT, INT32 = 1, 6  # ONNX's codes


def _drawn(distribution: noise.Distribution, shape: Sequence[Size], seed: float | None) -> Value:
    name = APPLICATION.get().node.output.name
    whole = None if seed is None else int(seed)
    return noise.random(name=name, distribution=distribution, shape=list(shape), seed=whole)


def _spread(x: Value, scale: float, shift: float, dtype: str) -> Value:
    x = x if scale == 1 else x * scale
    return ops.cast(x if shift == 0 else x + shift, dtype)


@host_rule("RandomNormal", "RandomNormalLike")
def random_normal(
    like: Value | None = None,
    *,
    shape: Sequence[int] = (),
    dtype: int = 0,
    mean: float = 0.0,
    scale: float = 1.0,
    seed: float | None = None,
) -> Value:
    drawn = _drawn("normal", like.shape if like else shape, seed)
    return _spread(drawn, scale, mean, _type_of(like, dtype))


@host_rule("RandomUniform", "RandomUniformLike")
def random_uniform(
    like: Value | None = None,
    *,
    shape: Sequence[int] = (),
    dtype: int = 0,
    low: float = 0.0,
    high: float = 1.0,
    seed: float | None = None,
) -> Value:
    drawn = _drawn("uniform", like.shape if like else shape, seed)
    return _spread(drawn, high - low, low, _type_of(like, dtype))


@host_rule("Bernoulli")
def bernoulli(input: Value, *, dtype: int = 0, seed: float | None = None) -> Value:
    is_one = _drawn("uniform", input.shape, seed) < ops.cast(input, "float32")
    return ops.cast(is_one, _type_of(input, dtype))


@host_rule("Multinomial")
def multinomial(
    input: Value, *, dtype: int = INT32, sample_size: int = 1, seed: float | None = None
) -> Value:
    totals = ops.cumulativeSum(ops.softmax(ops.cast(input, "float32"), axis=1), axis=1)
    drawn = _drawn("uniform", (input.shape[0], sample_size), seed)
    levels = drawn * ops.reduceMax(totals, axes=[1], keepDimensions=True)
    is_passed = ops.unsqueeze(totals, 1) <= ops.unsqueeze(levels, 2)
    return ops.cast(ops.reduceSum(ops.cast(is_passed, "int32"), axes=[2]), element_type(dtype))


def _type_of(like: Value | None, dtype: int) -> str:
    return like.dtype if like and not dtype else element_type(dtype or FLOAT)
