"""Integer kernels: from calibration, and for models that arrive quantized."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

import webnn_graph
from support import pywebnn, visitors
from support.arrays import normal
from support.browser import needs_browser, run_in_browser, shared_browser
from support.compressible import (
    constant_bytes,
    error,
    image_model,
    images,
    kernels,
    language_model,
    tokens,
)
from support.models import parse, reference
from support.padded import run_poisoned
from webnn_graph.cli import main
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.generation import at_last_position
from webnn_graph.ir.tensors import ArrayTensor
from webnn_graph.passes.legalize import Legalize

CALIBRATED = {
    "products": (
        language_model,
        tokens(6),
        [tokens(1, x, 1)[0] for x in [(2, 9), (1, 1), (3, 30)]],
    ),
    "convolutions": (
        image_model,
        images(6),
        [images(1, x, 1)[0] for x in [(1, 16, 20, 20), (2, 16, 9, 13), (1, 16, 17, 6)]],
    ),
}
each_calibrated = pytest.mark.parametrize(
    ("make", "samples", "runs"), CALIBRATED.values(), ids=CALIBRATED
)
NEAR = 0.04


def tuned(**options):
    return {"extends": "default", "configure": {"compress": options}}


@each_calibrated
def test_calibrated_layers_are_kernels_also_when_padded(make, samples, runs, tmp_path):
    model = make()
    graph = webnn_graph.convert(model, tmp_path / "m.js", dynamic=True, calibration=iter(samples))
    assert kernels(graph) == 4 <= kernels(graph.padded)
    assert "builder.dequantized(" not in (tmp_path / "m.js").read_text()
    assert constant_bytes(graph) < 0.36 * sum(len(x.raw_data) for x in model.graph.initializer)
    for inputs in runs:
        exact = webnn_graph.run(graph, inputs)
        assert error(exact, reference(model, inputs)) < NEAR
        assert error(run_poisoned(graph, inputs), exact) < 2e-3


@needs_browser
@each_calibrated
def test_calibrated_module_at_several_sizes(make, samples, runs, tmp_path):
    webnn_graph.convert(make(), tmp_path / "m.js", dynamic=True, calibration=samples)
    for inputs, actual in zip(
        runs, shared_browser().run_each(tmp_path / "m.js", runs), strict=True
    ):
        assert error(actual, reference(make(), inputs)) < NEAR


@needs_browser
@visitors.needs_packages
@pytest.mark.parametrize("compress", ["float16", "int8", "int4"])
@each_calibrated
def test_the_fallback_computes_the_same(make, samples, runs, compress, tmp_path):
    options = {"compress": compress, "calibration": samples, "fallback": True}
    graph = webnn_graph.convert(make(), tmp_path / "m.js", dynamic=True, **options)
    (actual,) = visitors.run_each("wasm", tmp_path / "m.js", runs[:1])
    assert error(actual, webnn_graph.run(graph, runs[0])) < (0.02 if compress == "int8" else 1e-4)


@pywebnn.needs_pywebnn
@each_calibrated
def test_calibrated_graph_in_pywebnn(make, samples, runs, tmp_path):
    webnn_graph.convert(make(), tmp_path / "m.webnn", dynamic=True, calibration=samples)
    assert error(pywebnn.run(tmp_path / "m.webnn", runs[1]), reference(make(), runs[1])) < NEAR


@needs_browser
def test_kernels_survive_the_cutting_of_large_constants(tmp_path):
    (target := tmp_path / "small.yaml").write_text("extends: chromium\nmax_constant_bytes: 8000")
    options = {
        "dims": {"b": 2, "sequence_length": 24},
        "target": str(target),
        "calibration": tokens(6),
    }
    graph = webnn_graph.convert(language_model(), tmp_path / "m.js", **options)
    assert kernels(graph) == 5
    assert sum(x.count for x in graph.constants if x.shape[1:] == (64,)) == (200 + 96 * 2) * 64
    (inputs,) = tokens(1, seed=1)
    assert (
        error(run_in_browser(tmp_path / "m.js", inputs), reference(language_model(), inputs)) < NEAR
    )


def test_a_kernel_head_is_computed_for_the_last_position_alone():
    graph = webnn_graph.convert(language_model(), dynamic=True, calibration=tokens(4))
    with Builder(graph.end):
        last = at_last_position(graph.outputs["logits"])
    graph.set_outputs(graph.outputs | {"last": last})
    assert kernels(graph) == 5
    outputs = webnn_graph.run(graph, tokens(1, seed=1)[0])
    assert error({"last": outputs["last"]}, {"last": outputs["logits"][:, -1:]}) < 1e-3


def test_rows_of_any_size_keep_their_digits():
    model = parse("(float[sequence_length, 80] x) => (y) { y = MatMul(x, w) }", w=normal(80, 80))
    graph = webnn_graph.convert(model, dynamic=True, calibration=[{"x": normal(400, 80)}])
    x = normal(5, 80) * np.array([[1], [1e2], [1e4], [1e8], [0]], "float32")
    actual, expected = (
        y["y"] for y in (webnn_graph.run(graph, {"x": x}), reference(model, {"x": x}))
    )
    assert all(error({"y": a}, {"y": b}) < NEAR for a, b in zip(actual[:4], expected, strict=False))
    assert np.abs(actual[4]).max() < 1e-3


def test_balancing_helps_outlying_channels():
    gain = np.where(np.arange(80) % 27, 1, 60).astype("float32")
    weights = normal(80, 80) / gain[:, None]
    product = parse("(float[sequence_length, 80] x) => (y) { y = MatMul(x, w) }", w=weights)
    rows = [{"x": normal(99, 80, seed=i) * gain} for i in range(4)]
    for model, (inputs, *samples) in (product, rows), (image_model(gain[:32]), images(6)):
        errors = []
        for pipeline in tuned(balance=0), "default":
            graph = webnn_graph.convert(model, dynamic=True, calibration=samples, pipeline=pipeline)
            errors.append(error(webnn_graph.run(graph, inputs), reference(model, inputs)))
        assert errors[1] < 0.7 * errors[0]


def test_too_few_rows_leave_the_arithmetic_float():
    graph = webnn_graph.convert(language_model(), dynamic=True, calibration=tokens(1, (1, 5)))
    assert not any(node.op == "webnn.quantizeLinear" for node in graph)
    assert constant_bytes(graph) < 36000


def test_max_error_leaves_the_worst_layers():
    # Rounding to int4 loses the small weights that stand beside these large, but cancelling, ones.
    worst = normal(64, 64, seed=1) + np.where(np.arange(64) < 2, 300, 0)[:, None] * normal(64)
    first = normal(64, 64)
    first[:, 1] = -first[:, 0]
    model = parse(
        """(float[sequence_length, 64] x) => (y) {
            a = MatMul(x, mild)
            [first] b = MatMul(a, first)
            [worst] c = MatMul(b, worst)
            y = MatMul(c, last)
        }""",
        mild=normal(64, 64, seed=2),
        first=first,
        worst=worst.astype("float32"),
        last=normal(64, 64, seed=3),
    )
    samples, results = [{"x": normal(40, 64, seed=i)} for i in range(3)], {}
    for limit, left in (9.0, 0), (0.19, 1), (1e-9, 4):
        options = {"compress": "int4", "calibration": samples, "max_error": limit}
        graph = webnn_graph.convert(model, dynamic=True, results=results, **options)
        assert len(results["compress"].left) == left
        assert left != 1 or results["compress"].left == ["worst"]
        assert error(webnn_graph.run(graph, samples[0]), reference(model, samples[0])) < max(
            limit, 1e-4
        )


def quantized(folder, model, samples, **options):
    """The model as ONNX Runtime's own quantizer leaves it."""

    class Reader:
        items = iter(samples or ())

        def get_next(self):
            return next(self.items, None)

    onnx.save(onnx.shape_inference.infer_shapes(model), folder / "float.onnx")
    if samples:
        quantization.quantize_static(folder / "float.onnx", folder / "q.onnx", Reader(), **options)
    else:
        quantization.quantize_dynamic(folder / "float.onnx", folder / "q.onnx", **options)
    return onnx.load(folder / "q.onnx")


def perceptron():
    return parse(
        """(float[b, 5, 64] x) => (y) {
            a = MatMul(x, first)
            r = Relu(a)
            f = Flatten(r)
            g = Gemm<transB = 1>(f, second, bias)
            y = Softmax(g)
        }""",
        first=normal(64, 80, scale=0.1),
        second=normal(20, 400, scale=0.05),
        bias=normal(20),
    )


SCHEMES = {
    "QDQ": {"per_channel": True},
    "symmetric": {"extra_options": {"ActivationSymmetric": True}},
    "uint8": {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8},
    "QLinear": {
        "quant_format": QuantFormat.QOperator,
        "activation_type": QuantType.QUInt8,
        "reduce_range": True,
    },
}
ARRIVING = {"images": (image_model, images(4), 4), "rows": (perceptron, images(4, (2, 5, 64)), 2)}


@pytest.mark.parametrize("run", [None, pytest.param(run_in_browser, marks=needs_browser)])
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(("make", "samples", "layers"), ARRIVING.values(), ids=ARRIVING)
def test_models_that_arrive_quantized(make, samples, layers, scheme, run, tmp_path):
    model = quantized(tmp_path, make(), samples, **SCHEMES[scheme])
    graph = webnn_graph.convert(model, tmp_path / "m.js", dynamic=True)
    assert kernels(graph) == kernels(graph.padded) == layers
    assert sum(x.op == "webnn.transpose" for x in graph) <= 2
    actual = run(tmp_path / "m.js", samples[0]) if run else webnn_graph.run(graph, samples[0])
    assert error(actual, reference(model, samples[0])) < 0.025  # a step of the logits


@needs_browser
@pytest.mark.parametrize("removed", [[], ["integer-kernels"]])
def test_a_bias_with_a_scale_of_its_own(removed, tmp_path):
    random = np.random.default_rng(0)
    model = parse(
        """(float[3, 80] x) => (y) {
            q = QuantizeLinear(x, step, zero)
            a = DequantizeLinear(q, step, zero)
            w = DequantizeLinear<axis = 0>(codes, scales)
            b = DequantizeLinear<axis = 0>(bias, scales)
            g = Gemm<transB = 1>(a, w, b)
            r = QuantizeLinear(g, step, zero)
            y = DequantizeLinear(r, step, zero)
        }""",
        step=np.float32(0.04),
        zero=np.int8(0),
        codes=random.integers(-99, 99, (80, 80), "int8"),
        scales=np.linspace(1e-3, 2e-3, 80, dtype="float32"),
        bias=random.integers(-999, 999, 80, "int32"),
    )
    pipeline, inputs = {"extends": "default", "remove": removed}, {"x": normal(3, 80)}
    graph = webnn_graph.convert(model, tmp_path / "m.js", pipeline=pipeline)
    assert kernels(graph) == (0 if removed else 1)
    assert error(run_in_browser(tmp_path / "m.js", inputs), reference(model, inputs)) < 0.01


def test_kernels_can_be_declined(tmp_path):
    model = quantized(tmp_path, image_model(), images(4), per_channel=True)
    (target := tmp_path / "exact.yaml").write_text("extends: chromium\ninteger_kernels: false")
    skipping = {"extends": "default", "configure": {"integer-kernels": {"skip": ["wide"]}}}
    assert kernels(webnn_graph.convert(model, dynamic=True, target=str(target))) == 0
    assert (
        kernels(webnn_graph.convert(model, dynamic=True, target="chromium", pipeline=skipping)) == 3
    )


@needs_browser
def test_a_dead_channel_keeps_its_bias(tmp_path):
    model = image_model()
    first = normal(32, 16, 3, 3, scale=0.1)
    first[::3] *= 1e-12
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(first, "first"))
    graph = webnn_graph.convert(model, tmp_path / "m.js", dynamic=True, calibration=images(4))
    (inputs,) = images(1, seed=1)
    assert kernels(graph) == 4
    assert error(run_in_browser(tmp_path / "m.js", inputs), reference(model, inputs)) < NEAR


def in_four_bits():
    codes = np.random.default_rng(0).integers(0, 256, (80, 2, 16), dtype="uint8")
    return parse(
        """(float[b, 5, 64] x) => (y) {
            y = com.microsoft.MatMulNBits<K = 64, N = 80, bits = 4, block_size = 32>(x, w, scales)
        }""",
        w=codes,
        scales=np.abs(normal(160)) + 1,
    )


@pytest.mark.parametrize("kind", ["dynamic products", "dynamic convolutions", "MatMulNBits"])
def test_calibration_gives_kernels_to_other_quantized_models(kind, tmp_path):
    samples, layers = images(8, (8, 5, 64)), 2
    if kind == "MatMulNBits":
        model, layers = in_four_bits(), 1
    elif kind == "dynamic products":
        model = quantized(tmp_path, perceptron(), None, reduce_range=True)
    else:
        model = quantized(tmp_path, image_model(), None, weight_type=QuantType.QUInt8)
        samples, layers = images(6), 4
    assert kernels(webnn_graph.convert(model, dynamic=True, target="chromium")) == 0
    graph = webnn_graph.convert(model, dynamic=True, target="chromium", calibration=samples[1:])
    assert kernels(graph) == layers
    assert error(webnn_graph.run(graph, samples[0]), reference(model, samples[0])) < 1.5 * NEAR


def test_the_command_line_summarizes_and_verifies(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    onnx.save(language_model(), "model.onnx")
    for index, sample in enumerate(tokens(4)):
        np.savez(f"{index}.npz", **sample)
    flags = "model.onnx --experimental-dynamic-inputs --compress int8 --calibration ."
    assert not main(f"convert-onnx --input {flags} --max-error 0.015".split())
    summary = capsys.readouterr().out
    assert "bytes of constants became" in summary and "left in float: " in summary
    assert not main(f"verify {flags} --inputs 0.npz".split())
    exact, lossy = capsys.readouterr().out.split("Error of compression")
    assert "ok, largest error" in exact
    assert "logits: error 0.0" in lossy and "cosine similarity 0.99" in lossy and "top-1" in lossy


def test_verify_finds_a_fault_that_only_the_compressed_graph_has(monkeypatch):
    def spoil(self, graph, context):
        for node in graph:
            if node.op == "webnn.dequantizeLinear":
                scale = node.operands[1]
                scale.content = ArrayTensor(scale.content.array() * 1.1)

    options = {"dims": {"b": 2, "sequence_length": 5}, "compress": "int8", "target": "webnn"}
    assert 0 < webnn_graph.verify(language_model(), **options).compression["logits"].error < 0.02
    monkeypatch.setattr(Legalize, "run", spoil)
    with pytest.raises(webnn_graph.Error, match="does not compute what the compressed one does"):
        webnn_graph.verify(language_model(), **options)
