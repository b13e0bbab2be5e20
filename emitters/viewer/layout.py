"""Places boxes in layers. A long graph is cut into bands, so that the time stays linear."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import fast_sugiyama
import networkx

Point = tuple[int, int]
Edge = tuple[int, int]

COLUMN, ROW = 200, 76  # in pixels, from centre to centre
BAND = 200  # a band has between this many boxes and twice as many
MAX_ROUTED_LAYERS = 32  # a longer edge would widen every layer that it passes
SHELF = 12 * COLUMN  # unconnected parts of a band go side by side, up to this width
UNIT = 100  # the library's distance between layers and between neighbours


class Layout(NamedTuple):
    centres: dict[int, Point]
    routes: dict[Edge, list[Point]]  # bends; an edge with no route is drawn faintly, if it is long


def lay_out(sources: Sequence[Sequence[int]]) -> Layout:
    """`sources[i]` are the boxes that box `i` reads, all of them earlier."""
    depths = _depths(sources)
    layout, top = Layout({}, {}), 0
    for band in _bands(reading_order(sources), sources):
        placed = _lay_out_band(len(band), _routed_edges(band, sources, depths))
        # The band hangs below the lowest box that it reads.
        links = (
            (layout.centres[source][::-1], -placed.centres[i][1], placed.centres[i][0])
            for i, box in enumerate(band)
            for source in sources[box]
            if source in layout.centres
        )
        (_, above), _, below = max(links, default=((0, 0), 0, 0))
        _merge(layout, placed, band, above - below, top)
        top += max(y for _, y in placed.centres.values()) + ROW
    return layout


def _depths(sources: Sequence[Sequence[int]]) -> list[int]:
    depths: list[int] = []
    for own in sources:
        depths.append(1 + max((depths[x] for x in own), default=0))
    return depths


def reading_order(sources: Sequence[Sequence[int]]) -> list[int]:
    """An order in which a box comes just before its first reader, and an end after its source."""
    depths = _depths(sources)
    read = {x for own in sources for x in own}
    ends = sorted((i for i in range(len(sources)) if i not in read), key=depths.__getitem__)
    places: dict[int, int] = {}
    stack = list(ends)
    while stack:
        waiting = [x for x in sources[stack[-1]] if x not in places]
        if waiting:
            stack += sorted(waiting, key=depths.__getitem__)
        else:
            places.setdefault(stack.pop(), len(places))
    for end in ends:
        places[end] = max((places[x] for x in sources[end]), default=places[end])
    return sorted(places, key=places.__getitem__)


def values_alive(order: list[int], sources: Sequence[Sequence[int]]) -> list[int]:
    """How many values cross a cut just before each place in the order."""
    places = {box: place for place, box in enumerate(order)}
    last_readers = {source: places[box] for box in order for source in sources[box]}
    changes = [0] * (len(order) + 1)
    for source, last in last_readers.items():
        changes[places[source] + 1] += 1
        changes[last + 1] -= 1
    return list(accumulate(changes))


def _bands(order: list[int], sources: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Cut where the fewest values are alive."""
    alive = values_alive(order, sources)
    start = 0
    while len(order) - start > 2 * BAND:
        stop = min(range(start + BAND, start + 2 * BAND), key=alive.__getitem__)
        yield order[start:stop]
        start = stop
    if order:
        yield order[start:]


def _routed_edges(
    band: list[int], sources: Sequence[Sequence[int]], depths: list[int]
) -> tuple[Edge, ...]:
    """Between places in the band."""
    places = {box: place for place, box in enumerate(band)}
    first_read: dict[int, int] = {}
    return tuple(
        (places[source], places[box])
        for box in band
        for source in sources[box]
        if source in places
        and depths[box] - first_read.setdefault(source, depths[box]) <= MAX_ROUTED_LAYERS
    )


@lru_cache(maxsize=256)  # the layers of a model repeat, and most passes leave most bands alone
def _lay_out_band(count: int, edges: tuple[Edge, ...]) -> Layout:
    graph: networkx.DiGraph[int] = networkx.DiGraph()
    graph.add_nodes_from(range(count))
    graph.add_edges_from(edges)
    connected = sorted(networkx.weakly_connected_components(graph), key=len, reverse=True)
    parts = (_lay_out_part(graph, sorted(boxes)) for boxes in connected)
    band, left, top, bottom = Layout({}, {}), 0, 0, 0
    for part in parts:
        if left >= SHELF:
            left, top = 0, bottom
        _merge(band, part, range(count), left, top)
        points = [*part.centres.values(), *(x for bends in part.routes.values() for x in bends)]
        left += max(x for x, _ in points) + COLUMN
        bottom = max(bottom, top + max(y for _, y in points) + ROW)
    return band


def _lay_out_part(graph: "networkx.DiGraph[int]", boxes: list[int]) -> Layout:
    """One connected part: given several, the library mistakes a bend for a box."""
    if len(boxes) == 1:
        return Layout({boxes[0]: (0, 0)}, {})
    # The library numbers the bends that it adds from 0 up, so boxes go by negative numbers.
    negated = [(~source, ~reader) for source, reader in graph.out_edges(boxes)]
    [(positions, _, _, segments)] = fast_sugiyama.from_edges(
        negated, vertex_spacing=UNIT, dummy_vertices=True, dummy_size=0.1, check_layout=False
    )
    left, top = min(x for _, (x, _) in positions), max(y for _, (_, y) in positions)
    points = {
        int(key): (round((x - left) * COLUMN / UNIT), round((top - y) * ROW / UNIT))
        for key, (x, y) in positions
    }
    steps = [(int(start), int(stop)) for start, stop in segments or ()]
    following, routes = dict(steps), {}
    for start, stop in steps:
        bends = []
        while start < 0 <= stop:
            bends.append(points[stop])
            stop = following[stop]
        if bends:
            routes[~start, ~stop] = bends
    return Layout({~key: point for key, point in points.items() if key < 0}, routes)


def _merge(whole: Layout, part: Layout, boxes: Sequence[int], left: int, top: int) -> None:
    """Add `part`, moved, and with `boxes[i]` for its box `i`."""
    for box, (x, y) in part.centres.items():
        whole.centres[boxes[box]] = x + left, y + top
    for (source, reader), bends in part.routes.items():
        whole.routes[boxes[source], boxes[reader]] = [(x + left, y + top) for x, y in bends]
