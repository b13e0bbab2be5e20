"""Small models with weights that are worth compressing, and a measure of the error."""

import numpy as np

from support.arrays import normal
from support.models import parse
from webnn_graph.ir.kernels import is_integer_layer


def language_model():
    """A tied table, a gate that shares its input with a second product, and a Gemm."""
    return parse(
        """(int64[b, sequence_length] ids) => (logits) {
            [embed] rows = Gather(table, ids)
            x = LayerNormalization(rows, gain, shift)
            [up] wide = MatMul(x, up)
            biased = Add(wide, up_bias)
            [gate] gates = MatMul(x, gate)
            open = Sigmoid(gates)
            hidden = Mul(biased, open)
            flat = Flatten<axis = 2>(hidden)
            [down] narrow = Gemm<transB = 1, alpha = 0.5>(flat, down, down_bias)
            shape = Shape(x)
            update = Reshape(narrow, shape)
            y = Add(rows, update)
            transposed = Transpose(table)
            [head] logits = MatMul(y, transposed)
        }""",
        table=normal(200, 64),
        gain=np.ones(64, "float32"),
        shift=normal(64, scale=0.2),
        up=normal(64, 96, scale=0.1),
        up_bias=normal(96, scale=0.1),
        gate=normal(64, 96, scale=0.1, seed=1),
        down=normal(64, 96, scale=0.2, seed=2),
        down_bias=normal(64, scale=0.1, seed=1),
    )


def tokens(count, shape=(2, 24), seed=0):
    random = np.random.default_rng(seed)
    return [{"ids": random.integers(0, 200, shape)} for _ in range(count)]


def image_model(gain=1):
    """Pooling, a depthwise layer and a residual sum. `gain` scales the inner channels."""
    gain = np.full(32, gain, "float32")
    return parse(
        """(float[b, 16, height, width] x) => (y) {
            [first] a = Conv<pads = [1, 1, 1, 1]>(x, first, first_bias)
            ra = Relu(a)
            p = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(ra)
            [depthwise] d = Conv<group = 32, pads = [1, 1, 1, 1]>(p, depthwise)
            rd = Relu(d)
            [last] c = Conv<pads = [1, 1, 1, 1]>(rd, last, last_bias)
            s = Add(c, p)
            rs = Relu(s)
            [wide] y = Conv(rs, wide)
        }""",
        first=normal(32, 16, 3, 3, scale=0.1) * gain[:, None, None, None],
        first_bias=normal(32, scale=0.1) * gain,
        depthwise=normal(32, 1, 3, 3, scale=0.4),
        last=normal(32, 32, 3, 3, scale=0.05) * np.outer(gain, 1 / gain)[..., None, None],
        last_bias=normal(32, scale=0.1, seed=1) * gain,
        wide=normal(128, 32, 1, 1, scale=0.2) / gain[:, None, None],
    )


def images(count, shape=(1, 16, 20, 20), seed=0):
    return [{"x": normal(*shape, seed=100 * seed + i)} for i in range(count)]


def error(actual, expected):
    """The length of the difference over that of the expected output, at worst."""
    assert all(actual[name].shape == x.shape for name, x in expected.items())
    pairs = [(actual[name].astype(float), x.astype(float)) for name, x in expected.items()]
    return max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs)


def kernels(graph):
    return sum(map(is_integer_layer, graph))


def constant_bytes(graph):
    return sum(x.content.nbytes for x in graph.constants)
