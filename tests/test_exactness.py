"""Integers keep every bit, and float64 its meaning, on every runtime; or the model is refused."""

import math

import numpy as np
import pytest

import webnn_graph
from support.browser import needs_browser
from support.fuzz import ROUTES
from support.models import assert_close, parse, reference
from support.pywebnn import PywebnnError, needs_pywebnn
from support.staged import REWRITTEN

f16, f32, f64, i16, i32, i64 = np.float16, np.float32, np.float64, np.int16, np.int32, np.int64
LOWEST = np.finfo(f64).min
MODULUS = {"p": i64(1000003)}  # pywebnn answers in float64, so large results are made small
WINDOW = REWRITTEN["a window at an offset"]
SQUARES = [n * n + d for n in (1, 4097, 2**24 + 1, 3037000499) for d in (-1, 0, 1)]


def case(text, *inputs, expected=None, **constants):
    """`expected` is worked out with Python's integers, where ONNX Runtime itself rounds."""
    model = parse(text, **constants)
    return model, {x.name: y for x, y in zip(model.graph.input, inputs, strict=True)}, expected


CASES = {
    "float exponent": case(
        "(int64[k] x) => (y) { y = Pow(x, e) }", i64([4097, -50001]), e=f32(2)
    ),
    "exponents as data": case(
        "(int32[k] x, float[k] e) => (y) { y = Pow(x, e) }",
        *(i32([4097, 3, -1, 5, 7]), f32([2, 19, -3, -1, 0])),
    ),
    "fractions as data": case(
        "(int32[k] x, float[k] e) => (y) { y = Pow(x, e) }",
        *(i32([10, 1000000, 1, 0, 7, 4, 2**31 - 1]), f32([1.5, 1.5, 0.3, 0.3, -0.2, -0.5, 0.5])),
    ),
    "power beyond float64": case(
        "(int64[k] x) => (y) { q = Pow(x, e) y = Mod(q, p) }",
        i64([3]), expected=i64([3**39 % 1000003]), e=i64(39), **MODULUS,
    ),
    "square root": case(
        "(int64[k] x) => (y) { y = Pow(x, e) }",
        i64(SQUARES), expected=i64(list(map(math.isqrt, SQUARES))), e=f32(0.5),
    ),
    "norm": case("(int32[k] x) => (y) { y = ReduceL2(x) }", i32([2**30 + 1, 5, -7])),
    "mean of int32": case("(int32[k] x) => (y) { y = ReduceMean(x) }", i32([2e9, 2e9, 1])),
    "mean of int64": case(
        "(int64[k, 3] x) => (y) { m = ReduceMean(x, a) y = Mod(m, p) }",
        i64([[2**62 + 1] * 3, [6, 0, -1], [-6, 0, 1]]),
        expected=i64([[(2**62 + 1) % 1000003], [1], [1000002]]), a=i64([1]), **MODULUS,
    ),
    "sum beyond float64": case(
        "(int64[k] x) => (y) { s = ReduceSum(x) y = Mod(s, p) }",
        i64([2**60, 1, 2]), expected=i64([(2**60 + 3) % 1000003]), **MODULUS,
    ),
    "product beyond float64": case(
        "(int64[k] x) => (y) { s = ReduceProd(x) y = Mod(s, p) }",
        i64([3**13] * 3), expected=i64([3**39 % 1000003]), **MODULUS,
    ),
    "pad value": case(
        "(int32[k] x) => (y) { y = Pad(x, p, v) }", i32([1, 2]), p=i64([1, 1]), v=i32(2**24 + 1)
    ),
    "hash of a size": case(
        "(float[k] x) => (y) { s = Shape(x) t = Cast<to = 6>(s) a = Mul(t, c) y = Mod(a, p) }",
        f32([1, 2, 3]), c=i32(1103515245), p=i32(1000),
    ),
    "64-bit hash of a size": case(
        "(float[k] x) => (y) { s = Shape(x) a = Mul(s, c) y = Mod(a, p) }",
        f32([1, 2, 3]), c=i64(2**46 + 1), **MODULUS,
    ),
    "16 bits wrap": case(
        "(int16[k] x) => (y) { a = Add(x, x) y = Cast<to = 6>(a) }",
        i16([30000, -20000, 5]), expected=i32([-5536, 25536, 10]),
    ),
    "mean of float16": case("(float16[k] x) => (y) { y = Mean(x, x) }", f16([60000])),
    "long float16 softmax": case(
        "(float16[k, 70000] x) => (y) { y = LogSoftmax(x) }", np.zeros((1, 70000), f16)
    ),
    "float64 mask": case(
        """(double[k, 3] x, double[k, 3] m) => (y) {
        a = Sub(one, m) b = Mul(a, low) c = Add(x, b) y = Softmax(c) }""",
        *(f64([[1, 2, 3]]), f64([[1, 1, 0]])), one=f64(1), low=f64(LOWEST),
    ),
    "float64 padding": case(
        "(double[k] x) => (y) { a = Pad(x, p, low) b = Mul(a, zero) y = Exp(b) }",
        f64([1, 2]), p=i64([1, 0]), low=f64(LOWEST), zero=f64(0),
    ),
    "float64 epsilon": case(
        "(double[k] x) => (y) { a = Add(x, tiny) y = Div(x, a) }", f64([0, 2]), tiny=f64(1e-300)
    ),
}  # fmt: skip
RUNTIMES = [
    *ROUTES["own"][:2],
    pytest.param(ROUTES["pywebnn"][0], marks=needs_pywebnn),
    pytest.param(ROUTES["chromium"][0], marks=needs_browser),
]
ENTRIES = RUNTIMES[0], RUNTIMES[-1]  # those that take float64 inputs


@pytest.mark.filterwarnings("ignore:WebNN has no")
@pytest.mark.parametrize("route", RUNTIMES, ids=["onnxruntime", "numpy", "pywebnn", "chromium"])
@pytest.mark.parametrize("name", CASES)
def test_result_is_exact(tmp_path, name, route):
    model, inputs, expected = CASES[name]
    path = tmp_path / f"model{route.suffix}"
    webnn_graph.convert(model, path, target=route.target, dynamic=True, max_dims={"k": 16})
    wanted = reference(model, inputs) if expected is None else {"y": expected}
    assert_close(route.run(route.load(path), inputs), wanted)


@pytest.mark.filterwarnings("ignore:WebNN has no")
@pytest.mark.parametrize(
    ("dtype", "body", "constant", "reason"),
    [
        ("int64", "y = Pow(x, c)", f32(1.5), "needs float64"),
        ("int64", "y = ReduceL2(x)", f32(0), "needs float64"),
        ("int64", "a = Cast<to = 11>(x) b = Div(a, c) y = Cast<to = 7>(b)", f64(3), "round them"),
        ("double", "a = Mul(x, c) y = Div(a, c)", f64(1e300), "beyond the range"),
        ("double", "a = Mul(x, c) y = Div(a, c)", f64(1e-300), "beyond the range"),
    ],
)
def test_what_float32_would_round_is_refused(dtype, body, constant, reason):
    with pytest.raises(webnn_graph.Error, match=reason):
        webnn_graph.convert(parse(f"({dtype}[2] x) => (y) {{ {body} }}", c=constant))


@pytest.mark.parametrize("route", RUNTIMES, ids=["onnxruntime", "numpy", "pywebnn", "chromium"])
@pytest.mark.parametrize(
    ("model", "inputs", "reason"),
    [
        (CASES["fractions as data"][0], {"x": i32([2, 1000003]), "e": f32([2, 1.5])}, "float64"),
        *((WINDOW.model, WINDOW.runs[0] | {"at": i64([at])}, "passes the end") for at in (28, -5)),
    ],
    ids=["power", "window beyond the end", "window up to index 0"],
)
def test_run_fails_where_the_graph_would_be_wrong(tmp_path, route, model, inputs, reason):
    path = tmp_path / f"model{route.suffix}"
    assert not webnn_graph.convert(model, path, target=route.target, dynamic=True).is_program
    with pytest.raises((webnn_graph.Error, PywebnnError), match=reason):
        route.run(route.load(path), inputs)


@pytest.mark.filterwarnings("ignore:WebNN has no")
def test_size_that_float64_rounds_irregularly_is_refused():
    """`int(90 * 0.7)` is 62 in float64, and 63 in float32."""
    text = "(float[k] x) => (y) { s = Shape(x) t = Cast<to=11>(s) u = Mul(t, c) y = Cast<to=7>(u) }"
    with pytest.raises(webnn_graph.Error, match="round them"):
        webnn_graph.convert(parse(text, c=f64(0.7)), dynamic=True)


@pytest.mark.filterwarnings("ignore:WebNN has no")
@pytest.mark.parametrize("route", ENTRIES, ids=["run", "module"])
@pytest.mark.parametrize(
    ("body", "harmless", "decisive"),
    [
        ("a = Sub(one, x) y = Log(a)", [1, -2 - 1e-12], [0.3, 1 - 1e-12]),
        ("y = Floor(x)", [3, 3 + 1e-12], [0.3, 3 - 1e-12]),
        ("a = Round(x) y = Cast<to = 7>(a)", [2.5, 2.5 - 1e-12], [2.5 + 1e-12, 0]),
    ],
)
def test_float64_input_is_refused_where_its_rounding_decides(
    tmp_path, route, body, harmless, decisive
):
    model = parse(f"(double[2] x) => (y) {{ {body} }}", one=f64(1))
    webnn_graph.convert(model, path := tmp_path / f"model{route.suffix}", target=route.target)
    inputs = {"x": f64(harmless)}
    assert_close(route.run(route.load(path), inputs), reference(model, inputs))
    with pytest.raises(webnn_graph.Error, match="which float32 rounds to"):
        route.run(route.load(path), {"x": f64(decisive)})


@pytest.mark.filterwarnings("ignore:WebNN has no")
@pytest.mark.parametrize("route", ENTRIES, ids=["run", "module"])
def test_float64_input_stays_finite(tmp_path, route):
    model = parse("(double[2] x) => (y) { y = Softmax(x) }")
    webnn_graph.convert(model, path := tmp_path / f"model{route.suffix}", target=route.target)
    assert route.run(route.load(path), {"x": f64([LOWEST] * 2)})["y"].tolist() == [0.5, 0.5]


def test_shape_in_int32_is_assumed_to_fit():
    model = parse(
        """(float[h, w] x) => (y) { s = Shape(x) t = Cast<to = 6>(s) n = ReduceProd(t)
        m = Cast<to = 7>(n) y = Reshape(x, m) }"""
    )
    graph = webnn_graph.convert(model, dynamic=True)
    assert list(map(str, graph.constraints)) == ["2147483647 >= h * w"]
