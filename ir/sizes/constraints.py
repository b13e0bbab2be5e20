"""Assumptions about sizes. Each is proved, or tightens a bound, or is recorded for the runtime."""

import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter

from webnn_graph.ir.errors import InvalidGraph, Remedy
from webnn_graph.ir.sizes.expression import (
    Constraint,
    Dimension,
    Expr,
    Size,
    at_least,
    dimensions_of,
    equal,
    simplify,
    substitute,
    upper_bound,
)

UNBOUNDED = 2**32


def constraints_among(dimensions: Sequence[Dimension]) -> list[Constraint]:
    """What is assumed of these dimensions and of no others, so that their values can check it."""
    own = set(dimensions)
    found = dict.fromkeys(x for dimension in dimensions for x in dimension.constraints)
    return [x for x in found if own.issuperset(dimensions_of([x.excess]))]


def assume_at_least(size: Size, least: Size, what: str = "a size") -> None:
    """Make `size >= least` a condition of the graph. Raises `InvalidGraph` if it cannot hold."""
    answer = at_least(size, least)
    if answer is False:
        raise _contradiction(
            f"{what} must be at least {least}, but is {size}", at_least, size, least
        )
    if answer is None:
        excess = simplify(size - least)
        _tighten(excess)
        if not at_least(excess, 0):
            record_constraint(excess, is_equality=False)


def assume_equal(left: Size, right: Size, what: str = "sizes") -> Size:
    """Make `left == right` a condition of the graph, and return the plainer of the two."""
    if left == right:
        return left
    answer = equal(left, right)
    if answer is False:
        raise _contradiction(
            f"{what} must be equal, but are {left} and {right}", equal, left, right
        )
    if answer is None:
        _assume_zero(simplify(left - right))
    return min(left, right, key=lambda size: (isinstance(size, Expr), len(str(size))))


def presume_nonempty(size: Size) -> None:
    """Assume `size >= 1`, which spares a `min` or `max`, unless 0 is a usual value.

    It is for the length of a cache, and for what depends on data.
    """
    without_cache = substitute(size, lambda d: 0 if d.is_cache_length or d.turn else d.size)
    if upper_bound(without_cache) >= 1:
        assume_at_least(size, 1)


@contextmanager
def tentatively(dimensions: Iterable[Dimension]) -> Iterator[Callable[[], bool]]:
    """What the block assumes about these dimensions is forgotten when it ends.

    It gets a function that tells whether anything has been assumed.
    """
    state_of = attrgetter("min", "max", "solution", "constraints")
    states = [(d, state_of(d)) for d in dimensions]
    try:
        yield lambda: any(state_of(d) != state for d, state in states)
    finally:
        for d, state in states:
            d.min, d.max, d.solution, d.constraints = state


def _assume_zero(excess: Size) -> None:
    assert isinstance(excess, Expr)
    if (term := excess.outermost_call()) and term[1].function != "//":
        # `min(a, b) == a` says `b >= a`: this is how a sliced table bounds a length.
        factor, call, rest = term
        for chosen, other in (call.left, call.right), (call.right, call.left):
            if rest + factor * chosen == 0:
                larger, smaller = (other, chosen) if call.function == "min" else (chosen, other)
                assume_at_least(larger, smaller)
                return
    _tighten(excess)
    _tighten(-excess)
    record_constraint(excess, is_equality=True)
    dimensions = sorted(dimensions_of([excess]), reverse=True)
    latest = max(x.turn for x in dimensions)  # no size may follow from one that is known later
    for dimension in (x for x in dimensions if x.turn == latest):
        for solution in dimension.size - excess, dimension.size + excess:
            if dimension not in dimensions_of([solution]) and not _is_difference(solution):
                record_solution(dimension, solution)
                return


def _is_difference(size: Size) -> bool:
    """`total = past + new` is a better solution than `past = total - new`."""
    return isinstance(size, Expr) and any(m and factor < 0 for m, factor in size.terms.items())


def record_constraint(excess: Size, is_equality: bool) -> None:
    """Record that `excess` is 0, or at least 0, and draw no conclusion from it."""
    assert isinstance(excess, Expr)
    dimensions = dimensions_of([excess])
    for dimension in dimensions:
        dimension.tie_to(dimensions[0])
        dimension.constraints += (Constraint(excess, is_equality),)


def record_solution(dimension: Dimension, solution: Size) -> None:
    """From now on, `simplify` puts `solution` in the place of `dimension`."""
    dimension.solution = solution
    for other in dimensions_of([solution]):
        dimension.tie_to(other)
    if isinstance(solution, Expr) and isinstance(twin := solution.atom, Dimension):
        # The twin gains nothing from knowing, and would search a constraint for each of its twins.
        gaps = solution - dimension.size, dimension.size - solution
        twin.constraints = tuple(
            x for x in twin.constraints if not (x.is_equality and x.excess in gaps)
        )


def _tighten(excess: Size) -> None:
    """Shrink each dimension's range to the values that can keep `excess >= 0`."""
    for dimension in dimensions_of([excess]):
        _tighten_dimension(dimension, excess)


def _tighten_dimension(dimension: Dimension, excess: Size) -> None:
    low, high = dimension.interval()

    def is_possible(least: int, most: int) -> bool:
        dimension.min, dimension.max = least, most
        return upper_bound(excess) >= 0

    if not is_possible(low, low):
        low += bisect.bisect(range(low, high), False, key=lambda x: is_possible(low, x))
    if not is_possible(high, high):
        high -= bisect.bisect(range(high, low, -1), False, key=lambda x: is_possible(x, high))
    dimension.min, dimension.max = low, high


def _contradiction(
    message: str, question: Callable[[Size, Size], bool | None], *sizes: Size
) -> InvalidGraph:
    """If the answer would not be no without the upper bounds, the remedy is to raise them."""
    if not (dimensions := dimensions_of(sizes)):
        return InvalidGraph(message)
    message += ", given " + ", ".join(f"{d.min} <= {d.name} <= {d.max}" for d in dimensions)
    unbounded = {d: Dimension(d.name, UNBOUNDED).size + d.min for d in dimensions}
    left, right = (substitute(size, unbounded.__getitem__) for size in sizes)
    if question(left, right) is False:
        return InvalidGraph(message)
    bounds = {d.name: ... for d in dimensions}
    remedy = Remedy("If a bound is too small, raise it with {}.", "max_dims", bounds)
    return InvalidGraph(f"{message}.", remedy)
