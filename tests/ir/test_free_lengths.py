"""Packed recurrent layers of any length, and sizes that are computed in floating point."""

import numpy as np
import pytest

import webnn_graph
from support import browser
from support.arrays import floats
from support.models import assert_close, parse, random_inputs, reference

f32, i32, i64 = np.float32, np.int32, np.int64
RUNTIMES = [
    pytest.param(".webnn", "webnn", webnn_graph.run, id="run"),
    pytest.param(".js", "chromium", browser.run_in_browser, marks=browser.needs_browser, id="js"),
]


@pytest.mark.parametrize("in_browser", [False, pytest.param(True, marks=browser.needs_browser)])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(("op", "gates"), [("GRU", 3), ("LSTM", 4)])
def test_packed_layer(tmp_path, op, gates, direction, in_browser):
    ways, outputs = 1 + (direction == "bidirectional"), "y, h, c" if op == "LSTM" else "y, h"
    model = parse(
        f"""(float[seq, n, 3] x, int32[n] lens, float[{ways}, n, 2] first) => ({outputs}) {{
        {outputs} = {op}<hidden_size = 2, direction = "{direction}">(x, w, r, b, lens, first) }}""",
        w=floats(ways, gates * 2, 3),
        r=floats(ways, gates * 2, 2),
        b=floats(ways, gates * 4),
    )
    path = tmp_path / "m.js" if in_browser else None  # graph files need a fixed length
    run = browser.run_in_browser if in_browser else webnn_graph.run
    graph = webnn_graph.convert(model, path, dynamic=True, target="chromium")
    for steps, lengths in (5, [5, 3, 0]), (1, [1]), (30, [2, 29]):
        inputs = random_inputs(model, seq=steps, n=len(lengths)) | {"lens": i32(lengths)}
        assert_close(run(path or graph, inputs), reference(model, inputs))


SIDES = "s = Shape<start = 2>(x) f = Cast<to = 1>(s)"
TO_SIZES = "i = Cast<to = 7>(l) z = Concat<axis = 0>(ones, i) y = Resize(x, , , z)"
BY_SCALES = 'z = Concat<axis = 0>(unit, l) y = Resize<mode = "{}">({}, , z)'
RESIZES = {
    "floor of a share": f"g = Mul(f, share) l = Floor(g) {TO_SIZES}",
    "cast of a share": f"l = Mul(f, share) {TO_SIZES}",
    "rounded up": f"g = Div(f, share) l = Ceil(g) {TO_SIZES}",
    "rounded to nearest": f"g = Mul(f, share) e = Add(g, half) l = Floor(e) {TO_SIZES}",
    "scale of three digits": f"l = Identity(odd) {BY_SCALES.format('nearest', 'x')}",
    "ratio of sizes": f"g = Add(f, f) l = Div(g, f) {BY_SCALES.format('linear', 'x')}",
    "table fitted to the image": f"g = Add(f, tenth) l = Div(g, seven) "
    f"{BY_SCALES.format('cubic', 'table')}",
}
CONSTANTS = {
    **{"share": f32(0.8), "half": f32(0.5), "tenth": f32(0.1), "seven": f32(7)},
    **{
        "ones": i64([1, 1]),
        "unit": f32([1, 1]),
        "odd": f32([0.855, 0.725]),
        "table": floats(1, 1, 7, 7),
    },
}


def resizing(body, **constants):
    return parse(f"(float[1, 1, h, w] x) => (y) {{ {SIDES} {body} }}", **CONSTANTS | constants)


@pytest.mark.parametrize(("suffix", "target", "run"), RUNTIMES)
@pytest.mark.parametrize("name", RESIZES)
def test_resize_computed_in_floats(tmp_path, name, suffix, target, run):
    model = resizing(RESIZES[name])
    webnn_graph.convert(model, path := tmp_path / f"m{suffix}", dynamic=True, target=target)
    for h, w in (10, 7), (5, 15), (7, 7), (2, 131):
        inputs = random_inputs(model, h=h, w=w)
        assert_close(run(path, inputs), reference(model, inputs))


def test_rounding_that_follows_no_formula_is_refused():
    """`h * (224 / h)` is 224 at most heights, and just under it at others."""
    body = f"l = Div(side, f) {BY_SCALES.format('linear', 'x')}"
    with pytest.raises(webnn_graph.Error, match="--override-dim h=N"):
        webnn_graph.convert(resizing(body, side=f32(224)), dynamic=True)
