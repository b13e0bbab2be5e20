"""`verify` on every form of output and of model, and where ONNX Runtime is no plain oracle."""

import os

import numpy as np
import onnx
import pytest

import webnn_graph
from support.arrays import normal
from support.browser import VARIABLE, needs_browser
from support.models import parse
from webnn_graph.cli import main
from webnn_graph.extend import Builder, Pass, TensorType, Value, ops, register_pass

DYNAMIC = {"dynamic": True, "max_dims": {"n": 9}}
SIZES_AS_VALUES = """(float[n, 3] x, bool[n] keep) => (ramp, mean, last, flag) {
    shape = Shape(x)  length = Gather(shape, zero)  ramp = Range(zero, length, one)
    count = Cast<to = 1>(length)  mean = Div(x, count)
    last = Slice(x, minus, far)  flag = Not(keep)
}"""


def sizes_as_values():
    return parse(SIZES_AS_VALUES, zero=0, one=1, minus=[-1], far=[2**40])


def free_length_lstm():
    weights = {"w": normal(1, 8, 2), "r": normal(1, 8, 2, seed=1)}
    return parse("(float[n, 1, 2] x) => (y) { y = LSTM<hidden_size = 2>(x, w, r) }", **weights)


def errors(verdict):
    return [x.error for check in verdict.checks for x in check.comparisons]


@pytest.mark.parametrize("suffix", [".webnn", ".json", ".js", ".onnx", ".ir", ".html"])
def test_each_form_for_chromium(tmp_path, suffix):
    output = tmp_path / f"m{suffix}"
    verdict = webnn_graph.verify(sizes_as_values(), output, target="chromium", **DYNAMIC)
    assert {"n": 9} in [check.sizes for check in verdict.checks if check.comparisons]
    assert output.exists()
    assert not verdict.not_compared


def test_the_form_follows_the_target():
    assert errors(webnn_graph.verify(free_length_lstm(), target="chromium", **DYNAMIC))


@needs_browser
def test_the_module_runs_in_the_browser(tmp_path, capsys):
    onnx.save(free_length_lstm(), tmp_path / "m.onnx")
    flags = f"--experimental-dynamic-inputs --max-dim n=9 --weights {tmp_path}/apart/m.weights"
    line = f"verify {tmp_path}/m.onnx {flags} --output {tmp_path}/web/m.js --browser"
    assert main([*line.split(), os.environ[VARIABLE]]) == 0
    assert "matches ONNX Runtime in the browser" in capsys.readouterr().out
    assert errors(webnn_graph.verify(sizes_as_values(), browser=True, **DYNAMIC))


@needs_browser
def test_the_browser_finds_what_only_it_gets_wrong(tmp_path):
    (tmp_path / "trusting.yaml").write_text("extends: chromium\nquirks: [limits]\n")
    model = parse("(float[2] x) => (y) { a = Abs(x)  y = Softplus(a) }")
    options = {"inputs": {"x": [1.0, 200.0]}, "target": tmp_path / "trusting.yaml"}
    webnn_graph.verify(model, **options)
    with pytest.raises(webnn_graph.Error, match=r"(?s)node: onnx.Softplus.*or the browser"):
        webnn_graph.verify(model, browser=True, **options)


@pytest.mark.parametrize(
    ("output", "browser", "message"),
    [("m.webnn", True, "runs only modules"), ("m.js", "no-such-browser", "there is no browser")],
)
def test_browser_refusals(tmp_path, output, browser, message):
    with pytest.raises(webnn_graph.Error, match=message):
        webnn_graph.verify(free_length_lstm(), tmp_path / output, browser=browser, **DYNAMIC)
    assert not list(tmp_path.iterdir())


def test_a_size_that_crashes_onnx_runtime_is_skipped():
    model = parse('(float[n, n] x) => (y) { y = Einsum<equation = "ij,kj->ikj">(x, x) }')
    first, *others = webnn_graph.verify(model, target="webnn", **DYNAMIC).checks
    assert (first.sizes, first.skipped) == ({"n": 0}, "ONNX Runtime crashes")
    assert others
    assert all(check.comparisons for check in others)


def test_float16_in_a_stage_counts_for_the_tolerance(capsys, tmp_path):
    text = """(float[6] x) => (y, at) {
        half = Cast<to = 10>(x)  bent = Tanh(half)  y = Cast<to = 1>(bent)  at = NonZero(x) }"""
    onnx.save(parse(text), tmp_path / "m.onnx")
    assert main(["verify", str(tmp_path / "m.onnx"), "--stages", "--target", "webnn"]) == 0
    assert "(tolerance 0.02)" in capsys.readouterr().out


def test_an_unsorted_top_k_is_no_alarm():
    model = parse(
        "(float[3, 40] x) => (y, i) { v, i = TopK<sorted = 0>(x, k)  y = Neg(v) }", k=[30]
    )
    assert errors(webnn_graph.verify(model)) == [0, 0]


@pytest.mark.parametrize(
    ("port", "node"),
    [
        ("uint8[4, 64]", "MatMulInteger(x, w)"),
        ("uint8[4, 64]", "QLinearMatMul(x, step, low, w, step, zero, one, middle)"),
        ("float[4, 64]", "com.microsoft.DynamicQuantizeMatMul(x, w, steps)"),
        ("uint8[4, 64]", "com.microsoft.MatMulIntegerToFloat(x, w, step, steps)"),
    ],
)
def test_products_that_saturate_in_onnxruntime_are_no_alarm(port, node):
    constants = {
        "w": np.random.default_rng(0).integers(-127, 128, (64, 32), np.int8),
        **{"step": np.float32(0.02), "steps": np.full(32, 0.02, "f4"), "one": np.float32(1)},
        **{"low": np.uint8(3), "middle": np.uint8(128), "zero": np.int8(0)},
    }
    model = parse(f"({port} x) => (y) {{ y = {node} }}", **constants)
    assert max(errors(webnn_graph.verify(model))) < 1e-5


@pytest.mark.parametrize("causal", [1, 0])
def test_padding_rows_are_no_alarm(causal):
    model = parse(
        f"""(float[2, 5, 16] q, float[2, 5, 8] k, int32[2] last) => (y, keys) {{
        a, keys, values = com.microsoft.GroupQueryAttention<
            num_heads = 2, kv_num_heads = 1, causal = {causal}>(q, k, k, , , last, total)
        y = Tanh(a) }}""",
        total=np.int32(5),
    )
    assert max(errors(webnn_graph.verify(model))) < 1e-5


def test_printed_ir_and_graphs_are_models_too():
    text = "input %x: float32[2, 3]\n%y = webnn.softmax(%x, axis=1)\noutput %y"
    assert len(errors(webnn_graph.verify(text))) == 1
    graph = webnn_graph.convert(sizes_as_values(), **DYNAMIC)
    assert errors(webnn_graph.verify(graph, optimize=True, target="chromium"))


def test_renamed_and_added_ports_are_followed():
    @register_pass("add-ports-for-a-test")
    class AddPorts(Pass):
        def run(self, graph, context):
            graph.inputs.append(gain := Value(TensorType("float32", ()), "gain"))
            with Builder(graph.end):
                y, none = graph.end.operands
                graph.set_outputs({"out": y, "none": none, "loud": ops.mul(y, gain)})
            graph.inputs[0].name = "in"
            graph.port_origins = {"in": "x", "out": "y"}

    inserted = {"after": "lower", "passes": [AddPorts()]}
    model = parse("(float[3] x) => (y, none) { y = Exp(x)  none = Slice(x, at, at) }", at=[1])
    for inputs in None, {"in": [1.0, 2, 3], "gain": 2.0}, {"x": [1.0, 2, 3], "gain": 2.0}:
        pipeline = {"extends": "default", "insert": [inserted]}
        verdict = webnn_graph.verify(model, inputs=inputs, pipeline=pipeline)
        assert [x.name for x in verdict.checks[0].comparisons if x.elements] == ["y"]
        assert verdict.not_compared == {"loud": "a pass added it", "none": "it had no elements"}
