"""Targets as data: profiles, and a browser's saved limits."""

import json

import numpy as np
import pytest

import webnn_graph
from support.browser import needs_browser, run_in_browser, shared_browser
from support.decoder import decoder_inputs, tiny_decoder
from support.models import assert_close, assert_converts, parse, reference
from webnn_graph.cli import main
from webnn_graph.pipelines.targets import load_target

POSITIONS = parse(
    """(int64[n] ids, float[9, 2] table) => (y, best) {
        shape = Shape(ids)  length = Squeeze(shape)  places = Range(zero, length, one)
        next = Add(places, one)  a = Gather(table, next)  b = Gather(table, zero)  y = Add(a, b)
        best = ArgMax(y)
    }""",
    zero=np.int64(0),
    one=np.int64(1),
)


@pytest.fixture
def narrow(tmp_path):
    path = tmp_path / "narrow.yaml"
    path.write_text("extends: chromium\nlimits:\n  input constant output: float int32 uint8\n")
    return path


@pytest.fixture
def saved_limits(tmp_path):
    """Writes this browser's own limits, without the given types."""
    function = "async () => (await navigator.ml.createContext()).opSupportLimits()"

    def save(*dropped):
        def without(entry):
            if isinstance(entry, dict):
                return {key: without(x) for key, x in entry.items()}
            return [x for x in entry if x not in dropped] if isinstance(entry, list) else entry

        path = tmp_path / "limits.json"
        path.write_text(json.dumps(without(shared_browser().evaluate(function))))
        return path

    return save


@needs_browser
@pytest.mark.parametrize("dropped", [(), ("int64", "uint64")])
def test_saved_limits_are_a_target(dropped, saved_limits, tmp_path):
    model, module = tiny_decoder(), tmp_path / "model.js"
    graph = webnn_graph.convert(model, module, dynamic=True, target=saved_limits(*dropped))
    assert ("int64" in {x.dtype for x in graph.inputs}) == (not dropped)
    inputs = decoder_inputs(2, 3, 4)
    narrowed = {
        k: x.astype(np.int32) if dropped and x.dtype == int else x for k, x in inputs.items()
    }
    assert_close(run_in_browser(module, narrowed), reference(model, inputs))


def test_ranges_and_positions_are_narrowed(narrow):
    options = {"target": narrow, "max_dims": {"n": 8}, "dynamic": True, "verify_each": True}
    graph = webnn_graph.convert(POSITIONS, **options)
    assert {x.dtype for node in graph for x in node.outputs} == {"float32", "int32"}
    inputs = {"ids": np.arange(5), "table": np.arange(18, dtype=np.float32).reshape(9, 2)}
    assert_close(webnn_graph.run(graph, inputs), reference(POSITIONS, inputs))


def test_narrowing_that_could_overflow_is_refused_by_node(narrow):
    model = parse("(int64[3] x) => (y) { y = Mul(x, x) }")
    with pytest.raises(webnn_graph.Error, match=r"mul 'y'.*may not fit int32"):
        webnn_graph.convert(model, target=narrow)


def test_a_profile_may_merge_and_repeat_keys(tmp_path):
    text = "caps: &caps {tanh: float, exp: float}\nlimits: {<<: *caps, exp: int8, exp: float32}"
    (tmp_path / "t.yaml").write_text(text)
    limits = load_target(tmp_path / "t.yaml").limits
    assert limits["exp"]["input"]["dataTypes"] == ["float32"]
    (tmp_path / "t.yaml").write_text("limits: {<<: {tanh: int8}}")
    assert load_target(tmp_path / "t.yaml").limits["tanh"]["input"]["dataTypes"] == ["int8"]


def test_a_profile_can_lower_a_rank(tmp_path):
    profile = tmp_path / "flat.yaml"
    profile.write_text("extends: webnn\nlimits: {tanh: float 0-3}\n")
    model = parse("(float[n, 2, 3, 2] x) => (y) { y = Tanh(x) }")
    assert_converts(model, tmp_path, [{"n": 1}, {"n": 4}], target=profile)
    graph = webnn_graph.load(tmp_path / "dynamic.webnn")
    assert [node.output.rank <= 3 for node in graph if node.op == "webnn.tanh"] == [True]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.yaml", "limits: {tanhh: float}", "Did you mean 'tanh'"),
        ("t.yaml", "limits: {tanh: flot}", "Did you mean 'float'"),
        ("t.yaml", "quirks: [limit]", "Did you mean 'limits'"),
        ("t.yaml", "limits:\n  add:\n    a: float\n    c: float", "t.yaml:4: add has no operand"),
        ("t.yaml", "extends: webnn\nquirks:\n  - limits\n  - limit", "t.yaml:4: Unknown"),
        ("t.yaml", "extends: webnn\nlimit: {}", "t.yaml:2: a target profile has no option"),
        ("t.yaml", "extends: webnn\nlimits: [", "t.yaml:3: not valid YAML"),
        ("t.yaml", "extends: t.yaml", "extends itself"),
        ("t.json", "{}", "not a saved opSupportLimits"),
        ("t.json", "{", "t.json"),
    ],
)
def test_a_bad_target_is_named(name, text, message, tmp_path, capsys):
    (tmp_path / name).write_text(text)
    (tmp_path / "m.onnx").write_bytes(
        parse("(float[2] x) => (y) { y = Tanh(x) }").SerializeToString()
    )
    flags = (
        "--input",
        tmp_path / "m.onnx",
        "--output",
        tmp_path / "m.js",
        "--target",
        tmp_path / name,
    )
    assert main(["convert-onnx", *map(str, flags)]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "m.js").exists()
