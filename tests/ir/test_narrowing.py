"""The bounds within which int32 stands in for int64, against what the graph computes at them."""

import itertools

import numpy as np
import pytest

import webnn_graph
from support.graphs import graph_of
from webnn_graph.ir import ops
from webnn_graph.ir.narrowing import narrowing


def through_floats(change):
    return lambda a, b: ops.cast(change(ops.cast(a, "float32")), "int64") + b


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda a, b: ops.gather(a, b), {}),
        (lambda a, b: ops.cast(a > b, "int64") + 1, {}),
        (lambda a, b: ops.gather(a + 1, b), {"a": 2**30}),
        (lambda a, b: a * b, {"a": 2**15, "b": 2**15}),
        (lambda a, b: ops.cumulativeSum(a, axis=0), {"a": 2**28}),
        (through_floats(lambda x: x * -1000.0), {"a": 2**21, "b": 2**24}),
        (through_floats(lambda x: ops.log(ops.abs(x)) * 8), {"a": 2**30, "b": 2**30}),
    ],
)
def test_nothing_overflows_within_the_bounds(build, expected):
    graph = graph_of(build, a=("int64", [4]), b=("int64", [4]))
    bounds, overflow = narrowing(graph)
    assert ({x.name: bound for x, bound in bounds.items()}, overflow) == (expected, None)
    for signs in itertools.product((-1, 1), repeat=2):
        ends = zip("ab", signs, strict=True)
        inputs = {name: np.full(4, sign * expected.get(name, 2**31 - 1)) for name, sign in ends}
        assert abs(webnn_graph.run(graph, inputs, "numpy")["y"]).max() < 2**31


@pytest.mark.parametrize(
    "build",
    [
        lambda a: a * 1103515245,
        lambda a: ops.min(a, 2**40),
        lambda a: ops.cast(ops.clamp(ops.log(ops.cast(a, "float32")), minValue=-1e12), "int64"),
        lambda a: ops.cast(ops.exp(ops.cast(a, "float32")), "int64"),
        lambda a: ops.cast(1e9 / ops.tanh(ops.cast(a, "float32")), "int64"),
    ],
)
def test_no_bound_helps(build):
    assert narrowing(graph_of(build, a=("int64", [4]))).overflow is not None
