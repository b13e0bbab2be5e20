"""Makes a padded graph file show that it was given sizes that it does not take."""

import math
from functools import reduce

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.decompositions.sizes import size_as_vector
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.sizes.constraints import constraints_among
from webnn_graph.ir.sizes.expression import Atom
from webnn_graph.ir.types import is_float, value_range


def spoil_outputs_beyond_bounds(graph: Graph) -> None:
    """No operator fails on data, so the outputs become NaN, or the largest integer.

    Caches are left alone where there is another output, as they are large and nobody reads them.
    """
    assert graph.padding
    caches = graph.padding.caches.values()
    shown = [name for name in graph.output_names if name not in caches] or graph.output_names
    with Builder(graph.end):
        is_valid = ops.reshape(_are_sizes_valid(graph), [])
        spoilt = {name: _spoilt(graph.outputs[name], is_valid) for name in shown}
    graph.set_outputs(graph.outputs | spoilt)


def _are_sizes_valid(graph: Graph) -> Value:
    assert graph.padding
    inputs = {x.name: x for x in graph.inputs}
    sizes: dict[Atom, Value] = {}
    conditions = []
    for x in graph.padding.dimensions:
        given, dimension = inputs[x.input], x.dimension
        bounded = ops.max(ops.min(given, dimension.max), dimension.min)
        conditions.append(ops.equal(given, bounded))
        sizes[dimension] = ops.cast(bounded, "int64")

    def measure(atom: Atom) -> Value:
        return sizes[atom] if atom in sizes else ops.constant([atom.size], "int64")

    padded = [x.dimension for x in graph.padding.dimensions]
    for constraint in constraints_among([*padded, *graph.dimensions]):
        excess = size_as_vector(constraint.excess, measure)
        conditions.append(ops.equal(excess, 0) if constraint.is_equality else excess >= 0)
    return reduce(ops.logicalAnd, conditions)


def _spoilt(output: Value, is_valid: Value) -> Value:
    if output.is_empty:
        return output
    if is_float(output.dtype):
        return output * ops.where(is_valid, ops.constant(1, output.dtype), math.nan)
    return ops.where(is_valid, output, value_range(output.dtype)[1])
