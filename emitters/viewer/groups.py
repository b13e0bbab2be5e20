"""Nests boxes in groups and lays out each group by itself, so that the page can fold any of them.

To the boxes around it a group is one box. Inside it, an edge from the group is one that enters,
and an edge to the group is one that leaves.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

import networkx

from webnn_graph.emitters.viewer.boxes import (
    INPUT,
    LAYER,
    OUTPUT,
    PARAMETER,
    RESULT,
    SUBGRAPH,
    Box,
    Snapshot,
)
from webnn_graph.emitters.viewer.layers import repeated_layers
from webnn_graph.emitters.viewer.layout import Edge, Point, lay_out

Group = int | None  # a box, or the whole graph
STARTS, ENDS = (INPUT, PARAMETER), (OUTPUT, RESULT)


class Drawing(NamedTuple):
    """Positions count within a box's group."""

    boxes: list[tuple[Box, Group, Point]]
    edges: list[tuple[int, int, list[Point]]]  # two boxes, and the bends between them


def draw(snapshot: Snapshot) -> Drawing:
    """Places the snapshot's boxes, and a further one for each repeated layer."""
    boxes, groups = dict(snapshot.boxes), dict(snapshot.groups)
    members: dict[Group, list[int]] = defaultdict(list)
    for box in boxes:
        members[groups.get(box)].append(box)
    edges = _edges(boxes, groups)
    for group, own in list(members.items()):
        for layer, inside in _layers(snapshot, group, own, edges[group]):
            boxes[layer.id], members[layer.id] = layer, inside
            groups |= dict.fromkeys(inside, layer.id)
            if group is not None:
                groups[layer.id] = group
    edges = _edges(boxes, groups)
    drawing = Drawing([], [])
    for group, own in members.items():
        outermost = {groups[x] if groups.get(x) != group else x: None for x in own}
        _lay_out_group(drawing, group, [boxes[x] for x in outermost], edges[group])
    return drawing


def _edges(boxes: Mapping[int, Box], groups: Mapping[int, int]) -> dict[Group, set[Edge]]:
    """Each use of a value, cut into one edge for each group that it passes through."""

    def outwards(box: int) -> list[int]:
        return [box, *outwards(groups[box])] if box in groups else [box]

    edges: dict[Group, set[Edge]] = defaultdict(set)
    for box in boxes.values():
        entering = [box.id] if box.op == PARAMETER else []
        leaving = [box.id] if box.op in (RESULT, SUBGRAPH) else []
        for source in (x.source for x in box.operands if x.source is not None):
            start, end = outwards(source), outwards(box.id)
            while start[-1] == end[-1]:
                del start[-1], end[-1]
            edges[groups.get(start[-1])].add((start[-1], end[-1]))
            leaving += start[:-1]
            entering += end[:-1]
        for inner in entering:
            edges[groups[inner]].add((groups[inner], inner))
        for inner in leaving:
            edges[groups[inner]].add((inner, groups[inner]))
    return edges


def _layers(
    snapshot: Snapshot, group: Group, members: list[int], edges: set[Edge]
) -> Iterator[tuple[Box, list[int]]]:
    """A box for each repeated layer among a group's members, and the members that it takes."""
    places = {box: place for place, box in enumerate(members)}
    sources: list[list[int]] = [[] for _ in members]
    for source, reader in sorted(edges):
        if group not in (source, reader):
            sources[places[reader]].append(places[source])
    nodes = {x for x in members if snapshot.boxes[x].op not in STARTS + ENDS}
    shapes = {places[x]: snapshot.matrices[x] for x in nodes if x in snapshot.matrices}
    for number, found in enumerate(repeated_layers(list(map(sorted, sources)), shapes)):
        inside = [members[place] for place in found if members[place] in nodes]
        path = _shared_path(snapshot.boxes[members[place]] for place in found if place in shapes)
        identity = snapshot.identify((LAYER, group, number))
        yield Box(identity, LAYER, f"layer {number}", origin=(path,) if path else ()), inside


def _shared_path(boxes: Iterable[Box]) -> str:
    """Exporters name a node after its modules: /encoder/layer.0/attention/MatMul."""
    levels = zip(*(x.origin[0].split("/") for x in boxes if x.origin), strict=False)
    return "/".join(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels))


def _lay_out_group(drawing: Drawing, group: Group, members: list[Box], edges: set[Edge]) -> None:
    """Edges that enter or leave are routed from and to two stand-ins, which are not drawn."""
    order = _readers_last([x.id for x in members], edges)
    places = {box: place for place, box in enumerate(order, group is not None)}
    entry, exit = 0, len(order) + 1
    links = {
        (places.get(source, entry), places.get(reader, exit)): (source, reader)
        for source, reader in sorted(edges)
    }
    sources: list[list[int]] = [[] for _ in range(len(order) + 2 * (group is not None))]
    for source, reader in sorted(links):
        sources[reader].append(source)
    centres, routes = lay_out(sources)
    drawing.boxes.extend((box, group, centres[places[box.id]]) for box in members)
    drawing.edges.extend((*edge, routes.get(link, [])) for link, edge in links.items())


def _readers_last(members: list[int], edges: set[Edge]) -> list[int]:
    """A layer may be listed before some of the boxes that it reads."""
    places = {box: place for place, box in enumerate(members)}
    graph: networkx.DiGraph[int] = networkx.DiGraph()
    graph.add_nodes_from(members)
    graph.add_edges_from((a, b) for a, b in edges if a in places and b in places)
    return list(networkx.lexicographical_topological_sort(graph, places.__getitem__))
