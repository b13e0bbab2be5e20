"""Each legalization of the chromium target, in Chromium, against the graph before it."""

from dataclasses import replace

import numpy as np
import pytest

from support.arrays import floats, integers
from support.browser import BrowserError, needs_browser, shared_browser
from support.graphs import graph_of
from support.legalized import without_quirk
from support.modules import CHROMIUM, assert_runs, write_module
from webnn_graph.ir import ops
from webnn_graph.ir.builder import constant
from webnn_graph.ir.types import numpy_type
from webnn_graph.passes.legalize.base import QUIRKS
from webnn_graph.pipelines.targets import load_target

SMALL_CONSTANTS = replace(CHROMIUM, max_constant_bytes=256)
IMAGE, TABLE = floats(2, 4, 7, 8) - 3, floats(20, 8)
EXTREMES = np.array([0, 1, -30, 100, 3e38, np.inf, -np.inf, np.nan], "float32")
ANGLES = np.float32([*np.linspace(-6.2834, -6.283, 99), 1.7e9, -1e12, 1e15])
PLACES = integers(-4, 3, 3, 9, dtype="int64")


def quantized(dtype, shape=(20, 8), blocks=(20, 2)):
    def codes(shape):
        return constant(integers(0, 7, *shape).astype(numpy_type(dtype)))

    return ops.dequantizeLinear(codes(shape), constant(floats(*blocks)), codes(blocks))


def transposed_codes():
    codes = ops.transpose(constant(integers(0, 7, 64, 20, dtype="int8")))
    return ops.dequantizeLinear(codes, constant(floats(1, 1) ** 2), constant([[0]], "int8"))


def pools(**options):
    kinds = ops.maxPool2d, ops.averagePool2d, ops.l2Pool2d
    return lambda x: [pool(x, windowDimensions=[3, 2], **options) for pool in kinds], IMAGE


def transposed(**options):
    filter, bias = floats(4, 2, 3, 3), floats(2 * options.get("groups", 1))
    return lambda x: ops.convTranspose2d(x, constant(filter), constant(bias), **options), IMAGE


def depthwise(height, width, **options):
    image = floats(1, 4, 9, 40)
    image[0, 1, 4, 30], image[0, 2, 7, 20] = np.inf, np.nan
    if options.get("inputLayout") == "nhwc":
        image = image.transpose(0, 2, 3, 1).copy()
    filter, bias = floats(4, 1, height, width), floats(4)
    return lambda x: ops.conv2d(x, constant(filter), constant(bias), groups=4, **options), image


def mixed_channels(x):
    return ops.conv2d(x, constant(floats(4, 4, 1, 1)))


def tied(table):
    def build(indices):
        weights = table()
        rows = ops.gather(weights, indices)
        logits = rows @ ops.transpose(weights, [1, 0])
        return [logits, logits @ weights, rows + ops.reduceSum(weights * rows.shape[0], axes=[0])]

    return build, np.array([[0, 7, 8], [19, -1, -13]], "int64")


def lstm(x, w, r, b):
    peepholes = constant(floats(1, 6))
    return ops.lstm.results(x, w, r, b, None, peepholes, steps=2, hiddenSize=2, layout="ifgo")


def round_trip(x):
    scale, zero = constant([[0.02]], "float32"), constant([[3]], "uint8")
    shares = ops.softmax(ops.dequantizeLinear(x, scale, zero), axis=1)
    return ops.dequantizeLinear(ops.quantizeLinear(shares, scale, zero), scale, zero)


def guarded_by_denormals(x):
    floored = ops.reshape(ops.clamp(x, minValue=1e-40), [4, 1])
    return [
        ops.log(x + 1e-45),
        ops.log(ops.sqrt(ops.max(x, 1e-42))),
        (x + 1e-40) ** -0.5,
        x / floored,
    ]


CASES = {
    "inexact-quantization": [
        (round_trip, integers(0, 99, 4, 6, dtype="uint8")),
        (
            lambda x: ops.quantizeLinear(x, constant([1, 1], "float32"), constant([0, 0], "int8")),
            np.array([2.5, -4.5], "float32"),
        ),
    ],
    "no-uint4-weights": [(lambda x: x @ quantized("uint4"), floats(3, 20))],
    "slow-quantized-weights": [
        (lambda x: x @ quantized("int8", blocks=(1, 8)), floats(3, 20)),
        (lambda x: x + quantized("int4", (3, 4, 5), (3, 2, 1)), floats(5)),
    ],
    "slow-matrix-products": [
        (lambda a, b: ops.gemm(a, b, b, alpha=2.0, beta=0.5, aTranspose=True), *[floats(4, 4)] * 2),
        (lambda x: x @ ops.transpose(constant(floats(40, 8)), [1, 0]), IMAGE),
    ],
    "large-constants": [
        tied(lambda: constant(floats(40, 8))),
        tied(lambda: quantized("uint4")),
        (lambda x: x + constant(floats(1, 300)), floats(2, 1)),
    ],
    "constant-element-indices": [
        (lambda x, i: ops.gatherElements(x, i, axis=1), floats(3, 4), PLACES),
        (lambda *x: ops.scatterElements(*x, axis=1), floats(3, 4), PLACES, floats(3, 9)),
    ],
    "scatter-adds-duplicates": [
        (ops.scatterND, floats(4, 2), PLACES[..., None], floats(3, 9, 2)),
        (lambda x, u: ops.scatterND(x, constant(PLACES.T[:, :1]), u), floats(4), floats(9)),
    ],
    "no-edge-padding": [(lambda x: ops.pad(x, [0, 2], [3, 1], mode="edge"), TABLE)],
    "pools-pad-with-zeros": [
        pools(strides=[2, 2], padding=[1, 1, 1, 1]),
        pools(strides=[3, 3], outputShapeRounding="ceil"),
        pools(dilations=[2, 3], padding=[1, 0, 0, 1]),
        pools(layout="nhwc", padding=[1, 1, 0, 1]),
    ],
    "plain-transposed-convolution": [
        transposed(strides=[2, 2], padding=[1, 1, 1, 1]),
        transposed(strides=[2, 3], outputPadding=[1, 2], groups=2),
        transposed(dilations=[2, 1], padding=[0, 2, 1, 0]),
    ],
    "depthwise-spreads-nan": [
        depthwise(1, 7, padding=[0, 0, 3, 3]),
        depthwise(1, 5, padding=[1, 0, 4, 0], strides=[2, 3], dilations=[1, 2]),
        depthwise(1, 15, inputLayout="nhwc"),
        depthwise(4, 4, strides=[2, 2]),
        depthwise(2, 1),
        depthwise(1, 1, padding=[0, 1, 1, 0], strides=[2, 1], inputLayout="nhwc"),
    ],
    "softplus-overflows": [(ops.softplus, EXTREMES)],
    "log-sum-exp-overflows": [(lambda x: ops.reduceLogSumExp(x, axes=[1]), TABLE + 100)],
    "triangular-multiplies": [(ops.triangular, np.full((3, 4), -np.inf, "float32"))],
    "positions-lose-kept-axis": [
        (lambda x: ops.argMax(x, axis=1, keepDimensions=True) + ops.cast(x, "int32"), TABLE)
    ],
    "softmax-loses-transposes": [
        (lambda x: -ops.transpose(ops.softmax(ops.transpose(x), axis=1)), TABLE),
        (lambda x: mixed_channels(ops.softmax(mixed_channels(x), axis=1)), IMAGE),
    ],
    "nearest-rounds-otherwise": [(lambda x: ops.resample2d(x, sizes=[5, 12]), IMAGE)],
    "prelu-broadcasts-one-way": [(ops.prelu, floats(8), TABLE)],
    "no-ifgo-layout": [(lstm, floats(2, 3, 4), floats(1, 8, 4), floats(1, 8, 2), floats(1, 8))],
    "denormals-are-zero": [(guarded_by_denormals, np.float32([0, 1e-30, 1e-3, 5]))],
    "sines-exceed-one": [
        (lambda x: ops.abs(ops.stack([ops.sin(x), ops.cos(x)], 0)) > 1, ANGLES),
        (lambda x: [ops.sin(x), ops.cos(x)], np.float32([1, 1e4, -1e6, np.inf, np.nan])),
    ],
    "nan-is-lost": [(lambda x: [ops.exp(x), ops.sign(x), ops.max(x, 1), ops.min(x, 1)], EXTREMES)],
    "root-of-infinity": [(lambda x: [ops.sqrt(x), ops.reduceL2(x, axes=[1])], EXTREMES[:, None])],
    "log-of-infinity": [(lambda x: [ops.log(x), ops.reduceLogSum(x, axes=[1])], EXTREMES[:, None])],
    "integer-division-fails": [(ops.div, integers(1, 99, 3), np.int32([3, 0, -1]))],
    "limits": [
        (lambda a, b: a > b, floats(2, 3, 2, 3, 2), floats(3, 1, 3, 1)),
        (lambda x: ops.reduceSum(ops.concat([x, x], 1), axes=[1, 5]), floats(*[2] * 7)),
        (ops.gather, floats(5), integers(-5, 4, *[2] * 5)),
        (lambda x: [x / 7, ops.abs(x), ops.clamp(x, minValue=-1)], PLACES * 2**33),
        (lambda x: ops.transpose(x, [5, 3, 1, 4, 2, 0]) * 2, floats(*[2] * 6)),
        (lambda x: ops.where(x, x, 9), integers(0, 1, 6, dtype="uint8")),
    ],
}
# The other faults are in every version that is supported.
ONLY_IN = {
    "prelu-broadcasts-one-way": 147,
    "positions-lose-kept-axis": 147,
    "no-ifgo-layout": 147,
    "log-of-infinity": 158,
}
# These cures leave the results as they are, and have tests of their own below.
FOR_SPEED_OR_SIZE = "no-uint4-weights", "slow-quantized-weights", "slow-matrix-products"


def test_every_quirk_has_a_case():
    """Those of rustnn have theirs in test_rustnn.py."""
    assert set(CASES) == set(CHROMIUM.quirks)
    assert set(QUIRKS) == {*CASES, *load_target("rustnn").quirks}


@needs_browser
@pytest.mark.parametrize(("quirk", "index"), [(x, i) for x in CASES for i in range(len(CASES[x]))])
def test_quirk(quirk, index, tmp_path):
    build, *arrays = CASES[quirk][index]
    target = SMALL_CONSTANTS if quirk == "large-constants" else CHROMIUM
    graph = assert_runs(build, arrays, tmp_path, target, backend="numpy")
    assert all(x.content.nbytes <= target.max_constant_bytes for x in graph.constants)


@needs_browser
@pytest.mark.parametrize("quirk", [x for x in CASES if x not in FOR_SPEED_OR_SIZE])
def test_cure_is_still_needed(quirk, tmp_path):
    """Without it one of its cases fails, in the version that has the fault."""
    cases = CASES[quirk]
    if quirk == "large-constants":
        table = np.zeros((CHROMIUM.max_constant_bytes // 4096 + 1, 1024), "float32")
        cases = [(lambda indices: ops.gather(constant(table), indices), np.int32([1]))]

    def fails(build, *arrays):
        try:
            assert_runs(build, arrays, tmp_path, without_quirk(CHROMIUM, quirk), backend="numpy")
        except (AssertionError, BrowserError):
            return True
        return False

    is_needed = any(fails(*case) for case in cases)
    version = int(shared_browser().evaluate(r"() => navigator.userAgent.match(/Chrome.(\d+)/)[1]"))
    assert is_needed or version != ONLY_IN.get(quirk, version)


def test_uint4_weights_would_double_without_their_cure(tmp_path):
    def stored_bytes(target):
        graph = graph_of(lambda x: x @ quantized("uint4", (64, 64), (1, 1)), x=("float32", [3, 64]))
        write_module(graph, tmp_path, target)
        return (tmp_path / "model.weights").stat().st_size

    assert (
        stored_bytes(without_quirk(CHROMIUM, "no-uint4-weights"))
        >= 64 * 64
        > stored_bytes(CHROMIUM)
    )


@pytest.mark.parametrize(
    ("quirk", "build", "slow_call"),
    [
        ("slow-quantized-weights", lambda x: x @ quantized("int8"), "builder.dequantizeLinear("),
        ("slow-quantized-weights", lambda x: x @ transposed_codes(), "builder.dequantizeLinear("),
        ("slow-matrix-products", lambda x: ops.gemm(x, constant(TABLE)), "builder.gemm("),
    ],
)
def test_slow_form_would_stay_without_its_cure(quirk, build, slow_call, tmp_path):
    def calls(target):
        graph = graph_of(build, x=("float32", [1, 20]))
        return write_module(graph, tmp_path, target).read_text().count(slow_call)

    assert calls(without_quirk(CHROMIUM, quirk)) == calls(CHROMIUM) + 1


@needs_browser
def test_tied_weights_are_split_but_stored_once(tmp_path):
    build, indices = CASES["large-constants"][0]
    graph = assert_runs(build, [indices], tmp_path, SMALL_CONSTANTS)
    assert [x.shape for x in graph.constants if x.count > 8] == [(8, 8)] * 5


@needs_browser
def test_4_bit_weights_stay_packed_in_the_download(tmp_path):
    def build(x):
        return x @ quantized("uint4", (64, 64), (64, 2))

    assert_runs(build, [floats(3, 64)], tmp_path)
    assert (tmp_path / "model.weights").stat().st_size < 64 * 64
    assert "builder.dequantized(" in (tmp_path / "model.js").read_text()


@needs_browser
@pytest.mark.parametrize(
    "weights",
    [
        lambda: constant(floats(80, 64)),
        lambda: ops.reshape(constant(floats(80 * 64)), [80, 64]),
        lambda: ops.transpose(constant(floats(8, 10, 64)), [1, 0, 2]),
        lambda: ops.reshape(ops.arange(80 * 64, "int64"), [80, 64]),
        lambda: constant(integers(0, 9, 80, 64, dtype="uint8")),
        lambda: ops.cast(constant(floats(80, 64).astype("float16")), "float32"),
        lambda: quantized("int8", (80, 64), (1, 1)),
    ],
)
@pytest.mark.parametrize("compact", [False, True])
def test_a_constant_keeps_its_transpose_through_a_reshape(weights, compact, tmp_path):
    def build(x):
        return x + ops.cast(ops.reshape(ops.transpose(weights()), [40, 128]), "float32")

    assert_runs(build, [floats(40, 128)], tmp_path, backend="numpy", compactWeights=compact)
