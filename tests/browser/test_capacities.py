"""The module pads by itself: few builds for many sizes, caches on the device, and `generate`."""

import json

import numpy as np
import pytest

import webnn_graph
from support.browser import BrowserError, needs_browser, shared_browser, steady_clock
from support.decoder import (
    POSITIONS,
    decoder_inputs,
    greedy_continuation,
    greedy_tokens,
    tiny_decoder,
)
from support.models import assert_close, assert_each_close, parse, random_inputs, reference

pytestmark = needs_browser

ENCODER = """(float[batch, length, 9] x) => (y) {
    h = MatMul(x, w) t = Transpose<perm=[0, 2, 1]>(h) s = MatMul(h, t)
    p = Softmax(s) y = MatMul(p, h)
}"""
PROMPT = [3, 1, 4, 1, 5, 9, 2]
PRELUDE = """
    const m = await import(url);
    const feed = (n) => ({ x: { shape: [1, n, 9], data: Array(n * 9).fill(1) } });
    const all = (tokens) => Array.fromAsync(tokens);
"""


def encoder():
    return parse(ENCODER, w=np.random.default_rng(0).standard_normal((9, 9), "f4") / 3)


@pytest.fixture
def page(tmp_path):
    """Converts a model, and evaluates statements that see its module as `m`."""

    def evaluate(model, body, **options):
        webnn_graph.convert(model, tmp_path / "m.js", **{"dynamic": True} | options)
        function = f"async (url) => {{ {PRELUDE} {body} }}"
        return shared_browser().evaluate(function, shared_browser().url(tmp_path / "m.js"))

    return evaluate


def test_mixed_sizes_give_true_shapes_and_right_values(tmp_path):
    webnn_graph.convert(encoder(), tmp_path / "m.js", dynamic=True)
    sizes = (1, 5), (1, 9), (2, 3), (3, 7), (1, 1), (2, 40), (1, 0), (1, 33)
    runs = [random_inputs(encoder(), batch=batch, length=length) for batch, length in sizes]
    results = shared_browser().run_each(tmp_path / "m.js", runs, maxGraphs=4)
    assert_each_close(results, encoder(), runs)


@steady_clock()
def test_a_hundred_sizes_take_few_builds_and_one_size_takes_one(page):
    body = """
        const [mixed, single] = [await m.load(), await m.load()];
        for (let i = 0; i < 100; i++) {
            await mixed.run(feed(1 + ((i * 37 + 20) % 100)));
            await single.run(feed(17));
        }
        return [mixed.graphsBuilt, single.graphsBuilt];
    """
    mixed, single = page(encoder(), body)
    assert mixed <= 6 and single == 1


@pytest.mark.parametrize(("run_time", "capacity"), [(0.001, 256), (1000, 128)])
def test_headroom_is_given_only_where_it_is_cheap_beside_a_build(page, run_time, capacity):
    body = """
        const { input } = MLGraphBuilder.prototype, lengths = [];
        MLGraphBuilder.prototype.input = function (name, descriptor) {
            if (name === "x") lengths.push(descriptor.shape[1]);
            return input.call(this, name, descriptor);
        };
        try {
            const model = await m.load();
            for (const n of [50, 100]) await model.run(feed(n));
            return lengths;
        } finally { MLGraphBuilder.prototype.input = input; }
    """
    with steady_clock(run_time):
        assert page(encoder(), body) == [50, capacity]


@steady_clock()
def test_fixed_capacities_are_the_only_ones(page):
    body = """
        const model = await m.load();
        const built = [];
        for (const n of [3, 8, 1, 9, 30, 2]) {
            await model.run(feed(n));
            built.push(model.graphsBuilt);
        }
        return [built, await model.run(feed(33)).catch((error) => error.name)];
    """
    options = {"dynamic": False, "pad_dims": {"length": [8, 32]}}
    assert page(encoder(), body, **options) == [[1, 1, 1, 2, 2, 2], "RangeError"]


@steady_clock()
def test_graphs_stay_within_the_budget(page):
    body = """
        const destroy = MLGraph.prototype.destroy;
        let destroyed = 0;
        MLGraph.prototype.destroy = function () { destroyed++; destroy.call(this); };
        try {
            const model = await m.load({ maxBytes: 1 });
            for (const n of [2, 5, 50, 500]) await model.run(feed(n));
            return [model.graphsBuilt, destroyed];
        } finally { MLGraph.prototype.destroy = destroy; }
    """
    assert page(encoder(), body) == [4, 3]


def test_a_kept_output_has_its_true_shape_and_passes_to_another_model(page):
    shape, length, same = page(
        encoder(),
        """
        const [a, b] = [await m.load(), await m.load()];
        await a.run(feed(2));
        const { y } = await a.run(feed(5), { keep: ["y"] });
        const onHost = await a.read(y);
        const results = [await b.run({ x: y }), await b.run({ x: onHost })];
        const bytes = (await a.context.readTensor(y)).byteLength;
        return [y.shape, bytes / 4, String(results[0].y.data) === String(results[1].y.data)];
        """,
    )
    assert (shape, length, same) == ([1, 5, 9], 45, True)


LOOP = """
    const model = await m.load();
    const names = m.describe({ batch_size: 1, sequence_length: 1, past_sequence_length: 0 })
        .inputs.map((port) => port.onnxName).filter((name) => name.startsWith("past"));
    const keep = names.map((name) => name.replace("past_key_values", "present"));
    const row = (data) => ({ data, shape: [1, data.length] });
    let past = names.map(() => ({ data: [], shape: [1, 2, 0, 4] }));
    const tokens = [];
    for (let fresh = PROMPT; tokens.length < 40; fresh = tokens.slice(-1)) {
        const seen = past[0].shape[2];
        const outputs = await model.run({
            input_ids: row(fresh),
            position_ids: row(fresh.map((_, i) => seen + i)),
            attention_mask: row(Array(seen + fresh.length).fill(1)),
            ...Object.fromEntries(names.map((name, i) => [name, past[i]])),
        }, { keep: KEEP });
        model.release(...past);
        past = keep.map((name) => outputs[name]);
        const logits = [...outputs.logits.data.slice(-50)];
        tokens.push(logits.indexOf(Math.max(...logits)));
    }
    const { shape, data } = await model.read(past[0]);
    return [tokens, model.graphsBuilt, shape, [...data]];
"""


@pytest.mark.parametrize("keep", ["keep", "[]"])
@steady_clock()
def test_the_plain_loop_builds_no_graph_for_each_token(page, keep):
    body = LOOP.replace("PROMPT", str(PROMPT)).replace("KEEP", keep)
    tokens, builds, shape, keys = page(tiny_decoder(), body)
    assert tokens == greedy_tokens(PROMPT, 40) and builds <= 3
    text = np.array([PROMPT + tokens[:-1]])
    expected = reference(tiny_decoder(), decoder_inputs(1, text.size, 0) | {"input_ids": text})
    assert_close({"keys": np.reshape(keys, shape)}, {"keys": expected["present.0.key"]})


@steady_clock()
def test_a_cache_outgrows_its_capacity(page):
    model = parse("""(float[past, 2] cache, float[1, 2] x) => (present, y) {
        present = Concat<axis=0>(cache, x) y = ReduceSum(present) }""")
    body = """
        const model = await m.load();
        let [cache, y] = [{ data: [], shape: [0, 2] }];
        for (let i = 0; i < 300; i++) {
            const outputs = await model.run({ cache, x: [i, 1] }, { keep: ["present"] });
            model.release(cache);
            ({ present: cache, y } = outputs);
        }
        return [cache.shape, y.data[0], model.graphsBuilt];
    """
    assert page(model, body) == [[300, 2], sum(range(300)) + 300, 2]


@steady_clock()
def test_generate_gives_the_greedy_tokens_and_continues_a_conversation(page):
    first = greedy_tokens(PROMPT, 10)
    texts = [[*PROMPT, *first, *range(25)], [*PROMPT[:4], 6], list(range(45)), list(range(9, 50))]
    body = f"""
        const model = await m.load();
        const results = [await all(model.generate({PROMPT}, {{ maxTokens: 10 }}))];
        const builds = model.graphsBuilt;
        for (const text of {texts}) {{
            results.push(await all(model.generate(text, {{ maxTokens: 5 }})));
        }}
        return [results, builds];
    """
    results, builds = page(tiny_decoder(), body)
    assert results == [first, *(greedy_tokens(text, 5) for text in texts)] and builds == 1


def test_generate_stops_samples_and_aborts(page):
    expected = greedy_tokens(PROMPT, 6)
    body = f"""
        const model = await m.load();
        const tokens = (options) => all(model.generate({PROMPT}, {{ maxTokens: 12, ...options }}));
        const controller = new AbortController();
        const aborted = model.generate({PROMPT}, {{ signal: controller.signal }});
        await aborted.next();
        controller.abort();
        return [
            await tokens({{ stopTokens: [{expected[-1]}] }}),
            await tokens({{ topK: 1, temperature: 9, maxTokens: 6 }}),
            await tokens({{ topP: 1e-6, maxTokens: 6 }}),
            await tokens({{ maxTokens: undefined }}),
            await Promise.all([1, 1, 2].map((seed) => tokens({{ temperature: 3, seed }}))),
            await aborted.next().catch((error) => error.name),
        ];
    """
    options = {"max_dims": {"past_sequence_length": 20}}
    stopped, top_k, top_p, full, seeded, aborted = page(tiny_decoder(), body, **options)
    assert stopped == expected[: expected.index(expected[-1])] and top_k == top_p == expected
    assert len(full) == 22 - len(PROMPT)
    assert seeded[0] == seeded[1] != seeded[2] and aborted == "AbortError"


def test_a_table_of_positions_ends_the_context(page):
    prompt = [1] * (POSITIONS - 2)
    body = f"""
        const model = await m.load();
        const after = (x) => Array.fromAsync(model.generate(x, {{ maxTokens: 9 }}));
        return [await after({prompt}), await after({prompt * 2}).catch((error) => error.name)];
    """
    assert page(tiny_decoder(), body) == [greedy_tokens(prompt, 3), "RangeError"]


def test_generate_takes_further_inputs(page):
    model = parse(
        """(int64[1, new] ids, float[1, past, 4] cache, float[1, frames, 4] heard)
        => (logits, present) {
            words = Gather(table, ids) present = Concat<axis=1>(cache, words)
            said = ReduceSum(present, one) context = ReduceMean(heard, one)
            mixed = Add(said, context) logits = Sin(mixed)
        }""",
        table=np.random.default_rng(0).standard_normal((4, 4), "f4"),
        one=[1],
    )
    heard = random_inputs(model, new=1, past=0, frames=3)
    expected = greedy_continuation(model, lambda text: heard | {"ids": np.array([text])}, [2], 8)
    inputs = json.dumps({"heard": {"shape": [1, 3, 4], "data": heard["heard"].ravel().tolist()}})
    body = f"return all((await m.load()).generate([2], {{ maxTokens: 8, inputs: {inputs} }}));"
    assert page(model, body) == expected
    with pytest.raises(BrowserError, match='"heard" is missing'):
        page(model, "await all((await m.load()).generate([2]))")
