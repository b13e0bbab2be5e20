"""A graph for rustnn fails in pywebnn at the sizes that it was not converted for."""

import numpy as np
import onnx
import pytest

import webnn_graph
from support import browser, pywebnn
from support.graph_files import emit
from support.legalized import declared, legalized, without_quirk
from support.models import assert_close, parse, random_inputs, reference
from webnn_graph.cli import main
from webnn_graph.ir import ops
from webnn_graph.pipelines.targets import load_target

RUSTNN = load_target("rustnn")
MEAN = """a = Add(x, z) s = Shape<end = 1>(z) t = Cast<to = 1>(s) u = ReduceSum(a) y = Div(u, t)"""
# The model, shapes that it serves, and shapes at which it would be wrong.
CASES = {
    "bound": (
        "(float[b] x) => (y) { s = Shape(x) k = Sub(s, one) y = Gather(x, k) }",
        {"x": [8]}, {"x": [9]},
    ),
    "equal dimensions": (
        f"(float[b, 3] x, float[c, 3] z) => (y) {{ {MEAN} }}",
        {"x": [2, 3], "z": [2, 3]}, {"x": [2, 3], "z": [1, 3]},
    ),
    "one name": (
        f"(float[b, 3] x, float[b, 3] z) => (y) {{ {MEAN} }}",
        {"x": [2, 3], "z": [2, 3]}, {"x": [2, 3], "z": [1, 3]},
    ),
    "a sum": (
        '(float[p] x, float[n] w, float["p + n"] z) => (y) { c = Concat<axis = 0>(x, w) '
        "y = Add(c, z) }",
        {"x": [0], "w": [2], "z": [2]}, {"x": [1], "w": [2], "z": [1]},
    ),
    "a quotient": (
        "(float[n] x, float[m] z) => (y) { h = Slice(x, zero, far, zero, two) y = Add(h, z) }",
        {"x": [5], "z": [3]}, {"x": [5], "z": [1]},
    ),
}  # fmt: skip
CONSTANTS = {"zero": [0], "one": [1], "two": [2], "far": [2**62]}


def feed(shapes):
    return {name: np.arange(np.prod(x), dtype="f4").reshape(x) for name, x in shapes.items()}


@pywebnn.needs_pywebnn
@pytest.mark.parametrize("name", CASES)
def test_pywebnn_fails_outside_what_was_assumed(tmp_path, name):
    text, served, outside = CASES[name]
    model = parse(text, **CONSTANTS)
    webnn_graph.convert(model, path := tmp_path / "g.webnn", dynamic=True)
    for run in pywebnn.run, webnn_graph.run:
        assert_close(run(path, feed(served)), reference(model, feed(served)))
    with pytest.raises(pywebnn.PywebnnError, match=r"bounds or constraints|running Reshape"):
        pywebnn.run(path, feed(outside))


@pywebnn.needs_pywebnn
def test_size_whose_dimension_is_no_axis(tmp_path):
    graph = declared(ops.add, *[("float32", "2 * n")] * 2, least=1, most=4)
    path = emit(legalized(graph, RUSTNN), tmp_path / "g.webnn")
    assert pywebnn.run(path, feed({"x0": [2], "x1": [2]}))["y"].tolist() == [0, 2]
    for outside in {"x0": [10], "x1": [10]}, {"x0": [2], "x1": [1]}:
        with pytest.raises(pywebnn.PywebnnError, match="bounds or constraints"):
            pywebnn.run(path, feed(outside))


@pywebnn.needs_pywebnn
def test_pywebnn_is_silently_wrong_without_the_check(tmp_path):
    text, _, outside = CASES["equal dimensions"]
    unchecked = without_quirk(RUSTNN, "unchecked-sizes")
    graph = legalized(webnn_graph.convert(model := parse(text), dynamic=True), unchecked)
    wrong = pywebnn.run(emit(graph, tmp_path / "g.webnn"), feed(outside))
    assert wrong["y"] == reference(model, feed(outside))["y"] / 2


@pywebnn.needs_pywebnn
def test_check_survives_loading_and_writing(tmp_path):
    text, _, outside = CASES["one name"]
    webnn_graph.convert(parse(text), tmp_path / "g.webnn", dynamic=True)
    path = emit(webnn_graph.load(tmp_path / "g.webnn"), tmp_path / "again.json")
    with pytest.raises(pywebnn.PywebnnError, match="bounds or constraints"):
        pywebnn.run(path, feed(outside))


def test_legalizing_again_keeps_at_most_one_check():
    graph = webnn_graph.convert(parse(CASES["one name"][0]), dynamic=True, target="rustnn")
    for target, count in (RUSTNN, 1), (load_target("chromium"), 0):
        assert [x.op for x in legalized(graph, target)].count("webnn.scatterElements") == count
    assert not any(node.op == "core.shape" for node in graph)


@browser.needs_browser
def test_modules_made_of_a_checked_graph(tmp_path):
    model = parse("(float[b, 3] x) => (y) { y = Relu(x) }")
    webnn_graph.convert(model, tmp_path / "g.webnn", dynamic=True)
    webnn_graph.convert(model, tmp_path / "direct.js", dynamic=True, target="rustnn")
    main(["emit-js", str(tmp_path / "g.webnn"), "--output", str(tmp_path / "emitted.js")])
    inputs = random_inputs(model, b=2)
    for name in "direct.js", "emitted.js":
        assert_close(browser.run_in_browser(tmp_path / name, inputs), reference(model, inputs))


@pytest.mark.parametrize(("output", "claim"), [("g.webnn", "checked at"), ("g.onnx", "nothing")])
def test_summary_says_whether_constraints_are_checked(tmp_path, capsys, output, claim):
    onnx.save(parse(CASES["equal dimensions"][0]), source := tmp_path / "m.onnx")
    files = ["--input", str(source), "--output", str(tmp_path / output)]
    assert main(["convert-onnx", *files, "--experimental-dynamic-inputs"]) == 0
    assert claim in capsys.readouterr().out
