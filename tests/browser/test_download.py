"""How a module gets its weights: checked, resumed, in shards, and only once."""

import shutil
import threading

import numpy as np
import pytest
from playwright.sync_api import Error

import webnn_graph
from support.browser import needs_browser, shared_browser
from support.models import parse
from support.site import Site

pytestmark = needs_browser
SIZE = 600  # so that the matrix takes more than one chunk of the digest
RUN = "return run(await m.load());"
WATCH_BUFFERS = """window.buffers = [];
    window.ArrayBuffer = new Proxy(ArrayBuffer, { construct(_, [length]) {
        const buffer = new Uint8Array(length).buffer;
        if (length > 1e6) buffers.push(new WeakRef(buffer));
        return buffer;
    } });"""


@pytest.fixture
def site(tmp_path):
    convert(tmp_path, 1)
    with Site(tmp_path) as site:
        yield site


@pytest.fixture
def page():
    page = shared_browser().open()  # with storage of its own
    yield page
    page.close()


@pytest.fixture
def visit(site, page):
    """Opens the site anew, and evaluates statements that see the module as `m`."""

    def visit(body, module="m.js"):
        page.goto(site.origin)
        site.requests.clear()
        return page.evaluate(f"""async () => {{
            const m = await import("/{module}");
            const x = (n) => ({{ shape: [n, {SIZE}], data: Array(n * {SIZE}).fill(1) }});
            const run = async (model, n = 1) => {{
                const {{ y }} = await model.run({{ x: x(n) }});
                await model.weights.stored();
                return y.data.at(-1);
            }};
            const stored = async () => (await (await caches.open("webnn-graph")).keys()).length;
            {body}
        }}""")

    return visit


def convert(folder, weight, name="m.js", **options):
    """A model whose outputs all equal `weight`."""
    text = f"(float[n, {SIZE}] x) => (y) {{ t = MatMul(x, w) y = Mul(t, b) }}"
    model = parse(text, w=np.eye(SIZE, dtype="f4") * weight, b=np.ones(SIZE, "f4"))
    webnn_graph.convert(model, folder / name, dynamic=True, **options)


def starts(site, name="m.weights"):
    return [start for requested, start in site.requests if requested == name]


@pytest.mark.parametrize("options", [{}, {"shard_size": 0.3}], ids=["whole", "shards"])
def test_a_second_visit_downloads_nothing(site, visit, options):
    convert(site.folder, 2, **options)
    size = (site.folder / "m.weights").stat().st_size
    body = "let last; return [await run(await m.load({ onProgress: (x) => (last = x) })), last];"
    for _ in range(2):
        assert visit(body) == [2, {"loaded": size, "total": size}]
    assert {name for name, _ in site.requests} <= {"m.js", "favicon.ico"}


def test_the_page_checks_tensors_of_any_length(site, visit):
    rng = np.random.default_rng(0)
    tensors = {f"w{n}": rng.integers(0, 256, n, np.uint8) for n in (*range(9, 17), 2**20 + 3)}
    nodes = " ".join(f"y{name} = Add(x, {name})" for name in tensors)
    outputs = ", ".join(f"y{name}" for name in tensors)
    model = parse(f"(uint8[1] x) => ({outputs}) {{ {nodes} }}", **tensors)
    webnn_graph.convert(model, site.folder / "m.js")
    assert visit("return (await m.run({ x: [0] })).yw9.data[8];") == tensors["w9"][8]


def test_the_store_can_be_turned_off(site, visit):
    body = "return [await run(await m.load({ cache: false })), await stored()];"
    assert visit(body) == [1, 0]
    visit(RUN)
    assert visit(body) == [1, 1]
    assert starts(site) == [0]


@pytest.mark.parametrize(
    "obstacle",
    [
        "Object.defineProperty(window, 'caches', { get() { throw new Error('forbidden'); } });",
        "Cache.prototype.put = async () => { throw new DOMException('', 'QuotaExceededError'); };",
        "delete Crypto.prototype.subtle; delete window.caches;",
    ],
    ids=["forbidden", "full", "insecure"],
)
def test_a_store_that_fails_is_no_error(visit, obstacle):
    assert visit(obstacle + RUN) == 1


def test_a_result_does_not_wait_for_the_store(visit):
    body = "return (await (await m.load()).run({ x: x(1) })).y.data[0];"
    assert visit("Cache.prototype.put = () => new Promise(() => {});" + body) == 1


def test_stored_weights_serve_a_page_that_is_offline(visit, page):
    visit("window.again = async () => run(await m.load(), 3);" + RUN)
    page.context.set_offline(True)
    assert page.evaluate("again()") == 1
    with pytest.raises(Error, match="Cannot download"):
        page.evaluate("window.setTimeout = (x) => x(); caches.delete('webnn-graph').then(again)")


def test_new_weights_evict_only_their_own_models(site, visit):
    convert(site.folder, 5, "other.js")
    body = "return [await run(await m.load({})), await stored()];".format
    assert visit(body(""), "other.js") == [5, 1]
    assert visit(body("")) == [1, 2]
    convert(site.folder, 2, weights=site.folder / "m-3f9a.weights")  # as a bundler would name it
    assert visit(body("")) == [2, 2]
    convert(site.folder, 3)
    assert visit(body("{ cache: 'twin' }")) == [3, 3]


def test_the_browsers_own_cache_does_not_bring_old_weights(site, visit):
    site.cache_control = "max-age=3600"
    visit(RUN)
    convert(site.folder, 2)
    assert visit(RUN, "m.js?2") == 2


@pytest.mark.parametrize("cache", ["true", "false"])
def test_the_weights_leave_memory_and_serve_later_graphs(visit, page, cache):
    visit(f"""{WATCH_BUFFERS}
        window.model = await m.load({{ dims: {{ n: 1 }}, cache: {cache} }});
        await model.weights.stored();
        window.run = run;
    """)
    page.request_gc()
    assert page.evaluate("buffers.map((x) => !!x.deref())") == [False]
    assert page.evaluate("caches.delete('webnn-graph').then(() => run(model, 7))") == 1
    assert page.evaluate("""[model.graphsBuilt, new Float32Array(model.weights.getData("b"))[0],
        new TextDecoder().decode(model.weights.buffer.slice(0, 4))]""") == [2, 1, "WGWT"]


def test_the_download_waits_for_the_first_build_but_not_for_a_destroyed_model(visit, page):
    visit(WATCH_BUFFERS + "window.model = await m.load(); await model.weights.stored();")
    for is_held in True, False:
        page.request_gc()
        assert page.evaluate("buffers.map((x) => !!x.deref())") == [is_held]
        page.evaluate("model.destroy()")


@pytest.mark.parametrize(
    "stale", [["m.weights"], ["m.manifest.json"], ["m.weights", "m.manifest.json"]]
)
def test_files_of_another_conversion_are_refused(site, visit, stale):
    convert(site.folder / "old", 2)
    for name in stale:
        shutil.copy(site.folder / "old" / name, site.folder)
    with pytest.raises(Error, match=f"{site.origin}/{stale[-1]} is damaged or from another"):
        visit(RUN)


def test_damaged_weights_are_refused_and_not_stored(site, visit):
    path = site.folder / "m.weights"
    path.write_bytes(path.read_bytes()[:-1] + b"\1")
    with pytest.raises(Error, match=r"m\.weights is damaged"):
        visit(RUN)
    assert visit("return stored();") == 0


@pytest.mark.parametrize(
    "weights",
    [
        "await m.WeightsFile.open(...urls)",
        "new m.WeightsFile(await (await fetch(urls[0])).arrayBuffer(), "
        "{ tensors: (await (await fetch(urls[1])).json()).tensors })",
    ],
    ids=["opened", "constructed"],
)
def test_build_graph_checks_the_weights_it_is_given(site, visit, weights):
    convert(site.folder, 2, "old.js")
    body = f"""const urls = ["/STEM.weights", "/STEM.manifest.json"];
        const context = await navigator.ml.createContext();
        return (await m.buildGraph(context, {weights}, {{ n: 1 }})) instanceof MLGraph;"""
    assert visit(body.replace("STEM", "m"))
    with pytest.raises(Error, match="from another conversion"):
        visit(body.replace("STEM", "old"))


def test_weights_that_are_cut_short_are_refused(site, visit):
    path = site.folder / "m.weights"
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(Error, match=r"m\.weights has 1000 bytes, but its manifest needs"):
        visit("await m.load({ dims: { n: 1 } })")


@pytest.mark.parametrize("knows_ranges", [True, False])
def test_a_dropped_connection_resumes(site, visit, knows_ranges):
    site.knows_ranges = knows_ranges
    site.limit = lambda name, _: 500_000 if len(starts(site)) in (1, 2) else None
    site.may_drop.clear()  # the browser discards what the page has not read by then
    assert visit("return run(await m.load({ onProgress: () => fetch('/drop') }));") == 1
    assert len(starts(site)) == 3
    assert starts(site)[-1] > 0


def test_a_download_that_keeps_failing_names_its_url(site, visit):
    site.limit = lambda name, _: 0 if name == "m.weights" else None
    with pytest.raises(Error, match=rf"Cannot download {site.origin}/m\.weights"):
        visit("window.setTimeout = (action) => action();" + RUN)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            """const stopper = new AbortController();
            const onProgress = () => stopper.abort(new Error("enough"));
            await m.load({ signal: stopper.signal, onProgress, dims: { n: 1 } });""",
            "enough",
        ),
        ("await m.load({ dims: { n: -1 } });", "must be a whole number"),
    ],
    ids=["aborted", "failed"],
)
def test_a_load_that_ends_stops_downloading(site, visit, body, message):
    site.stalls, site.limit = True, lambda name, _: 1000 if name == "m.weights" else None
    with pytest.raises(Error, match=message):
        visit(body)
    assert site.hung_up.wait(20)


def test_an_aborted_signal_stops_a_load_from_the_store_too(visit):
    visit(RUN)
    with pytest.raises(Error, match="AbortError"):
        visit("await m.load({ signal: AbortSignal.abort() });")


def test_shards_load_side_by_side_and_a_missing_one_is_named(site, visit):
    convert(site.folder, 2, shard_size=0.5)
    all_asked = threading.Barrier(3, timeout=20)
    site.limit = lambda name, _: None if ".weights." not in name else all_asked.wait() + 10**6
    body = "return run(await m.load({ weightsUrl: '/m.weights?v=2', cache: false }));"
    assert visit(body) == 2
    site.limit = lambda *_: None
    (site.folder / "m.weights.002").unlink()
    with pytest.raises(Error, match=r"m\.weights\.002: HTTP 404"):
        visit(RUN)
