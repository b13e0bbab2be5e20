"""Notices edits to a graph, at no cost to the graphs that nobody watches.

Passes may assign to any field, so only `__setattr__` sees every edit. On all nodes and values it
would slow each conversion, so those of a watched graph move to subclasses that have it.
"""

from __future__ import annotations

from typing import Any

from webnn_graph.ir.graph import Graph, Node, Value


class EditCounter:
    """Counts the assignments to the fields of a graph's nodes and values, from now on.

    That covers inserting, moving and erasing nodes, which all assign to a neighbour. Python's lists
    and dictionaries tell nobody of a change, so `attrs` are compared with copies, as are the fields
    of the graph itself and of its dimensions.
    """

    def __init__(self, graph: Graph) -> None:
        self.count = 0
        self._containers = [vars(x) for x in graph.dimensions]
        for body in graph.bodies():
            self._containers += [vars(body), *(node.attrs for node in body)]
            for part in _parts(body):
                self._watch(part)
        self._copies = _copied(self._containers)

    @property
    def has_edits(self) -> bool:
        """Whether anything in the graph has changed, assumptions about its sizes included."""
        if self._containers != self._copies:
            self.count += 1
        return self.count > 0

    def _watch(self, part: Node | Value) -> None:
        # A constant may be in several graphs. A counter that has seen an edit needs no more.
        waiting = [x for x in getattr(part, "counters", ()) if not x.count and x is not self]
        object.__setattr__(part, "counters", (*waiting, self))
        watched = _WatchedNode if isinstance(part, Node) else _WatchedValue
        object.__setattr__(part, "__class__", watched)


def _count_and_set(part: Node | Value, field: str, content: object) -> None:
    for counter in part.counters:
        counter.count += 1
    object.__setattr__(part, field, content)


class _WatchedNode(Node):
    __slots__ = ()
    __setattr__ = _count_and_set


class _WatchedValue(Value):
    __slots__ = ()
    __setattr__ = _count_and_set


def _parts(graph: Graph) -> list[Node | Value]:
    results = [x for node in graph for x in node.outputs]
    return [*graph, graph.end, *graph.inputs, *graph.constants, *results]


def _copied(held: Any) -> Any:
    """A copy of nested lists and dictionaries. What else they hold keeps its identity."""
    if isinstance(held, list):
        return [_copied(x) for x in held]
    return {key: _copied(x) for key, x in held.items()} if isinstance(held, dict) else held
