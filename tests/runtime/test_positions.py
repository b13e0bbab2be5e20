"""`generate` ends where ONNX Runtime would run off the model's table of positions."""

from contextlib import suppress
from functools import cache
from itertools import product

import numpy as np
import onnxruntime
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

import webnn_graph
from support.arrays import normal
from support.browser import needs_browser, shared_browser
from support.models import parse

ROWS, PROMPT, LONGEST = 12, [3, 2, 4], 30
LOOKUP = "places = Gather(table, rows)"
NEWEST = "from_end = Neg(new)  rows = Slice(counted, from_end, end, second)"
BY_CACHE = "first = Squeeze(old)  last = Squeeze(all)  counted = Range(first, last, one)"
POSITIONS = {
    "input": "places = Gather(table, position_ids)",
    "input and offset": f"rows = Add(position_ids, two)  {LOOKUP}",
    "running sum of the mask": f"counted = CumSum(attention_mask, one)  {NEWEST}  {LOOKUP}",
    "cache": f"{BY_CACHE}  rows = Add(counted, two)  {LOOKUP}",
    "tokens that are not padding": f"""
        is_padding = Equal(input_ids, zero)  is_word = Not(is_padding)
        flags = Cast<to = 7>(is_word)  sums = CumSum(flags, one)
        counted = Add(sums, old)  rows = Mul(counted, flags)  {LOOKUP}""",
    "elements": """
        columns = Unsqueeze(position_ids, third)  rows = Tile(columns, widths)
        batch = Shape<end = 1>(input_ids)  times = Concat<axis = 0>(batch, second, second)
        wide = Unsqueeze(table, start)  tables = Tile(wide, times)
        places = GatherElements<axis = 1>(tables, rows)""",
    "sliced table": "cut = Slice(table, start, all)  places = Gather(cut, position_ids)",
    "the model's own clamp": f"rows = Clip(position_ids, least, most)  {LOOKUP}",
}
CONSTANTS = {
    **{"zero": 0, "one": 1, "two": 2, "least": -ROWS, "most": ROWS - 1},
    **{"start": [0], "second": [1], "third": [2], "end": [2**31], "widths": [1, 1, 8]},
    **{"table": normal(ROWS, 8), "embedding": normal(30, 8), "head": normal(8, 30)},
}
INPUTS = """int64[batch, length] input_ids, int64[batch, "past + length"] attention_mask,
    int64[batch, length] position_ids, float[batch, past, 8] keys"""
BODY = """
    new = Shape<start = 1>(input_ids)  old = Shape<start = 1, end = 2>(keys)  all = Add(old, new)
    {}
    words = Gather(embedding, input_ids)  hidden = Add(words, places)
    grown = Concat<axis = 1>(keys, hidden)  mean = ReduceMean(grown, second)
    mixed = Mul(hidden, mean)  scores = MatMul(mixed, head)"""


def decoder(kind, is_merged=False):
    body = BODY.format(POSITIONS[kind])
    if not is_merged:
        return parse(f"({INPUTS}) => (scores, grown) {{ {body} }}", **CONSTANTS)
    first = body.replace("Concat<axis = 1>(keys, hidden)", "Identity(hidden)")
    first = first.replace("Shape<start = 1, end = 2>(keys)", "Identity(start)")
    return parse(
        f"""({INPUTS}, bool[1] use_cache_branch) => (logits, present) {{
            logits, present = If(use_cache_branch) <
                then_branch = t () => (scores, grown) {{ {body} }},
                else_branch = e () => (scores, grown) {{ {first} }}> }}""",
        **CONSTANTS,
    )


@cache
def tokens_until_failure(kind):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(decoder(kind).SerializeToString(), options)
    text = list(PROMPT)
    with suppress(Fail, InvalidArgument):
        while len(text) < LONGEST:
            ids = np.array([text])
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "keys": normal(1, 0, 8),
            }
            inputs["position_ids"] = np.arange(len(text))[None]
            text.append(int(session.run(["scores"], inputs)[0][0, -1].argmax()))
    assert 0 not in text and (len(text) == LONGEST) == ("clamp" in kind)
    return text[len(PROMPT) :]


def generated(graph, prompt=PROMPT):
    return list(webnn_graph.generate(graph, prompt, max_tokens=LONGEST - len(prompt)))


FORMS = {
    "webnn": {"dynamic": True, "target": "webnn"},
    "rustnn": {"dynamic": True, "target": "rustnn"},
    "chromium": {"dynamic": True, "target": "chromium", "optimize": True},
    "padded": {"pad_dims": {"length": 4, "past": 40}},
}
REFUSED = "sliced table", "rustnn"  # it has no size `min(rows, past + length)`


@pytest.mark.parametrize(("kind", "form"), [x for x in product(POSITIONS, FORMS) if x != REFUSED])
def test_it_ends_where_onnx_runtime_fails(kind, form, tmp_path):
    path = tmp_path / ("m.ir" if form == "chromium" else "m.webnn")
    webnn_graph.convert(decoder(kind), path, **FORMS[form])
    assert generated(path) == tokens_until_failure(kind)


def test_a_prompt_is_refused_that_passes_the_table_in_its_last_chunk():
    graph = webnn_graph.convert(decoder("input"), dynamic=True, max_dims={"past": 4})
    assert len(generated(graph, [2] * ROWS)) == 1
    with pytest.raises(webnn_graph.Error, match=f"Give at most {ROWS}"):
        generated(graph, [2] * (ROWS + 1))


@pytest.mark.parametrize("kind", ["cache", "tokens that are not padding"])
def test_a_merged_decoder_ends_there_too(kind):
    graph = webnn_graph.convert(decoder(kind, is_merged=True), dynamic=True, stages=True)
    assert generated(graph) == tokens_until_failure(kind)


@needs_browser
@pytest.mark.parametrize(("kind", "is_merged"), [("cache", True), ("elements", False)])
def test_the_module_ends_there_too(kind, is_merged, tmp_path):
    webnn_graph.convert(decoder(kind, is_merged), tmp_path / "m.js", dynamic=True)
    script = """async ([url, prompt]) => {
        const model = await (await import(url)).load({ cache: false });
        const tokens = await Array.fromAsync(model.generate(prompt, { maxTokens: 30 }));
        await model.destroy();
        return tokens;
    }"""
    browser = shared_browser()
    tokens = browser.evaluate(script, [browser.url(tmp_path / "m.js"), PROMPT])
    assert tokens == tokens_until_failure(kind)
