"""Values on which Chromium's own kernels go wrong: overflow, NaN, and divisors of 0."""

import numpy as np
import pytest

import webnn_graph
from support.arrays import floats
from support.browser import needs_browser, shared_browser
from support.models import assert_each_close, parse
from support.modules import assert_runs
from webnn_graph.ir import ops

pytestmark = needs_browser
LOWEST = np.finfo("float32").min
GUARDED = """(int32[2] x, int32 d) => (y) {{
    c = LessOrEqual(d, zero)
    y = If(c) <then_branch = t () => (int32[2] a) {{ a = Identity(x) }},
               else_branch = e () => (int32[2] b) {{ b = {}(x, d) }}> }}"""
DIVISORS = [
    {"x": np.int32(x), "d": np.array(d, "int32")}
    for x, d in [([70, 80], 2), ([7, 8], 0), ([-(2**31), 9], -1), ([5, 6], 3)]
]
MODELS = {
    "float16 RMS normalization": (
        """(float16[k, 4] x) => (y) {
            q = Pow(x, two)  v = ReduceMean(q, last)  e = Add(v, eps)  s = Sqrt(e)
            y = Div(x, s) }""",
        {"two": np.float16(2), "last": [-1], "eps": np.float16(1e-5)},
        [{"x": np.float16([[300, -400, 1000, 2]])}],
    ),
    **{
        f"{name} in a branch not taken": (GUARDED.format(name), {"zero": np.int32(0)}, DIVISORS)
        for name in ("Div", "Mod", "Pow")
    },
    "an index out of range in a branch not taken": (
        """(float[3] x, int64 i) => (y) {
            c = Less(i, three)
            y = If(c) <then_branch = t () => (float a) { a = Gather(x, i) },
                       else_branch = e () => (float b) { b = ReduceSum<keepdims = 0>(x) }> }""",
        {"three": np.int64(3)},
        [{"x": floats(3), "i": np.array(i)} for i in (1, 3, 2**40, 2)],
    ),
    "log-sum-exp of a masked row": (
        "(float[k, 2] x) => (y) { y = ReduceLogSumExp(x, last) }",
        {"last": [1]},
        [{"x": np.float32([[LOWEST, LOWEST], [1, 0]])}],
    ),
    "denormal epsilons": (
        """(float[k, 2] x) => (y, z) {
            m = Add(x, eps)  y = Log(m)
            n = ReduceL2(x, last)  c = Clip(n, eps)  s = Shape(x)  e = Expand(c, s)
            z = Div(x, e) }""",
        {"eps": np.float32(1e-45), "last": [1]},
        [{"x": np.float32([[0, 0], [1, 0], [3, 4]])}],
    ),
    "float16 Gemm with a factor that float16 lacks": (
        "(float16[k, 2] x) => (y) { y = Gemm<alpha = 1e-8>(x, w) }",
        {"w": np.float16([[3e4, 1e4], [2e4, 1e4]])},
        [{"x": np.float16([[3e4, 2e4]])}],
    ),
    "a stride beyond the size": (
        "(float[k, 2] x) => (y) { y = Slice(x, zero, end, zero, two) }",
        {"zero": [0], "end": [2**62], "two": [2]},
        [{"x": floats(5, 2)}, {"x": floats(1, 2)}],
    ),
}


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize(("text", "weights", "runs"), MODELS.values(), ids=MODELS)
def test_runs_in_a_row(text, weights, runs, optimize, tmp_path):
    model = parse(text, **weights)
    webnn_graph.convert(model, tmp_path / "model.js", dynamic=True, optimize=optimize)
    results = shared_browser().run_each(tmp_path / "model.js", runs)
    assert_each_close(results, model, runs, 1e-3)


def extremes(dtype):
    largest, tiny = np.finfo(dtype).max, np.finfo(dtype).tiny
    return np.array(
        [0, 1, -1, -30, 100, 300, tiny, largest, -largest, np.inf, -np.inf, np.nan], dtype
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_floats_at_their_extremes(dtype, tmp_path):
    unary = "abs sign relu tanh erf exp reciprocal sigmoid softplus softsign gelu log sqrt"
    binary = "add sub mul div max min pow prelu"
    reductions = "reduceL2 reduceLogSum reduceLogSumExp reduceSum"

    def build(a, b):
        pairs = ops.stack([a, b], 2)
        return {
            **{name: getattr(ops, name)(a) for name in unary.split()},
            **{name: getattr(ops, name)(a, b) for name in binary.split()},
            **{name: getattr(ops, name)(pairs, axes=[2]) for name in reductions.split()},
        }

    assert_runs(build, np.meshgrid(extremes(dtype), extremes(dtype)), tmp_path, backend="numpy")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64"])
def test_every_integer_divisor(dtype, tmp_path):
    numbers = np.array([0, 1, -1, 2, -7, np.iinfo(dtype).max, np.iinfo(dtype).min]).astype(dtype)
    assert_runs(ops.div, np.meshgrid(numbers, numbers), tmp_path, backend="numpy")
