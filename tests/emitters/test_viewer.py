"""The viewer's layout, and its page in a browser."""

import itertools
import random

import numpy as np
import onnx
import pytest

import webnn_graph
from support.browser import needs_browser, shared_browser
from support.graph_files import emit, write_text
from support.graphs import graph_of
from webnn_graph.cli import main
from webnn_graph.emitters.viewer.layout import COLUMN, lay_out
from webnn_graph.ir import ops
from webnn_graph.pipelines.debugging.viewing import HtmlDump

MODEL = """<ir_version: 10, opset_import: ["" : 20]>
branches (float[2, 3] x) => (float[2, 3] y) <bool yes = {1}> {
    [choice] t = If(yes) <
        then_branch = a () => (float[2, 3] u) { [scores] u = Softmax(x) },
        else_branch = b () => (float[2, 3] v) { v = Neg(x) }>
    y = Relu(t)
}"""
MARKUP = '</script><img src=x onerror="document.title=1">$data <!--'


def random_sources(seed):
    rng = random.Random(seed)
    near = [{max(0, i - rng.randint(1, 9)) for _ in range(rng.randint(0, 3))} for i in range(1200)]
    return [[], *(sorted(x) for x in near[1:])]


@pytest.mark.parametrize(
    "sources",
    [
        *map(random_sources, range(3)),
        [[], [0], *([0, i] for i in range(1, 1500))],
        [*[[]] * 900, list(range(900))],
        [[], *[[0]] * 900],
        [],
    ],
    ids=["random", "random", "random", "hub", "fan in", "fan out", "nothing"],
)
def test_every_box_has_room_of_its_own(sources):
    centres = lay_out(sources).centres
    assert sorted(centres) == list(range(len(sources)))
    for (y, x), (next_y, next_x) in itertools.pairwise(sorted(p[::-1] for p in centres.values())):
        assert y < next_y or next_x - x >= 0.9 * COLUMN
    for box, own in enumerate(sources):
        assert not own or any(centres[source][1] < centres[box][1] for source in own)


def test_emit_html_needs_no_weights(tmp_path, capsys):
    path = write_text(tmp_path, "y = add(x, far_away);", consts="far_away: f32[3];")
    assert main(["emit-html", str(path)]) == 0
    page = capsys.readouterr().out
    assert page.startswith("<!doctype html>")
    assert "far_away" in page
    assert "http:" not in page
    assert "https:" not in page


@pytest.fixture
def open_page():
    pages = []

    def open(path):
        pages.append(shared_browser().open(path))
        pages[-1].wait_for_selector("#details h2")
        return pages[-1]

    yield open
    for page in pages:
        page.close()


def find(page, query):
    page.fill("#search", query)
    page.press("#search", "Enter")
    return page.inner_text("#details")


@needs_browser
def test_search_pan_zoom_and_click(tmp_path, open_page):
    def build(x):
        for _ in range(500):
            x = ops.relu(x)
        return ops.elu(x * ops.constant(np.float32([2, 3])), alpha=0.25)

    page = open_page(emit(graph_of(build, x=("float32", [2])), tmp_path / "g.html"))
    assert page.inner_text("#counts") == "502 nodes"
    assert "alpha = 0.25" in find(page, "elu")
    assert "constant float32[2] = 2.0, 3.0" in find(page, "mul")
    area = page.locator("#graph").bounding_box()
    x, y = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2

    def clicked(right, down):
        page.mouse.click(x + right, y + down)
        return page.inner_text("#details h2")

    assert (clicked(0, 60), clicked(120, 0)) == ("webnn.elu", "graph")
    page.mouse.down()
    page.mouse.move(x + 240, y, steps=3)
    page.mouse.up()
    assert clicked(120, 0) == "webnn.mul"
    for _ in range(2):
        page.click("#zoom-in")
    assert clicked(240, 120) == "webnn.elu"


@needs_browser
def test_names_stay_text(tmp_path, open_page):
    graph = graph_of(lambda x: {MARKUP: ops.relu(x)}, **{f"in{MARKUP}": ("float32", [2])})
    graph.name, next(iter(graph)).origin = f"</title>{MARKUP}", (MARKUP,)
    page = open_page(emit(graph, tmp_path / "g.html"))
    assert MARKUP in find(page, "relu")
    assert page.title() == graph.name
    assert page.locator("img").count() == 0


@needs_browser
def test_a_step_per_pass(tmp_path, open_page):
    path = tmp_path / "steps.html"
    webnn_graph.convert(onnx.parser.parse_model(MODEL), observers=[HtmlDump(path)])
    page = open_page(path)
    assert page.inner_text("#counts") == "4 nodes"
    assert "onnx.Softmax" in find(page, "softmax")
    page.click("nav >> text=lower")
    details = page.inner_text("#details")
    assert all(x in details for x in ("webnn.softmax", "added by lower", "axis = 1", "scores"))
    page.keyboard.press("Escape")
    assert "REMOVED (2)" in page.inner_text("#details")
