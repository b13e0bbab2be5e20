"""Decides which dimensions are padded, and to what."""

from collections.abc import Iterable

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.caches import find_caches
from webnn_graph.ir.errors import Error, InvalidGraph, Option, Remedy
from webnn_graph.ir.formats.naming import Identifiers
from webnn_graph.ir.generation import LAST_LOGITS, at_last_position, language_model
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.padding import PaddedDimension
from webnn_graph.ir.sizes import (
    Dimension,
    Size,
    assume_at_least,
    dimensions_of,
    simplify,
    upper_bound,
)
from webnn_graph.passes.base import Context
from webnn_graph.passes.eliminate_common_subexpressions import merge_equals
from webnn_graph.passes.padding.checks import spoil_outputs_beyond_bounds
from webnn_graph.passes.padding.sweep import obstacles, pad_graph


def pad_as_asked(graph: Graph, context: Context) -> None:
    """Pad `graph` to the capacities in the settings or, for a module, give it a padded twin."""
    if graph.padding or graph.is_program:
        return
    graph.padded = None
    asked = context.settings.capacities
    free = [x for x in graph.dimensions if x.solution is None and x.min < x.max]
    wanted = free if context.is_for_module else [x for x in free if asked(x.name)]
    reasons = obstacles(graph)
    for dimension in (x for x in wanted if x in reasons):
        told = context.warnings if asked(dimension.name) else context.notes
        told.append(f"{dimension.name} stays exact, as {reasons[dimension]}.")
    if not (names := [x.name for x in wanted if x not in reasons]):
        return
    for dimension, extent in _extents(graph, names).items():
        if choices := asked(dimension.name):
            what = f"the capacity of {dimension.name}, which must hold {extent},"
            assume_at_least(max(choices), extent, what)
    if not context.is_for_module:
        _pad(graph, names, context)
        spoil_outputs_beyond_bounds(graph)
        return
    twin = graph.clone()
    twin.is_closed = True
    _add_last_logits(twin)
    try:
        _pad(twin, names, context)
    except Error as error:
        context.notes.append(f"Each size builds a graph of its own, as padding failed: {error}")
    else:
        graph.padded = twin


def _extents(graph: Graph, names: Iterable[str]) -> dict[Dimension, Size]:
    """What each capacity must hold: the size or, of a cache's length, the size after a run."""
    extents: dict[Dimension, Size] = {x: x.size for x in graph.dimensions if x.name in names}
    grown: dict[Size, set[Size]] = {}
    for cache in find_caches(graph):
        after = graph.outputs[cache.output].shape[cache.axis]
        grown.setdefault(simplify(cache.input.shape[cache.axis]), set()).add(simplify(after))
    for dimension in extents:
        after, *others = grown.get(dimension.size, [dimension.size])
        added = dimensions_of([after - dimension.size])
        if not others and not any(x.size in grown for x in added):
            extents[dimension] = after
    return extents


def _pad(graph: Graph, names: list[str], context: Context) -> None:
    taken = *(x.name for x in graph.inputs), *(x.name for x in graph.dimensions)
    identifiers = Identifiers(frozenset([*taken, *graph.output_names]))
    dimensions = []
    for dimension, extent in _extents(graph, names).items():
        name, choices = dimension.name, context.settings.capacities(dimension.name)
        capacity: Size
        if context.is_for_module:
            most = max(choices or [upper_bound(extent)])
            room = Dimension(identifiers.fresh(f"{name}_capacity"), most, max(dimension.min, 1))
            capacity = room.size
        elif len(choices) == 1:
            capacity, choices = choices[0], ()
        else:
            raise Error(
                f"{Option('pad_dims')}: a graph file has one capacity for {name}.",
                Remedy("Give one, or write a .js module."),
            )
        size_input = identifiers.fresh(f"size_of_{name}")
        dimensions.append(PaddedDimension(dimension, size_input, extent, capacity, choices))
    lengths = {x.dimension.size for x in dimensions if x.extent != x.dimension.size}
    caches = {
        x.input.name: x.output
        for x in find_caches(graph)
        if simplify(x.input.shape[x.axis]) in lengths
    }
    try:
        pad_graph(graph, dimensions, caches)
    except InvalidGraph as error:
        raise Error(
            f"The model cannot be built at these capacities: {error}",
            Remedy("Give {} sizes that the model itself takes.", "pad_dims"),
        ) from error
    merge_equals(graph)


def _add_last_logits(twin: Graph) -> None:
    """With this output `generate` spares the head's work for all other positions."""
    if (model := language_model(twin)) and LAST_LOGITS not in twin.output_names:
        with Builder(twin.end):
            last = at_last_position(twin.outputs[model.logits])
        twin.set_outputs(twin.outputs | {LAST_LOGITS: last})
