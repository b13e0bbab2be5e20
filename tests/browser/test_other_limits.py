"""One default module in browsers with other limits, which are simulated on this one's kernels."""

from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pytest

import webnn_graph
from support.arrays import floats, integers
from support.browser import BrowserError, needs_browser, shared_browser
from support.decoder import decoder_inputs, tiny_decoder
from support.models import assert_close, parse, reference
from support.modules import assert_runs
from webnn_graph.ir import ops
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.pipelines.targets import load_target

pytestmark = needs_browser
SIMULATED = Path(__file__).with_name("simulated")
SQUARE = parse("(int64[n] x) => (y) { y = Mul(x, x) }")
# As T5 has them: exact up to 8, then logarithmic. The logarithm of 0 is cast and thrown away.
BUCKETS = parse(
    """(int64[1, sequence_length] ids) => (y) {
        shape = Shape<start = 1>(ids)  length = Squeeze(shape)
        places = Range(zero, length, one)
        rows = Unsqueeze(places, last)  signed = Sub(places, rows)  distance = Abs(signed)
        real = Cast<to = 1>(distance)  ratio = Div(real, eight_real)  log = Log(ratio)
        scaled = Mul(log, scale)  whole = Cast<to = 7>(scaled)  far = Add(whole, eight)
        capped = Min(far, fifteen)  is_near = Less(distance, eight)
        bucket = Where(is_near, distance, capped)  y = Gather(table, bucket) }""",
    **{"zero": 0, "one": 1, "eight": 8, "fifteen": 15, "last": [-1], "table": floats(16, 2)},
    **{"eight_real": np.float32(8), "scale": np.float32(2.9)},
)
TRUTHS, NUMBERS = integers(0, 1, 2, 3, dtype="uint8"), integers(-9, 9, 2, 3, dtype="int64")
GRAPHS = {
    "truth values": (
        lambda x: [
            ops.transpose(ops.concat([x, x], 0), [1, 0]),
            *ops.split(x, 3, 1),
            ops.max(x, 1),
        ],
        TRUTHS,
    ),
    "8-bit selection": (lambda c, x: ops.where(c, x, 5), TRUTHS, NUMBERS.astype("int8")),
    "positions": (lambda x: ops.argMax(x, axis=1, outputDataType="int64") * 3, TRUTHS),
    "uint32 indices": (ops.gather, floats(2), TRUTHS.astype("uint32")),
    "integer padding": (lambda x: ops.relu(ops.pad(x, [0, 1], [2, 0], 7)), NUMBERS),
    "long division": (lambda x: [x / 7, ops.cumulativeSum(x, axis=1) - 1], NUMBERS * 1000),
    "a scatter": (ops.scatterND, floats(19), NUMBERS[..., None], floats(2, 3)),
    "rank 6 at the edge": (lambda x: [x + 1, x > 0], integers(-9, 9, *[2] * 6, dtype="int64")),
    "rank 6 within": (
        lambda x: ops.flatten(ops.transpose(ops.reshape(x, [2] * 6), [5, 3, 1, 4, 2, 0]) * 2),
        floats(8, 8),
    ),
}


@contextmanager
def simulated(system):
    browser, limits = shared_browser(), load_target(SIMULATED / f"{system}.yaml").limits
    operands = {x.name: x.operands for x in OPERATORS.values() if x.op.startswith("webnn.")}
    table = {**limits, "preferredInputLayout": "nchw"}
    browser.call(SIMULATED / "enforce.js", {"limits": table, "operands": operands})
    try:
        yield browser
    finally:
        browser.evaluate("() => globalThis.endSimulation?.()")


@pytest.fixture
def mac():
    with simulated("macos") as browser:
        yield browser


def module_of(model, folder):
    webnn_graph.convert(model, folder / "model.js", dynamic=True)
    return folder / "model.js"


@pytest.mark.parametrize("system", ["macos", "windows"])
@pytest.mark.parametrize("case", GRAPHS.values(), ids=GRAPHS)
def test_graph_adapts(case, system, tmp_path):
    build, *arrays = case
    with simulated(system):
        assert_runs(build, arrays, tmp_path, backend="numpy")


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (tiny_decoder(), decoder_inputs(2, 3, 4)),
        (BUCKETS, {"ids": np.zeros((1, 40), "int64")}),
        (SQUARE, {"x": np.array([-32768, 32768])}),
    ],
    ids=["decoder", "position buckets", "square"],
)
def test_int32_stands_in_for_int64(model, inputs, mac, tmp_path):
    actual, expected = mac.run(module_of(model, tmp_path), inputs), reference(model, inputs)
    assert_close(actual, expected)
    assert [x.dtype for x in actual.values()] == [x.dtype for x in expected.values()]


def test_an_input_that_could_overflow_is_refused_only_without_int64(tmp_path):
    module, inputs = module_of(SQUARE, tmp_path), {"x": np.array([3, 50000])}
    assert_close(shared_browser().run(module, inputs), reference(SQUARE, inputs))
    with simulated("macos") as mac, pytest.raises(BrowserError, match=r'"x" holds 50000.* 32768'):
        mac.run(module, inputs)


def test_an_input_beyond_int32_is_refused(mac, tmp_path):
    module = module_of(parse("(int64[n] x) => (y) { y = Identity(x) }"), tmp_path)
    assert mac.run(module, {"x": np.array([-(2**31)])})["y"] == -(2**31)
    with pytest.raises(BrowserError, match='"x" holds 2147483648'):
        mac.run(module, {"x": np.array([2**31])})


@pytest.mark.parametrize("dtype", ["int64", "int32", "uint8", "float"])
def test_a_kept_tensor_grows_to_a_capacity(dtype, mac, tmp_path):
    function = """async (url) => {
        const model = await (await import(url)).load();
        const run = (x) => model.run({ x }, { keep: ["y"] });
        await run({ data: [0], shape: [1, 1] }); // so that the next size is padded
        const { y } = await run({ data: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10], shape: [2, 5] });
        return Array.from((await model.run({ x: y })).y.data, Number);
    }"""
    module = module_of(parse(f"({dtype}[m, n] x) => (y) {{ y = Max(x, x) }}"), tmp_path)
    assert mac.evaluate(function, mac.url(module)) == [*range(1, 11)]


def test_a_kept_tensor_is_checked_too(mac, tmp_path):
    function = """async (url) => {
        const model = await (await import(url)).load();
        const seen = [];
        try {
            for (let x = { data: [4], shape: [1] }; ; ) {
                x = (await model.run({ x }, { keep: ["y"] })).y;
                seen.push(`${x.dataType} ${(await model.read(x)).data}`);
            }
        } catch (error) {
            return [...seen, error.name];
        } finally {
            await model.destroy();
        }
    }"""
    seen = mac.evaluate(function, mac.url(module_of(SQUARE, tmp_path)))
    assert seen == ["int64 16", "int64 256", "int64 65536", "RangeError"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(float[2] x) => (y) { y = Cast<to = 7>(x) }", "cast 'y' may not fit int32"),
        ("(int32[2] x) => (y) { y = ReduceProd(x) }", "'reduceProduct'"),
        ("(int64[2] x) => (y) <int64 c = {1099511627776}> { y = Min(x, c) }", "min 'y' may not"),
        (
            "(float[1, 2, 2, 2, 2, 2] x, int64[6] i) => (y) { y = GatherND(x, i) }",
            "no gatherND of so high a rank",
        ),
    ],
)
def test_what_cannot_adapt_is_named(text, message, mac, tmp_path):
    with pytest.raises(BrowserError, match=message):
        mac.run(module_of(parse(text), tmp_path), {})


@pytest.mark.parametrize(
    ("system", "dtype", "blocks", "stays"),
    [
        (None, "int8", (1, 8), True),
        (None, "int8", (4, 8), False),
        ("windows", "int8", (4, 8), True),
        ("macos", "int4", (1, 8), False),
    ],
)
def test_compact_weights_are_expanded_where_they_would_fail(system, dtype, blocks, stays, tmp_path):
    def build(x):
        codes = ops.constant(integers(0, 7, 64, 8), dtype)
        zeros = ops.constant(np.zeros(blocks), dtype)
        return x @ ops.dequantizeLinear(codes, ops.constant(floats(*blocks)), zeros)

    function = """async (url) => {
        const { buildGraph, WeightsFile } = await import(url);
        const context = await navigator.ml.createContext();
        const weights = await WeightsFile.load(
            new URL("model.weights", url), new URL("model.manifest.json", url));
        const graph = await buildGraph(context, weights, {}, { compactWeights: true });
        context.destroy();
        return graph.constantBytes;
    }"""
    with simulated(system) if system else nullcontext(shared_browser()) as browser:
        assert_runs(build, [floats(3, 64)], tmp_path, compactWeights=True)
        stored = browser.evaluate(function, browser.url(tmp_path / "model.js"))
    assert (stored < 64 * 8 * 4) == stays
