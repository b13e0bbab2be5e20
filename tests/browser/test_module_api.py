"""What the module exports, as a page uses it."""

import numpy as np
import pytest

import webnn_graph
from support.browser import BrowserError, needs_browser, shared_browser, steady_clock
from support.models import parse

pytestmark = needs_browser
MODEL = "(float[n, 9] x, int64[1] step) => (y) { s = Cast<to=1>(step) a = Add(x, s) y = Mul(a, w) }"


@pytest.fixture
def page(tmp_path):
    """Evaluates statements that see the module as `m`, and `feed(n)` for its inputs."""
    webnn_graph.convert(parse(MODEL, w=np.arange(9, dtype="f4")), tmp_path / "m.js", dynamic=True)
    return lambda body: shared_browser().evaluate(
        f"""async (url) => {{
            const m = await import(url);
            const ones = (count) => Array(count).fill(1);
            const feed = (n) => ({{ x: {{ shape: [n, 9], data: ones(n * 9) }}, step: [1] }});
            {body}
        }}""",
        shared_browser().url(tmp_path / "m.js"),
    )


def test_build_graph_gives_a_plain_graph(page):
    assert page("""
        const context = await navigator.ml.createContext();
        const files = ["m.weights", "m.manifest.json"].map((name) => new URL(name, url));
        const graph = await m.buildGraph(context, await m.WeightsFile.load(...files), { n: 1 });
        const [x, step, y] = await Promise.all([...graph.inputs, ...graph.outputs].map(
            (port) => context.createTensor({ ...port, readable: true, writable: true })));
        context.writeTensor(step, BigInt64Array.of(3n));
        context.dispatch(graph, { x, step }, { y });
        return [graph instanceof MLGraph, new Float32Array(await context.readTensor(y))[8]];
    """) == [True, 24]


@steady_clock()
def test_runs_at_once_do_not_mix(page):
    assert page("""
        const model = await m.load({ maxGraphs: 2 });
        const results = await Promise.all([1, 2, 1, 3, 1, 2].map(
            (n, step) => model.run({ ...feed(n), step: [step] })));
        return [results.map(({ y }) => [y.shape[0], y.data[1]]), model.graphsBuilt];
    """) == [[[1, 1], [2, 2], [1, 3], [3, 4], [1, 5], [2, 6]], 2]


def test_outputs_stay_on_the_device_and_tensors_are_reused(page):
    assert page("""
        const model = await m.load();
        const seen = new Set();
        let { x, step } = feed(2);
        for (let i = 0; i < 5; i++) {
            const { y } = await model.run({ x, step }, { keep: ["y"] });
            model.release(x);
            seen.add((x = y));
        }
        return [seen.size, (await model.run({ x, step })).y.data[1]];
    """) == [2, 7]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("await m.run({ x: feed(1).x })", '"step" is missing'),
        ("await m.run({ ...feed(1), step: [1, 2] })", "2 elements, which do not fill"),
        ("await m.run({ ...feed(1), step: [2n ** 63n] })", "which is no int64"),
        ("await m.run({ ...feed(1), x: { shape: [2, 1], data: [] } })", r"the shape \[2,9\]"),
        ("await m.run(feed(1), { keep: ['z'] })", 'no output "z"'),
        ("m.describe({})", 'No size is given for the dimension "n"'),
        ("await m.load({ cache: false, weightsUrl: new URL('absent', url) })", "HTTP 404"),
        ("await m.load({ cache: false, manifestUrl: url })", "not a weights manifest"),
        ("delete Navigator.prototype.ml; await m.load()", "WebNN is not available"),
    ],
)
def test_mistakes_are_named(page, body, message):
    with pytest.raises(BrowserError, match=message):
        page(body)
