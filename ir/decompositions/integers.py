"""Integer operators built, exactly, from others that more targets have."""

from collections.abc import Callable
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.movement import reverse_by_gathers, triangular_by_mask
from webnn_graph.ir.graph import Value
from webnn_graph.ir.patterns import uniform_value
from webnn_graph.ir.types import product, value_range
from webnn_graph.ir.webnn import movement

# float32 estimates a quotient to 21 bits. Scaled by this, the estimate never overshoots.
SHORT_OF_ONE = 1 - 2.0**-20
BITS_PER_ROUND = 19
EXPONENT_BITS = 6  # a greater power overflows, unless its base is -1, 0 or 1


def _is_signed(x: Value) -> bool:
    return value_range(x.dtype)[0] < 0


def _clamp(x: Value, minValue: float, maxValue: float) -> Value:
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


def _power(base: Value, exponent: Value) -> Value:
    """Square and multiply."""
    if uniform_value(exponent) == 2 and exponent.count == 1 and exponent.rank <= base.rank:
        return base * base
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


def _mean(x: Value, axes: list[int] | None, keepDimensions: bool) -> Value:
    count = product(x.shape if axes is None else [x.shape[axis] for axis in axes])
    return ops.reduceSum(x, axes=axes, keepDimensions=keepDimensions) / count


# Each takes the operands and all options.
CONSTRUCTIONS: dict[str, Callable[..., Value]] = {
    "webnn.abs": lambda x: ops.max(x, -x) if _is_signed(x) else x,
    "webnn.argMax": _position_of(ops.reduceMax),
    "webnn.argMin": _position_of(ops.reduceMin),
    "webnn.clamp": _clamp,
    "webnn.div": _divide,
    "webnn.identity": lambda x: movement.reshape(x, newShape=x.shape),
    "webnn.neg": _negated,
    "webnn.pow": _power,
    "webnn.prelu": lambda x, slope: ops.where(x < 0, x * slope, x),
    "webnn.reduceL1": lambda x, **options: ops.reduceSum(ops.abs(x), **options),
    "webnn.reduceMean": _mean,
    "webnn.reduceSumSquare": lambda x, **options: ops.reduceSum(x * x, **options),
    "webnn.relu": lambda x: ops.max(x, 0),
    "webnn.reverse": reverse_by_gathers,
    "webnn.sign": _sign,
    "webnn.sub": lambda a, b: a + _negated(b),
    "webnn.triangular": triangular_by_mask,
}
