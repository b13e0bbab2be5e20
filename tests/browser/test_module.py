"""One module for every size: sizes, empty tensors, names, and the files that are written."""

import json
import subprocess

import numpy as np
import onnx
import pytest

import webnn_graph
from support.arrays import floats
from support.browser import BrowserError, needs_browser, run_in_browser, shared_browser
from support.commands import PROGRAM
from support.decoder import decoder_inputs, tiny_decoder
from support.models import (
    assert_close,
    assert_converts,
    assert_each_close,
    parse,
    random_inputs,
    reference,
)

SIZES = {"n": 1, "m": 0}, {"n": 5, "m": 2}, {"n": 2, "m": 7}
INPUTS = "(float[n, 4] x, float[m, 4] past)"
HOSTILE = [
    'a"b',
    "line\nbreak\u2028",
    "</script><!--",
    "${x}`\\",
    "__proto__",
    "*/ é",
    "a.b",
    "a_b",
]

MODELS = {
    "empty cache": "(y) { both = Concat<axis=0>(past, x) y = Softmax<axis=0>(both) }",
    "empty and unused": "(y, z) { y = Relu(x) z = Add(past, past) }",
    "empty sum": "(y) { s = ReduceSum(past, zero) y = Add(x, s) }",
    "empty product": "(y) { a = Gemm<transB=1>(x, past) y = MatMul(a, past) }",
    "empty padded": "(y) { y = Pad(past, pads) }",
    "outputs of no node": "(x, y, z, w) { y = Relu(x) z = Identity(y) w = Identity(pads) }",
    "strided slice": "(y) { y = Slice(x, one, far, zero, two) }",
    "sizes as data": """(q, r, range) {
        n = Shape<end=1>(x) m = Shape<end=1>(past) d = Sub(m, n) q = Div(d, two) r = Mod(d, two)
        limit = Squeeze(m) start = Squeeze(zero) step = Squeeze(two)
        range = Range(start, limit, step)
    }""",
}
NUMBERS = {"zero": [0], "one": [1], "two": [2], "far": [2**62], "pads": [1, 0, 2, 0]}


@needs_browser
@pytest.mark.parametrize("name", MODELS)
def test_sizes(name, tmp_path):
    model = parse(f"{INPUTS} => {MODELS[name]}", **NUMBERS)
    assert_converts(model, tmp_path, SIZES, run_in_browser, ".js", target="chromium")


@needs_browser
@pytest.mark.parametrize("optimize", [False, True])
def test_one_transformer_module_serves_three_sizes(optimize, tmp_path):
    model, module = tiny_decoder(), tmp_path / "a b#é.mjs"
    webnn_graph.convert(model, module, dynamic=True, optimize=optimize)
    runs = [decoder_inputs(1, 5, 0), decoder_inputs(1, 1, 5), decoder_inputs(3, 2, 17)]
    assert_each_close(shared_browser().run_each(module, runs), model, runs)


@needs_browser
@pytest.mark.parametrize(("layer", "gates"), [("GRU", 3), ("LSTM", 4)])
def test_a_recurrent_layer_takes_any_number_of_steps(layer, gates, tmp_path):
    rng = np.random.default_rng(0)
    w, r = (rng.standard_normal((2, gates * 5, size), np.float32) / 2 for size in (4, 5))
    node = f'{layer}<hidden_size=5, direction="bidirectional">(x, w, r)'
    model = parse(f"(float[n, 2, 4] x) => (y, h) {{ y, h = {node} }}", w=w, r=r)
    sizes = {"n": 1}, {"n": 6}
    assert_converts(model, tmp_path, sizes, run_in_browser, ".js", target="chromium")


@needs_browser
def test_bounds_and_constraints_are_checked(tmp_path):
    model, module = parse(f"{INPUTS} => (y) {{ y = Add(x, past) }}"), tmp_path / "model.js"
    webnn_graph.convert(model, module, dynamic=True, max_dims={"n": 6, "m": 6})
    with pytest.raises(BrowserError, match=r'"[nm]" must be a whole number from . to 6, but is 7'):
        run_in_browser(module, random_inputs(model, n=7, m=7))
    with pytest.raises(BrowserError, match=r"The model needs [nm] == [nm]"):
        run_in_browser(module, random_inputs(model, n=2, m=3))


@needs_browser
def test_names_stay_text(tmp_path):
    helper, count = onnx.helper, len(HOSTILE)
    graph = helper.make_graph(
        [helper.make_node("Add", [x, f"w{x}"], [f"{x}{x}"], name=x) for x in HOSTILE],
        "".join(HOSTILE),
        [helper.make_tensor_value_info(x, 1, [x, 9]) for x in HOSTILE],
        [onnx.ValueInfoProto(name=f"{x}{x}") for x in HOSTILE],
        [onnx.numpy_helper.from_array(floats(9) + i, f"w{HOSTILE[i]}") for i in range(count)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    module = tmp_path / "model.js"
    webnn_graph.convert(model, module, dynamic=True)
    inputs = random_inputs(model, **dict(zip(HOSTILE, range(1, count + 1), strict=True)))
    assert_close(run_in_browser(module, inputs), reference(model, inputs))
    for text in module.read_text("utf-8"), (tmp_path / "model.d.ts").read_text("utf-8"):
        assert "</script" not in text and "<!--" not in text


@needs_browser
def test_inline_weights_need_no_other_file(tmp_path):
    model = parse("(float[2, 9] x) => (y) { y = MatMul(x, w) }", w=floats(9, 5))
    assert_converts(
        model, tmp_path, run=run_in_browser, suffix=".js", target="chromium", inline_weights=True
    )
    assert sorted(x.name for x in tmp_path.iterdir()) == ["static0.d.ts", "static0.js"]


def emit_js(*arguments):
    return subprocess.run([*PROGRAM, "emit-js", *arguments], capture_output=True, check=True).stdout


@pytest.fixture
def graph_file(tmp_path):
    model = parse("(int64[n] i) => (y) { r = Gather(w, i) y = Softplus(r) }", w=floats(40, 8) * 99)
    webnn_graph.convert(model, tmp_path / "g.webnn", dynamic=True)
    inputs = random_inputs(model, n=6)
    return tmp_path / "g.webnn", inputs, reference(model, inputs)


@needs_browser
def test_emit_js_uses_the_weights_that_exist_even_where_it_splits_them(graph_file, tmp_path):
    path, inputs, expected = graph_file
    (tmp_path / "small.yaml").write_text("extends: chromium\nmax_constant_bytes: 512")
    text = emit_js(path, "--target", tmp_path / "small.yaml")
    (tmp_path / "g.js").write_bytes(text)
    assert_close(run_in_browser(tmp_path / "g.js", inputs), expected)
    assert text.count(b"builder.weight(") == 3


@needs_browser
def test_emit_js_writes_beside_the_graph(graph_file, tmp_path):
    path, inputs, expected = graph_file
    emit_js(path, "--output", tmp_path / "g.js")
    assert_close(run_in_browser(tmp_path / "g.js", inputs), expected)
    assert '"n": number' in (tmp_path / "g.d.ts").read_text()


def test_emit_js_needs_no_weights_at_hand(graph_file, tmp_path):
    manifest = tmp_path / "g.manifest.json"
    (key,) = json.loads(manifest.read_text())["tensors"]
    manifest.unlink()
    (tmp_path / "g.weights").unlink()
    assert f'builder.weight("float32", [40, 8], "{key}")'.encode() in emit_js(graph_file[0])
