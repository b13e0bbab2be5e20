"""A module with host steps gives what ONNX Runtime gives."""

import numpy as np
import pytest

import webnn_graph
from support.browser import needs_browser, shared_browser, steady_clock
from support.models import assert_each_close, reference
from support.staged import REWRITTEN, STAGED

pytestmark = needs_browser
CASES = REWRITTEN | STAGED


@pytest.mark.parametrize("name", CASES)
def test_a_module_is_right_at_each_size(name, tmp_path):
    model, runs = CASES[name]
    webnn_graph.convert(model, tmp_path / "m.js", dynamic=True)
    runs = [*runs, runs[0]]  # the first size gets an exact graph, and later ones a padded one
    results = shared_browser().run_each(tmp_path / "m.js", runs)
    assert_each_close(results, model, runs)


def in_page(name, body, folder):
    """Evaluates statements that see the module as `m`, and `model` loaded from it."""
    webnn_graph.convert(CASES[name].model, folder / "m.js", dynamic=True)
    script = f"""async (url) => {{
        const m = await import(url), model = await m.load();
        const vector = (...data) => ({{ data, shape: [data.length] }});
        try {{ {body} }} finally {{ await model.destroy(); }}
    }}"""
    return shared_browser().evaluate(script, shared_browser().url(folder / "m.js"))


@steady_clock()
def test_new_output_lengths_build_nothing(tmp_path):
    body = """
        for (const length of [90, 100]) await model.run({ x: vector(length) });
        const built = model.graphsBuilt, lengths = [];
        for (let n = 101; n < 110; n++) {
            lengths.push((await model.run({ x: vector(n) })).y.shape[0]);
        }
        return [lengths, model.graphsBuilt - built];"""
    assert in_page("frames from durations", body, tmp_path) == [list(range(101, 110)), 0]


@steady_clock()
def test_runs_reuse_their_tensors_and_can_keep_outputs(tmp_path):
    body = """
        let made = 0;
        const { context } = model, create = context.createTensor;
        context.createTensor = (descriptor) => (made++, create.call(context, descriptor));
        const counts = [];
        let results;
        for (let i = 0; i < 4; i++) {
            const kept = await model.run({ x: vector(1, -4), trips: [3] }, { keep: ["y", "same"] });
            results = await Promise.all([kept.y, kept.same].map((x) => model.read(x)));
            await model.release(kept.y, kept.same);
            counts.push(made);
        }
        delete context.createTensor;
        return [results.map((x) => [...x.data]), counts[3] - counts[2]];"""
    model = CASES["a branch in a loop"].model
    y = reference(model, {"x": np.float32([1, -4]), "trips": np.array(3)})["y"]
    assert in_page("a branch in a loop", body, tmp_path) == [[y.tolist(), [1, -4]], 0]


def test_what_only_a_run_can_tell(tmp_path):
    body = """
        const failure = (work) => work.then(() => "no error", (error) => error.message);
        return [
            m.describe({ k: 2 }).outputs[0].shape,
            await failure(m.buildGraph(model.context, null, { k: 2 })),
            await failure(model.run({ x: vector(1e7) })),
        ];"""
    shape, one_graph, too_long = in_page("frames from durations", body, tmp_path)
    assert shape == [None]
    assert "several graphs" in one_graph
    assert "host.sizes 'r'" in too_long and '"data_length"' in too_long
    text = (tmp_path / "m.js").read_text()
    assert "function hostSizes" in text and "hostLoop" not in text
