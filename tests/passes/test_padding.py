"""`pad-dimensions`: the IR before and after, and results with poison in the padding."""

import numpy as np
import pytest

import webnn_graph
from support import pywebnn
from support.arrays import floats
from support.decoder import decoder_inputs, tiny_decoder
from support.models import assert_close, parse, random_inputs, reference
from support.padded import run_poisoned, run_poisoned_in_pywebnn
from support.pywebnn import needs_pywebnn
from webnn_graph.cli import main
from webnn_graph.extend import Pass, Settings, ops, parse_ir, print_graph, register_pass
from webnn_graph.ir.builder import Builder
from webnn_graph.passes.padding.capacities import Capacities
from webnn_graph.runtime import MLContext, MLTensorDescriptor, RuntimeConstraintViolated
from webnn_graph.testing import assert_same_ir, transformed


def weights(*shape):
    return floats(*shape) / 2


CONSTANTS = {
    **{"zero": [0], "one": [1], "two": [2], "three": [3], "last": [-1], "tail": [-3]},
    **{"far": [2**62], "before": [-(2**62)], "hw": [2, 3], "axis3": 3, "unit": np.float32(1)},
    **{"flat": [0, 0, -1], "rows": [-1, 2], "pads": [0, 0, 1, 2, 0, 0, 2, 1]},
    **{"repeats": [1, 1, 2, 3], "k": weights(2, 2, 3, 3), "gain": weights(2), "m": weights(2, 2)},
    **{"doubled": np.float32([1, 1, 2, 2]), "scales": np.float32([1, 1, 1.5, 0.5])},
    **{
        "w": weights(2, 12, 2),
        "r": weights(2, 12, 3),
        "wg": weights(2, 9, 2),
        "rg": weights(2, 9, 3),
    },
}
IMAGES = {
    "mean": "y = ReduceMean(x, hw)",
    "extremes": "a = ReduceMax(x, hw) c = ReduceMin(x, hw) y = Add(a, c)",
    "product": "y = ReduceProd(x, three)",
    "log sum exp": "y = ReduceLogSumExp(x, two)",
    "position": "y = ArgMax<axis=3>(x)",
    "softmax": "y = Softmax<axis=2>(x)",
    "running sum from the end": "y = CumSum<reverse=1>(x, axis3)",
    "attention": """t = Transpose<perm=[0, 1, 3, 2]>(x) s = MatMul(x, t) p = Softmax(s)
        y = MatMul(p, x)""",
    "instance norm": "y = InstanceNormalization(x, gain, gain)",
    "convolutions": """a = Conv<pads=[1, 1, 1, 1]>(x, k) c = Relu(a)
        y = Conv<pads=[1, 1, 1, 1], strides=[2, 2]>(c, k)""",
    "a logarithm between convolutions": """a = Conv<pads=[1, 1, 1, 1]>(x, k) c = Abs(a) d = Log(c)
        y = Conv<pads=[1, 1, 1, 1]>(d, k)""",
    "strided same convolution": 'y = Conv<auto_pad="SAME_UPPER", strides=[2, 2]>(x, k)',
    "transposed convolution": "y = ConvTranspose<strides=[2, 2], pads=[1, 1, 1, 1]>(x, k)",
    "max pool": "y = MaxPool<kernel_shape=[3, 3], pads=[1, 1, 1, 1], strides=[2, 2]>(x)",
    "rounded pool": "y = AveragePool<kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1>(x)",
    "global pool": "y = GlobalAveragePool(x)",
    "doubling": "y = Resize(x, , doubled)",
    "linear resize": 'y = Resize<mode="linear">(x, , scales)',
    "tail": "y = Slice(x, tail, far, three)",
    "reverse": "y = Slice(x, last, before, two, last)",
    "every other": "y = Slice(x, one, far, three, two)",
    "last element": "y = Gather<axis=2>(x, last)",
    "concat": "a = Neg(x) c = Concat<axis=2>(a, x, a) y = Relu(c)",
    "reflection": 'y = Pad<mode="reflect">(x, pads)',
    "margins": "y = Pad(x, pads, unit)",
    "tile": "y = Tile(x, repeats)",
    "triangle": "y = Trilu(x)",
    "flattened image": "f = Reshape(x, flat) y = Softmax(f)",
    "rows and back": """t = Transpose<perm=[0, 2, 3, 1]>(x) f = Reshape(t, rows) g = Gemm(f, m)
        s = Shape(t) y = Reshape(g, s)""",
    "regrouped": "t = Transpose<perm=[0, 1, 3, 2]>(x) s = Shape(x) y = Reshape(t, s)",
    "sizes as data": "s = Shape<start=3>(x) f = Cast<to=1>(s) y = Div(x, f)",
    "scatter": """i = ArgMax<axis=3>(x) u = ReduceSum(x, three)
        y = ScatterElements<axis=3>(x, i, u)""",
    "integer division": """a = Abs(x) c = Add(a, unit) d = Cast<to=6>(c) e = Cast<to=6>(x)
        y = Div(e, d)""",
    "top k": "y, z = TopK<axis=3>(x, two)",
}
SEQUENCES = {
    "lstm": '(y, h, c) { y, h, c = LSTM<hidden_size=3, direction="bidirectional">(x, w, r) }',
    "gru": '(y, h) { y, h = GRU<hidden_size=3, direction="bidirectional">(x, wg, rg) }',
}
MODELS = {
    **{name: f"(float[b, 2, h, w_] x) => (y) {{ {body} }}" for name, body in IMAGES.items()},
    **{name: f"(float[h, b, 2] x) => {rest}" for name, rest in SEQUENCES.items()},
}
SIZES = {"b": 1, "h": 3, "w_": 4}, {"b": 2, "h": 6, "w_": 5}, {"b": 3, "h": 7, "w_": 8}


def model_of(text):
    used = {name: x for name, x in CONSTANTS.items() if f" {name}," in text or f" {name})" in text}
    return parse(text, **used)


def assert_right(model, run, capacities):
    for sizes in SIZES:
        inputs = random_inputs(model, **{name: sizes[name] for name in capacities})
        assert_close(run(inputs), reference(model, inputs))


def capacities_for(text):
    return {name: size for name, size in SIZES[-1].items() if name != "w_" or name in text}


@pytest.mark.parametrize("name", MODELS)
def test_a_file_is_static_and_right_at_smaller_sizes(name, tmp_path):
    model, capacities = model_of(MODELS[name]), capacities_for(MODELS[name])
    path = tmp_path / "m.webnn"
    webnn_graph.convert(model, path, pad_dims=capacities, target="webnn", verify_each=True)
    graph = webnn_graph.load(path)
    assert '" v1' in path.read_text() and len(graph.inputs) == 1 + len(capacities)
    assert_right(model, lambda inputs: run_poisoned(graph, inputs), capacities)


@pytest.mark.parametrize("name", MODELS)
def test_a_twin_is_right_at_any_capacity(name, tmp_path):
    model, capacities = model_of(MODELS[name]), capacities_for(MODELS[name])
    bounds = dict.fromkeys(capacities, 64)
    graph = webnn_graph.convert(model, tmp_path / "m.js", dynamic=True, max_dims=bounds)
    assert [x.dimension.name for x in graph.padded.padding.dimensions] == [
        x.name for x in graph.dimensions
    ]
    assert_right(model, lambda inputs: run_poisoned(graph, inputs), capacities)


@needs_pywebnn
@pytest.mark.parametrize("name", ["tail", "strided same convolution", "flattened image", "lstm"])
def test_rustnn_takes_what_it_refuses_as_dynamic(name, tmp_path):
    model, capacities = model_of(MODELS[name]), capacities_for(MODELS[name])
    path = tmp_path / "m.webnn"
    with pytest.raises(webnn_graph.Error, match="--pad-dim"):
        webnn_graph.convert(model, path, dynamic=True)
    webnn_graph.convert(model, path, pad_dims=capacities)
    assert_right(model, lambda inputs: run_poisoned_in_pywebnn(path, inputs), capacities)


def twin_of(text, tmp_path):
    source = parse_ir(f"graph 'g' {{ dim n 1..8 {text} }}")
    return webnn_graph.convert(source, tmp_path / "m.js", target="webnn").padded


def test_a_sum_gets_zeros_in_the_padding(tmp_path):
    twin = twin_of("input %x: float32[n] %y = webnn.reduceSum(%x) output %y", tmp_path)
    assert_same_ir(
        twin.extract(twin.inputs, twin.outputs),
        """graph 'g' {
            dim n_capacity 1..8
            input %x: float32[n_capacity]
            input %size_of_n: int32[1]
            %one = int32[] {1}
            %ones = webnn.expand(%one, newShape=[n_capacity])
            %places = webnn.cumulativeSum(%ones, axis=0, exclusive=true)
            %most = int32[] {8}
            %0 = webnn.min(%size_of_n, %most)
            %least = int32[] {1}
            %1 = webnn.max(%0, %least)
            %2 = webnn.cast(%1, dataType='int64')
            %size = webnn.cast(%2, dataType='int32')
            %valid = webnn.lesser(%places, %size)
            %zero = float32[] {0.0}
            %masked = webnn.where(%valid, %x, %zero)
            %3 = webnn.reduceSum(%masked)
            output %3 as 'y'
        }""",
    )


def test_an_operator_that_treats_all_places_alike_gets_nothing(tmp_path):
    twin = twin_of("input %x: float32[n, 2] %y = webnn.softmax(%x, axis=1) output %y", tmp_path)
    assert [node.op for node in twin] == ["webnn.softmax"]


def count(graph, op):
    return sum(node.op == f"webnn.{op}" for node in graph)


def test_further_layers_of_a_decoder_add_no_slow_mask(tmp_path):
    def twin(model):
        return webnn_graph.convert(model, tmp_path / "m.js", dynamic=True, target="webnn").padded

    assert count(twin(tiny_decoder(4)), "where") == count(twin(tiny_decoder(1)), "where")


@pytest.mark.parametrize(
    "body",
    [
        "c = Conv<pads=[1, 1]>(x, k) r = Relu(c) y = Conv<pads=[1, 1]>(r, k)",
        "t = Tanh(x) u = Transpose<perm=[0, 2, 1]>(t) s = MatMul(u, t) p = Softmax(s)"
        " v = Transpose<perm=[0, 2, 1]>(x) o = MatMul(p, v) y = Tanh(o)",
        "t = Tanh(x) p = Softmax(t) m = Add(p, x) s = ReduceSum(m) y = Tanh(s)",
        "t = Tanh(x) u = Transpose<perm=[0, 2, 1]>(t) s = MatMul(u, t)"
        " o = MatMul(x, s) y = Tanh(o)",
    ],
    ids=["convolution", "attention", "sum", "product"],
)
def test_an_infinity_does_not_turn_into_nan(body):
    model = parse(f"(float[1, 1, n] x) => (y) {{ {body} }}", k=np.float32([[[1, -1, -2]]]))
    inputs = {"x": np.float32([[[1, 2, np.inf]]])}
    expected = reference(model, inputs)
    assert np.isfinite(expected["y"]).all()
    assert_close(run_poisoned(webnn_graph.convert(model, pad_dims={"n": 6}), inputs), expected)


def test_a_size_of_0_leaves_no_poison():
    body = "p = Softmax(a) s = MatMul(p, x) t = ReduceSum(x, zero) y = Add(s, t)"
    model = model_of(f"(float[3, n] a, float[n, 2] x) => (y) {{ {body} }}")
    graph = webnn_graph.convert(model, pad_dims={"n": 4})
    inputs = random_inputs(model, n=0)
    assert_close(run_poisoned(graph, inputs), {"y": np.zeros((3, 2), "f4")})


@pytest.mark.parametrize("suffix", [".webnn", ".js"])
def test_dimensions_that_the_model_ties_or_fixes(suffix, tmp_path):
    body = """s = Shape<start=1>(x) f = Cast<to=1>(s) p = MatMul(x, m) a = Add(p, z) t = Mul(a, f)
        y = Softmax<axis=0>(t)"""
    model = model_of(f"(float[n, c] x, float[k_, 2] z) => (y) {{ {body} }}")
    capacities = {"n": 6, "k_": 6, "c": 4}
    graph = webnn_graph.convert(model, tmp_path / f"m{suffix}", pad_dims=capacities)
    assert all(x.name.endswith("capacity") for x in (graph.padded or graph).dimensions)
    inputs = random_inputs(model, n=3, k_=3, c=2)
    assert_close(run_poisoned(graph, inputs), reference(model, inputs))


def test_a_dimension_with_no_rule_stays_exact_and_the_summary_says_why(tmp_path, capsys):
    model = parse("(float[b, 2, 9, 9] x, float[c, 2, 3, 3] k) => (y) { y = Conv(x, k) }")
    source = tmp_path / "m.onnx"
    source.write_bytes(model.SerializeToString())
    flags = ["--experimental-dynamic-inputs", "--output", str(tmp_path / "m.js")]
    assert not main(["convert-onnx", "--input", str(source), *flags])
    summary = capsys.readouterr().out
    assert "c stays exact, as webnn.conv2d" in summary and "b up to a capacity" in summary


DECODER = {"sequence_length": 4, "past_sequence_length": 12}


@pytest.fixture
def decoder(tmp_path):
    webnn_graph.convert(tiny_decoder(), tmp_path / "m.json", pad_dims=DECODER)
    return tmp_path / "m.json"


def test_a_cache_keeps_its_capacity(decoder):
    graph = webnn_graph.load(decoder)
    assert graph.outputs["present.0.key"].shape == graph.value("past_key_values.0.key").shape
    for new, past in (4, 0), (1, 5), (3, 9):
        inputs = decoder_inputs(1, new, past)
        assert_close(run_poisoned(graph, inputs), reference(tiny_decoder(), inputs))
    with pytest.raises(RuntimeConstraintViolated, match="12 >="):
        webnn_graph.run(graph, decoder_inputs(1, 3, 10))


@needs_pywebnn
def test_sizes_beyond_the_capacity_give_nan_in_pywebnn(decoder):
    graph = webnn_graph.load(decoder)
    inputs = {x.name: np.ones(x.shape, x.dtype) for x in graph.inputs}
    for new, past, is_valid in (3, 9, True), (3, 10, False), (5, 0, False):
        sizes = {"size_of_sequence_length": [new], "size_of_past_sequence_length": [past]}
        given = inputs | {name: np.int32(x) for name, x in sizes.items()}
        assert np.isnan(pywebnn.run(decoder, given)["logits"]).all() != is_valid


def test_dispatch_takes_true_sizes_or_the_capacities():
    model = model_of("(float[n, 2] x) => (y) { y = Softmax<axis=0>(x) }")
    graph, x = webnn_graph.convert(model, pad_dims={"n": 5}), weights(3, 2)
    expected, context = reference(model, {"x": x})["y"], MLContext()
    source, target = (
        context.create_tensor(MLTensorDescriptor("float32", (3, 2), readable=True, writable=True))
        for _ in range(2)
    )
    context.write_tensor(source, x)
    context.dispatch(graph, {"x": source}, {"y": target})
    np.testing.assert_allclose(context.read_tensor(target), expected, 1e-6)
    padded = {"x": np.pad(x, [(0, 2), (0, 0)], constant_values=np.nan), "size_of_n": [3]}
    np.testing.assert_allclose(webnn_graph.run(graph, padded)["y"][:3], expected, 1e-6)


@pytest.mark.parametrize(
    ("suffix", "options"), [(".js", {"dynamic": True}), (".ir", {"pad_dims": DECODER})]
)
def test_padding_prints_and_parses(suffix, options, tmp_path):
    text = print_graph(webnn_graph.convert(tiny_decoder(1), tmp_path / f"m{suffix}", **options))
    assert "pad past_sequence_length by" in text and print_graph(parse_ir(text)) == text
    inputs = decoder_inputs(1, 2, 3, layers=1)
    assert_close(run_poisoned(parse_ir(text), inputs), reference(tiny_decoder(1), inputs))


@pytest.mark.parametrize(
    ("suffix", "options"), [(".js", {"dynamic": True}), (".webnn", {"pad_dims": {"n": 8}})]
)
def test_verify_finds_a_missing_mask(suffix, options, tmp_path, monkeypatch):
    model = model_of("(float[n, 2] x) => (y) { a = Relu(x) y = ReduceSum(a, zero) }")
    webnn_graph.verify(model, tmp_path / f"m{suffix}", **options)
    monkeypatch.setattr(Capacities, "is_valid", lambda self, n: ops.full([self.of(n)], 1, "uint8"))
    with pytest.raises(webnn_graph.Error, match=r"(?s)ReduceSum.*pad-dimensions"):
        webnn_graph.verify(
            model, tmp_path / f"m{suffix}", reproducer=tmp_path / "r.onnx", **options
        )


@register_pass("test-append-mean")
class AppendMean(Pass):
    def run(self, graph, context):
        with Builder(graph.end):
            graph.set_outputs({"y": ops.reduceMean(graph.outputs["y"], axes=[0])})


@pytest.mark.parametrize("place", ["before", "after"])
def test_an_inserted_pass_never_sees_padding(place, tmp_path):
    model, x = model_of("(float[n, 2] x) => (y) { y = Relu(x) }"), weights(3, 2)
    pipeline = {"extends": "default", "insert": [{place: "legalize", "passes": [AppendMean()]}]}
    graph = webnn_graph.convert(model, tmp_path / "m.js", dynamic=True, pipeline=pipeline)
    assert graph.padded
    assert_close(run_poisoned(graph, {"x": x}), {"y": np.maximum(x, 0).mean(0)})


def test_the_pass_runs_on_its_own():
    text = "graph 'g' { dim n 1..8 input %x: float32[n] %y = webnn.relu(%x) output %y }"
    graph = transformed("pad-dimensions", text, settings=Settings(pad_dims={"n": 8}))
    assert [str(x.type) for x in graph.inputs] == ["float32[8]", "int32[1]"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pad_dims": {"m": 4}}, "no dimension 'm'. Did you mean 'n'"),
        ({"pad_dims": {"n": 0}}, "at least 1"),
        ({"pad_dims": {"n": 2.5}}, "whole number"),
        ({"pad_dims": {"n": [4, 8]}}, "one capacity"),
        ({"pad_dims": {"n": 4}, "dims": {"n": 2}}, "is fixed by"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(webnn_graph.Error, match=message):
        webnn_graph.convert(model_of("(float[n] x) => (y) { y = Relu(x) }"), **options)
