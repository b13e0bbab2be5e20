"""The rustnn target, judged by pywebnn."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from support import pywebnn
from support.graph_files import emit
from support.graphs import operators_of
from support.legalized import assert_legalizes, declared, legalized, weights, without_quirk
from support.models import parse
from webnn_graph import Error, convert
from webnn_graph.ir import ops
from webnn_graph.ir.types import numpy_type, with_size
from webnn_graph.passes.legalize.rustnn.size_checks import remove_size_check
from webnn_graph.pipelines.targets import load_target

RUSTNN = load_target("rustnn")
IMAGE = "float32", 2, 4, 6, 5


@pytest.fixture
def check(tmp_path):
    def load(graph):
        return partial(pywebnn.run, emit(graph, tmp_path / "g.webnn"))

    return lambda *case, target=RUSTNN: assert_legalizes(target, load, *case)


def indices(*values):
    return ops.constant(values, "int32")


def like(x, *shape):
    return weights(*shape, dtype=x.dtype)


def quantized(dtype, shape, blocks):
    def codes(shape):
        return ops.constant(
            (np.arange(np.prod(shape)) % 7).reshape(shape).astype(numpy_type(dtype))
        )

    return ops.dequantizeLinear(codes(shape), weights(*blocks), codes(blocks))


def requantized(x, dtype="int8", blocks=(1, 1, 1, 1)):
    scale = ops.constant(np.full(blocks, 0.25), x.dtype)
    zero = ops.constant(np.ones(blocks).astype(numpy_type(dtype)))
    return ops.dequantizeLinear(ops.quantizeLinear(x, scale, zero), scale, zero)


def everywhere(x, fill):
    return ops.full(with_size(x.shape, 1, 1), fill, "int32")


# Each takes an image with four channels.
MOVERS = {
    "clamp": lambda x: ops.clamp(x, minValue=-1, maxValue=2),
    "where": lambda x: ops.where(x > 0, like(x, 1), 1),
    "logic": lambda x: ops.cast(~(x > 0) | (x > 1), x.dtype),
    "sub": lambda x: like(x, 4, 1, 1) - x,
    "argMax": lambda x: ops.argMax(x, axis=1, keepDimensions=True),
    "reduce": lambda x: ops.reduceMax(x, axes=[1], keepDimensions=True),
    "reduce nothing": lambda x: ops.reduceMin(x, axes=[]),
    "cumulativeSum": lambda x: ops.cumulativeSum(ops.sign(x), axis=2, reversed=True),
    "transpose": lambda x: ops.transpose(x, [2, 1, 3, 0]),
    "reshape": lambda x: ops.reshape(x, with_size(x.shape, 1, 2, 1, 2)),
    "expand": lambda x: ops.expand(x, (2, *x.shape)),
    "concat": lambda x: ops.concat([x, x], 2),
    "tile": lambda x: ops.tile(x, repetitions=[1, 2, 2, 1]),
    "reverse": lambda x: ops.reverse(x, axes=[1, 2]),
    "slice": lambda x: ops.narrow(x, 1, 1, 2),
    "strided slice": lambda x: ops.narrow(x, 1, 0, 4, 3),
    "split": lambda x: ops.split(x, [1, 3], 1)[1],
    "pad": lambda x: ops.pad(x, [0, 1, 2, 0], [0, 0, 1, 1], 3),
    "reflect": lambda x: ops.pad(x, [0, 1, 1, 0], [0, 0, 1, 0], mode="reflection"),
    "triangular": lambda x: ops.triangular(x, upper=False, diagonal=1),
    "gather": lambda x: ops.take(x, [1, -1, 0], 2),
    "gatherND": lambda x: ops.gatherND(ops.move_axis(x, 1, 0), indices([1], [-1])),
    "gatherElements": lambda x: ops.gatherElements(x, everywhere(x, -1), axis=1),
    "scatterElements": lambda x: ops.scatterElements(
        x, everywhere(x, 2), ops.narrow(x, 1, 0, 1), axis=1
    ),
    "scatterND": lambda x: ops.scatterND(x, indices([0, 1, 1, 1]), like(x, 1)),
}
FLOAT_OPERATORS = {
    **{x: getattr(ops, x) for x in ("elu", "leakyRelu", "hardSigmoid", "hardSwish", "roundEven")},
    "prelu": lambda x: ops.prelu(x, like(x, 4, 1, 1)),
    "softmax": lambda x: ops.softmax(x, axis=2),
    "matmul": lambda x: x @ like(x, 3, 1, 1, 5, 2),
    "conv2d": lambda x: ops.conv2d(x, like(x, 3, 4, 3, 3), like(x, 3), strides=[2, 2]),
    "convTranspose2d": lambda x: ops.convTranspose2d(x, like(x, 4, 2, 2, 2), like(x, 2)),
    "pool": lambda x: ops.averagePool2d(x, windowDimensions=[2, 2], strides=[2, 2]),
    "l2Pool2d": lambda x: ops.l2Pool2d(x, windowDimensions=[2, 2]),
    "global pool": ops.maxPool2d,
    "nearest": lambda x: ops.resample2d(x, scales=[2, 2]),
    "linear": lambda x: ops.resample2d(x, mode="linear", scales=[2, 1.5]),
    "batch norm": lambda x: ops.batchNormalization(x, like(x, 4), ops.abs(like(x, 4)), like(x, 4)),
    "instance norm": lambda x: ops.instanceNormalization(x, None, like(x, 4)),
    "layer norm": lambda x: ops.layerNormalization(x, like(x, 5, 4), like(x, 5, 4), axes=[3, 1]),
    "quantization": requantized,
}


def readers(x):
    """Operators for which rustnn needs to know the shape and type of `x`."""
    last = x.rank - 1
    wide = ops.cast(ops.clamp(x, minValue=-99, maxValue=99), "float32")
    return [
        x,
        ops.take(x, [-1, 0], last),
        ops.narrow(x, last, 0, 1),
        ops.pad(x, [0] * last + [1], [0] * x.rank),
        ops.concat([x, x], last),
        ops.reverse(x, axes=[last]),
        ops.where(x > 0, x, -x),
        ops.layerNormalization(wide, axes=[last], epsilon=1.0),
    ]


def chains(operators, *inputs):
    return [
        pytest.param(operator, x, id=f"{name} {' '.join(map(str, x))}")
        for name, operator in operators.items()
        for x in inputs
    ]


DYNAMIC = "float32", "b", 4, "n", 5


@pywebnn.needs_pywebnn
@pytest.mark.parametrize(
    ("operator", "x"),
    chains(MOVERS | FLOAT_OPERATORS, IMAGE, ("float16", *IMAGE[1:]), DYNAMIC)
    + chains(MOVERS, ("int64", *IMAGE[1:])),
)
def test_shape_and_type_reach_the_next_operator(check, operator, x):
    check(lambda x: readers(operator(x)), x)


@pywebnn.needs_pywebnn
@pytest.mark.parametrize("operator", MOVERS | FLOAT_OPERATORS)
def test_operator_on_a_sum_that_no_input_declares(check, operator):
    def build(past, new):
        joined = ops.leakyRelu(ops.concat([past, new], 2)) + weights(5)
        return readers((MOVERS | FLOAT_OPERATORS)[operator](joined))

    try:
        check(build, ("float32", 2, 4, "past", 5), ("float32", 2, 4, "n", 5))
    except Error as error:
        assert operator in ("conv2d", "pool"), error  # a quotient of that sum


def recurrent(name, gates, **options):
    def build(x):
        parameters = weights(2, gates * 2, 3), weights(2, gates * 2, 2), weights(2, gates * 2)
        layer = getattr(ops, name)
        return layer.results(
            x, *parameters, steps=3, hiddenSize=2, direction="both", returnSequence=True, **options
        )

    return build, ("float32", 3, 2, 3)


def pools(**options):
    kinds = ops.maxPool2d, ops.averagePool2d, ops.l2Pool2d
    return lambda x: [pool(x, windowDimensions=[2, 2], **options) for pool in kinds], IMAGE


def arithmetic(dtype):
    return lambda a, b: [a - b, a / b, a / 3, ops.max(a, b)], (dtype, 40), (dtype, 40)


def merged_rows(x, ids):
    rows = ops.flatten(x, 0, 2)
    projected = ops.gelu(ops.gemm(rows, weights(3, 4), weights(3), bTranspose=True))
    picked = ops.take(rows, ops.cast(ids > 0, "int32") * 3 - 1)
    return [ops.reshape(ops.layerNormalization(projected), (*x.shape[:2], 3)), picked]


def merged_heads(x):
    b, n, _ = x.shape
    heads = ops.flatten(ops.transpose(ops.reshape(x, (b, n, 2, 2)), [0, 2, 1, 3]), 0, 2)
    scores = ops.softmax(heads @ ops.transpose(heads, [0, 2, 1]), axis=2)
    return ops.reshape(ops.narrow(scores @ heads, 2, 1, 1), (b, 2, n))


def grouped_attention(past, new):
    keys = ops.concat([past, new], 2)
    total, count = keys.shape[2], new.shape[2]
    repeated = ops.flatten(ops.expand(ops.unsqueeze(keys, 2), (1, 2, 3, total, 4)), 1, 3)
    queries = ops.tile(new, repetitions=[1, 3, 1, 1])
    is_seen = ops.arange(total) <= ops.along(ops.arange(count) + past.shape[2], 0, 2)
    scores = ops.where(is_seen, queries @ ops.transpose(repeated, [0, 1, 3, 2]), -np.inf)
    return [ops.softmax(scores, axis=3) @ repeated, keys]


def after_subsampling(x):
    frames = ops.conv2d(x, weights(4, 1, 3, 1), strides=[2, 1], padding=[1, 1, 0, 0])
    frames = ops.transpose(ops.squeeze(frames, 3), [0, 2, 1])
    return frames + ops.narrow(weights(10, 4), 0, 0, frames.shape[1])


def columns_after_the_fourth(x):
    rest = ops.narrow(x, 1, 4, x.shape[1] - 4)
    return ops.reshape(rest, (2, 3, rest.shape[1]))


CACHE = ("float32", 1, 2, "past", 4), ("float32", 1, 2, "n", 4)
CASES = {
    "no-recurrent-operators": [recurrent("gru", 3, layout="rzn"), recurrent("lstm", 4)],
    "drops-optional-operands": [
        (lambda x: ops.gemm(x, weights(3, 2), weights(2), beta=0.5), ("float32", 2, 3)),
        (lambda x: ops.gemm(x, x, x * 1e-3, beta=1e5), np.float16([[0, 1], [2, 3]])),
    ],
    "static-blocks": [(partial(requantized, blocks=(1, 2, 1, 1)), DYNAMIC)],
    "no-split": [(lambda *caches: ops.split(ops.concat(caches, 2), 2, 1), *CACHE)],
    "resamples-from-corners": [
        (lambda x: ops.resample2d(x, sizes=[4, 7]), IMAGE),
        (lambda x: ops.resample2d(x, mode="linear", scales=[0.7, 1.5]), IMAGE),
    ],
    "onnx-pooling": [
        pools(padding=[0, 1, 0, 1], strides=[3, 2], outputShapeRounding="ceil"),
        pools(padding=[1, 1, 0, 1], dilations=[2, 1]),
        (ops.averagePool2d, DYNAMIC),
    ],
    "quantize-overflows": [(requantized, np.float32([[[[np.inf, 3e38, -np.inf, 1]]]]))],
    "limits": [
        *map(arithmetic, ["int32", "int64", "uint32"]),
        (lambda x: ops.argMax(x, axis=1), ("float16", 9, 9)),
        (lambda x: x ** ops.constant([3, 0, 2], "int64"), np.int64([12345, -7, -(2**25) - 1])),
        (ops.softplus, np.float16([100, -3])),
        (partial(requantized, dtype="int4"), IMAGE),
    ],
    "declared-sizes": [
        (merged_rows, ("float32", "b", "n", 4), ("int32", "n")),
        (merged_heads, ("float32", "b", "n", 4)),
        (grouped_attention, *CACHE),
        (after_subsampling, ("float32", "b", 1, "n", 1)),
        (lambda x: ops.flatten(x, 1), ("int64", "b", "n", 3)),
    ],
    "unclamped-indices": [
        (lambda x: ops.take(x, [15, -15]), ("float32", "n")),
        (lambda x, i: ops.gatherND(x, i), ("float32", "n", "b"), np.int32([[15, -15]])),
        (lambda x, i: ops.scatterElements(x, i, weights(1)), ("float32", 3), np.int32([7])),
    ],
    "options-are-float32": [
        (lambda x: ops.pad(x, [1], [1], 2**24 + 1), ("int32", 3)),
        (lambda x: ops.clamp(x, maxValue=2**24 + 1), np.int32([2**30, 5])),
    ],
    "reduces-in-float64": [
        (lambda x: ops.reduceSum(x) + -(2**60), np.int64([2**60, 1])),
        (lambda x: ops.reduceProduct(x) + -(3**39), np.int64([3**13] * 3)),
    ],
    "zero-copies-a-size": [
        (lambda x: ops.reshape(x, (2, 1, 1, x.shape[2], 2, 2)), CACHE[0]),
        (lambda x: ops.unsqueeze(ops.narrow(x, 0, 4, x.shape[0] - 4), 0), ("float32", "n", 2)),
        (columns_after_the_fourth, ("float32", 6, "n")),
    ],
    "dynamic-sizes": [(lambda x: x * x.shape[0], ("float32", "n"))],
    "lost-shapes": [(lambda x: readers(ops.elu(x)), IMAGE)],
}
EACH_CASE = [
    pytest.param(quirk, case, id=f"{quirk} {i}")
    for quirk, cases in CASES.items()
    for i, case in enumerate(cases)
]


@pywebnn.needs_pywebnn
@pytest.mark.parametrize(("quirk", "case"), EACH_CASE)
def test_quirk_cures_a_fault(check, quirk, case):
    check(*case)
    uncured = without_quirk(RUSTNN, quirk)
    with pytest.raises((AssertionError, Error, pywebnn.PywebnnError)):
        check(*case, target=replace(uncured, limits={}) if quirk == "limits" else uncured)


@pywebnn.needs_pywebnn
@pytest.mark.parametrize("dtype", ["int4", "uint4", "int32"])
def test_weights_of_other_widths(check, dtype):
    check(lambda x: x @ quantized(dtype, (5, 8), (5, 2)), IMAGE)


def test_4_bit_weights_stay_packed_only_by_their_cure():
    def stored_bytes(target):
        graph = declared(lambda x: x @ quantized("int4", (64, 256), (64, 2)), ("float32", 2, 64))
        return max(x.content.nbytes for x in legalized(graph, target).constants)

    assert stored_bytes(RUSTNN) * 2 == stored_bytes(without_quirk(RUSTNN, "no-packed-constants"))


def test_every_cure_is_shown_to_be_needed():
    elsewhere = {"no-packed-constants", "unchecked-sizes"}  # above, and in test_size_checks.py
    assert set(RUSTNN.quirks) == CASES.keys() | elsewhere


@pywebnn.needs_pywebnn
def test_outputs_that_are_inputs_constants_or_each_other(check):
    check(lambda x: [x, x, weights(3), ops.constant(2**40 + 1, "int64")], IMAGE)


def test_reshapes_around_a_gemm_cancel():
    def build(x):
        return ops.reshape(ops.gemm(ops.flatten(x, 0, 2), weights(4, 3)), (*x.shape[:2], 3))

    graph = legalized(declared(build, ("float32", "b", "n", 4)), RUSTNN)
    remove_size_check(graph)
    assert operators_of(graph) == ["matmul"]


def test_refuses_a_product_of_dimensions_and_names_the_remedies():
    graph = declared(ops.flatten, ("float32", "b", "n"))
    with pytest.raises(Error, match=r"(?s)reshape.*b \* n.*--override-dim b=N.*--target webnn"):
        legalized(graph, RUSTNN)


def test_factoring_ends_where_a_product_is_assumed_to_be_a_fixed_size(tmp_path):
    model = parse(
        "(float[b, n] x, float[6] z) => (y) { f = Reshape(x, flat) y = Add(f, z) }", flat=[-1]
    )
    with pytest.raises(Error, match="rustnn cannot work out"):
        convert(model, tmp_path / "m.webnn", dynamic=True)
