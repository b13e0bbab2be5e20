"""A refusal is data, and its remedies are spelled for whoever reads them."""

import numpy as np
import onnx
import pytest

import webnn_graph
from support.models import parse
from webnn_graph.cli import main
from webnn_graph.ir.errors import Remedy
from webnn_graph.pipelines.manager import Observer
from webnn_graph.spelling import naming_flags

RELU = "(float[seq] x) => (y) { y = Relu(x) }"
SHORT = {"c": np.ones(5, np.float32), "to": [3]}
BLOCKED = "(float[n] x, int64[2] to) => (y, z) { [fold] y = Reshape(x, to)  [tail] z = Unique(x) }"


@pytest.mark.parametrize(
    ("keyword", "value", "flags", "python"),
    [
        ("dims", {"a b": ...}, "--override-dim 'a b=N'", "dims={'a b': ...}"),
        ("dynamic", True, "--experimental-dynamic-inputs", "dynamic=True"),
        ("outputs", ["a", "b"], "--outputs a,b", "outputs=['a', 'b']"),
        ("inline_weights", False, "--no-inline-weights", "inline_weights=False"),
    ],
)
def test_spellings(keyword, value, flags, python):
    remedy = Remedy("Add {}.", keyword, value)
    assert str(remedy) == f"Add {python} ({flags})."
    with naming_flags():
        assert str(remedy) == f"Add {flags}."


def test_the_command_line_shows_no_keywords(tmp_path, capsys):
    onnx.save(parse(BLOCKED), tmp_path / "m.onnx")
    assert main(["convert-onnx", "--input", str(tmp_path / "m.onnx")]) == 1
    message = capsys.readouterr().err
    assert "Add --bind-input to=VALUE." in message
    assert "bind_inputs" not in message


def test_an_observer_gets_the_blockers():
    seen = []

    class Watching(Observer):
        def failed(self, step, graph, error):
            for blocker in error.blockers:
                [node] = blocker.nodes
                assert node in list(graph)
                seen.append((step.name, node.op, [x.option.keyword for x in blocker.remedies]))

    with pytest.raises(webnn_graph.Error):
        webnn_graph.convert(parse(BLOCKED), observers=[Watching()])
    assert seen == [
        ("check-static", "host.sizes", ["bind_inputs"]),
        ("check-static", "host.uniqueRows", []),
    ]


def test_a_bound_that_is_too_small_names_max_dim():
    model = parse("(float[n] x) => (y, i) { y, i = TopK(x, k) }", k=[20])
    with pytest.raises(webnn_graph.Error, match=r"n <= 8.*--max-dim n=N"):
        webnn_graph.convert(model, dynamic=True)
    graph = webnn_graph.convert(model, dynamic=True, max_dims={"n": 30})
    with pytest.raises(webnn_graph.Error, match="--max-dim n=31"):
        webnn_graph.run(graph, {"x": [0.0] * 31})


def test_a_contradiction_that_no_bound_mends_does_not():
    model = parse("(float[n] x) => (y) { z = Concat<axis = 0>(x, c)  y = Reshape(z, to) }", **SHORT)
    with pytest.raises(webnn_graph.Error, match="must be equal") as refusal:
        webnn_graph.convert(model, dynamic=True)
    assert not refusal.value.blockers[0].remedies


def test_a_violated_constraint_names_the_sizes_to_fix():
    model = parse("(float[k] x) => (y) { y = Reshape(x, to) }", to=[-1, 4])
    with pytest.raises(webnn_graph.Error, match=r"sizes that meet.*--override-dim k=9"):
        webnn_graph.run(webnn_graph.convert(model, dynamic=True), {"x": [0.0] * 9})


@pytest.mark.parametrize(
    ("condition", "remedy"),
    [
        ("b = Not(c)", "--bind-input c=VALUE"),
        ("size = Size(x)  b = Greater(size, four)", "--override-dim n=N"),
    ],
)
def test_an_undecided_if_inside_another(condition, remedy):
    text = f"""(float[n] x, bool a, bool c) => (y) {{ y = If(a)<
        then_branch = t() => (float[?] u) {{ {condition}  u = If(b)<
            then_branch = tt() => (float[?] p) {{ p = Concat<axis = 0>(x, x) }},
            else_branch = te() => (float[?] q) {{ q = Relu(x) }}> }},
        else_branch = e() => (float[?] v) {{ v = Neg(x) }}> }}"""
    with pytest.raises(webnn_graph.Error, match="--bind-input a=VALUE"):
        webnn_graph.convert(parse(text, four=4), dynamic=True)
    with pytest.raises(webnn_graph.Error, match=f"'u'.*{remedy}"):
        webnn_graph.convert(parse(text, four=4), dynamic=True, bind_inputs={"a": True})


def test_outputs_that_are_all_empty(tmp_path):
    with pytest.warns(match="Every output is empty.*with dims"):
        webnn_graph.convert(parse(RELU), tmp_path / "m.js", dims={"seq": 0})


@pytest.mark.parametrize("unused", ["7", '"a comment"'])
def test_unused_keys_beside_or_in_a_model_are_not_fatal(tmp_path, unused):
    model = parse(RELU)
    onnx.helper.set_model_props(model, {"freeDimensionOverrides": f'{{"old": {unused}}}'})
    onnx.save(model, tmp_path / "m.onnx")
    (tmp_path / "m.dims.json").write_text(f'{{"other": {unused}}}')
    with pytest.warns(match="no dimension") as warnings:
        assert webnn_graph.convert(tmp_path / "m.onnx", dynamic=True).dimensions
    assert len(warnings) == 2


@pytest.mark.parametrize(
    ("flags", "file", "text"),
    [
        ("--override-dim seq=16.0", "unused", ""),
        ("--input-shape x=16.0", "unused", ""),
        ("", "m.dims.json", '{"seq": 16.0}'),
        ("--pipeline p.yaml", "p.yaml", "extends: default\ndims: {seq: 16.0}"),
        ("--pipeline p.yaml", "p.yaml", "extends: default\ninput_shapes: {x: [16.0]}"),
    ],
)
def test_a_size_may_be_written_as_a_float(tmp_path, monkeypatch, flags, file, text):
    monkeypatch.chdir(tmp_path)
    onnx.save(parse(RELU), "m.onnx")
    (tmp_path / file).write_text(text)
    assert main(["convert-onnx", "--input", "m.onnx", *flags.split()]) == 0
    assert str(webnn_graph.load("m.webnn").inputs[0].type) == "float32[16]"
