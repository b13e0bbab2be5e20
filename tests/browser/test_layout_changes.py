"""Random chains of transposes and image operators. Chromium rewrites those before it builds."""

import random

import numpy as np
import pytest

from support.arrays import floats, integers
from support.browser import needs_browser
from support.modules import assert_runs
from webnn_graph.ir import ops
from webnn_graph.ir.builder import constant

SHAPE = 4, 6, 8, 10
LAYOUTS = [0, 2, 3, 1], [0, 3, 1, 2]


def weights(*shape):
    return constant(floats(*shape) / 4)


def per_tensor(number, dtype):
    return constant(np.full((1, 1, 1, 1), number, dtype))


def dequantized(codes):
    return ops.dequantizeLinear(codes, per_tensor(1 / 64, "float32"), per_tensor(0, "int8"))


SOURCES = [
    lambda x: x,
    lambda _: weights(*SHAPE),
    lambda _: dequantized(constant(integers(-99, 99, *SHAPE, dtype="int8"))),
]
# These are what Chromium moves, or puts transposes around.
MOVES = [
    *[lambda x, draw: ops.transpose(x, draw.choice(LAYOUTS))] * 3,
    lambda x, draw: ops.transpose(x, draw.sample(range(4), 4)),
    lambda x, draw: ops.reshape(x, draw.sample(x.shape, 4)),
    lambda x, _: ops.conv2d(x, weights(x.shape[1], x.shape[1], 1, 1)),
    lambda x, _: ops.convTranspose2d(x, weights(x.shape[1], 3, 1, 2)),
    lambda x, _: ops.maxPool2d(x, windowDimensions=[1, 2], padding=[0, 0, 0, 1]),
    lambda x, _: ops.averagePool2d(x, windowDimensions=[1, 1]),
    lambda x, _: ops.resample2d(x, scales=[1.0, 2.0]),
    lambda x, _: ops.instanceNormalization(x, epsilon=0.1),
    lambda x, _: ops.batchNormalization(x, weights(x.shape[1]), abs_weights(x.shape[1])),
]
# Each takes an axis, whether it needs one or not.
BETWEEN = [
    lambda x, _: ops.relu(x),
    lambda x, _: ops.tanh(x) + x,
    lambda x, _: x * weights(*x.shape),
    lambda x, _: ops.triangular(x),
    lambda x, axis: x * ops.along(weights(x.shape[axis]), axis, 4),
    lambda x, axis: ops.prelu(x, ops.along(weights(x.shape[axis]), axis, 4)),
    lambda x, axis: ops.softmax(x, axis=axis),
    lambda x, axis: ops.cumulativeSum(x, axis=axis) / 4,
    lambda x, axis: ops.reverse(x, axes=[axis]),
    lambda x, axis: ops.concat([x, -x], axis),
    lambda x, axis: ops.pad(x, [0] * 4, [int(i == axis) for i in range(4)]),
    lambda x, axis: ops.take(x, [1, 0, 1], axis),
    lambda x, axis: ops.layerNormalization(x, axes=[axis], epsilon=0.1),
    lambda x, axis: x - ops.reduceMax(x, axes=[axis], keepDimensions=True),
]


def abs_weights(length):
    return constant(abs(floats(length)) + 0.5)


@needs_browser
@pytest.mark.parametrize("seed", range(12))
def test_random_chains(seed, tmp_path):
    draw = random.Random(seed)

    def chain(x):
        y = draw.choice(MOVES)(draw.choice(SOURCES)(x), draw)
        for _ in range(2):
            for _ in range(draw.randint(0, 2)):
                y = draw.choice(BETWEEN)(y, draw.randrange(4))
            y = draw.choice(MOVES)(y, draw)
        return y + ops.reduceMax(x)

    def build(*inputs):
        return list(map(chain, inputs))

    options = {"backend": "numpy", "compactWeights": seed % 2 == 1}
    assert_runs(build, [floats(*SHAPE)] * 20, tmp_path, **options)
