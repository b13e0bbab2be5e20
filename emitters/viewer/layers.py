"""Finds a model's repeated layers by the shapes of their weights, since many exports lack names."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from operator import eq

from webnn_graph.emitters.viewer.layout import reading_order, values_alive

MAX_PERIOD = 128  # weight matrices in one layer


def repeated_layers(
    sources: Sequence[Sequence[int]], shapes: Mapping[int, Hashable]
) -> Iterator[list[int]]:
    """The boxes of each layer. Box `i` reads `sources[i]`, and some have weights of `shapes[i]`.

    A layer is a stretch of one order of execution, so no path leaves it and comes back.
    """
    order = reading_order(sources)
    alive = values_alive(order, sources)
    weighted = [place for place, box in enumerate(order) if box in shapes]
    pattern = tuple(shapes[order[place]] for place in weighted)

    def cut_before(index: int) -> int:
        """The last of the narrowest places between two weights."""
        return min(range(weighted[index], weighted[index - 1], -1), key=alive.__getitem__)

    done = 0
    for start, stop, period in _repeats(pattern, 0):
        count, spare = divmod(stop - start, period)
        first = min(range(start, start + spare + 1), key=lambda i: alive[cut_before(i + period)])
        last = first + count * period - 1
        cuts = [cut_before(i) for i in range(first + period, last, period)]
        # The outer two lie as far from their weights as their neighbours do.
        begin = max(done, weighted[first] - (weighted[first + period] - cuts[0]))
        if first:
            begin = max(begin, weighted[first - 1] + 1)
        done = weighted[last] + cuts[-1] - weighted[last - period]
        done = min([done, *weighted[last + 1 : last + 2]])
        yield from (order[a:b] for a, b in pairwise([begin, *cuts, done]))


@lru_cache(maxsize=64)  # few passes change the weights
def _repeats(pattern: tuple[Hashable, ...], offset: int) -> list[tuple[int, int, int]]:
    """The start, stop and period of the stretches that repeat. Those that cover more go first."""
    covered, best = 0, None
    for period in range(2, min(len(pattern) // 2, MAX_PERIOD) + 1):
        start = 0
        for is_repeated, run in groupby(map(eq, pattern, pattern[period:])):
            length = len(list(run))
            whole = (length // period + 1) * period
            # Equal matrices in a row are one layer's, such as those of queries, keys and values.
            if (
                is_repeated
                and whole > max(covered, period)
                and len(set(pattern[start:][:period])) > 1
            ):
                covered, best = whole, (start, start + length + period, period)
            start += length
    if best is None:
        return []
    start, stop, period = best
    before, after = _repeats(pattern[:start], offset), _repeats(pattern[stop:], offset + stop)
    return [*before, (offset + start, offset + stop, period), *after]
