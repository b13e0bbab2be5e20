"""Decoders around GroupQueryAttention, with the interface of ONNX Runtime's model builder."""

import numpy as np
import pytest

import webnn_graph
from support import pywebnn
from support.browser import needs_browser, shared_browser, steady_clock
from support.decoder import greedy_continuation
from support.models import assert_close, assert_each_close, parse, random_inputs, reference
from webnn_graph.runtime import TextGenerator

CACHE = "float[batch, 1, past, head_size]"
ATTENTION = "com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1>"
# A short convolution over time, whose last input is a state.
RECURRENCE = """
    history = Concat<axis = 1>("past.conv", words)
    earlier = Slice(history, first, last, second)
    "present.conv" = Slice(history, last, end, second)
    hidden = Add(words, earlier)"""
PROMPT = [3, 1, 4, 1, 5, 9, 2, 6]
GENERATE = """async ([url, prompts]) => {
    const model = await (await import(url)).load({ cache: false });
    const texts = [];
    for (const x of prompts)
        texts.push(await Array.fromAsync(model.generate(x, { maxTokens: 12 })));
    const built = model.graphsBuilt;
    await model.destroy();
    return [texts, built];
}"""


def decoder(is_hybrid):
    random = np.random.default_rng(1)
    shapes = {"table": (40, 16), "wk": (16, 8), "wv": (16, 8), "head": (16, 40)}
    return parse(
        f"""(int64[batch, length] input_ids, int64[batch, total] attention_mask,
             {CACHE} past_key, {CACHE} past_value {', float[batch, 1, 16] "past.conv"' * is_hybrid})
        => (logits, present_key, present_value {', "present.conv"' * is_hybrid}) {{
            count = ReduceSum(attention_mask, second)
            newest = Sub(count, second)
            lengths = Cast<to = 6>(newest)
            mask_shape = Shape(attention_mask)
            width = Gather(mask_shape, one)
            total_length = Cast<to = 6>(width)
            words = Gather(table, input_ids)
            {RECURRENCE if is_hybrid else "hidden = Identity(words)"}
            k = MatMul(hidden, wk)
            v = MatMul(hidden, wv)
            mixed, present_key, present_value =
                {ATTENTION}(hidden, k, v, past_key, past_value, lengths, total_length)
            both = Add(mixed, hidden)
            logits = MatMul(both, head) }}""",
        **{"one": 1, "first": [0], "second": [1], "last": [-1], "end": [2**31]},
        **{name: random.normal(0, 0.6, x).astype(np.float32) for name, x in shapes.items()},
    )


def greedy_tokens(model, prompt):
    def inputs_for(text):
        inputs = random_inputs(model, batch=1, length=1, total=len(text), past=0, head_size=8)
        zeros = {name: np.zeros_like(x) for name, x in inputs.items()}
        ids = np.array([text])
        return zeros | {"input_ids": ids, "attention_mask": np.ones_like(ids)}

    return greedy_continuation(model, inputs_for, prompt, 12)


def conversation(model):
    """A prompt, one that goes on from its answer, one that goes back, and a long one."""
    prompts = [PROMPT, [*PROMPT, *greedy_tokens(model, PROMPT), 7], [*PROMPT[:5], 8], PROMPT * 17]
    return prompts, [greedy_tokens(model, x) for x in prompts]


@pytest.mark.parametrize("is_hybrid", [False, True])
@pytest.mark.parametrize("options", [{}, {"optimize": True}])
def test_python_generates_the_same_tokens(is_hybrid, options, tmp_path):
    model = decoder(is_hybrid)
    webnn_graph.convert(model, tmp_path / "m.webnn", dynamic=True, target="webnn", **options)
    generator = TextGenerator(webnn_graph.load(tmp_path / "m.webnn"))
    prompts, expected = conversation(model)
    assert [list(generator.generate(x, max_tokens=12)) for x in prompts] == expected


@needs_browser
@pytest.mark.parametrize("is_hybrid", [False, True])
@steady_clock()
def test_the_module_generates_the_same_tokens_with_few_builds(is_hybrid, tmp_path):
    model, browser = decoder(is_hybrid), shared_browser()
    graph = webnn_graph.convert(model, tmp_path / "m.js", dynamic=True)
    assert set(graph.padded.padding.caches) == {"past_key", "past_value"}
    prompts, expected = conversation(model)
    texts, built = browser.evaluate(GENERATE, [browser.url(tmp_path / "m.js"), prompts])
    assert texts == expected
    assert built <= 4


def with_total_as_data(slots):
    return parse(
        f"""(float[1, 1, 16] q, float[1, 1, 8] k, float[1, 1, {slots}, 8] p, int32[1] l, int32 t)
        => (y, present) {{ y, present, v = {ATTENTION}(q, k, k, p, p, l, t) }}"""
    )


def step(model, total):
    lengths = {"l": np.array([total - 1], np.int32), "t": np.array(total, np.int32)}
    return random_inputs(model, past=8) | lengths


@pytest.mark.parametrize("slots", [8, "past"])
@pytest.mark.parametrize(
    "run",
    [
        webnn_graph.run,
        lambda path, inputs: webnn_graph.run(path, inputs, "numpy"),
        pytest.param(pywebnn.run, marks=pywebnn.needs_pywebnn),
    ],
    ids=["onnxruntime", "numpy", "pywebnn"],
)
def test_one_graph_fills_a_preallocated_cache_and_fails_beyond_it(slots, run, tmp_path):
    model, path = with_total_as_data(slots), tmp_path / "m.webnn"
    webnn_graph.convert(model, path, dynamic=True)
    for total in 1, 4, 8:
        assert_close(run(path, step(model, total)), reference(model, step(model, total)))
    with pytest.raises((webnn_graph.Error, pywebnn.PywebnnError), match="exceeds the cache"):
        run(path, step(model, 9))


@needs_browser
@pytest.mark.parametrize("slots", [8, "past"])
def test_a_module_also_lets_that_cache_grow(slots, tmp_path):
    model, path = with_total_as_data(slots), tmp_path / "m.js"
    webnn_graph.convert(model, path, dynamic=True)
    runs = [step(model, total) for total in (1, 4, 8, 9)]
    assert_each_close(shared_browser().run_each(path, runs), model, runs)
    webnn_graph.convert(model, path := tmp_path / "one.js", dynamic=True, stages=False)
    assert_close(shared_browser().run(path, runs[2]), reference(model, runs[2]))
    with pytest.raises(webnn_graph.Error, match="exceeds the cache"):
        shared_browser().run(path, runs[3])
