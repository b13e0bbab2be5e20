"""Activations and normalizations that exporters spell out."""

import math
from collections.abc import Callable

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.layers import GELU_CUBIC, GELU_SLOPE, tanh_gelu
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.patterns import is_close, match, sole_producer, uniform_value
from webnn_graph.ir.types import pad_rank
from webnn_graph.passes.optimize.products import factors
from webnn_graph.passes.rewriting import rebuilt, rewrite

CUBE = ("mul", ("mul", "x", "x"), "x")
GELU_ARGUMENT = ("mul", ("add", "x", ("mul", CUBE, GELU_CUBIC)), GELU_SLOPE)
DEVIATION = ("sqrt", ("add", "mean_square", "epsilon"))


@rewrite("webnn.mul", "webnn.div")
def gated_activation(node: Node) -> Value | None:
    """A product `number * x * gate(x)` that is gelu or hardSwish."""
    number, found = factors(node)
    if len(found) != 2:
        return None
    for x, gate in found, found[::-1]:
        if x.shape != node.output.shape:
            continue
        if fused := _gelu(number, x, gate) or _hard_swish(number, x, gate):
            return fused
    return None


def _gelu(number: float, x: Value, gate: Value) -> Value | None:
    if not is_close(number, 0.5, x.dtype):
        return None
    if found := match(gate, ("add", ("erf", "u"), _exactly(1))):
        scale, inner = factors(found["u"].producer) if found["u"].producer else (1, [])
        return ops.gelu(x) if inner == [x] and is_close(scale, math.sqrt(0.5), x.dtype) else None
    if x.dtype == "float32" and (found := match(gate, ("add", ("tanh", "u"), _exactly(1)))):
        # The tanh form is not gelu to float32's precision, but it is exactly this.
        is_usual = match(found["u"], GELU_ARGUMENT, x=x)
        return tanh_gelu(x) if is_usual else x * ops.sigmoid(found["u"] * 2)
    return None


def _hard_swish(number: float, x: Value, gate: Value) -> Value | None:
    options = options_of(gate.producer) if gate.producer else {}
    clamped = "clamp", ("add", "x", _exactly(3))
    if is_close(number, 1, x.dtype) and match(gate, ("hardSigmoid", "x"), x=x):
        is_hard_swish = is_close(options["alpha"], 1 / 6, x.dtype) and options["beta"] == 0.5
    elif is_close(number, 1 / 6, x.dtype) and match(gate, clamped, x=x):
        is_hard_swish = (options["minValue"], options["maxValue"]) == (0, 6)
    else:
        return None
    return ops.hardSwish(x) if is_hard_swish else None


def _exactly(number: float) -> Callable[[Value], bool]:
    """For a term of a sum that cancels: there the next float up gives another function."""
    return lambda value: uniform_value(value) == number


@rewrite("webnn.mul")
def rms_normalization(node: Node) -> Value | None:
    """`x * (1 / sqrt(s + epsilon))` as one division, since WebNN has no RMS normalization."""
    found = match(node.output, ("mul", "x", ("reciprocal", "deviation")))
    if not found or not match(found["deviation"], DEVIATION):
        return None
    return found["x"] / found["deviation"]


@rewrite("webnn.div")
def layer_normalization(node: Node) -> Value | None:
    """`c / sqrt(mean(c * c) + epsilon)`, with `c = x - mean(x)`, is `layerNormalization(x)`."""
    found = match(node.output, ("div", ("sub", "x", "mean"), DEVIATION))
    if not found or (epsilon := uniform_value(found["epsilon"])) is None:
        return None
    x, mean, mean_square = found["x"], found["mean"], found["mean_square"]
    is_mean = match(mean, ("reduceMean", "x"), x=x) and x.shape == node.output.shape
    is_variance = match(mean_square, ("reduceMean", ("mul", "c", "c")), c=node.operands[0])
    if not (is_mean and is_variance and mean.producer and mean_square.producer):
        return None
    options = options_of(mean.producer)
    if options != options_of(mean_square.producer) or not options["keepDimensions"]:
        return None
    axes = range(x.rank) if options["axes"] is None else sorted(options["axes"])
    return ops.layerNormalization(x, axes=axes, epsilon=epsilon)


@rewrite("webnn.mul", "webnn.add")
def layer_normalization_parameter(node: Node) -> Value | None:
    """A constant that multiplies or is added to a layer normalization becomes its scale or bias."""
    for normalized, parameter in node.operands, node.operands[::-1]:
        inner = sole_producer(normalized, "webnn.layerNormalization")
        if not inner or not parameter.is_constant or "axes" not in inner.attrs:
            continue
        x, scale, bias = (*inner.inputs, None, None)[:3]
        axes = inner.attrs["axes"]
        along_axes = tuple(size if i in axes else 1 for i, size in enumerate(normalized.shape))
        if bias or axes != sorted(axes) or pad_rank(parameter.shape, normalized.rank) != along_axes:
            continue
        parameter = ops.reshape(parameter, [normalized.shape[axis] for axis in axes])
        if node.op == "webnn.add":
            return rebuilt(inner, [x, scale, parameter])[0]
        if scale is None:
            return rebuilt(inner, [x, parameter])[0]
    return None
