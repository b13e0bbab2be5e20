"""Caches are found by what a graph does with them, whatever their names."""

import numpy as np
import pytest

import webnn_graph
from support import pywebnn
from support.models import assert_close, parse, random_inputs, reference
from webnn_graph.extend import find_caches, parse_ir

INPUTS = """
    input %k: float32[1, 2, kv, 4]
    input %new: float32[1, 2, n, 4]
    input %fixed: float32[1, 2, 3, 4]
    input %flag: bool[]
"""


@pytest.mark.parametrize(
    ("body", "is_cache"),
    [
        ("%y = onnx.Concat(%k, %new, axis=-2)", True),
        ("%y = webnn.concat(%k, %new, axis=2)", True),
        ("%a = onnx.Identity(%k) %b = onnx.Concat(%a, %new, axis=2) %y = onnx.Identity(%b)", True),
        (
            "%y = onnx.If(%flag, else_branch=graph { output %new },"
            " then_branch=graph { %c = onnx.Concat(%k, %new, axis=2) output %c })",
            True,
        ),
        ("%o, %y, %v = com.microsoft.GroupQueryAttention(%new, %new, %new, %k, %fixed)", True),
        ("%o, %y, %v = onnx.Attention(%new, %new, %new, none, %k, %fixed)", True),
        ("%y = onnx.Concat(%fixed, %k, axis=2)", False),
        ("%y = onnx.Concat(%k, %k, axis=1)", False),
        ("%r = onnx.Relu(%k) %y = onnx.Concat(%r, %new, axis=2)", False),
        ("%c = onnx.Concat(%k, %new, axis=2) %y = onnx.Relu(%c)", False),
    ],
)
def test_an_output_that_extends_an_input_is_a_cache(body, is_cache):
    caches = find_caches(parse_ir(f"{INPUTS} {body} output %y"))
    assert [(x.input.name, x.output, x.axis) for x in caches] == [("k", "y", 2)] * is_cache


LAST_ROW = {
    "alone": "(y) { y = Slice(k, last, end) }",
    "handed back": "(y, all) { y = Slice(k, last, end)  all = Concat<axis=0>(k, x) }",
    "window": "(y) { t = Slice(k, last, end)  y = Concat<axis=0>(t, x) }",
    "not handed back": "(y, z) { y = Slice(k, last, end)  c = Concat<axis=0>(k, x)  z = Relu(c) }",
}


def last_row(case):
    return parse(f"(float[kv_len, 4] k, float[n, 4] x) => {LAST_ROW[case]}", last=[-1], end=[2**62])


@pytest.mark.parametrize("target", ["webnn", "rustnn", "chromium"])
@pytest.mark.parametrize("case", LAST_ROW)
def test_the_last_row_of_an_empty_cache(case, target):
    model = last_row(case)
    graph = webnn_graph.convert(model, dynamic=True, target=target)
    for length in 0, 1, 3:
        inputs = random_inputs(model, kv_len=length, n=2)
        assert_close(webnn_graph.run(graph, inputs), reference(model, inputs))


@pywebnn.needs_pywebnn
@pytest.mark.parametrize("case", LAST_ROW)
def test_the_last_row_of_an_empty_cache_in_pywebnn(case, tmp_path):
    model = last_row(case)
    webnn_graph.convert(model, tmp_path / "m.webnn", dynamic=True)
    for length in 0, 1, 3:
        inputs = random_inputs(model, kv_len=length, n=2)
        assert_close(pywebnn.run(tmp_path / "m.webnn", inputs), reference(model, inputs))


def test_the_last_token_is_presumed_to_exist():
    body = "t = Slice(ids, last, end)  y = Add(t, x)"
    model = parse(
        f"(float[past, 4] ids, float[n, 4] x) => (y) {{ {body} }}", last=[-1], end=[2**62]
    )
    graph = webnn_graph.convert(model, dynamic=True)
    assert graph.dimensions[0].min == 1
    ones = np.ones((3, 4), np.float32)
    assert webnn_graph.run(graph, {"ids": ones[:2], "x": ones})["y"].shape == (3, 4)
