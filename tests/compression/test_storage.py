"""Narrow weights with float arithmetic, and float16 arithmetic."""

import numpy as np
import onnx
import pytest

import webnn_graph
from support import pywebnn
from support.arrays import normal
from support.browser import BrowserError, needs_browser, run_in_browser
from support.compressible import (
    constant_bytes,
    error,
    image_model,
    images,
    language_model,
    tokens,
)
from support.models import parse, reference
from webnn_graph.ir.tensors import ArrayTensor
from webnn_graph.passes.compression import codes

# The most that each type may take of the float32 bytes, and its greatest error.
TYPES = {"float16": (0.52, 1e-3), "int8": (0.29, 0.02), "int4": (0.2, 0.2)}
FORMS = [
    (".webnn", webnn_graph.run),
    (".json", webnn_graph.run),
    (".ir", webnn_graph.run),
    (".onnx", lambda path, inputs: reference(onnx.load(path), inputs)),
    pytest.param(".webnn", pywebnn.run, marks=pywebnn.needs_pywebnn, id="pywebnn"),
    pytest.param(".js", run_in_browser, marks=needs_browser),
]


def product(weights):
    return parse(f"(float[3, {len(weights)}] x) => (y) {{ [layer] y = MatMul(x, w) }}", w=weights)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("suffix", "run"), FORMS)
def test_every_form_is_small_and_near(dtype, suffix, run, tmp_path):
    model, path, (share, limit) = language_model(), tmp_path / f"m{suffix}", TYPES[dtype]
    graph = webnn_graph.convert(model, path, dynamic=True, compress=dtype)
    plain = sum(len(x.raw_data) for x in model.graph.initializer)
    assert constant_bytes(graph) < share * plain + 2048  # so the tied table is there once
    for inputs in *tokens(1), *tokens(1, (1, 3)):
        assert 0 < error(run(path, inputs), reference(model, inputs)) < limit


@pytest.mark.parametrize("dtype", TYPES)
def test_convolutions(dtype):
    model, (inputs,) = image_model(), images(1)
    graph = webnn_graph.convert(model, dynamic=True, compress=dtype)
    assert 0 < error(webnn_graph.run(graph, inputs), reference(model, inputs)) < TYPES[dtype][1]


def test_int8_has_a_scale_for_each_channel():
    model, inputs = (
        product(normal(80, 80) * np.logspace(-6, 6, 80, dtype="f")),
        {"x": normal(3, 80)},
    )
    actual = webnn_graph.run(webnn_graph.convert(model, compress="int8"), inputs)["y"]
    size = np.logspace(-6, 6, 80)
    assert error({"y": actual / size}, {"y": reference(model, inputs)["y"] / size}) < 0.01


@pytest.mark.parametrize(("shape", "axis"), [((70, 9), 0), ((9, 70), 1), ((5, 14, 3), 1)])
def test_codes_are_the_same_in_bands_and_in_any_run(shape, axis, monkeypatch):
    weights = normal(*shape)
    monkeypatch.setattr(codes, "BAND", 50)
    for found in (
        codes.in_int8(ArrayTensor(weights), axis),
        codes.in_int4(ArrayTensor(weights), axis, 7),
    ):
        whole = found.codes.array()
        assert (np.concatenate(list(found.codes.blocks())) == whole.ravel()).all()
        assert (found.codes.elements(11, 100) == whole.ravel()[11:100]).all()
        assert sum(map(len, found.codes.byte_blocks())) == found.codes.nbytes
        repeats = np.ones(np.floor_divide(shape, found.scales.shape))
        scales, zeros = (np.kron(x.astype(float), repeats) for x in found[1:])
        assert (np.abs((whole.astype(float) - zeros) * scales - weights) <= scales * 0.501).all()


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "weights",
    [
        normal(16, 16),
        np.sin(np.outer(np.arange(80), np.arange(80) / 9)).astype("float32"),
        np.arange(6400, dtype="float32").reshape(80, 80),
        np.where(np.eye(80), -np.inf, normal(80, 80)).astype("float32"),
    ],
    ids=["small", "sines", "whole numbers", "infinite"],
)
def test_small_and_sensitive_tensors_stay(weights, dtype):
    (constant,) = webnn_graph.convert(product(weights), compress=dtype).constants
    assert (constant.content.array() == weights).all()


@pytest.mark.parametrize("scale", [1e-7, 1e6])
def test_weights_beyond_float16_stay(scale):
    graph = webnn_graph.convert(
        product(normal(80, 80, scale=scale) + 0.25 * scale), compress="float16"
    )
    assert [x.dtype for x in graph.constants] == ["float32"]


def test_options_in_a_pipeline():
    options = {"skip": ["ga*", "table", "gaet"], "block_size": 16}
    pipeline = {"extends": "default", "compress": "int4", "configure": {"compress": options}}
    with pytest.warns(match="'gaet' names no layer. Did you mean 'gate'"):
        graph = webnn_graph.convert(language_model(), dynamic=True, pipeline=pipeline)
    scales = [x.operands[1].shape for x in graph if x.op == "webnn.dequantizeLinear"]
    assert scales == [(4, 96), (64, 6)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compress": "int3"}, "the types are float16, int8, int4"),
        ({"compress": "int8", "max_error": 0.1}, "samples with calibration="),
        ({"calibration": [{"x": 1}], "max_error": -1}, "above 0"),
        ({"calibration": "no such folder"}, "not a folder with .npz files"),
        ({"calibration": []}, "one or more mappings"),
        ({"calibration": [{"x": normal(2, 80)}]}, "sample 0 cannot be run"),
        ({"compress": "int8", "pipeline": {"extends": "default", "remove": ["compress"]}}, "lacks"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(webnn_graph.Error, match=message):
        webnn_graph.convert(product(normal(80, 80)), **options)


def test_a_model_too_large_for_the_browser_is_refused(tmp_path):
    (target := tmp_path / "small.yaml").write_text("extends: chromium\nmax_weight_bytes: 60000")
    options = {"dynamic": True, "target": str(target)}
    for dtype in None, "float16", "int8", "int4":
        with pytest.raises(webnn_graph.Error, match=r"--compress int8.*--calibration"):
            webnn_graph.convert(language_model(), tmp_path / "m.js", compress=dtype, **options)
    assert list(tmp_path.iterdir()) == [target]
    webnn_graph.convert(language_model(), tmp_path / "m.js", calibration=tokens(2), **options)


@needs_browser
def test_load_refuses_weights_that_expand_beyond_the_browser(tmp_path):
    """The layers share their codes, so the file is small."""
    (target := tmp_path / "large.yaml").write_text(
        "extends: chromium\nmax_weight_bytes: 4000000000"
    )
    lines = (f"w{i} = DequantizeLinear(w, s{i}) x{i + 1} = MatMul(x{i}, w{i})" for i in range(370))
    scales = {f"s{i}": np.float32(i + 1) for i in range(370)}
    text = f"(float[1, 1024] x0) => (x370) {{ {' '.join(lines)} }}"
    webnn_graph.convert(
        parse(text, w=np.eye(1024, dtype="int8"), **scales), tmp_path / "m.js", target=str(target)
    )
    with pytest.raises(BrowserError, match=r"1\.55 GB once built.*--compress int8"):
        run_in_browser(tmp_path / "m.js", {"x0": normal(1, 1024)})


@pytest.mark.parametrize("compress", [None, "int8"])
@pytest.mark.parametrize(("suffix", "run"), [FORMS[0], *FORMS[4:]])
def test_float16_arithmetic(compress, suffix, run, tmp_path):
    model, path, (inputs,) = language_model(), tmp_path / f"m{suffix}", tokens(1)
    graph = webnn_graph.convert(
        model, path, dynamic=True, float16_arithmetic=True, compress=compress
    )
    assert constant_bytes(graph) < 0.53 * sum(len(x.raw_data) for x in model.graph.initializer)
    types = {x.op: x.output.dtype for x in graph}
    assert types["webnn.sigmoid"] == types["webnn.matmul"] == "float16"
    assert types["webnn.layerNormalization"] == graph.outputs["logits"].dtype == "float32"
    assert error(run(path, inputs), reference(model, inputs)) < (0.02 if compress else 3e-3)


def test_float16_arithmetic_leaves_rotary_angles():
    text = "(float[9, 1] places) => (y) { angles = MatMul(places, rates) y = Sin(angles) }"
    model = parse(text, rates=normal(1, 32))
    inputs = {"places": np.arange(3000, 3009, dtype="float32")[:, None]}
    graph = webnn_graph.convert(model, float16_arithmetic=True)
    assert error(webnn_graph.run(graph, inputs), reference(model, inputs)) < 1e-3


def test_float16_arithmetic_leaves_what_would_overflow():
    model = parse(
        """(float[3, 80] x) => (y) {
            small = MatMul(x, w)
            [loud] large = MatMul(small, loud)
            masked = Add(small, mask)
            shares = Softmax(masked)
            y = Mul(large, shares)
        }""",
        w=normal(80, 80, scale=0.1),
        loud=normal(80, 80, scale=1e4),
        mask=np.where(np.arange(80) % 2, 0, -1e30).astype("float32"),
    )
    inputs, results = {"x": normal(3, 80)}, {}
    graph = webnn_graph.convert(
        model, float16_arithmetic=True, calibration=[inputs], results=results
    )
    assert [x.op for x in graph if x.output.dtype == "float16"] == ["webnn.cast", "webnn.matmul"]
    assert "left in float32 for its range: webnn.matmul 'loud'" in str(
        results["float16-arithmetic"]
    )
    assert error(webnn_graph.run(graph, inputs), reference(model, inputs)) < 3e-3
