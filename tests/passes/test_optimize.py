"""Each rewrite of `--optimize`: the nodes that it leaves, and ONNX Runtime's results."""

import numpy as np
import pytest

import webnn_graph
from support.graphs import operators_of
from support.models import assert_converts, named_in, parse
from webnn_graph.testing import assert_equivalent, assert_transforms

RNG = np.random.default_rng(0)
NUMBERS = {
    "zero": 0,
    "half": 0.5,
    "one": 1,
    "two": 2,
    "three": 3,
    "six": 6,
    "root": 2**0.5,
    "eps": 1e-5,
    "near": 1.41,
    "cubic": 0.044715,
    "slope": (2 / np.pi) ** 0.5,
}
SHAPES = {"w": (4, 4), "v": (4,), "u": (4,), "f": (4, 4, 3, 3), "f1": (4, 4, 3), "ch": (4, 1, 1)}
CONSTANTS = {
    **{name: np.float32(x) for name, x in NUMBERS.items()},
    **{name: RNG.uniform(0.5, 1, shape).astype(np.float32) for name, shape in SHAPES.items()},
    "table": RNG.standard_normal((2000, 4)).astype(np.float32),
    **{"last": [-1], "second": [2], "pads": [0, 0, 1, 0, 0, 0, 2, 1], "flat": [-1, 4]},
    **{
        "repeats": [1, 1, 2, 1, 1],
        "merged": [0, 4, 4, 4],
        "cube": [0, 4, 16],
        "square": [-1, 4, 4],
    },
}
ERF = "d = Div(x, root)  e = Erf(d)  g = Add(e, one)"
CENTRED = "m = ReduceMean(x, last)  c = Sub(x, m)  p = Pow(c, two)"
DEVIATION = "s = ReduceMean(p, last)  t = Add(s, eps)  r = Sqrt(t)"
NORMALIZE = "y = BatchNormalization(c, v, u, u, v)"
CASES = {
    "gelu": (f"{ERF}  m = Mul(x, g)  y = Mul(m, half)", "gelu"),
    "gelu, bracketed otherwise": (f"{ERF}  m = Mul(half, x)  y = Mul(g, m)", "gelu"),
    "nearly gelu": (
        f"{ERF.replace('root', 'near')}  m = Mul(x, g)  y = Mul(m, half)",
        "div erf add mul mul",
    ),
    "tanh gate": (
        "t = Tanh(x)  g = Add(t, one)  h = Mul(x, half)  y = Mul(h, g)",
        "mul sigmoid mul",
    ),
    "gelu by tanh": (
        """p = Pow(x, three)  c = Mul(p, cubic)  s = Add(x, c)  a = Mul(s, slope)
        t = Tanh(a)  g = Add(t, one)  h = Mul(x, half)  y = Mul(h, g)""",
        "mul mul add mul sigmoid mul",
    ),
    "hardSwish": ("g = HardSigmoid<alpha = 0.16666667>(x)  y = Mul(g, x)", "hardSwish"),
    "hardSwish by Clip": (
        "a = Add(x, three)  c = Clip(a, zero, six)  m = Mul(x, c)  y = Div(m, six)",
        "hardSwish",
    ),
    "another hardSigmoid": ("g = HardSigmoid(x)  y = Mul(g, x)", "hardSigmoid mul"),
    "layer normalization": (
        f"{CENTRED}  {DEVIATION}  d = Div(c, r)  k = Mul(d, v)  y = Add(u, k)",
        "layerNormalization",
    ),
    "layer normalization with a scale per channel": (
        f"{CENTRED}  {DEVIATION}  d = Div(c, r)  y = Mul(d, ch)",
        "layerNormalization mul",
    ),
    "means over different axes": (
        f"{CENTRED.replace('last', 'second')}  {DEVIATION}  y = Div(c, r)",
        "reduceMean sub mul reduceMean add sqrt div",
    ),
    "RMS normalization": (
        f"p = Pow(x, two)  {DEVIATION}  i = Div(one, r)  y = Mul(x, i)",
        "mul reduceMean add sqrt div",
    ),
    "batch normalization": (f"c = Conv(x, f, v)  {NORMALIZE}", "conv2d"),
    "batch normalization after ConvTranspose": (
        f"c = ConvTranspose(x, f)  {NORMALIZE}",
        "convTranspose2d",
    ),
    "batch normalization after Gemm": (
        f"r = Reshape(x, flat)  c = Gemm<transB = 1>(r, w, u)  {NORMALIZE}",
        "reshape gemm",
    ),
    "batch normalization after a 1-D Conv": (
        f"r = Reshape(x, cube)  c = Conv(r, f1)  {NORMALIZE}",
        "reshape conv2d reshape add",
    ),
    "a result that is also used unscaled": (
        "c = Conv(x, f)  m = Mul(c, ch)  y = Add(m, c)",
        "conv2d mul add",
    ),
    "padding, scale and bias": (
        "p = Pad(x, pads)  c = Conv(p, f)  m = Mul(ch, c)  y = Add(m, ch)",
        "conv2d",
    ),
    "attention's scale": (
        "p = MatMul(x, w)  q = Add(p, v)  t = Transpose<perm = [0, 2, 1, 3]>(q)"
        "  k = Mul(x, half)  s = MatMul(t, k)  y = Div(s, three)",
        "matmul add transpose matmul",
    ),
    "no-ops": (
        "a = Mul(x, one)  b = Add(zero, a)  c = Cast<to = 11>(b)  d = Cast<to = 1>(c)"
        "  s = Shape(x)  k = Expand(v, s)  y = Sub(d, k)",
        "sub",
    ),
    "a cast that rounds": ("h = Cast<to = 6>(x)  y = Cast<to = 1>(h)", "cast cast"),
    "transposes that cancel": (
        "a = Transpose<perm = [0, 2, 3, 1]>(x)  b = Transpose<perm = [0, 3, 1, 2]>(a)  y = Relu(b)",
        "relu",
    ),
    "a transpose between reshapes": (
        "a = Reshape(x, square)  b = Transpose<perm = [0, 2, 1]>(a)"
        "  s = Shape(x)  y = Reshape(b, s)",
        "transpose",
    ),
    "repeated heads": (
        "k, rest = Split<axis = 1, num_outputs = 2>(x)  a = Unsqueeze(k, second)"
        "  e = Expand(a, repeats)  r = Reshape(e, merged)  t = Transpose<perm = [0, 1, 3, 2]>(r)"
        "  y = MatMul(x, t)",
        "split reshape transpose matmul reshape",
    ),
}


def model_of(body):
    return parse(f"(float[n, 4, 4, 4] x) => (y) {{ {body} }}", **named_in(body, CONSTANTS))


@pytest.mark.filterwarnings("ignore:WebNN has no")
@pytest.mark.parametrize(("body", "left"), CASES.values(), ids=CASES)
def test_rewrite(body, left, tmp_path):
    graph = webnn_graph.convert(model_of(body), dims={"n": 3}, optimize=True)
    assert operators_of(graph) == left.split()
    assert_converts(model_of(body), tmp_path, [{"n": 3}, {"n": 1}], optimize=True)


def test_tied_weights_are_stored_once(tmp_path):
    body = "i = ArgMax(x)  e = Gather(table, i)  t = Transpose(table)  y = MatMul(e, t)"
    assert_converts(model_of(body), tmp_path, [{"n": 3}], optimize=True)
    assert (tmp_path / "dynamic.weights").stat().st_size < 1.1 * CONSTANTS["table"].nbytes


def test_simplify_keeps_the_broadcast_that_a_neutral_operand_did():
    before = """graph 'g' {
        input %x: float32[3]
        %ones = float32[2, 1] {1.0, 1.0}
        %y = webnn.mul(%ones, %x)
        output %y
    }"""
    after = """graph 'g' {
        input %x: float32[3]
        %y = webnn.expand(%x, newShape=[2, 3])
        output %y
    }"""
    assert_transforms("simplify", before, after)
    assert_equivalent("simplify", before)


SCALED = "a = MatMul(x, w)  y = Mul(a, v)"
NOT_FOLDED = {
    "weights overflow": (SCALED, {"w": [[1, 20], [1, -10]], "v": [1, 1e38]}, [1e-3, 1e-3]),
    "terms overflow": (SCALED, {"w": [[1, 2], [1, -2]], "v": [1, 1e37]}, [100, 100]),
    "weights underflow": (SCALED, {"w": [[1, 1e-25], [1, 0]], "v": [1, 1e-25]}, [1e30, 1]),
    "a bias overflows": (
        "a = MatMul(x, w)  b = Add(a, u)  y = Mul(b, v)",
        {"w": [[1, 1], [1, 1]], "u": [0, -1e36], "v": [1, 1e3]},
        [1e36, 0],
    ),
    "two biases overflow": (
        "a = Gemm(x, w, u)  y = Add(a, u)",
        {"w": [[1, 1], [1, 1]], "u": [0, 3e38]},
        [-3e38, 0],
    ),
    "a normalization's mean overflows": (
        "a = MatMul(x, w)  y = BatchNormalization(a, v, v, u, v)",
        {"w": [[1, 1], [1, 1]], "u": [1e36, 1e36], "v": [1e8, 1e8]},
        [1e36, 0],
    ),
}


@pytest.mark.parametrize(("body", "weights", "row"), NOT_FOLDED.values(), ids=NOT_FOLDED)
def test_folding_keeps_within_float32(body, weights, row):
    weights = {name: np.float32(x) for name, x in weights.items()}
    model, inputs = (
        parse(f"(float[1, 2] x) => (y) {{ {body} }}", **weights),
        {"x": np.float32([row])},
    )
    plain, optimized = (webnn_graph.convert(model, optimize=x) for x in (False, True))
    expected = webnn_graph.run(plain, inputs, "numpy")["y"]
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(webnn_graph.run(optimized, inputs, "numpy")["y"], expected, 1e-6)


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("a = Gemm(x, w, u)  y = Add(a, u)", "gemm add"),
        (f"{ERF}  m = Mul(x, g)  y = Mul(m, half)", "div erf add mul mul"),
    ],
    ids=["two biases", "gelu with 1.001 for 1"],
)
def test_float16_keeps_its_last_digit(body, left):
    numbers = {"w": np.eye(2), "u": [1, 2048], "root": 2**0.5, "one": 1.001, "half": 0.5}
    used = {name: np.float16(x) for name, x in named_in(body, numbers).items()}
    model = parse(f"(float16[1, 2] x) => (y) {{ {body} }}", **used)
    graph = webnn_graph.convert(model, optimize=True)
    assert operators_of(graph) == left.split()
