"""What a loaded model takes and what it holds: its inputs, and its context until that goes."""

import numpy as np
import pytest

import webnn_graph
from support.browser import needs_browser
from support.models import parse
from support.staged import STAGED
from support.visitors import evaluate, needs_packages

pytestmark = [needs_browser, needs_packages]
MODEL = parse(
    """(float[n, 9] x, int64[1] step, float16[1] half, float[k] sized, float[2] unused)
    => (y, size) {
        s = Cast<to = 1>(step)  h = Cast<to = 1>(half)  t = Add(s, h)  a = Add(x, t)  y = Mul(a, w)
        size = Shape(sized) }""",
    w=np.arange(9, dtype="f4"),
)
HELPERS = """
    const x = { shape: [1, 9], data: new Float32Array(9).fill(1) };
    const feeds = { x, step: [1], half: [0.5], sized: { shape: [3], data: [0, 0, 0] } };
    const run = async (model, more) => (await model.run({ ...feeds, ...more })).y.data[2];
    const works = (context) => context.createTensor({ dataType: "int32", shape: [1] })
        .then(() => true, () => false);
    const lose = (context) => (context.destroy(), context.lost);
    // Options that no other test has, so that the context is not shared with those.
    const own = { contextOptions: { label: url } };
"""
on_each_backend = pytest.mark.parametrize("backend", ["webnn", "wasm"])


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    path = tmp_path_factory.mktemp("lifetime") / "m.js"
    webnn_graph.convert(MODEL, path, dynamic=True, fallback=True)
    return path


@pytest.fixture
def page(module):
    return lambda body, backend="webnn": evaluate(backend, module, HELPERS + body)


@on_each_backend
def test_the_tensors_of_other_libraries_are_inputs(page, backend):
    body = """const { Tensor } = await fallback();
        class Transformers { // which wraps a tensor of ONNX Runtime, and has a proxy for indexing
            constructor(inner) {
                this.ort_tensor = inner;
                return new Proxy(this, { get: (self, key) => self[key] });
            }
            get dims() { return this.ort_tensor.dims; }
            get data() { return this.ort_tensor.data; }
            dispose() {}
        }
        const model = await load(), step = new Tensor("int64", [2n], [1]);
        return [
            await run(model, { x: { data: x.data, dims: [1, 9] } }),
            await run(model, { x: new Tensor(x.data, [1, 9]), step }),
            await run(model, { step: new Transformers(step) }),
            await run(model, { half: { data: Uint16Array.of(0x4000), dims: [1] } }),
        ];"""
    assert page(body, backend) == [5, 7, 7, 8]


@on_each_backend
def test_runs_that_reuse_memory_disturb_no_other_run_or_result(page, backend):
    body = """const model = await load();
        const filled = (n) => ({ x: { ...x, data: x.data.map(() => n) } });
        const { y: kept } = await model.run({ ...feeds, ...filled(1) }, { keep: ["y"] });
        const chained = await run(model, { x: kept });
        const together = await Promise.all([2, 3, 4].map((n) => run(model, filled(n))));
        return [chained, together, (await model.read(kept)).data[2]];"""
    assert page(body, backend) == [13, [7, 9, 11], 5]


@on_each_backend
def test_an_input_that_is_not_read_is_not_asked_for(page, backend):
    body = """const { sized, ...read } = feeds;
        const { y, size } = await (await load()).run(read, { dims: { k: 4 } });
        return [y.data[2], Number(size.data[0]), await run(await load(), { unused: [1, 2] })];"""
    assert page(body, backend) == [5, 4, 5]


@pytest.mark.parametrize(
    ("backend", "runner"), [("webnn", "m"), ("webnn", "await load()"), ("wasm", "await load()")]
)
def test_run_copies_its_inputs_at_once(page, backend, runner):
    body = f"""const model = {runner};
        return Promise.all([1, 2, 3].map((n) => {{
            x.data.fill(n);
            const result = run(model);
            x.data.fill(NaN);
            return result;
        }}));"""
    assert page(body, backend) == [5, 7, 9]


@on_each_backend
def test_a_destroyed_model_finishes_its_runs_and_refuses_more(page, backend):
    body = """const model = await load(own);
        const [last] = await Promise.all([run(model), model.destroy(), model.destroy()]);
        return [last, model.weights, await failure(run(model))];"""
    assert page(body, backend) == [5, None, "The model was destroyed. Load it again."]


def test_the_shared_context_goes_with_its_last_model(page):
    assert page("""
        const [first, second] = [await load(own), await (await import(`${url}?2`)).load(own)];
        const { context } = first;
        const { y } = await first.run(feeds, { keep: ["y"] });
        await first.destroy();
        const meanwhile = [context === second.context, await run(second, { x: y })];
        await second.destroy();
        return [...meanwhile, await works(context)];
    """) == [True, 13, False]


def test_a_context_of_the_callers_stays(page):
    assert page("""
        const context = await navigator.ml.createContext();
        const model = await load({ context });
        await run(model);
        await model.destroy();
        return works(context);
    """)


def test_after_a_lost_context_the_next_run_rebuilds(page):
    assert page("""
        const model = await load(own), results = [];
        for (let i = 0; i < 3; i++) {
            results.push(await run(model));
            await lose(model.context);
        }
        return [results, model.backend, model.graphsBuilt];
    """) == [[5, 5, 5], "webnn", 3]


def test_a_lost_context_of_the_callers_is_reported(page):
    assert "The context is lost" in page("""
        const model = await load({ context: await navigator.ml.createContext() });
        await lose(model.context);
        return failure(run(model));
    """)


def test_a_program_rebuilds_too_and_frees_the_new_context(tmp_path):
    webnn_graph.convert(STAGED["nonzero"].model, tmp_path / "m.js", dynamic=True)
    body = """const model = await m.load(own);
        const count = async () => (await model.run({ x: { shape: [1, 4], data: [1, 0, 2, 3] } }))
            .y.shape[1];
        const before = await count();
        await lose(model.context);
        const after = await count(), { context } = model;
        await model.destroy();
        return [before, after, await works(context)];"""
    assert evaluate("webnn", tmp_path / "m.js", HELPERS + body) == [3, 3, False]
