"""Test helpers for passes: IR before and after, and equal results on random inputs.

`passes` is a pass (`MyPass(limit=3)`), a list as `opt --passes` takes it (`"lower, legalize"`),
or a sequence of these.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from webnn_graph.api import run
from webnn_graph.frontends.ir_text import parse_ir
from webnn_graph.ir.formats.printer import print_graph
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.sizes import Dimension, evaluate, simplify
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import Array, is_float, numpy_type
from webnn_graph.passes.base import Context, Pass, Settings
from webnn_graph.pipelines.configuration.loading import pipeline_of
from webnn_graph.pipelines.configuration.steps import step_of
from webnn_graph.pipelines.debugging.diffs import changed_lines
from webnn_graph.pipelines.manager import run_pipeline
from webnn_graph.pipelines.pipeline import Pipeline, Repeat, Step
from webnn_graph.pipelines.targets import load_target

__all__ = ["assert_equivalent", "assert_same_ir", "assert_transforms", "parse_ir", "transformed"]

Passes = str | Pass | Sequence[str | Pass]
TargetLike = Target | str | os.PathLike[str]
TRIALS = 3
MAX_DRAWS = 1000


def transformed(
    passes: Passes, before: str, *, target: TargetLike = "webnn", settings: Settings | None = None
) -> Graph:
    """The graph that `passes` make of the printed IR `before`, verified after each."""
    graph = parse_ir(before)
    target = target if isinstance(target, Target) else load_target(os.fspath(target))
    settings = settings or Settings(dynamic=bool(graph.dimensions))
    run_pipeline(_pipeline(passes), graph, Context(settings, target), verify_each=True)
    return graph


def assert_transforms(
    passes: Passes,
    before: str,
    after: str | None = None,
    *,
    target: TargetLike = "webnn",
    settings: Settings | None = None,
) -> None:
    """`passes` turn `before` into `after`; with no `after`, they leave it alone."""
    __tracebackhide__ = True
    assert_same_ir(transformed(passes, before, target=target, settings=settings), after or before)


def assert_same_ir(graph: Graph, expected: str) -> None:
    """Compares inputs, nodes, constants and outputs.

    The names of inner values do not count, nor do origins, notes, bounds and assumptions. A type
    counts where `expected` gives it or implies it.
    """
    __tracebackhide__ = True
    actual, wanted = parse_ir(print_graph(graph)), parse_ir(expected)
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
    before: str,
    *,
    inputs: Mapping[str, Any] | None = None,
    target: TargetLike = "webnn",
    settings: Settings | None = None,
    rtol: float = 1e-5,
    atol: float = 1e-6,
) -> None:
    """The graph computes the same before and after `passes`, on ONNX Runtime.

    Without `inputs` it runs on seeded random ones, at several sizes; whole numbers are 0 or 1.
    """
    __tracebackhide__ = True
    original = transformed("propagate-shapes", before)
    result = transformed(passes, before, target=target, settings=settings)
    for trial in range(1 if inputs else TRIALS):
        feed = inputs or _random_inputs(original, result, np.random.default_rng(trial))
        expected, actual = run(original, feed), run(result, feed)
        if list(actual) != list(expected):
            raise AssertionError(f"The outputs are {list(actual)}, not {list(expected)}.")
        for name, array in expected.items():
            relative, absolute = (rtol, atol) if is_float(array.dtype.name) else (0, 0)
            np.testing.assert_allclose(
                actual[name], array, relative, absolute, err_msg=f"output {name!r}", strict=True
            )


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
    for body in (graph, *(x for node in graph.walk() for x in node.subgraphs)):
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


def _random_inputs(original: Graph, result: Graph, rng: np.random.Generator) -> dict[str, Array]:
    sizes = _random_sizes([*result.dimensions, *original.dimensions], rng)
    feed = {}
    for value in original.inputs:
        shape = [evaluate(size, sizes) for size in value.shape]
        numbers = rng.standard_normal(shape) if is_float(value.dtype) else rng.integers(0, 2, shape)
        feed[value.name] = np.asarray(numbers).astype(numpy_type(value.dtype))
    return feed


def _random_sizes(dimensions: Sequence[Dimension], rng: np.random.Generator) -> dict[str, int]:
    """Small sizes that meet every assumption; above 1 if they can be, so broadcasts show."""
    for draw in range(MAX_DRAWS):
        sizes = {
            x.name: min(x.max, max(x.min, 2) + int(rng.integers(4 + draw // 10)))
            for x in dimensions
        }
        for dimension in dimensions:
            sizes[dimension.name] = evaluate(simplify(dimension.size), sizes)
        if all(
            x.min <= sizes[x.name] <= x.max and all(c.holds(sizes) for c in x.constraints)
            for x in dimensions
        ):
            return sizes
    raise AssertionError("No small sizes meet the graph's assumptions. Pass `inputs`.")
