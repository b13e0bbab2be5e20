"""Chooses the sizes at which a dynamic graph is checked. Each choice meets its constraints."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from webnn_graph.ir.graph import Graph
from webnn_graph.ir.host.dimensions import depends_on_data
from webnn_graph.ir.sizes import (
    Constraint,
    Dimension,
    Size,
    dimensions_of,
    evaluate,
    substitute,
    upper_bound,
)
from webnn_graph.ir.types import numpy_type

Sizes = dict[str, int]
BUDGET = 256 << 20  # bytes in one operand
BROWSER_BUDGET = 16 << 20  # less, as inputs and outputs travel to the page as text
TOTAL_BUDGETS = 32  # for all operands together, which bounds the time too
DATA_GROWTH = 256  # the room that is left for sizes that depend on data
MAX_TRIES = 100_000


def sizes_to_check(graph: Graph, budget: int = BUDGET) -> list[Sizes]:
    """The smallest, odd ones that differ from each other, and the largest that memory allows."""
    dimensions = _given(graph)
    assumed = dict.fromkeys(x for d in dimensions for x in d.constraints)
    constraints = [x for x in assumed if not depends_on_data(x.excess)]
    least = {d.name: d.min for d in dimensions}
    small = {name: max(size, 1) for name, size in least.items()}
    wishes = [
        least,
        {d.name: (least if d.is_cache_length else small)[d.name] for d in dimensions},
        {d.name: _odd(d.min + 2 * i + 3) for i, d in enumerate(dimensions)},
        {d.name: _far_apart(d, i) for i, d in enumerate(dimensions)},
    ]
    footprint = _Footprint(graph, budget // (DATA_GROWTH if graph.is_program else 1))
    chosen = [_nearest(dimensions, constraints, wish) for wish in wishes]
    chosen = [x for i, x in enumerate(chosen) if x and (i < 2 or footprint.fits(x))]
    for grown in [*([d] for d in dimensions), dimensions]:
        shrinking = (
            _nearest(dimensions, constraints, small | {d.name: max(d.max >> i, 1) for d in grown})
            for i in range(32)
        )
        chosen += itertools.islice((x for x in shrinking if x and footprint.fits(x)), 1)
    distinct = {tuple(x.items()): x for x in chosen if x}
    return list(distinct.values()) if dimensions else [{}]


def _given(graph: Graph) -> list[Dimension]:
    return [x for x in graph.true_dimensions if x not in graph.inner_dimensions]


def _odd(size: int) -> int:
    return size if size % 2 else size + 1


def _far_apart(dimension: Dimension, position: int) -> int:
    """From a minimum of 0: 2 for the first dimension, mostly the batch, then 21, 51, 93."""
    if position == 0:
        return dimension.min + 2
    distance = 6 * position * (position + 2)  # grows quickly, so that no two sizes are near
    return _odd(dimension.min + 2 + distance)


class _Footprint:
    def __init__(self, graph: Graph, budget: int) -> None:
        self._budget = budget
        self._operands: Counter[Size] = Counter()  # bytes -> how many have them
        known = set(_given(graph))
        for x in (*graph.inputs, *(x for node in graph.walk() for x in node.outputs)):
            if x.type and not x.type.is_static and known.issuperset(dimensions_of(x.shape)):
                self._operands[x.count * numpy_type(x.dtype).itemsize] += 1

    def fits(self, sizes: Sizes) -> bool:
        lengths = [(evaluate(length, sizes), count) for length, count in self._operands.items()]
        return (
            all(length <= self._budget for length, _ in lengths)
            and sum(length * count for length, count in lengths) <= TOTAL_BUDGETS * self._budget
        )


def _nearest(
    dimensions: Sequence[Dimension], constraints: Sequence[Constraint], wish: Sizes
) -> Sizes | None:
    """A depth-first search, outward from the wish, that drops what bounds already rule out."""
    tries = iter(range(MAX_TRIES))

    def completions(fixed: Sizes) -> Iterator[Sizes]:
        if len(fixed) == len(dimensions):
            yield fixed
            return
        dimension = dimensions[len(fixed)]
        for size, _ in zip(_outward(dimension, wish[dimension.name]), tries, strict=False):
            extended = fixed | {dimension.name: size}
            if all(_may_hold(x, extended) for x in constraints):
                yield from completions(extended)

    return next(completions({}), None)


def _outward(dimension: Dimension, start: int) -> Iterator[int]:
    start = min(max(start, dimension.min), dimension.max)
    up, down = range(start, dimension.max + 1), range(start - 1, dimension.min - 1, -1)
    return (x for pair in itertools.zip_longest(up, down) for x in pair if x is not None)


def _may_hold(constraint: Constraint, fixed: Mapping[str, int]) -> bool:
    excess = substitute(constraint.excess, lambda d: fixed.get(d.name, d.size))
    return upper_bound(excess) >= 0 and (not constraint.is_equality or upper_bound(-excess) >= 0)
