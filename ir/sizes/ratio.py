"""Sizes that pass through floating point, as in Cast, Div, Floor, held as exact ratios."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from webnn_graph.ir.sizes.expression import Expr, Size, Undecided, upper_bound

EXACT_IN_FLOAT32 = 2**24
# With numerators up to this, adding a whole number to a rounded quotient keeps its floor right.
FAR_FROM_ROUNDING = 2**20


@dataclass(frozen=True)
class Ratio:
    """Not a tuple, which numpy would take for two elements."""

    numerator: Size
    denominator: int

    def __iter__(self) -> Iterator[Any]:
        return iter((self.numerator, self.denominator))

    def __repr__(self) -> str:
        return f"({self.numerator}) / {self.denominator}"

    @staticmethod
    def of(number: Number) -> Ratio:
        """A number or a size as an exact ratio."""
        if isinstance(number, Ratio):
            return number
        if isinstance(number, Expr):
            return Ratio(number, 1)
        if number - number != 0:  # infinite or NaN
            raise Undecided
        return Ratio(*number.as_integer_ratio())


Number = Size | float | Ratio


def numerators(numbers: Iterable[Any]) -> list[Size]:
    """The sizes that the elements of a symbolic tensor hold."""
    return [x.numerator if isinstance(x, Ratio) else x for x in numbers]


def add(left: Number, right: Number) -> Number:
    """The sum. Like the rest here, it raises `Undecided` where float32 might round it."""
    (a, b), (c, d) = Ratio.of(left), Ratio.of(right)
    if min(b, d) > 1 or any(_magnitude(x) > FAR_FROM_ROUNDING for x in (a * d, c * b)):
        (a, b), (c, d) = _unrounded(left), _unrounded(right)
    common = max(b, d)
    return _ratio(a * (common // b) + c * (common // d), common)


def multiply(left: Number, right: Number) -> Number:
    """The product."""
    (a, b), (c, d) = _unrounded(left), _unrounded(right)
    return _ratio(a * c, b * d)


def divide(left: Number, right: Number) -> Number:
    """The quotient, for a divisor that is a number."""
    (a, b), (c, d) = _unrounded(left), _unrounded(right)
    if isinstance(c, Expr) or c == 0:
        raise Undecided(c)
    return _ratio(a * d * (1 if c > 0 else -1), b * abs(c))


def floor(number: Number) -> Size:
    """Rounded down."""
    ratio = Ratio.of(number)
    return ratio.numerator // ratio.denominator


def ceil(number: Number) -> Size:
    """Rounded up."""
    ratio = Ratio.of(number)
    return -(-ratio.numerator // ratio.denominator)


def truncate(number: Number) -> Size:
    """Rounded towards 0, as a cast to an integer type does."""
    numerator, denominator = Ratio.of(number)
    return floor(number) if denominator == 1 or numerator >= 0 else ceil(number)


def _unrounded(number: Number) -> Ratio:
    """A rounded quotient still has the right floor, but further arithmetic on it would drift."""
    ratio = Ratio.of(number)
    if ratio.denominator.bit_count() != 1:
        raise Undecided(ratio.numerator)
    return ratio


def _magnitude(size: Size) -> int:
    return max(upper_bound(size), upper_bound(-size))


def _ratio(numerator: Size, denominator: int) -> Number:
    if isinstance(numerator, int):
        return numerator / denominator
    if _magnitude(numerator) > EXACT_IN_FLOAT32:
        raise Undecided(numerator)
    whole = numerator // denominator
    return whole if whole * denominator == numerator else Ratio(numerator, denominator)
