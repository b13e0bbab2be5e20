"""Integer operators built, exactly, from others that more targets have."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.movement import (
    pad_axis_by_axis,
    reverse_by_gathers,
    triangular_by_mask,
)
from webnn_graph.ir.graph import Value
from webnn_graph.ir.patterns import uniform_value
from webnn_graph.ir.sizes import upper_bound
from webnn_graph.ir.types import broadcast_shapes, fits, product, value_range
from webnn_graph.ir.webnn import movement

SIXTEEN_BIT_TYPES = ("int16", "uint16")  # WebNN holds them in int32, which has more room
# float32 estimates a quotient to 21 bits. Scaled by this, the estimate never overshoots.
SHORT_OF_ONE = 1 - 2.0**-20
BITS_PER_ROUND = 19
EXPONENT_BITS = 6  # a greater power overflows, unless its base is -1, 0 or 1


def _is_signed(x: Value) -> bool:
    return value_range(x.dtype)[0] < 0


def clamp(x: Value, minValue: float, maxValue: float) -> Value:
    """A `clamp` as `max` and `min`, whose bounds are constants of the integer type."""
    least, most = value_range(x.dtype)
    x = ops.max(x, int(min(minValue, most))) if minValue > least else x
    return ops.min(x, int(max(maxValue, least))) if maxValue < most else x


def _sign(x: Value) -> Value:
    positive = ops.cast(x > 0, x.dtype)
    return positive - ops.cast(x < 0, x.dtype) if _is_signed(x) else positive


def _negated(x: Value) -> Value:
    """An unsigned type's greatest value acts as -1."""
    return x * (-1 if _is_signed(x) else value_range(x.dtype)[1])


def _divide(a: Value, b: Value) -> Value:
    """Long division, whose digits are float32 estimates."""
    divisor = ops.cast(b, "float32")
    steps, rest = [], a
    for _ in range(0, int(value_range(a.dtype)[1]).bit_length(), BITS_PER_ROUND):
        steps.append(ops.cast(ops.cast(rest, "float32") / divisor * SHORT_OF_ONE, a.dtype))
        rest = rest - steps[-1] * b
    # The divisor fits once more at most. Negative magnitudes cannot overflow.
    does_fit = ops.min(rest, -rest) <= ops.min(b, -b) if _is_signed(a) else rest >= b
    last = ops.cast(ops.sign(ops.cast(rest, "float32") / divisor), a.dtype)
    return sum(steps, ops.where(does_fit, last, 0))


def power(base: Value, exponent: Value) -> Value:
    """An integer `pow` by squaring and multiplying. A negative exponent truncates the result."""
    if (fixed := uniform_value(exponent)) is not None and fixed >= 1:
        result = base
        for digit in f"{int(fixed):b}"[1:]:
            result = result * result * base if digit == "1" else result * result
        return ops.expand(result, broadcast_shapes(base.shape, exponent.shape))
    magnitude = ops.abs(exponent)
    parity = magnitude - magnitude / 2 * 2
    most = 2**EXPONENT_BITS - 1
    bits = ops.clamp(ops.min(magnitude, parity + (most - 1)), minValue=0, maxValue=most)
    result, square = ops.constant(1, base.dtype), base
    for _ in range(EXPONENT_BITS):
        half = bits / 2
        result = ops.where(bits > half * 2, result * square, result)
        bits, square = half, square * square
    return ops.where((exponent < 0) & (ops.abs(base) > 1), 0, result)


def _position_of(extreme: Callable[..., Value]) -> Callable[..., Value]:
    def position(x: Value, axis: int, **options: Any) -> Value:
        is_extreme = ops.equal(x, extreme(x, axes=[axis], keepDimensions=True))
        return ops.argMax(ops.cast(is_extreme, "float32"), axis=axis, **options)

    return position


def wrapped(x: Value, dtype: str) -> Value:
    """int32 values wrapped around into the range of a 16-bit type, which int32 stands in for."""
    shifted = x - value_range(dtype)[0]
    rest = shifted - shifted / 2**16 * 2**16
    return ops.where(rest < 0, rest + 2**16, rest) + value_range(dtype)[0]


def square_root(x: Value) -> Value:
    """The integer part of the square root, for values from 0 to 2**63 - 1."""
    wide = ops.cast(x, "int64")
    root = ops.cast(ops.sqrt(ops.cast(wide, "float32")), "int64")
    # One step of Newton's method corrects float32's estimate, to the root or to 1 above it.
    step = ops.cast(wide - root * root, "float32") / ops.max(ops.cast(root * 2, "float32"), 1)
    root = root + ops.cast(ops.roundEven(step), "int64")
    return ops.cast(root - ops.cast(wide - root * root < 0, "int64"), x.dtype)


def mean(x: Value, axes: Sequence[int] | None, keepDimensions: bool) -> Value:
    """The mean, truncated. No sum on the way to it overflows."""
    count = product(x.shape if axes is None else [x.shape[axis] for axis in axes])
    total = partial(ops.reduceSum, axes=axes, keepDimensions=keepDimensions)
    most_total = value_range(x.dtype)[1] * upper_bound(count)
    for dtype in "int32", "int64":
        if fits((-2 * most_total, most_total), dtype):
            return ops.cast(total(ops.cast(x, dtype)) / count, x.dtype)
    # Sum the quotients and the remainders apart.
    x, dtype = x if x.dtype == "uint64" else ops.cast(x, "int64"), x.dtype
    quotients = x / count
    remainders = total(x - quotients * count)
    carry = remainders / count
    result, left_over = total(quotients) + carry, remainders - carry * count
    if _is_signed(x):  # a fraction of the other sign takes the result towards 0
        sign = ops.sign(result)
        result = ops.where(sign * left_over < 0, result - sign, result)
    return ops.cast(result, dtype)


# Each takes the operands and all options.
CONSTRUCTIONS: dict[str, Callable[..., Value]] = {
    "webnn.abs": lambda x: ops.max(x, -x) if _is_signed(x) else x,
    "webnn.argMax": _position_of(ops.reduceMax),
    "webnn.argMin": _position_of(ops.reduceMin),
    "webnn.clamp": clamp,
    "webnn.div": _divide,
    "webnn.identity": lambda x: movement.reshape(x, newShape=x.shape),
    "webnn.neg": _negated,
    "webnn.pad": pad_axis_by_axis,
    "webnn.pow": power,
    "webnn.prelu": lambda x, slope: ops.where(x < 0, x * slope, x),
    "webnn.reduceL1": lambda x, **options: ops.reduceSum(ops.abs(x), **options),
    "webnn.reduceMean": mean,
    "webnn.reduceSumSquare": lambda x, **options: ops.reduceSum(x * x, **options),
    "webnn.relu": lambda x: ops.max(x, 0),
    "webnn.reverse": reverse_by_gathers,
    "webnn.sign": _sign,
    "webnn.sub": lambda a, b: a + _negated(b),
    "webnn.triangular": triangular_by_mask,
}
