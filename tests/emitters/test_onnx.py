"""The ONNX emitter's files, and IR that is not yet, or only partly, lowered."""

import numpy as np
import onnx
import onnxruntime
import pytest

import webnn_graph
from support.decoder import decoder_inputs, tiny_decoder
from support.models import assert_close, parse, random_inputs, reference
from webnn_graph.emitters.onnx import saving
from webnn_graph.emitters.onnx.model import build_model
from webnn_graph.emitters.onnx.runtime_idioms import runtime_idioms
from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.types import TensorType
from webnn_graph.pipelines.manager import Observer
from webnn_graph.sources import read_model

CONTROL_FLOW = """(float[n, 3] x, bool flag) => (y) {
    shape = Shape(x)
    y = If(flag) <
        then_branch = a () => (sum) {
            sum = Loop(turns, flag, x) <body = b (int64 i, bool c, float[n, 3] s) => (go, next) {
                go = Identity(c)
                next = Add(s, x)
            }>
        },
        else_branch = c () => (filled) { filled = Expand(half, shape) }
    >
}"""
OLD_OPSET = """(float[n, 2, 3] x) => (y) {
    soft = Softmax<axis = 1>(x)
    clipped = Clip<min = 0.1, max = 0.3>(soft)
    wide = Unsqueeze<axes = [0]>(clipped)
    y = ReduceSum<axes = [2]>(wide)
}"""


def run_file(path, inputs):
    session = onnxruntime.InferenceSession(path)
    return dict(
        zip([x.name for x in session.get_outputs()], session.run(None, inputs), strict=True)
    )


@pytest.mark.parametrize("is_external", [False, True])
def test_one_valid_file_serves_every_size(tmp_path, monkeypatch, is_external):
    if is_external:
        monkeypatch.setattr(saving, "MAX_PROTOBUF_BYTES", 1000)
    model, path = tiny_decoder(), tmp_path / "m.onnx"
    webnn_graph.convert(model, path, dynamic=True)
    assert (tmp_path / "m.onnx.data").exists() == is_external
    onnx.checker.check_model(path, full_check=True)
    for sizes in (1, 3, 0), (2, 1, 7):
        inputs = decoder_inputs(*sizes)
        assert_close(run_file(path, inputs), reference(model, inputs))


def test_the_file_has_the_models_names_and_types(tmp_path):
    model = parse('(bool[2] "a:0") => ("b/0", "a:0") { "b/0" = Not("a:0") }')
    webnn_graph.convert(model, tmp_path / "m.onnx")
    outputs = run_file(tmp_path / "m.onnx", {"a:0": np.array([True, False])})
    np.testing.assert_array_equal(outputs["b/0"], np.array([False, True]), strict=True)
    np.testing.assert_array_equal(outputs["a:0"], np.array([True, False]), strict=True)


class RunsEveryStage(Observer):
    def __init__(self, inputs):
        self.inputs, self.results = inputs, []

    def before_pass(self, step, graph):
        self.results.append(webnn_graph.run(graph, self.inputs))


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (tiny_decoder(), decoder_inputs(2, 3, 4)),
        (parse(OLD_OPSET, opset=9), {"x": np.linspace(0, 3, 12, dtype="f4").reshape(2, 2, 3)}),
    ],
    ids=["decoder", "old opset"],
)
def test_every_stage_runs(model, inputs):
    stages = RunsEveryStage(inputs)
    webnn_graph.convert(model, dynamic=True, observers=[stages])
    assert len(stages.results) > 5
    for outputs in stages.results:
        assert_close(outputs, reference(model, inputs))


@pytest.mark.parametrize("flag", [True, False])
def test_subgraphs_read_the_values_around_them(flag):
    model = parse(CONTROL_FLOW, turns=3, half=np.float32(0.5))
    inputs = random_inputs(model, n=2) | {"flag": np.array(flag)}
    assert_close(webnn_graph.run(read_model(model), inputs), reference(model, inputs))


def test_old_onnx_nodes_keep_their_meaning_beside_webnn_nodes():
    model = parse(OLD_OPSET, opset=9)
    graph, inputs = read_model(model), random_inputs(model, n=2)
    y = graph.outputs["y"]
    y.type = TensorType("float32", (1, graph.inputs[0].shape[0], 1, 3))
    with Builder(graph.end):
        graph.set_outputs({"y": ops.reduceMax(y, axes=[3])})
    assert_close(webnn_graph.run(graph, inputs), {"y": reference(model, inputs)["y"].max(3)})


def test_a_scan_body_needs_no_declared_types():
    model = parse(
        """(float[n, 3] x) => (total, sums) {
        total, sums = Scan(start, x) <num_scan_inputs = 1, body = b (s, row) => (next, shown) {
            next = Add(s, row)
            shown = Identity(next)
        }>
    }""",
        start=np.ones(3, np.float32),
    )
    inputs = random_inputs(model, n=4)
    assert_close(webnn_graph.run(read_model(model), inputs), reference(model, inputs))


@pytest.mark.parametrize(
    "zero", [np.uint8(7), np.uint8([1, 2, 3, 4, 200])], ids=["tensor", "column"]
)
def test_dynamic_quantization_returns_to_integer_operators(tmp_path, zero):
    weights = np.random.default_rng(0).integers(0, 256, (6, 5), np.uint8)
    text = """(float[n, 3, 6] x) => (y, scale) {
        codes, scale, offset = DynamicQuantizeLinear(x)
        y = MatMulInteger(codes, weights, offset, zero)
    }"""
    model = parse(text, weights=weights, zero=zero)
    graph = webnn_graph.convert(model, tmp_path / "m.onnx", dynamic=True)
    op_types = [x.op_type for x in onnx.load(tmp_path / "m.onnx").graph.node]
    assert op_types == ["DynamicQuantizeLinear", "MatMulInteger"]
    for x in (*(random_inputs(model, n=n)["x"] for n in (0, 2)), np.zeros((1, 3, 6), np.float32)):
        assert_close(webnn_graph.run(graph, {"x": x}), webnn_graph.run(graph, {"x": x}, "numpy"), 0)


@pytest.mark.parametrize("b_type", ["int8", "uint8"])
@pytest.mark.parametrize("a_type", ["int8", "uint8"])
@pytest.mark.parametrize("is_constant", [False, True])
def test_integer_products_run_on_integers_and_do_not_saturate(a_type, b_type, is_constant):
    rng = np.random.default_rng(0)
    a, a_zero, b, b_zero = (
        rng.choice(np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 3], dtype), shape)
        for dtype, shape in [(a_type, (7, 70)), (a_type, ()), (b_type, (70, 33)), (b_type, 33)]
    )
    weights = {"b": b, "b_zero": b_zero}
    ports = "" if is_constant else f", {b_type}[70, 33] b, {b_type}[33] b_zero"
    text = f"({a_type}[n, 70] a{ports}) => (y) {{ y = MatMulInteger(a, b, a_zero, b_zero) }}"
    model = parse(text, a_zero=a_zero, **(weights if is_constant else {}))
    graph = webnn_graph.convert(model, dynamic=True)
    nodes = build_model(graph, idioms=runtime_idioms(unsigned=True)).proto.graph.node
    assert nodes[-1].op_type == "MatMulInteger"
    for rows in a[:1], a:
        actual = webnn_graph.run(graph, {"a": rows} | ({} if is_constant else weights))
        assert_close(actual, {"y": (rows.astype(int) - a_zero) @ (b.astype(int) - b_zero)})


@pytest.mark.parametrize("weight", [-65, -64, 64, 65])
def test_weights_at_the_edge_of_saturating(weight):
    model = parse(
        "(uint8[4, 16] a) => (y) { y = MatMulInteger(a, b) }", b=np.full((16, 16), weight, np.int8)
    )
    actual = webnn_graph.run(webnn_graph.convert(model), {"a": np.full((4, 16), 255, np.uint8)})
    assert (actual["y"] == 16 * 255 * weight).all()


def scaled_product(bias):
    text = f"""(float[n, 8] x) => (y) {{
        codes, scale, offset = DynamicQuantizeLinear(x)
        sums = MatMulInteger(codes, weights, offset)
        wide = Cast<to=1>(sums)  scales = Mul(scale, steps)  scaled = Mul(wide, scales)
        y = {"Add(scaled, steps)" if bias else "Identity(scaled)"}
    }}"""
    weights = np.arange(-12, 12, dtype=np.int8).reshape(8, 3)
    return parse(text, weights=weights, steps=np.float32([0.5, 0.1, 2]))


def four_bit_product(zeros):
    rng = np.random.default_rng(0)
    node = f"MatMulNBits<K=48, N=5, bits=4, block_size=16>(x, codes, scales{', zeros' * zeros})"
    return parse(
        f"(float[n, 48] x) => (y) {{ y = com.microsoft.{node} }}",
        codes=rng.integers(0, 256, (5, 3, 8), np.uint8),
        scales=rng.random((5, 3), np.float32),
        **{"zeros": rng.integers(0, 256, (5, 2), np.uint8)} if zeros else {},
    )


RMS = parse(
    "(float[n, 3] x) => (y) { y = RMSNormalization(x, gain) }", 23, gain=np.float32([1, 2, 3])
)


@pytest.mark.parametrize(
    ("model", "op_type"),
    [
        *((scaled_product(bias), "MatMulIntegerToFloat") for bias in (False, True)),
        *((four_bit_product(zeros), "MatMulNBits") for zeros in (False, True)),
        (RMS, "SimplifiedLayerNormalization"),
        (parse('(float[n, 9] x) => (y) { y = Gelu<approximate = "tanh">(x) }'), "Gelu"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_the_runtime_uses_fused_kernels(model, op_type):
    graph = webnn_graph.convert(model, dynamic=True, optimize=True)
    fused = build_model(graph, idioms=runtime_idioms(unsigned=True)).proto
    assert fused.graph.node[-1].op_type == op_type
    for n in 1, 5:
        inputs = random_inputs(model, n=n)
        assert_close(webnn_graph.run(graph, inputs), reference(model, inputs))
    empty = webnn_graph.run(graph, random_inputs(model, n=0))["y"]
    assert empty.shape[0] == 0


def test_a_gain_that_broadcasts_is_not_fused_into_the_normalization():
    text = """(float[n, 1] x) => (y) {
        squares = Pow(x, two)  mean = ReduceMean(squares, last)  sum = Add(mean, two)
        root = Sqrt(sum)  unit = Div(x, root)  y = Mul(unit, gain) }"""
    model = parse(text, two=np.float32(2), last=[-1], gain=np.float32([1, 2, 3]))
    inputs, graph = random_inputs(model, n=4), webnn_graph.convert(model, dims={"n": 4})
    assert_close(webnn_graph.run(graph, inputs), reference(model, inputs))


def test_weights_are_taken_from_their_file_behind_a_link(tmp_path):
    weights = np.arange(4000, dtype=np.float32).reshape(4, 1000)
    model = parse("(float[1, 4] x) => (y) { y = MatMul(x, w) }", w=weights)
    webnn_graph.convert(model, tmp_path / "a folder" / "m.webnn")
    (tmp_path / "a folder" / "m.weights").rename(tmp_path / "blob")
    (tmp_path / "a folder" / "m.weights").symlink_to(tmp_path / "blob")
    outputs = webnn_graph.run(tmp_path / "a folder" / "m.webnn", {"x": [[0, 0, 1, 0]]})
    assert outputs["y"].tolist() == [weights[2].tolist()]
