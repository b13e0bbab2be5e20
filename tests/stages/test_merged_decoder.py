"""A decoder whose one If chooses between its first run and its later ones, as Optimum merges it."""

import json

import numpy as np
import pytest

import webnn_graph
from support.arrays import normal
from support.browser import needs_browser, shared_browser, steady_clock
from support.decoder import greedy_continuation
from support.models import assert_close, parse, reference

BRANCH = """
    words = Gather(table, input_ids)  new = MatMul(words, w)  {cache}
    mean = ReduceMean(keys, one)  heard = ReduceMax(cross, one)
    both = Add(mean, heard)  mixed = Mul(words, both)  scores = MatMul(mixed, head)"""
FIRST = "keys = Identity(new)  cross = MatMul(encoded, w)  made = Identity(cross)"
LATER = """keys = Concat<axis = 1>("past.self", new)  cross = Identity("past.cross")
    made = Constant<value = float[0, 1, 8] {}>()"""
MODEL = parse(
    f"""(int64[batch, seq] input_ids, float[batch, frames, 8] encoded, bool[1] use_cache_branch,
         float[batch, past, 8] "past.self", float[batch, frames, 8] "past.cross")
        => (logits, "present.self", "present.cross") {{
        logits, "present.self", "present.cross" = If(use_cache_branch) <
            then_branch = t () => (scores, keys, made) {{ {BRANCH.format(cache=LATER)} }},
            else_branch = e () => (scores, keys, made) {{ {BRANCH.format(cache=FIRST)} }}> }}""",
    table=normal(30, 8),
    w=normal(8, 8),
    head=normal(8, 30),
    one=[1],
)
ENCODED, PROMPT, COUNT = normal(1, 5, 8), [3, 1, 4], 12
NO_PAST = {"past.self": normal(1, 0, 8), "past.cross": normal(1, 0, 8), "use_cache_branch": [False]}


def first_run(tokens):
    inputs = {"input_ids": [tokens], "encoded": ENCODED, **NO_PAST}
    return {name: np.asarray(x) for name, x in inputs.items()}


@pytest.fixture(scope="module")
def greedy():
    tokens = greedy_continuation(MODEL, first_run, PROMPT, COUNT)
    assert len({*PROMPT, *tokens}) > 4
    return tokens


def test_the_branch_that_does_not_run_takes_inputs_of_any_length():
    graph = webnn_graph.convert(MODEL, dynamic=True, stages=True)
    assert_close(webnn_graph.run(graph, first_run(PROMPT)), reference(MODEL, first_run(PROMPT)))


@pytest.mark.parametrize("name", ["m.js", "m.webnn"])
def test_each_weight_is_stored_once(name, tmp_path):
    webnn_graph.convert(MODEL, tmp_path / name, dynamic=True, stages=True, target="webnn")
    stored = json.loads((tmp_path / "m.manifest.json").read_text())["tensors"]
    assert sorted(x["shape"] for x in stored.values()) == [[8, 8], [8, 30], [30, 8]]


def test_python_generates(greedy):
    graph = webnn_graph.convert(MODEL, dynamic=True, stages=True)
    tokens = webnn_graph.generate(graph, PROMPT, max_tokens=COUNT, inputs={"encoded": ENCODED})
    assert list(tokens) == greedy


@needs_browser
@steady_clock()
def test_the_module_generates_with_a_graph_for_each_branch(greedy, tmp_path):
    webnn_graph.convert(MODEL, tmp_path / "m.js", dynamic=True)
    script = """async ([url, prompt, maxTokens, data]) => {
        const model = await (await import(url)).load();
        const inputs = { encoded: { data, shape: [1, 5, 8] } };
        const generate = () => Array.fromAsync(model.generate(prompt, { maxTokens, inputs }));
        const result = [await generate(), await generate(), model.graphsBuilt];
        await model.destroy();
        return result;
    }"""
    browser = shared_browser()
    request = [browser.url(tmp_path / "m.js"), PROMPT, COUNT, ENCODED.ravel().tolist()]
    assert browser.evaluate(script, request) == [greedy, greedy, 2]
