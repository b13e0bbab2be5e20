"""Inverse trigonometric and hyperbolic functions, which WebNN lacks, to float32 accuracy.

Near 0, where the textbook formulas cancel, each one uses a Taylor series.
"""

import math
from collections.abc import Callable, Sequence

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import is_known, rule

Function = Callable[[Value], Value]
HUGE = 4096  # from here on, x * x + 1 rounds to x * x


def _in_float32(op_type: str) -> Callable[[Function], Function]:
    """Register a rule whose intermediate results need more than 16 bits."""

    def register(function: Function) -> Function:
        @rule(op_type)
        def translate(x: Value) -> Value:
            is_folded = x.dtype == "float64" and is_known(x)  # which keeps all its bits
            return ops.cast(function(x if is_folded else ops.cast(x, "float32")), x.dtype)

        return function

    return register


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The constant term comes first."""
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        total = total * x + coefficient
    return total


def _with_sign_of(x: Value, magnitude: Value) -> Value:
    return magnitude * ops.sign(x)


@_in_float32("Atan")
def atan(x: Value) -> Value:
    size = ops.abs(x)
    is_steep = size > 1
    tangent = ops.where(is_steep, 1 / size, size)
    for _ in range(2):  # halves the angle
        tangent = tangent / (1 + ops.sqrt(1 + tangent * tangent))
    angle = tangent * _polynomial(tangent * tangent, [4, -4 / 3, 4 / 5, -4 / 7, 4 / 9])
    return _with_sign_of(x, ops.where(is_steep, math.pi / 2 - angle, angle))


@_in_float32("Asin")
def asin(x: Value) -> Value:
    return atan(x / ops.sqrt((1 - x) * (1 + x)))


@_in_float32("Acos")
def acos(x: Value) -> Value:
    return atan(ops.sqrt(1 - x) / ops.sqrt(1 + x)) * 2


@_in_float32("Log1p")
def log1p(x: Value) -> Value:
    ratio = x / (x + 2)
    series = ratio * _polynomial(ratio * ratio, [2 / n for n in range(1, 11, 2)])
    return ops.where(ops.abs(x) < 0.3, series, ops.log(x + 1))


@_in_float32("Expm1")
def expm1(x: Value) -> Value:
    series = x * _polynomial(x, [1 / math.factorial(n) for n in range(1, 9)])
    return ops.where(ops.abs(x) < 0.5, series, ops.exp(x) - 1)


def _half_exponentials(x: Value) -> tuple[Value, Value]:
    """exp(x) / 2 and exp(-x) / 2, which are finite for longer than exp(x) is."""
    root = ops.exp(x * 0.5)
    return root * 0.5 * root, 0.5 / root / root


@_in_float32("Sinh")
def sinh(x: Value) -> Value:
    series = x * _polynomial(x * x, [1 / math.factorial(n) for n in range(1, 11, 2)])
    return ops.where(ops.abs(x) < 1, series, ops.sub(*_half_exponentials(x)))


@_in_float32("Cosh")
def cosh(x: Value) -> Value:
    return ops.add(*_half_exponentials(x))


@_in_float32("Asinh")
def asinh(x: Value) -> Value:
    size, square = ops.abs(x), x * x
    moderate = log1p(size + square / (1 + ops.sqrt(1 + square)))
    return _with_sign_of(x, ops.where(size > HUGE, ops.log(size) + math.log(2), moderate))


@_in_float32("Acosh")
def acosh(x: Value) -> Value:
    excess = x - 1
    moderate = log1p(excess + ops.sqrt(excess) * ops.sqrt(x + 1))
    return ops.where(x > HUGE, ops.log(x) + math.log(2), moderate)


@_in_float32("Atanh")
def atanh(x: Value) -> Value:
    size = ops.abs(x)
    return _with_sign_of(x, log1p(size * 2 / (1 - size)) * 0.5)
