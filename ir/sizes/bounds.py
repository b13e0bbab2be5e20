"""Sound bounds on a size, from the bounds of its dimensions."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from webnn_graph.ir.sizes.expression import Call, Size

Interval = tuple[int, int]
CASE_SPLITS = 4  # each one can double the work


def lower_bound(size: Size, splits: int = CASE_SPLITS) -> int:
    """A static size itself, or the least that a dynamic one can be."""
    if isinstance(size, int):
        return size
    bound = interval(size)[0]
    if not splits or not (term := size.outermost_call()):
        return bound
    # Intervals forget that `n` and `n // 2` move together, so open the call up as well.
    factor, call, rest = term
    if call.function != "//":
        cases = [lower_bound(rest + factor * x, splits - 1) for x in (call.left, call.right)]
        either_bounds_it = (call.function == "max") == (factor > 0)
        return max(bound, max(cases) if either_bounds_it else min(cases))
    if isinstance(divisor := call.right, int):
        dividend = call.left - (divisor - 1) if factor > 0 else call.left
        scaled = lower_bound(rest * divisor + factor * dividend, splits - 1)
        rounded_up = (scaled + divisor - 1) // divisor
        return max(bound, rounded_up)
    return bound


def upper_bound(size: Size) -> int:
    """A static size itself, or the most that a dynamic one can be."""
    return -lower_bound(-size)


def interval(size: Size) -> Interval:
    """Quick bounds, which take each term by itself."""
    if isinstance(size, int):
        return size, size
    low = high = 0
    for monomial, factor in size.terms.items():
        least = most = factor
        for atom in monomial:
            corners = [x * y for x in (least, most) for y in atom.interval()]
            least, most = min(corners), max(corners)
        low, high = low + least, high + most
    return low, high


def call_interval(call: Call) -> Interval:
    """Bounds on a quotient, minimum or maximum, from those of its two sides."""
    left, right = interval(call.left), interval(call.right)
    if call.function == "min":
        return min(left[0], right[0]), min(left[1], right[1])
    if call.function == "max":
        return max(left[0], right[0]), max(left[1], right[1])
    divisors = [x for x in (*right, -1, 1) if x and right[0] <= x <= right[1]] or [1]
    corners = [x // y for x in left for y in divisors]
    return min(corners), max(corners)
