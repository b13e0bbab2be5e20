"""The viewer as a user meets it, in Chromium and in Firefox."""

import numpy as np
import onnx
import pytest

import webnn_graph
from support.browser import needs_browser
from support.graph_files import emit
from support.graphs import graph_of
from support.models import parse
from support.pages import ChromiumPage, FirefoxPage, needs_firefox
from webnn_graph.cli import main
from webnn_graph.ir import ops

MARKUP = '</script><img src=x onerror="document.title=1">$data <!--'
LAYERS = 16
ROW = 60  # pixels from a box to the one below it, at the first zoom
LAYER = """
    [up{i}] u{i} = MatMul(x{i}, up{i})  [down{i}] d{i} = MatMul(u{i}, down{i})
    [mean{i}] m{i} = ReduceMean<axes=[2]>(d{i})  c{i} = Sub(d{i}, m{i})
    [two{i}] t{i} = Constant<value = float {{2}}>()  p{i} = Pow(c{i}, t{i})
    v{i} = ReduceMean<axes=[2]>(p{i})  e{i} = Add(v{i}, epsilon)  s{i} = Sqrt(e{i})
    x{next} = Div(c{i}, s{i})"""
LOOP = """(float[2, 3] x, int64 trips) => (float[2, 3] y) {
    m = local.Mystery(x)
    [repeat] t = Loop(trips, , m) <body = b (int64 i, bool go, float[2, 3] state) => (bool again, float[2, 3] next) {
        again = Identity(go)
        next = If(go) <
            then_branch = p () => (float[2, 3] u) { u = Softmax(state) },
            else_branch = q () => (float[2, 3] v) { v = Neg(x) }> }>
    y = Relu(t) }"""  # noqa: E501


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """The addresses of an encoder's steps, a refused Loop's, and those of a model in stages."""
    folder = tmp_path_factory.mktemp("viewer")
    weights = {f"up{i}": np.ones((8, 32), "f4") for i in range(LAYERS)}
    weights |= {f"down{i}": np.ones((32, 8), "f4") for i in range(LAYERS)}
    body = "".join(LAYER.format(i=i, next=i + 1) for i in range(LAYERS))
    text = f"""(int64[batch_size, length] ids) => (float[batch_size, length, 8] y) {{
        x0 = Gather(table, ids) {body} y = Softmax(x{LAYERS}) }}"""
    constants = {"table": np.ones((1000, 8), "f4"), "epsilon": np.float32(1e-5)}
    onnx.save(parse(text, 14, **weights, **constants), folder / "encoder.onnx")
    onnx.save(parse(LOOP), folder / "loop.onnx")
    options = {"dynamic": True, "optimize": True, "dump_html": folder / "encoder.html"}
    webnn_graph.convert(folder / "encoder.onnx", **options)
    refused = "--input", folder / "loop.onnx", "--output", folder / "loop.webnn"
    assert main(["convert-onnx", *map(str, refused), "--dump-html", str(folder / "loop.html")]) == 1
    staged = parse("(float[4] x) => (y) { s = Sin(x)  i = NonZero(s)  y = Neg(i) }")
    webnn_graph.convert(staged, folder / "stages.js", dump_html=folder / "stages.html")
    return {path.stem: path.as_uri() for path in folder.glob("*.html")}


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(ChromiumPage, marks=needs_browser, id="chromium"),
        pytest.param(FirefoxPage, marks=needs_firefox, id="firefox"),
    ],
)
def browser(request):
    page = request.param()
    yield page
    page.close()


@pytest.fixture
def page(browser, pages):
    browser.resize(1200, 800)
    browser.go(pages["encoder"])
    return browser


def find(page, query):
    page.press("/", *query, "Enter", "Escape")
    return page.text("#node")


def selected(page):
    return " ".join(page.text("#node h2, #node h2 + p").split())


def test_the_ports_come_first_with_their_declared_types(page):
    assert page.evaluate("document.title") == "encoder.onnx"
    assert page.text("#overview").split("\n")[:6] == [
        *("1 INPUT", "ids", "int64[batch_size, length]"),
        *("1 OUTPUT", "y", "float32[batch_size, length, 8]"),
    ]
    page.click("#overview button", "float32")
    assert selected(page) == "output y"
    assert "float32[batch_size, length, 8]" in page.text("#node")
    page.click("#tabs button", "Overview")
    assert "1 INPUT" in page.text("#overview")
    assert all(x in page.text("footer") for x in ("WebNN", "bs batch_size", "next match"))


def test_the_selection_follows_a_node_through_the_passes(page):
    find(page, "two3")
    page.click("nav button", "lower")
    assert selected(page) == "onnx.Constant t3"
    assert "removed by fold-constants" in page.text("#node .removed")
    page.click("nav button", "import")
    find(page, "mean3")
    page.click("nav button", "lower")
    assert selected(page) == "webnn.reduceMean m3"
    page.click("nav button", "fuse-operators")
    assert selected(page) == "webnn.layerNormalization x4"
    assert "added by fuse-operators" in page.text("#node .replaced")
    page.click("nav button", "import")
    assert selected(page) == "onnx.ReduceMean m3"


def test_a_search_names_the_steps_that_have_a_match(page):
    page.press("/", *"layerNorm")
    assert "fuse-operators" in page.text("#matches")
    page.click("#matches button", "fuse-operators")
    page.press("n")
    assert (page.text("#tally"), selected(page)) == ("2 of 16", "webnn.layerNormalization x2")
    page.press("/", *"nothing")
    assert page.text("#matches") == "NO MATCHES"


def test_the_address_restores_the_view(page):
    def view():
        return page.text("nav [aria-current=true]"), selected(page), page.text("#tally")

    find(page, "down1")
    earlier = view()
    page.click("nav button", "lower")
    later, address = view(), page.evaluate("location.href")
    assert later[1:] == ("webnn.matmul d1", "1 of 7")
    page.evaluate(
        "await new Promise((done) => (addEventListener('popstate', done), history.back()))"
    )
    assert view() == earlier
    page.go(address)
    assert view() == later
    page.go(f"{address.partition('#')[0]}#step=99&node=x")
    assert page.text("nav [aria-current=true]").strip() == "import"


def test_the_weights_are_listed_by_size(page):
    assert page.text("#counts") == "162 nodes, 64.8 kB of weights"
    page.press("w")
    assert page.text("#weights button").startswith("32 kB · table")
    page.click("#weights button", "more")
    assert page.text("#weights button").count("read by") == 2 + 3 * LAYERS
    page.click("#weights button", "table")
    assert selected(page) == "onnx.Gather x0"


def test_removed_nodes_are_grouped_by_operator(page):
    page.click("nav button", "fold-constants")
    page.click("#overview summary", "16 × onnx.Constant")  # noqa: RUF001
    page.click("#overview details button", "Show 4 more")
    page.click("#overview details button", "t15")
    assert selected(page) == "onnx.Constant t15"


def test_layers_fold_and_keys_walk_the_graph(page):
    page.press("j", "j", "j")
    assert selected(page) == "layer layer 0"
    page.click("#graph", down=ROW)
    assert selected(page) == "layer layer 1"
    page.press("k", "f", "j")
    assert selected(page) == "onnx.MatMul u0"
    page.press("j", "f")
    assert selected(page) == "layer layer 0"
    page.click("#graph", right=-58)  # the plus sign
    page.press("j")
    assert selected(page) == "onnx.MatMul u0"
    page.press("o", "p", "ArrowDown", "Enter")
    assert selected(page) == "output y"


def test_a_refusal_and_the_body_of_a_loop(page, pages):
    page.go(pages["loop"])
    assert page.text("#refusal").startswith("Refused by check-static: local.Mystery")
    assert "Cut the model before it with --outputs." in page.text("#overview .remedy")
    assert "2 INPUTS\nx\nfloat32[2, 3]\ntrips\nint64[]\n" in page.text("#overview")
    page.click("#overview .blocker button")
    assert selected(page) == "local.Mystery m"
    page.click("nav button", "import")
    page.click("#node button", "onnx.Loop")
    assert selected(page) == "onnx.Loop t"
    assert "3 × parameter" in page.text("#node")  # noqa: RUF001
    assert "subgraph\nthen_branch\nonnx.If\nnext\nonnx.Loop" in find(page, "softmax")


def test_a_stage_is_a_group_that_folds(page, pages):
    page.go(pages["stages"])
    page.click("nav button", "split-stages")
    assert "INSIDE\nhost.stage" in find(page, "webnn.sin")
    page.press("f", "j")
    assert selected(page).startswith("host.nonZero")


def test_a_narrow_window_shows_the_graph_and_takes_a_pinch(page, pages):
    page.resize(390, 760)
    whole = page.area("#graph")
    assert whole["width"] > 350
    assert whole["height"] > 550
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.click("#current-step")
    page.click("nav button", "lower")
    assert (page.text("#current-step"), page.text("nav")) == ("lower", "")
    page.click("#tabs button", "Overview")
    page.click("#overview button", "ids")
    page.click("#fold-panel")
    assert page.area("#graph") == whole
    page.pinch(*(page.centre("#graph", right=x) for x in (0, 50, 150)))
    page.click("#graph", down=3 * ROW)
    assert selected(page) == "webnn.gather x0"
    find(page, "matmul")
    assert page.area("#search")["right"] <= page.area("#tally")["left"]
    page.go(pages["loop"])
    assert "--outputs" in page.text("#overview .remedy")


def test_dragging_and_zooming(page, tmp_path):
    def build(x):
        for _ in range(500):
            x = ops.relu(x)
        return ops.elu(x * ops.constant(np.float32([2, 3])), alpha=0.25)

    page.go(emit(graph_of(build, x=("float32", [2])), tmp_path / "g.html").as_uri())
    assert "alpha = 0.25" in find(page, "elu")
    assert "constant float32[2] = 2.0, 3.0" in find(page, "mul")
    page.drag(page.centre("#graph"), page.centre("#graph", right=120))
    for _ in range(2):
        page.click("#tools button", "+")
    page.click("#graph", right=240, down=2 * ROW)
    assert selected(page) == "webnn.elu"


def test_names_stay_text(page, tmp_path):
    graph = graph_of(lambda x: {MARKUP: ops.relu(x)}, **{f"in{MARKUP}": ("float32", [2])})
    graph.file_name, next(iter(graph)).origin = f"</title>{MARKUP}", (MARKUP,)
    page.go(emit(graph, tmp_path / "g.html").as_uri())
    assert MARKUP in find(page, "relu")
    assert page.evaluate("[document.title, document.images.length]") == [graph.file_name, 0]


@needs_browser
def test_the_drawing_follows_the_dark_theme(pages):
    page = ChromiumPage()
    page.go(pages["encoder"])
    page.press("j")
    red = """() => {
        const { width, height } = graph;
        return graph.getContext("2d").getImageData(width / 2 - 60, height / 2, 1, 1).data[0];
    }"""
    assert page.evaluate(f"({red})()") > 128
    page.page.emulate_media(color_scheme="dark")
    page.page.wait_for_function(f"() => ({red})() < 128")
    page.close()
