"""Models that come close to a pattern that ONNX Runtime fuses, and must not be taken for it."""

import numpy as np
import pytest

import webnn_graph
from support.models import assert_close, named_in, parse, random_inputs, reference

f32, i64 = np.float32, np.int64
CONSTANTS = {
    "first": i64([0]), "last": i64([-1]), "one": f32(1), "two": f32(2), "four": f32(4),
    "half": f32(0.5), "eps": f32(1e-5), "g": f32([1, 2, 3, 4]), "huge": f32(1e30),
    "tiny": f32(1e-30), "zero": f32(0), "negative_zero": f32(-0.0), "deep_two": f32([2]),
    "image": i64([1, 1, 4, 4]), "border": i64([0, 0, 1, 1] * 2), "w": f32([[[[1e9]]]]),
}  # fmt: skip


def normalization(power="two", mean_axes="last", variance_axes="last", numerator="c"):
    return f"""m = ReduceMean(x, {mean_axes}) c = Sub(x, m) q = Pow(c, {power})
        v = ReduceMean(q, {variance_axes}) e = Add(v, eps) s = Sqrt(e) n = Div({numerator}, s)
        o = Mul(n, g) y = Add(o, g)"""


NEAR_MISSES = {
    "layer norm itself": normalization(),
    "fourth power": normalization(power="four"),
    "variance along another axis": normalization(variance_axes="first"),
    "both along the first axis": normalization(mean_axes="first", variance_axes="first"),
    "not centred": normalization(numerator="x"),
    "RMS of a fourth power": """q = Pow(x, four) v = ReduceMean(q, last) e = Add(v, eps)
        s = Sqrt(e) n = Div(x, s) y = Mul(n, g)""",
    "zeros before a maximum": """a = Abs(x) n = Neg(a) i = Reshape(n, image) p = Pad(i, border)
        y = MaxPool<kernel_shape = [2, 2]>(p)""",
    "scales that overflow when joined": """a = Mul(x, tiny) b = Mul(x, tiny) c = Mul(b, huge)
        p = MatMul(a, c) y = Mul(p, huge)""",
    "scale that guards a product": """a = Mul(x, huge) r = Abs(a) b = Mul(r, tiny)
        p = MatMul(b, r) y = Sign(p)""",
    "scale that overflows a filter": """s = Mul(x, tiny) i = Reshape(s, image) c = Conv(i, w)
        y = Mul(c, huge)""",
    "gate on a scalar": "s = ReduceMax<keepdims = 0>(x) a = Mul(s, deep_two) b = Sigmoid(a) "
    "y = Mul(s, b)",
    "two zeros": "a = Div(x, zero) b = Div(x, negative_zero) y = Sub(a, b)",
}


@pytest.mark.parametrize("body", NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_near_miss(body):
    used = named_in(body, CONSTANTS)
    model = parse(f"(float[4, 4] x) => (y) {{ {body} }}", **used)
    inputs = random_inputs(model)
    assert_close(webnn_graph.run(webnn_graph.convert(model), inputs), reference(model, inputs))
