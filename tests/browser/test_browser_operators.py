"""A case for every WebNN operator, in Chromium against ONNX Runtime."""

import numpy as np
import pytest

from support.arrays import floats, integers
from support.browser import needs_browser
from support.modules import assert_runs
from webnn_graph.ir.operator import OPERATORS

X, Y, IMAGE = floats(2, 3, 4), floats(3, 1), floats(1, 4, 6, 7)
TRUTHS = integers(0, 1, 2, 3, dtype="uint8"), integers(0, 1, 3, dtype="uint8")
SPECIAL = np.array([0, np.nan, np.inf, -np.inf], "float32")
SCALE, ZERO = np.full((1, 3, 1), 0.05, "float32"), integers(-5, 5, 1, 3, 1, dtype="int8")
ROWS = np.array([[1, 2], [0, -1]], "int32")
PLACES = np.broadcast_to(np.array([2, 0], "int32"), (2, 3, 2))
POOL = {"windowDimensions": [2, 3], "strides": [2, 1]}


def each(names, *operands, **options):
    return dict.fromkeys(names.split(), (operands, options))


CASES = {
    **each("abs neg sign relu identity ceil floor roundEven cos sin tan tanh erf exp", X),
    **each("reciprocal sigmoid softplus softsign gelu hardSwish", X),
    **each("log sqrt reduceLogSum", abs(X)),
    **each("add sub mul div max min prelu", X, Y),
    **each("pow", abs(X), Y),
    **each("equal notEqual greater greaterOrEqual lesser lesserOrEqual", X.round(), Y.round()),
    **each("logicalAnd logicalOr logicalXor", *TRUTHS),
    **each("logicalNot", TRUTHS[0]),
    **each("isNaN isInfinite", SPECIAL),
    **each("elu leakyRelu", X, alpha=0.3),
    **each("hardSigmoid linear", X, alpha=0.3, beta=0.4),
    **each("clamp", X, minValue=-0.5, maxValue=np.inf),
    **each("where", TRUTHS[0], floats(2, 3), floats(3)),
    **each("cast", X * 9, dataType="int32"),
    **each("reduceL1 reduceL2 reduceLogSumExp reduceMax reduceMean", X, axes=[0, 2]),
    **each("reduceMin reduceProduct reduceSum reduceSumSquare", X, axes=[1], keepDimensions=True),
    **each("argMax argMin", X, axis=1, outputDataType="int64"),
    **each("cumulativeSum", X, axis=2, exclusive=True, reversed=True),
    **each("softmax", X, axis=1),
    **each("matmul", X, floats(4, 5)),
    **each("gemm", floats(3, 4), floats(5, 4), floats(5), alpha=0.5, bTranspose=True),
    **each("reshape", X, newShape=[4, 6]),
    **each("expand", Y, newShape=[2, 3, 5]),
    **each("transpose", X, permutation=[2, 0, 1]),
    **each("reverse", X, axes=[0, 2]),
    **each("tile", X, repetitions=[2, 1, 3]),
    **each("concat", X, floats(2, 1, 4), axis=1),
    **each("slice", X, starts=[0, 1, 1], sizes=[2, 2, 3], strides=[1, 1, 2]),
    **each("split", X, splits=[1, 3], axis=2),
    **each("pad", X, beginningPadding=[0, 1, 2], endingPadding=[1, 0, 1], mode="reflection"),
    **each("triangular", X, upper=False, diagonal=1),
    **each("gather", X, ROWS, axis=2),
    **each("gatherElements", X, PLACES, axis=2),
    **each("gatherND", X, ROWS),
    **each("scatterElements", X, PLACES, floats(2, 3, 2), axis=2),
    **each("scatterND", X, ROWS, floats(2, 4)),
    **each("quantizeLinear", X, SCALE, ZERO),
    **each("dequantizeLinear", integers(-99, 99, 2, 3, 4, dtype="int8"), SCALE, ZERO),
    **each("batchNormalization", X, floats(3), abs(floats(3)), None, floats(3)),
    **each("instanceNormalization", IMAGE, floats(4), floats(4)),
    **each("layerNormalization", X, floats(4), floats(4), axes=[2]),
    **each("conv2d", IMAGE, floats(6, 2, 3, 3), floats(6), groups=2, padding=[1, 0, 2, 1]),
    **each("convTranspose2d", IMAGE, floats(4, 2, 3, 3), floats(2), strides=[2, 2]),
    **each("averagePool2d maxPool2d l2Pool2d", IMAGE, **POOL),
    **each("resample2d", IMAGE, mode="linear", sizes=[9, 5]),
    **each("gru", X, floats(1, 6, 4), floats(1, 6, 2), floats(1, 6), steps=2, hiddenSize=2),
    **each("gruCell", X[0], floats(6, 4), floats(6, 2), floats(3, 2), hiddenSize=2),
    **each("lstm", X, floats(1, 8, 4), floats(1, 8, 2), steps=2, hiddenSize=2, returnSequence=True),
    **each(
        "lstmCell", X[0], floats(8, 4), floats(8, 2), floats(3, 2), Y @ X[0, :1, :2], hiddenSize=2
    ),
}


def test_every_operator_has_a_case():
    assert set(CASES) == {x.name for x in OPERATORS.values() if x.op.startswith("webnn.")}


@needs_browser
@pytest.mark.parametrize("name", CASES)
def test_operator(name, tmp_path):
    operands, options = CASES[name]

    def build(*inputs):
        given = iter(inputs)
        values = [None if x is None else next(given) for x in operands]
        return OPERATORS[f"webnn.{name}"].results(*values, **options)

    assert_runs(build, [x for x in operands if x is not None], tmp_path)
