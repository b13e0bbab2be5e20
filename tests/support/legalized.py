"""Compares a WebNN graph, once legalized, with what the operators' own evaluators give before."""

from dataclasses import replace

import numpy as np

import webnn_graph
from support.graphs import graph_of
from support.models import assert_close
from webnn_graph.ir import ops
from webnn_graph.ir.sizes import Dimension, evaluate, parse_size
from webnn_graph.ir.verifier import verify
from webnn_graph.passes.base import Context
from webnn_graph.passes.legalize import Legalize
from webnn_graph.passes.legalize.general.limits import violations

RUNS = {"b": 2, "n": 5, "past": 3}, {"b": 1, "n": 4, "past": 0}, {"b": 3, "n": 9, "past": 1}


def numbers(dtype, shape, seed=0):
    """Integers use more bits than a float32 has, and none is 0."""
    rng = np.random.default_rng([seed, *shape])
    if "float" in dtype:
        return np.asarray(rng.standard_normal(shape) * 2).astype(dtype)
    least, most = max(np.iinfo(dtype).min, -(2**45)), min(np.iinfo(dtype).max, 2**45)
    return np.asarray(rng.integers(least, most, shape) | 1).astype(dtype)


def weights(*shape, dtype="float32"):
    return ops.constant(numbers(dtype, shape))


def declared(build, *inputs, least=4, most=20):
    """An input is an array, or a type and sizes: `"float32", "b", "past + n", 4`."""
    ranges = {"b": (most, 0), "n": (most, least), "past": (most, 0)}
    known = {name: Dimension(name, *bounds).size for name, bounds in ranges.items()}
    types = [(x.dtype.name, *x.shape) if isinstance(x, np.ndarray) else x for x in inputs]
    return graph_of(
        build,
        **{
            f"x{i}": (dtype, [parse_size(str(size), known) for size in shape])
            for i, (dtype, *shape) in enumerate(types)
        },
    )


def legalized(graph, target):
    Legalize().run(graph, Context(target=target))
    verify(graph)
    assert violations(graph, target) == []
    return graph


def without_quirk(target, quirk):
    return replace(target, quirks=tuple(x for x in target.quirks if x != quirk))


def assert_legalizes(target, load, build, *inputs):
    """`load` makes a function of the legal graph."""
    original = declared(build, *inputs)
    graph = legalized(declared(build, *inputs), target)
    run = load(graph)
    for sizes in RUNS if graph.dimensions else RUNS[:1]:
        feed = {
            x.name: given
            if isinstance(given, np.ndarray)
            else numbers(x.dtype, [evaluate(size, sizes) for size in x.shape], seed)
            for seed, (x, given) in enumerate(zip(original.inputs, inputs, strict=True))
        }
        expected = webnn_graph.run(original, feed, "numpy")
        is_half = any(x.dtype == np.float16 for x in expected.values())
        assert_close(run(feed), expected, 2e-2 if is_half else 2e-4)
