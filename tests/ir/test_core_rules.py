"""What ONNX's node tests leave out: older opsets, dynamic sizes and awkward arguments."""

import itertools

import numpy as np
import onnx
import pytest

import webnn_graph
from support.models import assert_close, assert_converts, named_in, parse, random_inputs, reference

END = 2**63 - 1
INDICES = [-END, -9, -3, -1, 0, 1, 2, 9, END]


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_every_slice_at_every_size(step):
    pairs = list(itertools.product(INDICES, INDICES[:-1] if step < 0 else INDICES))
    constants = {f"k{i}": [index] for i, index in enumerate(INDICES)} | {"step": [step], "a": [0]}
    nodes = [
        f"y{i} = Slice(x, k{INDICES.index(a)}, k{INDICES.index(b)}, a, step)"
        for i, (a, b) in enumerate(pairs)
    ]
    outputs = ", ".join(f"y{i}" for i in range(len(pairs)))
    model = parse(f"(float[past] x) => ({outputs}) {{ {' '.join(nodes)} }}", **constants)
    graph = webnn_graph.convert(model, dynamic=True)
    for size in 0, 1, 2, 5, 12:
        inputs = random_inputs(model, past=size)
        assert_close(webnn_graph.run(graph, inputs, "numpy"), reference(model, inputs))


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (7, "y = Slice<starts = [1], ends = [100], axes = [1]>(x)"),
        (7, "y = Pad<pads = [0, 1, 2, 0], value = 3.0>(x)"),
        (7, "y = Clip<min = -0.5>(x)"),
        (7, "y, z = Split<axis = 1, split = [1, 3]>(x)"),
        (11, "t = Unsqueeze<axes = [-1, 0]>(x)  y = Squeeze<axes = [0]>(t)"),
        (11, "y = ReduceSum<axes = [0], keepdims = 0>(x)"),
        (11, "y = Hardmax<axis = 0>(x)"),
        (13, "y = ArgMax<select_last_index = 1>(x)"),
        (18, "y, z, w = Split<axis = 1, num_outputs = 3>(five)"),
        (21, "y = Flatten<axis = -2>(x)"),
        (21, "y = EyeLike<k = 1>(x)"),
        (21, "s = Size(x)  f = Cast<to = 1>(s)  r = Sqrt(f)  y = Div(x, r)"),
        (21, "s = Shape(x)  f = Cast<to = 1>(s)  h = Div(f, two)  c = Ceil(h)"
         "  t = Cast<to = 7>(c)  y = ConstantOfShape(t)"),
        (21, "s = Size(x)  y = Range(s, one, back)"),
        (21, "s = Shape(x)  p = Pow(s, two)  y = ConstantOfShape(p)"),
        (21, "s = Shape(x)  m = ReduceMax(s)  y = ConstantOfShape(m)"),
        (21, "s = Shape(x)  f = Cast<to = 1>(s)  r = Round(f)  h = Div(r, two)  a = Abs(h)"
         "  w = Floor(a)  g = Sign(h)  t = Mul(w, g)  i = Cast<to = 7>(t)  y = ConstantOfShape(i)"),
        (21, "y = Pad<mode = \"wrap\">(x, pads)"),
        (21, "y = Pad<mode = \"edge\">(x, pads)"),
        (21, "y = Mod<fmod = 1>(huge, x)"),
        (21, "y = MeanVarianceNormalization<axes = [1]>(x)"),
    ],
)  # fmt: skip
def test_static_and_dynamic(opset, body, tmp_path):
    constants = {"two": np.float32(2), "one": 1, "back": -3, "pads": [1, -1, 2, 2]}
    constants["huge"] = np.float32(12345678)
    used = named_in(body, constants)
    model = parse(f"(float[n, 4] x, float[n, 5] five) => (y) {{ {body} }}", opset, **used)
    assert_converts(model, tmp_path, [{"n": 2}, {"n": 7}])


@pytest.mark.parametrize("body", ["y = ReduceSum(x, one)", "t = Transpose(x)  y = MatMul(x, t)"])
def test_an_empty_axis_beside_a_dynamic_one(body, tmp_path):
    model = parse(f"(float[n, m] x) => (y) {{ {body} }}", one=[1])
    webnn_graph.convert(model, tmp_path / "m.webnn", dims={"m": 0}, dynamic=True, target="webnn")
    inputs = random_inputs(model, n=3, m=0)
    assert_close(webnn_graph.run(tmp_path / "m.webnn", inputs), reference(model, inputs))


def test_a_position_table_bounds_the_sizes_that_index_it():
    model = parse(
        """(float[past] cache, float[length] x) => (y) <int64 one = {1}> {
        start = Size(cache)  count = Size(x)  stop = Add(start, count)
        positions = Range(start, stop, one)  y = Gather(table, positions) }""",
        table=np.arange(16, dtype=np.float32),
    )
    graph = webnn_graph.convert(model, dynamic=True)
    assert [(x.min, x.max) for x in graph.dimensions] == [(0, 16), (0, 16)]
    assert list(map(str, graph.constraints)) == ["16 >= length + past"]
    with pytest.raises(webnn_graph.Error, match="16"):
        webnn_graph.run(graph, random_inputs(model, past=10, length=7))
    with pytest.raises(webnn_graph.Error, match="at least 17"):
        webnn_graph.convert(model, dims={"past": 10, "length": 7})


def test_a_product_that_a_table_pins_is_static_even_for_rustnn(tmp_path):
    text = """(float[1, 1, h, w] x) => (y) {
        patches = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)
        row = Flatten(patches)  y = Add(row, table) }"""
    model = parse(text, table=np.arange(6, dtype=np.float32))
    assert_converts(model, tmp_path, [{"h": 4, "w": 7}, {"h": 6, "w": 4}], target="rustnn")
    with pytest.raises(webnn_graph.Error, match="== 6"):
        webnn_graph.run(tmp_path / "dynamic.webnn", random_inputs(model, h=4, w=4))


@pytest.mark.parametrize("dtype", ["double", "bfloat16"])
def test_wider_and_narrower_floats_are_reported(dtype):
    model = parse("(float[3] x) => (y) { w = Cast<to = 1>(k)  y = Mul(x, w) }")
    code = {"double": 11, "bfloat16": 16}[dtype]
    model.graph.initializer.append(onnx.helper.make_tensor("k", code, [3], [1.5, -2, 3]))
    with pytest.warns(UserWarning, match="becomes float32"):
        graph = webnn_graph.convert(model)
    assert webnn_graph.run(graph, {"x": np.ones(3, np.float32)})["y"].tolist() == [1.5, -2, 3]


def test_an_operator_with_no_rule_folds_on_constants(tmp_path):
    model = parse("(float[5] x) => (y) { i = NonZero(k)  y = Gather(x, i) }", k=[0, 3, 0, 1])
    assert_converts(model, tmp_path)


def test_an_attribute_that_no_rule_handles_is_refused():
    with pytest.raises(webnn_graph.Error, match="'beta'"):
        webnn_graph.convert(parse("(float[2] x) => (y) { y = Elu<beta = 2.0>(x) }"))


@pytest.mark.parametrize(
    "body",
    [
        'y = Pad<mode = "mirror">(x, k)',
        'y = Gelu<approximate = "sigmoid">(x)',
        'y = ScatterElements<reduction = "sum">(x, k, x)',
        "s = SequenceConstruct(x)  y = SequenceAt(s, two)",
        "s = SequenceConstruct(x)  t = SequenceInsert(s, x, two)  y = SequenceLength(t)",
    ],
)
def test_an_argument_that_onnx_does_not_allow_is_refused(body):
    with pytest.raises(webnn_graph.Error, match="there is no"):
        webnn_graph.convert(parse(f"(float[2] x) => (y) {{ {body} }}", k=[1, 1], two=2))


def test_the_mask_of_an_old_dropout_has_the_type_of_its_input():
    model, inputs = parse("(float[2] x) => (y, m) { y, m = Dropout(x) }", 9), {"x": [1.0, 2.0]}
    assert webnn_graph.run(webnn_graph.convert(model), inputs)["m"].dtype == np.float32


@pytest.mark.filterwarnings("ignore:WebNN has no")
def test_a_float64_constant_is_folded_in_float64():
    model = parse("(double x) => (y) { t = Atanh(k)  y = Add(t, x) }", k=np.float64(1 - 1e-12))
    result = webnn_graph.run(webnn_graph.convert(model), {"x": 0.0})
    assert_close(result, {"y": np.array(np.arctanh(1 - 1e-12))})


def test_an_index_that_is_zero_at_the_bound_does_not_lower_the_bound():
    model = parse(
        "(float[n] x) => (y) { s = Shape(x)  start = Sub(s, three)  y = Slice(x, start, end) }",
        three=[3],
        end=[END],
    )
    graph = webnn_graph.convert(model, dynamic=True, max_dims={"n": 3})
    inputs = random_inputs(model, n=3)
    assert_close(webnn_graph.run(graph, inputs), reference(model, inputs))
