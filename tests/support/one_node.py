"""Compares the conversion of one ONNX node with ONNX Runtime, at fixed and at free sizes."""

import numpy as np
import pytest

import webnn_graph
from support.models import assert_close, random_inputs, reference
from support.operands import Input, OneNode


class Draw:
    """Seeded choices, as the plain Python values that attributes need."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def one(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def int(self, least, most):
        return int(self.rng.integers(least, most + 1))

    def ints(self, least, most, count):
        return [self.int(least, most) for _ in range(count)]

    def floats(self, *shape):
        return self.rng.standard_normal(shape).astype(np.float32)


def seeds(count):
    return pytest.mark.parametrize("draw", [Draw(i) for i in range(count)], ids=range(count))


def one_node(op, operands, outputs=1, opset=22, **attributes):
    """An operand is None, an array, or a float input's shape, with names for its free sizes."""
    operands = [Input(x) if isinstance(x, list) else x for x in operands]
    results = [f"y{i}" for i in range(outputs)]
    return OneNode(op, *operands, outputs=results, version=opset, **attributes).model


def assert_matches_onnxruntime(model, draw, least=1, most=12):
    """Convert with fixed sizes, then once with free ones, and run that at three sizes."""
    shapes = [x.type.tensor_type.shape.dim for x in model.graph.input]
    free = sorted({size.dim_param for shape in shapes for size in shape if size.dim_param})
    runs = [
        {name: draw.int(1, 3) if name == "batch" else draw.int(least, most) for name in free}
        for _ in range(3)
    ]
    fixed = webnn_graph.convert(model, dims=runs[0], target="webnn")
    dynamic = webnn_graph.convert(model, dynamic=True, target="webnn")
    for graph, sizes in [(fixed, runs[0]), *((dynamic, sizes) for sizes in runs)]:
        inputs = random_inputs(model, **sizes)
        expected = reference(model, inputs)
        for backend in "onnxruntime", "numpy":
            assert_close(webnn_graph.run(graph, inputs, backend), expected)
