"""The random operators: their distributions, seeds, and noise that the caller supplies."""

import numpy as np
import pytest

import webnn_graph
from support.browser import needs_browser, shared_browser
from support.models import assert_close, parse

MODEL = parse(
    """(float[n] x) => (normal, uniform, coins, classes) {
        normal = RandomNormalLike<mean = 3.0, scale = 2.0>(x)
        uniform = RandomUniform<shape = [4000], low = -1.0, high = 5.0>()
        p = Sigmoid(x)  coins = Bernoulli<dtype = 6>(p)
        classes = Multinomial<sample_size = 4000>(logits) }""",
    logits=np.log(np.float32([[0.1, 0.6, 0.3]])),
)
INPUTS = {"x": np.ones(4000, np.float32)}
OPTIONS = {"dynamic": True, "max_dims": {"n": 4000}, "stages": True}


@pytest.fixture(scope="module")
def graph():
    return webnn_graph.convert(MODEL, **OPTIONS)


def test_the_distributions(graph):
    normal, uniform, coins, classes = webnn_graph.run(graph, INPUTS, seed=1).values()
    assert [normal.mean(), normal.std()] == pytest.approx([3, 2], abs=0.1)
    assert np.mean(abs(normal - 3) < 2) == pytest.approx(0.683, abs=0.03)
    assert np.histogram(uniform, 3, (-1, 5))[0] / 4000 == pytest.approx([1 / 3] * 3, abs=0.03)
    assert coins.mean() == pytest.approx(0.731, abs=0.03)
    assert np.bincount(classes[0]) / 4000 == pytest.approx([0.1, 0.6, 0.3], abs=0.03)
    for other in uniform[1:], normal[:-1]:
        assert abs(np.corrcoef(normal[1:], other)[0, 1]) < 0.06


def test_only_a_seed_repeats_the_numbers(graph):
    draws = [webnn_graph.run(graph, INPUTS, seed=x)["normal"] for x in (1, 1, 2, None, None)]
    assert len({x.tobytes() for x in draws}) == 4
    np.testing.assert_array_equal(draws[0], draws[1])


def test_each_trip_of_a_loop_draws_anew():
    model = parse("""(int64 trips) => (y) { y = Loop(trips, "") <
        body = b (int64 i, bool c) => (c, r) { r = RandomUniform<shape = [2], seed = 7.0>() }> }""")
    graph = webnn_graph.convert(model, stages=True)
    first, second = (webnn_graph.run(graph, {"trips": 3})["y"] for _ in range(2))
    assert len(np.unique(first)) == 6
    np.testing.assert_array_equal(first, second)  # by the node's own seed


def test_supplied_noise(graph):
    given = np.linspace(-1, 1, 4000)
    for noise in {"normal": given}, lambda name, kind, shape: given if kind == "normal" else None:
        assert_close(webnn_graph.run(graph, INPUTS, noise=noise), {"normal": given * 2 + 3})
    with pytest.raises(webnn_graph.Error, match="'normal' has 2 numbers, not 4000"):
        webnn_graph.run(graph, INPUTS, noise={"normal": [1, 2]})


def test_verify_gives_the_original_the_same_noise():
    assert not webnn_graph.verify(MODEL, stages=True, dims={"n": 9}).not_compared


@needs_browser
def test_the_module_draws_the_same_numbers_and_takes_noise(graph, tmp_path):
    webnn_graph.convert(MODEL, tmp_path / "m.js", **OPTIONS)
    browser = shared_browser()
    assert_close(
        browser.run(tmp_path / "m.js", INPUTS, seed=-5), webnn_graph.run(graph, INPUTS, seed=-5)
    )
    script = """async (url) => {
        const { run } = await import(url);
        const normal = async (options) =>
            [...(await run({ x: { data: [0, 0], shape: [2] } }, options)).normal.data];
        const byKind = (name, kind, shape) => (kind === "normal" ? [shape[0], 0] : null);
        return Promise.all([{ noise: { normal: [1, -1] } }, { noise: byKind }, {}, {}].map(normal));
    }"""
    by_name, by_kind, first, second = browser.evaluate(script, browser.url(tmp_path / "m.js"))
    assert (by_name, by_kind) == ([5, 1], [7, 3])
    assert first != second
