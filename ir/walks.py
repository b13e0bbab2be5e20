"""Walks over a graph that do not recurse, since a graph may be deeper than Python's stack."""

from collections.abc import Callable, Iterable, Iterator

from webnn_graph.ir.graph import Value


def reachable(start: Value, neighbours: Callable[[Value], Iterable[Value]]) -> Iterator[Value]:
    """`start`, its neighbours, theirs and so on: each value once, the nearest first."""
    found, seen = [start], {start}
    for value in found:
        yield value
        for neighbour in neighbours(value):
            if neighbour not in seen:
                seen.add(neighbour)
                found.append(neighbour)


def upstream(value: Value) -> Iterator[Value]:
    """`value` and those whose elements it is computed from, the nearest first."""

    def operands(x: Value) -> list[Value]:
        return x.producer.operands if x.producer and x.producer.op != "core.shape" else []

    return reachable(value, operands)
