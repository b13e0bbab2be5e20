"""Without WebNN, or where it cannot build, a module gives the same from ONNX Runtime Web."""

import shutil

import numpy as np
import onnx
import pytest

import webnn_graph
from support.arrays import floats, integers
from support.browser import browser_without_webnn, needs_browser, shared_browser
from support.decoder import greedy_tokens, tiny_decoder
from support.models import assert_close, assert_each_close, parse, random_inputs, reference
from support.site import Site
from support.staged import STAGED
from support.visitors import RUNTIME, evaluate, needs_packages, run_each

pytestmark = [needs_browser, needs_packages]
DENSE = parse("(float[n, 64] x) => (y) { a = MatMul(x, w) y = Tanh(a) }", w=floats(64, 64) / 8)
TABLE = parse("(int64[n] x) => (y) { y = Gather(w, x) }", w=floats(100, 64))
FOUR_BITS = parse(
    """(float[n, 64] x) => (y) {
        y = com.microsoft.MatMulNBits<K = 64, N = 96, bits = 4, block_size = 32>(x, w, s) }""",
    w=integers(0, 255, 96, 2, 16, dtype="uint8"),
    s=floats(192) / 8,
)
UINT4 = parse(
    "(float[n, 64] x) => (y) { d = DequantizeLinear(w, s) y = MatMul(x, d) }", s=np.float32(0.1)
)
UINT4.graph.initializer.append(
    onnx.helper.make_tensor("w", onnx.TensorProto.UINT4, [64, 96], integers(0, 15, 64 * 96))
)
TYPES = parse(
    """(float16[n] h, bool[n] b, int64[n] i) => (g, c, j, i) {
        g = Neg(h)  c = Not(b)  j = Mul(i, i) }"""
)
SMALL_CONSTANTS = "extends: chromium\nmax_constant_bytes: 10000\n"
# Makes WebNN refuse to build while `isBroken`.
BREAKABLE = """const { tanh } = MLGraphBuilder.prototype;
    let isBroken = true;
    MLGraphBuilder.prototype.tanh = function (x) {
        if (isBroken) throw new TypeError("Failed to execute 'tanh'");
        return tanh.call(this, x);
    };
    try { BODY } finally { MLGraphBuilder.prototype.tanh = tanh; }"""
ONES = "const ones = (n) => ({ x: { shape: [n, 64], data: Array(n * 64).fill(1) } });"


def convert(model, folder, **options):
    webnn_graph.convert(model, folder / "m.js", **{"dynamic": True, "fallback": True} | options)
    return folder / "m.js"


def repeated(times):
    """The first output of DENSE, after it has been applied so often to ones."""
    x = np.ones((1, 64), "f4")
    for _ in range(times):
        x = reference(DENSE, {"x": x})["y"]
    return pytest.approx(x[0, 0], abs=1e-4)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (DENSE, {"shard_size": 0.005}),
        (DENSE, {"weights": "w.safetensors"}),
        (
            DENSE,
            {
                "pipeline": [
                    "bind-dimensions",
                    "propagate-shapes",
                    "check-static",
                    "lower",
                    "legalize",
                ]
            },
        ),
        (TABLE, {"target": "small.yaml"}),
        (FOUR_BITS, {}),
        (FOUR_BITS, {"target": "small.yaml"}),
        (UINT4, {}),
        (TYPES, {}),
    ],
    ids=["shards", "safetensors", "no pass", "split", "4 bits", "4 bits split", "uint4", "types"],
)
def test_the_graph_reads_the_modules_weights(model, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.yaml").write_text(SMALL_CONSTANTS)
    runs = [random_inputs(model, n=n) for n in (3, 0, 5)]
    results = run_each("wasm", convert(model, tmp_path, **options), runs)
    assert_each_close(results, model, runs)
    graph = onnx.load(tmp_path / "m.fallback.onnx", load_external_data=False).graph
    assert sum(len(x.raw_data) for x in graph.initializer) < 1024


def test_inline_weights_go_into_the_graph(tmp_path):
    inputs = random_inputs(DENSE, n=2)
    [outputs] = run_each("wasm", convert(DENSE, tmp_path, inline_weights=True), [inputs])
    assert_close(outputs, reference(DENSE, inputs))


def test_the_cures_for_chromium_stay_out_of_the_graph(tmp_path):
    convert(parse("(float[n] x) => (y) { r = Sqrt(x) y = Log(r) }"), tmp_path)
    nodes = onnx.load(tmp_path / "m.fallback.onnx").graph.node
    assert [x.op_type for x in nodes] == ["Sqrt", "Log"]


@pytest.mark.parametrize("compress", ["float16", "int8", "int4"])
def test_compressed_weights_give_what_they_give_on_webnn(compress, tmp_path):
    module, runs = convert(DENSE, tmp_path, compress=compress), [random_inputs(DENSE, n=3)]
    assert_close(*(run_each(backend, module, runs)[0] for backend in ("wasm", "webnn")))
    assert (tmp_path / "m.fallback.onnx").stat().st_size < 2000


def test_integer_layers_stay_within_their_rounding(tmp_path):
    samples = [random_inputs(DENSE, seed, n=8) for seed in range(4)]
    module = convert(DENSE, tmp_path, compress="int8", calibration=samples)
    assert_close(run_each("wasm", module, samples[:1])[0], reference(DENSE, samples[0]), 0.1)
    graph = onnx.load(tmp_path / "m.fallback.onnx", load_external_data=False).graph
    assert "QuantizeLinear" in {x.op_type for x in graph.node}
    assert sum(len(x.raw_data) for x in graph.initializer) < 2000


def test_a_dump_keeps_the_copy(tmp_path):
    model = parse("(float[n] x) => (y) { y = Sqrt(x) }")
    convert(model, tmp_path, dump_ir=tmp_path / "dumps", verify_each=True)
    last = webnn_graph.load(max((tmp_path / "dumps").glob("*.ir")))
    assert [node.op for node in last.fallback] == ["webnn.sqrt"]
    assert len(last) > 1


@pytest.mark.parametrize("name", STAGED)
def test_a_program_runs_each_stage_on_it(name, tmp_path):
    model, runs = STAGED[name]
    assert_each_close(run_each("wasm", convert(model, tmp_path), runs), model, runs)


@pytest.mark.parametrize("backend", ["wasm", "webgpu", "webnn"])
def test_generation_gives_the_likeliest_tokens(backend, tmp_path):
    prompts = [[1, 2, 3, 4], [1, 2, 5]]  # the second cuts the first one's caches short
    body = """const model = await load(), texts = [];
        for (const x of argument)
            texts.push(await Array.fromAsync(model.generate(x, { maxTokens: 5 })));
        return [model.backend, texts];"""
    found = evaluate(backend, convert(tiny_decoder(), tmp_path), body, prompts)
    assert found == [backend, [greedy_tokens(x, 5) for x in prompts]]


def test_kept_outputs_are_fed_read_and_released(tmp_path):
    body = """const model = await load();
        const { y } = await model.run(ones(2), { keep: ["y"] });
        const next = await model.run({ x: y });
        const results = [y.shape, (await model.read(y)).data[0], next.y.data[0]];
        await model.release(y);
        return results;"""
    assert evaluate("wasm", convert(DENSE, tmp_path), ONES + body) == [
        [2, 64],
        *map(repeated, [1, 2]),
    ]


def test_modules_that_load_at_once_keep_their_own_weights(tmp_path):
    for n in 2, 3:
        model = parse("(float[512] x) => (y) { y = Mul(x, w) }", w=np.full(512, n, "f4"))
        convert(model, tmp_path / str(n))
    (tmp_path / "both.js").write_text(
        'export * as a from "./2/m.js"; export * as b from "./3/m.js";'
    )
    body = """return Promise.all([m.a, m.b].map(async (x) =>
        (await (await x.load({ fallback })).run({ x: Array(512).fill(1) })).y.data[0]));"""
    assert evaluate("wasm", tmp_path / "both.js", body) == [2, 3]


def test_it_takes_over_at_the_run_that_webnn_cannot_build(tmp_path):
    body = """isBroken = false;
        const model = await load({ maxGraphs: 1 });
        const [small, large] = [await model.run(ones(1), { keep: ["y"] }), ones(8)];
        const before = model.backend;
        isBroken = true;
        const first = (await model.run(large)).y.data[0];
        const fed = (await model.run({ x: small.y })).y.data[0];
        return [before, model.backend, first, fed, (await model.read(small.y)).data[0]];"""
    found = evaluate("webnn", convert(DENSE, tmp_path), ONES + BREAKABLE.replace("BODY", body))
    assert found == ["webnn", "wasm", *map(repeated, [1, 2, 1])]


def test_it_takes_over_while_loading_and_only_if_it_is_given(tmp_path):
    body = "return [(await load()).backend, await failure(m.load())];"
    module = convert(DENSE, tmp_path, dims={"n": 1})
    assert evaluate("webnn", module, BREAKABLE.replace("BODY", body)) == [
        "wasm",
        "Failed to execute 'tanh'",
    ]


def test_webgpu_runs_only_where_the_runtime_is_right_on_it(tmp_path):
    model = parse(
        "(int64[n] i, int64[n] j) => (y) { a = Gather(v, i)  b = Gather(w, j)  y = Add(a, b) }",
        v=floats(99, 64),
        w=floats(2, 64),
    )
    runs = [{"i": np.arange(50, 50 + n), "j": np.arange(n) % 2} for n in (3, 8)]
    module = convert(model, tmp_path)
    assert_each_close(run_each("webgpu", module, runs), model, runs)
    # The default build is wrong for this model.
    body = """const older = () => import(new URL("ort.bundle.min.mjs", runtime));
        return (await load({ fallback: older })).backend;"""
    assert evaluate("webgpu", module, body) == "wasm"


@pytest.mark.parametrize("failing", ["create", "run"])
def test_wasm_takes_over_from_webgpu(failing, tmp_path):
    body = """const ort = await fallback();
        const fail = async () => { throw new Error("no shader"); };
        async function create(bytes, options) {
            const isGpu = options.externalData && options.executionProviders[0] === "webgpu";
            if (isGpu && argument === "create") await fail();
            const session = await ort.InferenceSession.create(bytes, options);
            return isGpu && argument === "run" ? Object.assign(session, { run: fail }) : session;
        }
        const standIn = { ...ort, InferenceSession: { create } };
        const model = await load({ fallback: async () => standIn });
        return [model.backend, (await model.run(ones(1))).y.data[0], model.backend];"""
    found = evaluate("webgpu", convert(DENSE, tmp_path), ONES + body, failing)
    assert found == ["webgpu" if failing == "run" else "wasm", repeated(1), "wasm"]


def test_mistakes_are_named(tmp_path):
    def failure(module, call="load()"):
        return evaluate("wasm", module, f"return failure({call});")

    assert "with --fallback." in failure(convert(DENSE, tmp_path / "plain", fallback=False))
    assert "OnnxBackend" not in (tmp_path / "plain/m.js").read_text()
    module = convert(DENSE, tmp_path)
    assert "WebNN is not available" in failure(module, "m.load()")
    assert "must be () => import(" in failure(module, "load({ fallback: async () => ({}) })")
    shutil.copy(convert(TABLE, tmp_path / "old").with_name("m.fallback.onnx"), tmp_path)
    assert "m.fallback.onnx is damaged or from another conversion" in failure(module)
    with pytest.raises(webnn_graph.Error, match="is for a module"):
        webnn_graph.convert(DENSE, tmp_path / "m.webnn", dynamic=True, fallback=True)


@pytest.mark.parametrize(
    ("browser", "files"),
    [(shared_browser, set()), (browser_without_webnn, {"m.fallback.onnx"})],
    ids=["webnn", "wasm"],
)
def test_a_visitor_downloads_only_what_runs_and_can_then_go_offline(browser, files, tmp_path):
    convert(DENSE, tmp_path)
    (tmp_path / "runtime").symlink_to(RUNTIME.parent)
    visit = f"""async () => {{ {ONES}
        const m = await import("/m.js");
        const model = await m.load({{ fallback: () => import("/runtime/{RUNTIME.name}") }});
        const {{ y }} = await model.run(ones(1));
        await model.weights.stored();
        return y.data[0]; }}"""
    with Site(tmp_path) as site, browser().open() as page:
        page.goto(site.origin)
        assert page.evaluate(visit) == repeated(1)
        names = {name for name, _ in site.requests} - {"", "favicon.ico"}
        own = {x for x in names if not x.startswith("runtime/")}
        assert own == {"m.js", "m.weights", "m.manifest.json", *files}
        assert (own != names) == bool(files)
        page.context.set_offline(True)
        assert page.evaluate("fetch('/m.weights').then(() => 'online', () => 'off')") == "off"
        assert page.evaluate(visit) == repeated(1)
