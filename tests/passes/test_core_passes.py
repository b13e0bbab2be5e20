"""Each pass of the default pipeline, as IR before and after."""

import pytest

import webnn_graph
from support.models import parse
from webnn_graph.passes.base import Settings
from webnn_graph.testing import assert_transforms, transformed


def graph(body):
    return f"graph 'g' {{\nopset onnx 21\n{body}\n}}"


def check(passes, before, after=None, **settings):
    settings = Settings(**settings) if settings else None
    assert_transforms(passes, graph(before), after and graph(after), settings=settings)


def test_bind_dimensions():
    before = """
        dim batch 0..4294967295
        dim seq 0..4294967295
        input %x: float32[batch, seq]
        input %k: float32[seq]
        %y = onnx.Add(%x, %k)
        output %y"""
    after = """
        input %x: float32[1, 2]
        %k = float32[2] {5.0, 6.0}
        %y = onnx.Add(%x, %k)
        output %y"""
    check("bind-dimensions", before, after, bind_inputs={"k": [5, 6]})


SHAPE_ARITHMETIC = """
    dim n 0..8
    input %x: float32[n, 6]
    %two = int64[1] {2}
    %rows = onnx.Shape(%x, end=1)
    %twice = onnx.Mul(%rows, %two)
    %rest = int64[1] {-1}
    %shape = onnx.Concat(%twice, %rest, axis=0)
    %y = onnx.Reshape(%x, %shape)
    output %y"""


def test_propagate_shapes_follows_shape_arithmetic():
    after = SHAPE_ARITHMETIC.replace("%y =", "%y: float32[n * 2, 3] =")
    check("propagate-shapes", SHAPE_ARITHMETIC, after)


def test_fold_constants_folds_sizes():
    after = """
        dim n 0..8
        input %x: float32[n, 6]
        %shape = int64[2] {n * 2, -1}
        %y = onnx.Reshape(%x, %shape)
        output %y"""
    check("propagate-shapes, fold-constants", SHAPE_ARITHMETIC, after)


@pytest.mark.parametrize(
    "body",
    [
        "%s = int64[2] {300, 300}\n%y = onnx.ConstantOfShape(%s)",
        "%k = float32[2] {1.0, 2.0}\n%r = int64[1] {5000}\n%y = onnx.Tile(%k, %r)",
        "%q = int8[4] {1, 2, 3, 4}\n%s = float32[] {0.5}\n%y = onnx.DequantizeLinear(%q, %s)",
    ],
)
def test_fold_constants_inflates_nothing(body):
    check("propagate-shapes, fold-constants", f"{body}\noutput %y")


def test_check_static_reports_every_blocker():
    model = parse("""(float[length, 4] x, int64[2] shape, int64[1] axes) => (a, b, c) {
        [first] r = Reshape(x, shape)  [second] a = Unsqueeze(r, axes)
        [third] b = Unique(a)  [waiting] c = Relu(b) }""")
    with pytest.raises(webnn_graph.Error) as refusal:
        webnn_graph.convert(model)
    dimension, second, first, third = map(str, refusal.value.blockers)
    assert all(x in dimension for x in ("'x'", "--override-dim length=N"))
    assert all(
        x in first for x in ("'first'", "a size depends on data", "--bind-input shape=VALUE")
    )
    assert all(x in second for x in ("'second'", "argument 'axes'", "--bind-input axes=VALUE"))
    assert "onnx.Unique 'third'" in third


def test_check_static_names_the_dimension_that_must_be_fixed():
    model = parse("(float[width, 1] x) => (y) { y = Squeeze(x) }")
    with pytest.raises(webnn_graph.Error, match="--override-dim width=N"):
        webnn_graph.convert(model, dynamic=True)


def test_declared_output_shapes_are_not_trusted():
    model = parse("(float[2, 3] x) => (float[7, 7] y) { y = Transpose(x) }")
    assert webnn_graph.convert(model).outputs["y"].shape == (3, 2)


def test_lower():
    before = """
        input %x: float64[2, 3]
        input %mask: bool[3]
        %soft = onnx.Softmax(%x)
        %kept = onnx.Where(%mask, %soft, %x)
        %y = onnx.Cast(%kept, to=1)
        output %y"""
    after = """
        input %x: float32[2, 3]
        input %mask: uint8[3]
        %soft = webnn.softmax(%x, axis=1)
        %y = webnn.where(%mask, %soft, %x)
        output %y"""
    check("propagate-shapes, check-static, lower", before, after)


def test_eliminate_dead_code_keeps_an_input_that_binds_a_size():
    before = """
        dim n 0..8
        dim m 0..8
        input %x: float32[n]
        input %same: float32[n]
        input %sizer: float32[m]
        %dead = webnn.neg(%same)
        %deader = webnn.abs(%dead)
        output %x"""
    result = transformed("eliminate-dead-code", graph(before))
    assert (len(result), result.removed_inputs) == (0, ["same"])


def test_eliminate_common_subexpressions():
    before = """
        input %x: float32[2]
        %a = float32[] {0.0}
        %b = float32[] {0.0}
        %negative = float32[] {-0.0}
        %p = webnn.div(%x, %a)
        %q = webnn.div(%x, %b)
        %r = webnn.div(%x, %negative)
        %y = webnn.concat(%p, %q, %r, axis=0)
        output %y"""
    after = """
        input %x: float32[2]
        %a = float32[] {0.0}
        %negative = float32[] {-0.0}
        %p = webnn.div(%x, %a)
        %r = webnn.div(%x, %negative)
        %y = webnn.concat(%p, %p, %r, axis=0)
        output %y"""
    check("eliminate-common-subexpressions", before, after)


@pytest.mark.parametrize(("last", "count"), [(999.0, 1), (0.0, 2)])
def test_large_constants_merge_only_if_all_bytes_agree(last, count):
    weights = {"a": [float(i) for i in range(1000)], "b": [*map(float, range(999)), last]}
    model = parse("(double[1000] x) => (y) { t = Add(x, a)  y = Mul(t, b) }", **weights)
    with pytest.warns(UserWarning, match="float64"):
        assert len(webnn_graph.convert(model).constants) == count
