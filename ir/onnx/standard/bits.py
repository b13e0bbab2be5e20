"""Operators on the bits of numbers. They multiply and compare: few runtimes divide 64 bits."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.errors import Unsupported, require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.protobuf.tensor_import import element_type
from webnn_graph.ir.onnx.rules import is_known, known, rule
from webnn_graph.ir.onnx.standard.elementwise import cast_to
from webnn_graph.ir.types import is_float, numpy_type

# The bits in the exponent and in the fraction.
FLOAT_FIELDS = {"float16": (5, 10), "bfloat16": (8, 7), "float32": (8, 23)}


def _width(dtype: str) -> int:
    return 8 * numpy_type(dtype).itemsize


def _signed(x: Value) -> Value:
    """The same low bits, in a type that has arithmetic everywhere."""
    return ops.cast(x, "int64" if _width(x.dtype) == 64 else "int32")


def _wrapped(numbers: Sequence[object], dtype: str) -> Value:
    """A constant of the low bits of Python's integers."""
    low_bits = (np.array(numbers, object) % 2**64).astype(np.uint64)
    return ops.constant(low_bits.astype(numpy_type(dtype)))


def _place_values(dtype: str) -> list[int]:
    *lower, top = (2**k for k in range(_width(dtype)))
    return [*lower, top if dtype.startswith("u") else -top]


def _bits(x: Value, count: int) -> Value:
    """The low bits along a new last axis. Multiplying moves each one to the sign."""
    factors = _wrapped([2 ** (_width(x.dtype) - 1 - k) for k in range(count)], x.dtype)
    return ops.unsqueeze(x, -1) * factors < 0


def _weighted(bits: Value, weights: Value) -> Value:
    """Adds neighbours, because runtimes may reduce 64-bit integers in float64."""
    terms = ops.cast(bits, weights.dtype) * weights
    while (count := terms.shape[-1]) != 1:
        terms = ops.add(*(ops.narrow(terms, -1, start, count - 1, 2) for start in (0, 1)))
    return ops.squeeze(terms, -1)


def _bitwise(op_type: str, combine: Callable[[Value, Value], Value]) -> None:
    @rule(op_type)
    def apply(a: Value, b: Value) -> Value:
        bits = reduce(combine, (_bits(_signed(x), _width(a.dtype)) for x in (a, b)))
        working = "int64" if _width(a.dtype) == 64 else "int32"
        return ops.cast(_weighted(bits, _wrapped(_place_values(a.dtype), working)), a.dtype)


_bitwise("BitwiseAnd", ops.logicalAnd)
_bitwise("BitwiseOr", ops.logicalOr)
_bitwise("BitwiseXor", ops.logicalXor)


@rule("BitwiseNot")
def bitwise_not(x: Value) -> Value:
    wide = _signed(x)
    all_ones = _wrapped([sum(_place_values(x.dtype))], wide.dtype)
    return ops.cast(ops.squeeze(all_ones, 0) - wide, x.dtype)


@rule("BitShift")
def bit_shift(x: Value, amount: Value, *, direction: str) -> Value:
    require(direction in ("LEFT", "RIGHT"), "direction must be LEFT or RIGHT")
    width, wide, amount = _width(x.dtype), _signed(x), _signed(amount)
    row = ops.cast(ops.where((amount < 0) | (amount > width), width, amount), "int32")
    if direction == "LEFT":
        factors = _wrapped([2**n for n in range(width + 1)], wide.dtype)
        return cast_to(wide * ops.take(factors, row), x.dtype)
    shifted = [[value >> n for value in _place_values(x.dtype)] for n in range(width + 1)]
    weights = ops.take(_wrapped(shifted, wide.dtype), row)
    return ops.cast(_weighted(_bits(wide, width), weights), x.dtype)


def _binade_starts(dtype: str) -> list[float]:
    """For each exponent field, the power of two that the significand is multiplied by."""
    fields = 2 ** FLOAT_FIELDS[dtype][0]
    return [2.0 ** (min(max(field, 1), fields - 2) - (fields // 2 - 1)) for field in range(fields)]


def float_from_bits(word: Value, dtype: str) -> Value:
    """The number, as float32, that the low bits of an int32 encode in the format `dtype`."""
    exponent_bits, fraction_bits = FLOAT_FIELDS[dtype]
    bits = _bits(word, _width(dtype))

    def field(start: int, count: int) -> Value:
        places = [2 ** (k - start) if 0 <= k - start < count else 0 for k in range(_width(dtype))]
        return _weighted(bits, ops.constant(places, "int32"))

    exponent, fraction = field(fraction_bits, exponent_bits), field(0, fraction_bits)
    leading_bit = ops.cast(exponent > 0, "float32")
    significand = ops.cast(fraction, "float32") * 0.5**fraction_bits + leading_bit
    finite = significand * ops.take(ops.constant(_binade_starts(dtype), "float32"), exponent)
    special = ops.where(fraction > 0, ops.constant(np.nan, "float32"), np.inf)
    size = ops.where(exponent < 2**exponent_bits - 1, finite, special)
    return size * (1 - 2 * ops.cast(ops.select(bits, -1, _width(dtype) - 1), "float32"))


def _bits_of_float(x: Value) -> Value:
    """Arithmetic cannot see the sign and payload of a NaN, so each becomes the usual quiet one."""
    exponent_bits, fraction_bits = FLOAT_FIELDS[x.dtype]
    starts, number = _binade_starts(x.dtype), ops.cast(x, "float32")
    size = ops.abs(number)
    is_reached = ~(ops.unsqueeze(size, -1) < ops.constant(starts[2:-1], "float32"))  # by NaN too
    binade = ops.reduceSum(ops.cast(is_reached, "int32"), axes=[x.rank])
    significand = size / ops.take(ops.constant(starts[1:], "float32"), binade)
    # Infinity is where the last binade ends, and the quiet NaN half a binade further.
    significand = ops.where(ops.isNaN(size), 2.5, ops.min(significand, 2))
    word = binade * 2**fraction_bits + ops.cast(significand * 2**fraction_bits, "int32")
    is_negative = (number < 0) | (1 / number < 0)
    return ops.where(is_negative, word + -(2 ** (exponent_bits + fraction_bits)), word)


@rule("BitCast")
def bit_cast(x: Value, *, to: int) -> Value:
    dtype = element_type(to)
    require(_width(dtype) == _width(x.dtype), f"{x.dtype} and {dtype} differ in width")
    if dtype == x.dtype:
        return x
    if is_known(x) and "int4" not in dtype + x.dtype:
        return ops.constant(known(x).view(numpy_type(dtype)))
    if {"float64", "int4", "uint4"} & {dtype, x.dtype}:
        raise Unsupported(f"WebNN cannot reach the bits of {x.dtype} as {dtype}")
    word = _bits_of_float(x) if is_float(x.dtype) else _signed(x)
    return cast_to(float_from_bits(word, dtype) if is_float(dtype) else word, dtype)
