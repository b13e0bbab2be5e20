"""Host steps that run a closed graph: once, on a condition, or in a loop.

`names` says which input of the graph gets each operand. The names after those are for `sizes`: a
graph learns a dimension that none of its operands shows from a vector of that length, whose
elements it never reads. `dataTypes` and `shapes` are the types of the step's results.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.operator import operator
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import Array, TensorType

Shapes = Sequence[Sequence[Size]]
# What an evaluator gets for a graph. It ignores the inputs that the graph lacks.
Compiled = Callable[[Mapping[str, Array]], list[Array]]


def _results(
    dtypes: Sequence[str], shapes: Shapes, *bodies: Graph, own: int = 0
) -> list[TensorType]:
    """The step keeps the first `own` outputs. A graph with none stands for one in a file."""
    counts = (len(x.output_names) - own for x in bodies if x.output_names)
    is_matched = all(count == len(dtypes) for count in (len(shapes), *counts))
    require(is_matched, "it must have a type and a shape for each output of its graph")
    return [TensorType(x, tuple(shape)) for x, shape in zip(dtypes, shapes, strict=True)]


def _named(arrays: Sequence[Array], names: list[str], sizes: list[int]) -> dict[str, Array]:
    return dict(zip(names, [*arrays, *(np.zeros(n, np.uint8) for n in sizes)], strict=True))


@operator(dialect="host")
def stage(
    *inputs: Value,
    names: Sequence[str],
    sizes: Sequence[Size],
    dataTypes: Sequence[str],
    shapes: Shapes,
    body: Graph,
) -> list[TensorType]:
    """Runs one WebNN graph."""
    return _results(dataTypes, shapes, body)


@stage.evaluator
def _stage(
    *arrays: Array, names: list[str], sizes: list[int], body: Compiled, **_: Any
) -> list[Array]:
    return body(_named(arrays, names, sizes))


@operator(dialect="host")
def branch(
    *inputs: Value,
    names: Sequence[str],
    sizes: Sequence[Size],
    dataTypes: Sequence[str],
    shapes: Shapes,
    defines: Sequence[Size],
    body: Graph,
    otherwise: Graph,
) -> list[TensorType]:
    """Runs `body` if its first operand is true, and else `otherwise`."""
    return _results(dataTypes, shapes, body, otherwise)


@branch.evaluator
def _branch(
    *arrays: Array,
    names: list[str],
    sizes: list[int],
    body: Compiled,
    otherwise: Compiled,
    **_: Any,
) -> list[Array]:
    return (body if arrays[0].item() else otherwise)(_named(arrays, names, sizes))


@operator(dialect="host")
def loop(
    *inputs: Value,
    names: Sequence[str],
    sizes: Sequence[Size],
    dataTypes: Sequence[str],
    shapes: Shapes,
    defines: Sequence[Size],
    carried: int,
    body: Graph,
) -> list[TensorType]:
    """ONNX's Loop. The operands are the most trips, a condition, the `carried` values, and more.

    In the place of the first, `body` gets the trip's number. It gives the next condition, the next
    carried values, and values that are stacked over all trips.
    """
    return _results(dataTypes, shapes, body, own=1)


@loop.evaluator
def _loop(
    trips: Array,
    going: Array,
    *arrays: Array,
    names: list[str],
    sizes: list[int],
    shapes: list[list[int]],
    carried: int,
    body: Compiled,
    **_: Any,
) -> list[Array]:
    state, fixed = list(arrays[:carried]), arrays[carried:]
    steps: list[list[Array]] = []
    while len(steps) < trips.item() and going.item():
        trip = np.array(len(steps), np.int64)
        going, *results = body(_named([trip, going, *state, *fixed], names, sizes))
        state = results[:carried]
        steps.append(results[carried:])
    if not steps:
        return [*state, *map(np.empty, shapes[carried:])]
    return [*state, *(np.stack(parts) for parts in zip(*steps, strict=True))]
