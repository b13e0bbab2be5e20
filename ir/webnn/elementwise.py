"""Operators that work element by element."""

import builtins
import math
import typing
from collections.abc import Callable
from operator import ge, gt, le, lt
from typing import Any, ParamSpec, Protocol

import numpy as np

from webnn_graph.ir import sizes
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import COPYING, Operand, Trait, TypedOperator, operator
from webnn_graph.ir.sizes import Size, Undecided, ratio
from webnn_graph.ir.sizes.ratio import Number
from webnn_graph.ir.types import (
    STAND_IN_TYPES,
    WEBNN_TYPES,
    Array,
    TensorType,
    broadcast_shapes,
    is_float,
    numpy_type,
    value_range,
)
from webnn_graph.ir.webnn.checks import check_truth, common_type, fitting, float_type

Function = Callable[..., Any]
P = ParamSpec("P")
MAX_SIZE_EXPONENT = 4
ELEMENTWISE = Trait.ELEMENTWISE | Trait.SHAPE_BLIND
EXTREME = Trait.COMMUTATIVE | Trait.SELECTION
COMPARISON = Trait.PREDICATE | Trait.COMPARISON
EQUALITY = COMPARISON | Trait.COMMUTATIVE | Trait.SIGN_BLIND
CONNECTIVE = Trait.PREDICATE | Trait.COMMUTATIVE


class _Binary(Protocol):
    def __call__(self, a: Operand, b: Operand) -> TensorType: ...


class _Choice(Protocol):
    def __call__(self, condition: Value, trueValue: Operand, falseValue: Operand) -> TensorType: ...


def _taking_numbers(infer: Callable[[Value, Value], TensorType]) -> _Binary:
    """For type checkers: callers may give a number, which the builder makes a value."""
    return typing.cast(_Binary, infer)


def _choosing_numbers(infer: Callable[[Value, Value, Value], TensorType]) -> _Choice:
    return typing.cast(_Choice, infer)


def _define(
    name: str,
    infer: Callable[P, TensorType],
    on_arrays: Function,
    on_size: Function | None = None,
    traits: Trait = Trait.NONE,
) -> TypedOperator[P, Value]:
    """`on_size` evaluates one element of each operand, and takes the result type last."""
    defined = operator(ELEMENTWISE | traits, name)(infer)
    defined.on_arrays = on_arrays
    if on_size:
        defined.on_sizes = _each(on_size)
    return defined


def _each(function: Function) -> Function:
    return lambda *arrays, dtype, **_: np.frompyfunc(
        lambda *elements: function(*elements, dtype), len(arrays), 1
    )(*arrays)


def _unary(input: Value) -> TensorType:
    return input.known_type


def _float_unary(input: Value) -> TensorType:
    return TensorType(float_type(input), input.shape)


@_taking_numbers
def _binary(a: Value, b: Value) -> TensorType:
    return TensorType(common_type(a, b), broadcast_shapes(a.shape, b.shape))


@_taking_numbers
def _comparison(a: Value, b: Value) -> TensorType:
    return TensorType("uint8", _binary(a, b).shape)


def _logic(a: Value, b: Value) -> TensorType:
    check_truth(a, b)
    return TensorType("uint8", broadcast_shapes(a.shape, b.shape))


def _negation(a: Value) -> TensorType:
    return _logic(a, a)


def _classification(a: Value) -> TensorType:
    return TensorType("uint8", _float_unary(a).shape)


def _divide(a: Array, b: Array) -> Any:
    return (a - np.fmod(a, b)) // b if a.dtype.kind in "iu" else a / b


def _power(a: Array, b: Array) -> Any:
    if a.dtype.kind != "i":
        return a**b
    return np.where((b < 0) & (np.abs(a) != 1), 0, a ** np.abs(b))


def _erf(x: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(x.astype(np.float64)), np.float64)


def _add_sizes(a: Any, b: Any, dtype: str) -> Number:
    return ratio.add(a, b) if is_float(dtype) else fitting(a + b, dtype)


def _multiply_sizes(a: Any, b: Any, dtype: str) -> Number:
    return ratio.multiply(a, b) if is_float(dtype) else fitting(a * b, dtype)


def _subtract_sizes(a: Any, b: Any, dtype: str) -> Number:
    return ratio.add(a, ratio.multiply(b, -1)) if is_float(dtype) else fitting(a - b, dtype)


def _divide_sizes(a: Any, b: Any, dtype: str) -> Number:
    if is_float(dtype):
        return ratio.divide(a, b)
    quotient: Size = a // b
    if quotient * b == a:
        return quotient
    if b < 0:
        a, b = -a, -b
    # Truncation: each part is 0 on the other side of 0.
    truncated: Size = sizes.maximum(a, 0) // b - sizes.maximum(-a, 0) // b
    return truncated


def _cast_size(x: Number, dtype: str) -> Number:
    if dtype in ("float32", "float64"):
        return ratio.multiply(x, 1) if isinstance(x, sizes.Expr) else x
    if is_float(dtype):
        raise Undecided
    return fitting(ratio.truncate(x), dtype)


def _whole(number: Number) -> Size:
    exact = ratio.Ratio.of(number)
    if exact.denominator != 1:
        raise Undecided(exact.numerator)
    return exact.numerator


def _on_whole(function: Function) -> Function:
    return lambda a, b, _: function(_whole(a), _whole(b))


def _magnitude_of_size(x: Number, _: str) -> Number:
    numerator, denominator = ratio.Ratio.of(x)
    magnitude = sizes.maximum(numerator, -numerator)
    return magnitude if denominator == 1 else ratio.divide(magnitude, denominator)


def _sign_of_size(x: Number, _: str) -> Size:
    return sizes.maximum(sizes.minimum(ratio.Ratio.of(x).numerator, 1), -1)


def _power_of_size(base: Any, exponent: Number, dtype: str) -> Number:
    if not isinstance(exponent, int | float) or exponent not in range(MAX_SIZE_EXPONENT + 1):
        raise Undecided
    power: Number = 1
    for _ in range(int(exponent)):
        power = _multiply_sizes(power, base, dtype)
    return power


abs = _define("abs", _unary, np.abs, _magnitude_of_size)
neg = _define("neg", _unary, np.negative, lambda x, dtype: _subtract_sizes(0, x, dtype))
sign = _define("sign", _unary, np.sign, _sign_of_size)
relu = _define("relu", _unary, lambda x: np.maximum(x, 0), lambda x, _: sizes.maximum(_whole(x), 0))
identity = _define("identity", _unary, lambda x: x, lambda x, _: x, COPYING)
ceil = _define("ceil", _float_unary, np.ceil, lambda x, _: ratio.ceil(x))
floor = _define("floor", _float_unary, np.floor, lambda x, _: ratio.floor(x))
roundEven = _define("roundEven", _float_unary, np.rint, lambda x, _: _whole(x))
cos = _define("cos", _float_unary, np.cos)
sin = _define("sin", _float_unary, np.sin)
tan = _define("tan", _float_unary, np.tan, traits=Trait.PARTIAL)
tanh = _define("tanh", _float_unary, np.tanh)
erf = _define("erf", _float_unary, _erf)
exp = _define("exp", _float_unary, np.exp, traits=Trait.PARTIAL)
log = _define("log", _float_unary, np.log, traits=Trait.PARTIAL)
sqrt = _define("sqrt", _float_unary, np.sqrt, traits=Trait.PARTIAL)
reciprocal = _define("reciprocal", _float_unary, np.reciprocal, traits=Trait.PARTIAL)
sigmoid = _define("sigmoid", _float_unary, lambda x: 1 / (1 + np.exp(-x)))
softplus = _define("softplus", _float_unary, lambda x: np.logaddexp(x, 0))
softsign = _define("softsign", _float_unary, lambda x: x / (1 + np.abs(x)))
gelu = _define("gelu", _float_unary, lambda x: x * (1 + _erf(x / np.sqrt(2))) / 2)
hardSwish = _define("hardSwish", _float_unary, lambda x: x * np.clip(x / 6 + 0.5, 0, 1))

add = _define("add", _binary, np.add, _add_sizes, Trait.COMMUTATIVE | Trait.SIGN_BLIND)
sub = _define("sub", _binary, np.subtract, _subtract_sizes, Trait.SIGN_BLIND)
mul = _define("mul", _binary, np.multiply, _multiply_sizes, Trait.COMMUTATIVE | Trait.SIGN_BLIND)
div = _define("div", _binary, _divide, _divide_sizes, traits=Trait.PARTIAL)
pow = _define("pow", _binary, _power, _power_of_size, traits=Trait.PARTIAL)
max = _define("max", _binary, np.maximum, _on_whole(sizes.maximum), EXTREME)
min = _define("min", _binary, np.minimum, _on_whole(sizes.minimum), EXTREME)

equal = _define("equal", _comparison, np.equal, _on_whole(lambda a, b: not a - b), EQUALITY)
notEqual = _define(
    "notEqual", _comparison, np.not_equal, _on_whole(lambda a, b: bool(a - b)), EQUALITY
)
greater = _define("greater", _comparison, np.greater, _on_whole(gt), COMPARISON)
lesser = _define("lesser", _comparison, np.less, _on_whole(lt), COMPARISON)
greaterOrEqual = _define("greaterOrEqual", _comparison, np.greater_equal, _on_whole(ge), COMPARISON)
lesserOrEqual = _define("lesserOrEqual", _comparison, np.less_equal, _on_whole(le), COMPARISON)
logicalAnd = _define("logicalAnd", _logic, np.logical_and, traits=CONNECTIVE)
logicalOr = _define("logicalOr", _logic, np.logical_or, traits=CONNECTIVE)
logicalXor = _define("logicalXor", _logic, np.logical_xor, traits=CONNECTIVE)
logicalNot = _define("logicalNot", _negation, np.logical_not, traits=Trait.PREDICATE)
isNaN = _define("isNaN", _classification, np.isnan, traits=Trait.PREDICATE)
isInfinite = _define("isInfinite", _classification, np.isinf, traits=Trait.PREDICATE)


@operator(ELEMENTWISE)
def elu(input: Value, *, alpha: float = 1.0) -> TensorType:
    """`alpha * (exp(x) - 1)` below 0, and `x` elsewhere."""
    return _float_unary(input)


@operator(ELEMENTWISE)
def leakyRelu(input: Value, *, alpha: float = 0.01) -> TensorType:
    """`alpha * x` below 0, and `x` elsewhere."""
    return _float_unary(input)


@operator(ELEMENTWISE)
def hardSigmoid(input: Value, *, alpha: float = 0.2, beta: float = 0.5) -> TensorType:
    """`alpha * x + beta`, kept between 0 and 1."""
    return _float_unary(input)


@operator(ELEMENTWISE)
def linear(input: Value, *, alpha: float = 1.0, beta: float = 0.0) -> TensorType:
    """`alpha * x + beta`."""
    return _float_unary(input)


@operator(ELEMENTWISE)
def prelu(input: Value, slope: Value) -> TensorType:
    """`slope * x` below 0, and `x` elsewhere."""
    return _binary(input, slope)


elu.evaluator(lambda x, alpha: np.where(x < 0, alpha * np.expm1(x), x))
leakyRelu.evaluator(lambda x, alpha: np.where(x < 0, alpha * x, x))
hardSigmoid.evaluator(lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1))
linear.evaluator(lambda x, alpha, beta: alpha * x + beta)
prelu.evaluator(lambda x, slope: np.where(x < 0, slope * x, x))


@operator(ELEMENTWISE)
def clamp(input: Value, *, minValue: float = -math.inf, maxValue: float = math.inf) -> TensorType:
    """Each element, kept between two numbers."""
    require(not minValue > maxValue, "minValue must not exceed maxValue")
    return input.known_type


@clamp.evaluator
def _clamp(x: Array, minValue: float, maxValue: float) -> Array:
    least, most = value_range(x.dtype.name)
    # In this order of arguments a NaN bound loses, as the specification asks.
    low, high = builtins.max(least, minValue), builtins.min(most, maxValue)
    return np.clip(x, np.array(low).astype(x.dtype), np.array(high).astype(x.dtype))


@operator(ELEMENTWISE | COPYING)
@_choosing_numbers
def where(condition: Value, trueValue: Value, falseValue: Value) -> TensorType:
    """`trueValue` where the uint8 `condition` is not 0, and `falseValue` elsewhere."""
    check_truth(condition)
    dtype, shape = _binary(trueValue, falseValue)
    return TensorType(dtype, broadcast_shapes(shape, condition.shape))


where.mover(np.where)


@operator(ELEMENTWISE)
def cast(input: Value, dataType: str) -> TensorType:
    """The elements in another data type."""
    require(dataType in WEBNN_TYPES or dataType in STAND_IN_TYPES, f"no data type {dataType!r}")
    return TensorType(dataType, input.shape)


cast.evaluator(lambda x, dataType: x.astype(numpy_type(dataType)))
cast.on_sizes = _each(_cast_size)
