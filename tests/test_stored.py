"""What a release wrote or read keeps opening. The files in `stored/` are never regenerated."""

from pathlib import Path

import numpy as np
import pytest

import webnn_graph
from support.models import assert_close, parse, random_inputs, reference

STORED = Path(__file__).with_name("stored")
GRAPHS = [x for x in sorted(STORED.glob("*/*")) if x.suffixes in ([".webnn"], [".json"], [".ir"])]
# The model that every stored graph was converted from.
MODEL = parse(
    """(float[past, 4] "cache:0", float[new, 4] x, bool[total] mask, float[2] unused)
        => ("y/out", positive, nothing) {
        joined = Concat<axis=0>("cache:0", x)
        weights = DequantizeLinear(codes, scale)
        scores = MatMul(joined, weights)
        column = Unsqueeze(mask, one)
        "y/out" = Where(column, scores, lowest)
        positive = Greater(x, scale)
        nothing = Slice(x, one, one, one)
    }""",
    codes=np.arange(-6, 6, dtype=np.int8).reshape(4, 3),
    scale=np.float32(0.25),
    lowest=np.float32(-np.inf),
    one=np.array([1]),
)
MODEL.graph.input[2].type.tensor_type.shape.dim[0].dim_param = "past + new"


def assert_computes_the_model(graph):
    for past, new in (0, 3), (5, 2):
        inputs = random_inputs(MODEL, past=past, new=new, **{"past + new": past + new})
        actual, expected = webnn_graph.run(graph, inputs), reference(MODEL, inputs)
        assert [(k, x.dtype) for k, x in actual.items()] == [
            (k, x.dtype) for k, x in expected.items()
        ]
        assert_close(actual, expected)


@pytest.mark.parametrize("path", GRAPHS, ids=lambda x: f"{x.parent.name}/{x.name}")
def test_a_stored_graph_runs(path):
    assert_computes_the_model(webnn_graph.load(path))


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/pipeline.yaml")), ids=lambda x: x.parent.name
)
def test_a_stored_pipeline_converts(path):
    graph = webnn_graph.convert(MODEL, pipeline=path)
    assert {x.name: x.max for x in graph.true_dimensions}["new"] == 16
    assert_computes_the_model(graph)


PROGRAM = parse(
    """(float[n, 3] x, bool twice) => (y) { h = MatMul(x, w)  r = Relu(h)  at = NonZero(r)
        y = If(twice) <then_branch = t () => (a) { a = Concat<axis = 1>(at, at) },
                       else_branch = e () => (b) { b = Neg(at) }> }""",
    w=np.arange(-6, 6, dtype=np.float32).reshape(3, 4),
)


@pytest.mark.parametrize("twice", [True, False])
def test_a_stored_program_runs(twice):
    inputs = random_inputs(PROGRAM, n=3) | {"twice": np.array(twice)}
    outputs = webnn_graph.run(STORED / "v2/program/steps.webnn", inputs)
    assert_close(outputs, reference(PROGRAM, inputs))
