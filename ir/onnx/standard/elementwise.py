"""Arithmetic, logic, casts and activations."""

import functools
import math
from collections.abc import Callable

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions import integers
from webnn_graph.ir.decompositions.integers import SIXTEEN_BIT_TYPES
from webnn_graph.ir.decompositions.layers import tanh_gelu
from webnn_graph.ir.decompositions.remainders import float_remainder
from webnn_graph.ir.errors import Remedy, Unsupported, require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.float_sizes import tables_of, whole_size
from webnn_graph.ir.onnx.protobuf.tensor_import import element_type
from webnn_graph.ir.onnx.rules import (
    Argument,
    fails_if,
    is_known,
    known,
    opset,
    rule,
    rules_by_name,
    scalar,
)
from webnn_graph.ir.onnx.standard.normalization import widened
from webnn_graph.ir.patterns import uniform_value
from webnn_graph.ir.types import Array, broadcast_shapes, is_float

SAME_OPERATOR = {
    **{x: x.lower() for x in ("Add", "Sub", "Mul", "Div", "Neg", "Abs", "Sign", "Relu", "Where")},
    **{x: x.lower() for x in ("Exp", "Log", "Sqrt", "Reciprocal", "Erf", "Sin", "Cos", "Tan")},
    **{x: x.lower() for x in ("Tanh", "Sigmoid", "Softplus", "Softsign", "Equal", "Greater")},
    **{x: f"logical{x}" for x in ("And", "Or", "Xor", "Not")},
    **{"Less": "lesser", "LessOrEqual": "lesserOrEqual", "GreaterOrEqual": "greaterOrEqual"},
    **{"HardSwish": "hardSwish", "IsNaN": "isNaN"},
}
ROUNDINGS = {"floor": np.floor, "ceil": np.ceil, "roundEven": np.rint}
MOST_ROOTS = 5  # that can be taken of an int64 above 1
POW_ERROR = 2**-21  # a few steps of float32, as a share of the power
INEXACT_POWER = (
    "Pow of an integer by a fraction needs float64 for these inputs, which WebNN lacks. "
    "Cast its input to a float type in the model"
)


def _same(name: str, *inputs: Value) -> Value:
    result: Value = getattr(ops, name)(*inputs)
    return result


def _rounding(name: str, X: Value) -> Value:
    if not is_float(X.dtype):
        return X
    result = _same(name, X)
    return result if result.content else _as_sizes(X, ROUNDINGS[name], X.dtype) or result


def _as_sizes(x: Value, rounding: Callable[[Array], Array], dtype: str) -> Value | None:
    """The rounded `x` as a constant of sizes, if it is floating-point arithmetic on sizes."""
    found = [whole_size(table, rounding) for table in tables_of(x) or ()]
    if not found or None in found:
        return None
    whole = np.array(found, object).reshape([*map(int, x.shape)])
    return ops.cast(ops.constant(whole, "int64"), dtype)


def _variadic(name: str, *inputs: Value) -> Value:
    return functools.reduce(getattr(ops, name), inputs)


rules_by_name(_same, SAME_OPERATOR)
rules_by_name(_rounding, {"Floor": "floor", "Ceil": "ceil", "Round": "roundEven"})
rules_by_name(_variadic, {"Sum": "add", "Max": "max", "Min": "min"})


@rule("Identity")
def identity(input: Value) -> Value:
    return input


@rule("Dropout")
def dropout(
    data: Value, ratio: Argument | None = 0.5, training_mode: Value | None = None, *, seed: int = 0
) -> list[Value]:
    if training_mode and scalar(training_mode) and (ratio is None or scalar(ratio)):
        raise Unsupported("it is random in training mode. Export the model for inference.")
    return [data, ops.full(data.shape, True, "bool" if opset() >= 10 else data.dtype)]


@rule("Cast")
def cast(input: Value, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    return cast_to(input, element_type(to))


@rule("CastLike")
def cast_like(
    input: Value, target_type: Value, *, saturate: int = 1, round_mode: str = "up"
) -> Value:
    return cast_to(input, target_type.dtype)


def cast_to(x: Value, dtype: str) -> Value:
    """ONNX's cast, which wraps around into the 16-bit types, although those live in int32."""
    if dtype in SIXTEEN_BIT_TYPES and x.dtype not in (dtype, "bool", "uint8"):
        x = integers.wrapped(ops.cast(x, "int32"), dtype)
    result = ops.cast(x, dtype)
    if dtype in ("int32", "int64") and not result.content:
        return _as_sizes(x, np.trunc, dtype) or result
    return result


@rule("Mean")
def mean(*inputs: Value) -> Value:
    return ops.cast(_variadic("add", *map(widened, inputs)) / len(inputs), inputs[0].dtype)


@rule("Pow")
def power(X: Value, Y: Value) -> Value:
    if is_float(X.dtype):
        # float16 would round an exponent of another type.
        is_rounded = X.dtype == "float16" != Y.dtype and uniform_value(Y) not in (0.5, 1, 2, 3)
        dtype = "float32" if is_rounded else X.dtype
        return ops.cast(ops.cast(X, dtype) ** ops.cast(Y, dtype), X.dtype)
    if not is_float(Y.dtype) or (is_known(Y) and not (known(Y) % 1).any()):
        return _integer_power(X, Y)
    if Y.content:
        if uniform_value(Y) == 0.5 and X.dtype != "uint64":
            return ops.expand(integers.square_root(X), broadcast_shapes(X.shape, Y.shape))
        return on_constant_integers(lambda x: x ** ops.cast(Y, x.dtype), X)
    return _power_by_any_exponent(X, Y)


def _power_by_any_exponent(base: Value, exponent: Value) -> Value:
    """An integer to a float power that is data, truncated. The run fails rather than round it."""

    def is_whole(x: Value) -> Value:
        return ops.equal(ops.floor(x), x)

    for _ in range(MOST_ROOTS):  # 16 ** 0.75 is 4 ** 1.5, and that is 2 ** 3
        root = integers.square_root(base)
        has_root = ops.equal(root * root, base) & ~is_whole(exponent)
        if base.dtype != "uint64":
            has_root |= ops.equal(exponent, 0.5)
        base, exponent = (
            ops.where(has_root, root, base),
            ops.where(has_root, exponent * 2, exponent),
        )
    exact, is_exact = _integer_power(base, exponent), is_whole(exponent) | ops.equal(base, 1)
    estimate = ops.cast(base, "float32") ** ops.cast(exponent, "float32")
    is_open = ops.floor(estimate * (1 - POW_ERROR)) < ops.floor(estimate * (1 + POW_ERROR))
    zero = ops.cast(fails_if(is_open & ~is_exact, INEXACT_POWER), base.dtype)
    return ops.where(is_exact, exact, ops.cast(estimate, base.dtype)) + zero


def _integer_power(base: Value, exponent: Value) -> Value:
    exponent = ops.cast(exponent, base.dtype)
    return base**exponent if base.content and exponent.content else integers.power(base, exponent)


def on_constant_integers(function: Callable[[Value], Value], x: Value) -> Value:
    """A real function of integers, truncated. It takes float64, which only folding has."""
    if not is_known(x):
        raise Unsupported(
            f"on {x.dtype} it needs float64 to be exact, which WebNN lacks.",
            Remedy("Cast its input to a float type in the model."),
        )
    return ops.cast(function(ops.cast(x, "float64")), x.dtype)


@rule("Mod")
def modulo(A: Value, B: Value, *, fmod: int = 0) -> Value:
    if fmod:
        return _remainder(A, B)
    a, b = A.content, B.content
    if a and b and (a.is_symbolic or b.is_symbolic) and not is_float(A.dtype):
        return ops.constant(a.array() % b.array(), A.dtype)
    return floor_remainder(A, B)


def floor_remainder(a: Value, b: Value) -> Value:
    """The remainder with the sign of the divisor, as Python's."""
    rest = _remainder(a, b)
    if a.dtype.startswith("u"):
        return rest
    return ops.where(((rest < 0) & (b > 0)) | ((rest > 0) & (b < 0)), rest + b, rest)


def _remainder(a: Value, b: Value) -> Value:
    """The remainder with the sign of the dividend, as C's."""
    if not is_float(a.dtype):
        return a - a / b * b
    return float_remainder(a, b)


@rule("Clip")
def clip(input: Value, min: Value | float | None = None, max: Value | float | None = None) -> Value:
    if is_float(input.dtype) and not input.content and all(map(_is_number, (min, max))):
        low = -math.inf if min is None else scalar(min)
        high = math.inf if max is None else scalar(max)
        if low <= high:
            return ops.clamp(input, minValue=low, maxValue=high)
    raised = input if min is None else ops.max(input, _as_scalar(min))
    return raised if max is None else ops.min(raised, _as_scalar(max))


def _is_number(bound: Value | float | None) -> bool:
    return not isinstance(bound, Value) or is_known(bound)


def _as_scalar(bound: Value | float) -> Value | float:
    return ops.reshape(bound, []) if isinstance(bound, Value) else bound


@rule("IsInf")
def is_infinite(X: Value, *, detect_negative: int = 1, detect_positive: int = 1) -> Value:
    if detect_negative and detect_positive:
        return ops.isInfinite(X)
    if detect_negative or detect_positive:
        return ops.isInfinite(X) & (X > 0 if detect_positive else X < 0)
    return ops.full(X.shape, False, "bool")


@rule("PRelu")
def prelu(X: Value, slope: Value) -> Value:
    return ops.prelu(X, slope)


@rule("LeakyRelu")
def leaky_relu(X: Value, *, alpha: float = 0.01) -> Value:
    return ops.leakyRelu(X, alpha=alpha)


@rule("Elu")
def elu(X: Value, *, alpha: float = 1.0) -> Value:
    return ops.elu(X, alpha=alpha)


@rule("Selu")
def selu(
    X: Value, *, alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323
) -> Value:
    return ops.elu(X, alpha=alpha) * gamma


@rule("Celu")
def celu(X: Value, *, alpha: float = 1.0) -> Value:
    return ops.where(X > 0, X, (ops.exp(X / alpha) - 1) * alpha)


@rule("HardSigmoid")
def hard_sigmoid(X: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return ops.hardSigmoid(X, alpha=alpha, beta=beta)


@rule("ThresholdedRelu")
def thresholded_relu(X: Value, *, alpha: float = 1.0) -> Value:
    return ops.where(alpha < X, X, 0)


@rule("Shrink")
def shrink(input: Value, *, bias: float = 0.0, lambd: float = 0.5) -> Value:
    x = input if is_float(input.dtype) else ops.cast(input, "float32")
    return ops.cast(ops.where(x < -lambd, x + bias, ops.where(x > lambd, x - bias, 0)), input.dtype)


@rule("Gelu")
def gelu(X: Value, *, approximate: str = "none") -> Value:
    require(approximate in ("none", "tanh"), f"there is no approximation {approximate!r}")
    return ops.gelu(X) if approximate == "none" else tanh_gelu(X)


@rule("Mish")
def mish(X: Value) -> Value:
    return X * ops.tanh(ops.softplus(X))


@rule("Swish")
def swish(X: Value, *, alpha: float = 1.0) -> Value:
    return X * ops.sigmoid(X if alpha == 1 else X * alpha)
