"""Test helpers for passes: IR before and after, and equal results on random inputs.

`passes` is a pass (`MyPass(limit=3)`), a list as `opt --passes` takes it (`"lower, legalize"`),
or a sequence of these. A graph is given as printed IR, as the path of a file, or as a `Graph`,
which stays as it is.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from webnn_graph.api import run
from webnn_graph.frontends.ir_text import parse_ir
from webnn_graph.ir.errors import Error
from webnn_graph.ir.formats.printer import print_graph
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.operator import Trait, has_trait
from webnn_graph.ir.patterns import uniform_value
from webnn_graph.ir.ports import expected_outputs, model_name
from webnn_graph.ir.sizes import Dimension, Expr, evaluate, simplify
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import Array, is_float, numpy_type, value_range
from webnn_graph.passes.base import Context, Pass, Settings
from webnn_graph.pipelines.configuration.loading import pipeline_of
from webnn_graph.pipelines.configuration.steps import step_of
from webnn_graph.pipelines.debugging.diffs import changed_lines
from webnn_graph.pipelines.manager import run_pipeline
from webnn_graph.pipelines.pipeline import Pipeline, Repeat, Step
from webnn_graph.pipelines.targets import load_target
from webnn_graph.sources import read_model

__all__ = ["assert_equivalent", "assert_same_ir", "assert_transforms", "parse_ir", "transformed"]

Passes = str | Pass | Sequence[str | Pass]
TargetLike = Target | str | os.PathLike[str]
GraphLike = Graph | str | os.PathLike[str]
TRIALS = 3
MAX_DRAWS = 1000
SPREADS = (10.0, 100.0)  # of the inputs in the trials that look for a lost bound
MAX_THRESHOLD = 1e9  # beyond this, a bound stands for infinity
BOUNDING = ("webnn.clamp", "onnx.Clip", "onnx.Min", "onnx.Max")
MAX_LOOSENED_RTOL = 1e-2


def transformed(
    passes: Passes,
    before: GraphLike,
    *,
    target: TargetLike = "webnn",
    settings: Settings | None = None,
) -> Graph:
    """The graph that `passes` make of `before`, verified after each."""
    graph = _graph(before)
    target = target if isinstance(target, Target) else load_target(os.fspath(target))
    settings = settings or Settings(dynamic=bool(graph.dimensions))
    run_pipeline(_pipeline(passes), graph, Context(settings, target), verify_each=True)
    return graph


def assert_transforms(
    passes: Passes,
    before: GraphLike,
    after: GraphLike | None = None,
    *,
    target: TargetLike = "webnn",
    settings: Settings | None = None,
) -> None:
    """`passes` turn `before` into `after`; with no `after`, they leave it alone."""
    __tracebackhide__ = True
    assert_same_ir(transformed(passes, before, target=target, settings=settings), after or before)


def assert_same_ir(graph: Graph, expected: GraphLike) -> None:
    """Compares inputs, nodes, constants and outputs.

    The names of inner values do not count, nor do origins, notes, bounds and assumptions. A type
    counts where `expected` gives it or implies it.
    """
    __tracebackhide__ = True
    actual, wanted = _reread(graph), _reread(_graph(expected))
    for node, model in zip(actual.walk(), wanted.walk(), strict=False):
        for value, counterpart in zip(node.outputs, model.outputs, strict=False):
            value.type = counterpart.type and value.type
    wanted_lines, actual_lines = _essence(wanted), _essence(actual)
    if wanted_lines != actual_lines:
        changes = "\n".join(changed_lines(wanted_lines, actual_lines))
        raise AssertionError(
            f"The IR differs (- expected, + actual):\n{changes}\n\nIt is:\n{print_graph(graph)}"
        )


def assert_equivalent(
    passes: Passes,
    before: GraphLike,
    *,
    inputs: Mapping[str, Any] | None = None,
    target: TargetLike = "webnn",
    settings: Settings | None = None,
    rtol: float = 1e-5,
    atol: float = 1e-6,
) -> None:
    """The graph computes the same before and after `passes`, on ONNX Runtime.

    Without `inputs` it runs on seeded random ones: at several sizes, and then with large values
    and a tolerance that grows with them. `inputs` go by the names that they have in `before`.
    """
    __tracebackhide__ = True
    original = transformed("propagate-shapes", before)
    result = transformed(passes, before, target=target, settings=settings)
    trials = [(inputs, 1.0)] if inputs else _random_trials(original, result)
    for feed, spread in trials:
        try:
            outputs = _run(original, feed, original)
        except Error:
            if spread == 1:
                raise
            continue  # an index is out of range
        actual = _run(result, feed, original)
        expected = _expected(original, result, feed, outputs)
        for name, array in expected.items():
            relative, absolute = _tolerances(array, rtol, atol, spread)
            np.testing.assert_allclose(
                actual[name], array, relative, absolute, err_msg=f"output {name!r}", strict=True
            )


def _graph(given: GraphLike) -> Graph:
    is_text = isinstance(given, str) and "output %" in given  # even on one line
    return parse_ir(str(given)) if is_text else read_model(given)


def _reread(graph: Graph) -> Graph:
    return parse_ir(print_graph(graph))


def _run(graph: Graph, feed: Mapping[str, Any], original: Graph) -> dict[str, Array]:
    """`feed` has the original's names, and `graph` may have renamed or dropped its inputs."""
    given = {model_name(original, name): x for name, x in feed.items()}
    names = {x.name: model_name(graph, x.name) for x in graph.inputs}
    return run(graph, {name: given[first] for name, first in names.items() if first in given})


def _expected(
    original: Graph, result: Graph, feed: Mapping[str, Any], outputs: Mapping[str, Array]
) -> dict[str, Array]:
    """What the outputs of `result` should be. It may lose one only to one made from it."""
    __tracebackhide__ = True
    inputs = {model_name(original, name): np.asarray(x) for name, x in feed.items()}
    outputs = {model_name(original, name): x for name, x in outputs.items()}
    kept = {model_name(result, name) for name in result.output_names}
    consumed = {name for x in result.added_outputs.values() for name in x.arguments}
    if outputs.keys() - kept - consumed:
        raise AssertionError(f"The outputs are {result.output_names}, not {original.output_names}.")
    return expected_outputs(result, inputs, outputs)


def _tolerances(expected: Array, rtol: float, atol: float, spread: float) -> tuple[float, float]:
    """Large terms that cancel leave errors of their own size, even in a small result."""
    if not is_float(expected.dtype.name):
        return 0, 0
    if spread == 1:
        return rtol, atol
    relative = max(rtol, min(rtol * spread, MAX_LOOSENED_RTOL))
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    return relative, atol * spread + relative * largest


def _pipeline(passes: Passes) -> Pipeline:
    stages: list[Step | Repeat] = []
    for item in [passes] if isinstance(passes, str | Pass) else passes:
        if isinstance(item, str):
            stages += pipeline_of(item).stages
        else:
            stages.append(step_of(item, "passes"))
    return Pipeline("passes", tuple(stages))


def _essence(graph: Graph) -> list[str]:
    """Prints what `assert_same_ir` compares, and spoils the graph."""
    for body in graph.bodies():
        body.name = "graph"
        if body is not graph:
            body.output_names = [str(index) for index in range(len(body.output_names))]
        for node in (*body, body.end):
            node.origin, node.attrs = (), dict(sorted(node.attrs.items()))
            for value in (*node.outputs, *node.operands):
                value.name = value.name if value in graph.inputs else ""
    statements = ("input ", "output ", "none ", "%", "}")
    lines = print_graph(graph).splitlines()
    return [x for x in lines if x.lstrip().startswith(statements)]


def _random_trials(original: Graph, result: Graph) -> Iterator[tuple[dict[str, Array], float]]:
    """Inputs for both graphs, each time with the spread of their values."""
    known = {model_name(original, x.name) for x in original.inputs}
    added = [x for x in result.inputs if model_name(result, x.name) not in known]
    wide = [x for x in (*SPREADS, 4 * _largest_threshold(original)) if x >= SPREADS[0]]
    for trial, spread in enumerate([1.0] * TRIALS + wide * TRIALS):
        rng = np.random.default_rng(trial)
        sizes = _fixed_sizes(original, result)
        sizes = _random_sizes([*result.dimensions, *original.dimensions], sizes, rng)
        feed = {x.name: _random_array(x, sizes, spread, rng) for x in (*original.inputs, *added)}
        yield feed, spread


def _largest_threshold(graph: Graph) -> float:
    """The largest number that a node may bound or compare its operand with."""
    numbers = []
    for node in graph.walk():
        if has_trait(node, Trait.SELECTION | Trait.COMPARISON) or node.op in BOUNDING:
            numbers += [node.attrs.get(x) for x in ("minValue", "maxValue", "min", "max")]
            numbers += map(uniform_value, node.operands)
    return max((abs(x) for x in numbers if x and abs(x) < MAX_THRESHOLD), default=0)


def _random_array(
    value: Value, sizes: Mapping[str, int], spread: float, rng: np.random.Generator
) -> Array:
    shape = [evaluate(size, sizes) for size in value.shape]
    numbers: Array = rng.standard_normal(shape) * spread
    if not is_float(value.dtype) and (spread == 1 or "mask" in value.name):
        numbers = rng.integers(0, 2, shape)
    numbers = np.clip(numbers, *value_range(value.dtype))
    with np.errstate(over="ignore"):
        return np.asarray(numbers).astype(numpy_type(value.dtype))


def _fixed_sizes(original: Graph, result: Graph) -> dict[str, int]:
    """The dimensions to which the passes have given a value."""
    shapes = {model_name(result, x.name): x.shape for x in result.inputs}
    return {
        before.name: after
        for x in original.inputs
        for before, after in zip(
            x.shape, shapes.get(model_name(original, x.name), ()), strict=False
        )
        if isinstance(before, Expr) and isinstance(after, int)
    }


def _random_sizes(
    dimensions: Sequence[Dimension], fixed: Mapping[str, int], rng: np.random.Generator
) -> dict[str, int]:
    """Small sizes that meet every assumption; above 1 if they can be, so broadcasts show."""
    for draw in range(MAX_DRAWS):
        sizes = {
            x.name: min(x.max, max(x.min, 2) + int(rng.integers(4 + draw // 10)))
            for x in dimensions
        }
        sizes |= fixed
        for dimension in dimensions:
            sizes[dimension.name] = evaluate(simplify(dimension.size), sizes)
        if all(
            x.min <= sizes[x.name] <= x.max and all(c.holds(sizes) for c in x.constraints)
            for x in dimensions
        ):
            return sizes
    raise AssertionError("No small sizes meet the graph's assumptions. Pass `inputs`.")
