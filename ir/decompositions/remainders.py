"""The remainder of floating-point numbers, which is exact however large the quotient is."""

import math

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.patterns import uniform_value

DIGIT_BITS = 11  # a digit times half a float32 is exact
ROOMY_BITS = 112  # below 2 ** this, no step overflows
SHRINK = 2.0 ** (ROOMY_BITS - 128)


def float_remainder(a: Value, b: Value) -> Value:
    """C's `fmod`, computed in float32."""
    dividend, divisor = (ops.abs(ops.cast(x, "float32")) for x in (a, b))
    fixed = abs(uniform_value(b) or 0)
    if fixed >= 1 and math.frexp(fixed)[0] == 0.5:  # a power of two rounds nothing
        rest = dividend - ops.floor(dividend / divisor) * divisor
    elif a.dtype == "float16":
        rest = _long_division(dividend, divisor, 16 - _least_exponent(b))
    else:
        rest = _without_overflow(dividend, divisor, _least_exponent(b))
    return ops.where(dividend < divisor, a, ops.cast(rest, a.dtype) * ops.sign(a))


def _least_exponent(x: Value) -> int:
    """Of 2, among the magnitudes other than 0 that `x` can hold."""
    least = float(np.finfo("float16" if x.dtype == "float16" else "float32").smallest_subnormal)
    return math.frexp(max(least, abs(uniform_value(x) or 0)))[1] - 1


def _without_overflow(dividend: Value, divisor: Value, least_exponent: int) -> Value:
    """Both shrink where the divisor can. A dividend that is still huge gives up a factor."""
    common = ops.where(divisor > 1, ops.constant(SHRINK, "float32"), 1)
    dividend, divisor = dividend * common, divisor * common
    if least_exponent > 0:
        return _long_division(dividend, divisor, 128 - least_exponent) / common
    own = ops.where(dividend > 2.0**ROOMY_BITS, ops.constant(SHRINK, "float32"), 1)
    rest = _long_division(dividend * own, divisor, max(ROOMY_BITS - least_exponent, 128))
    return _long_division(rest / own, divisor, 128 - ROOMY_BITS) / common


def _long_division(rest: Value, divisor: Value, quotient_bits: int) -> Value:
    """Takes away ever smaller multiples of the divisor, one digit of the quotient at a time."""
    multiples = [divisor]
    for _ in range(DIGIT_BITS, quotient_bits, DIGIT_BITS):
        # One that is cut off here is so large that its digit is 0.
        multiples.append(ops.clamp(multiples[-1] * 2**DIGIT_BITS, maxValue=2.0 ** (ROOMY_BITS + 2)))
    for multiple in reversed(multiples):
        digit = ops.roundEven(rest / multiple)
        scaled = multiple * 4096 + multiple
        high = scaled - (scaled - multiple)  # its first 12 bits
        rest = rest - digit * high - digit * (multiple - high)
    return ops.where(rest < 0, rest + divisor, rest)
