"""Nodes of opsets below 7, and function bodies in float16, against ONNX Runtime."""

import numpy as np
import pytest

import webnn_graph
from support.models import assert_close, parse, random_inputs, reference
from support.operands import Input, OneNode, random

WEIGHTS = {
    "c": abs(random((3,))),
    "m": random((27, 4)),
    "b": random((4,)),
    "w": random((1, 8, 3)),
    "r": random((1, 8, 2)),
}
STEPS = "t = ReduceSum<axes=[1], keepdims=0>(x) s = Transpose<perm=[1, 0, 2]>(t)"
PER_CHANNEL = "u = Unsqueeze<axes=[1, 2]>(c)"


@pytest.mark.parametrize(
    ("opset", "old", "new"),
    [
        (1, "y = Relu<consumed_inputs=[0]>(x)", "y = Relu(x)"),
        (1, "y = Concat(x, x)", "y = Concat<axis=1>(x, x)"),
        (4, "y = Reshape<shape=[0, -1]>(x)", "y = Flatten(x)"),
        (6, "y = Add<broadcast=1, axis=1>(x, c)", f"{PER_CHANNEL} y = Add(x, u)"),
        (6, "y = Mul<broadcast=1>(x, c)", "y = Mul(x, c)"),
        (6, "y = Less<broadcast=1, axis=1>(x, c)", f"{PER_CHANNEL} y = Less(x, u)"),
        (6, "y = PRelu(x, c)", f"{PER_CHANNEL} y = PRelu(x, u)"),
        (
            6,
            "y = BatchNormalization<is_test=1>(x, c, c, c, c)",
            "y = BatchNormalization(x, c, c, c, c)",
        ),
        (6, "y, mask = Dropout<is_test=1>(x)", "y = Identity(x)"),
        (
            6,
            "y = Upsample<height_scale=2.0, width_scale=3.0>(x)",
            "y = Upsample<scales=[1.0, 1.0, 2.0, 3.0]>(x)",
        ),
        (6, "f = Flatten(x) y = Gemm<broadcast=1>(f, m, b)", "f = Flatten(x) y = Gemm(f, m, b)"),
        (
            6,
            f"{STEPS} y = LSTM<hidden_size=2, output_sequence=1>(s, w, r)",
            f"{STEPS} y = LSTM<hidden_size=2>(s, w, r)",
        ),
    ],
)
def test_an_old_node_does_what_its_form_in_opset_7_does(opset, old, new):
    signature = "(float[n, 3, 3, 3] x) => (y)"
    model = parse(f"{signature} {{ {old} }}", opset, **WEIGHTS)
    oracle = parse(f"{signature} {{ {new} }}", 7, **WEIGHTS)
    inputs = random_inputs(model, n=2)
    for options in {"dims": {"n": 2}}, {"dynamic": True}:
        graph = webnn_graph.convert(model, target="webnn", **options)
        assert_close(webnn_graph.run(graph, inputs), reference(oracle, inputs))


@pytest.mark.parametrize("opset", [9, 17, 29])
def test_a_function_body_takes_float16(opset):
    def normalization(dtype, version):
        x = Input(["n", 8], dtype, lambda rng, shape, _: 300 + 20 * random(shape, rng=rng))
        return OneNode("MeanVarianceNormalization", x, axes=[1], version=version)

    def in_float32(_, inputs):
        wide = {name: x.astype(np.float32) for name, x in inputs.items()}
        return reference(normalization("float32", 17).model, wide).values()

    normalization("float16", opset).check({"n": 1}, {"n": 3}, oracle=in_float32, atol=2e-3)
