"""The viewer's layout, groups and labels."""

import itertools
import random

import numpy as np
import pytest

from support.graph_files import write_text
from support.graphs import graph_of
from webnn_graph.cli import main
from webnn_graph.emitters.viewer.abbreviations import abbreviations
from webnn_graph.emitters.viewer.boxes import Snapshot
from webnn_graph.emitters.viewer.groups import draw
from webnn_graph.emitters.viewer.layers import repeated_layers
from webnn_graph.emitters.viewer.layout import COLUMN, lay_out
from webnn_graph.ir import ops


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


@pytest.mark.parametrize(
    ("chain", "layers"),
    [
        ("E.ab..ab..ab..H", ["ab..", "ab..", "ab.."]),
        ("ab.ab.xcde.cde.", ["ab.", "ab.", "cde.", "cde."]),
        ("qqqq.ab", []),
    ],
)
def test_layers_are_where_the_weights_repeat(chain, layers):
    """A letter is a node with weights of that shape, and a dot is one without."""
    sources = [[], *([i] for i in range(len(chain) - 1))]
    shapes = {i: letter for i, letter in enumerate(chain) if letter != "."}
    assert ["".join(chain[i] for i in x) for x in repeated_layers(sources, shapes)] == layers


def test_a_layer_ends_after_its_residual_connection():
    def build(x):
        for _ in range(3):
            up, down = (ops.constant(np.ones(shape, "f4")) for shape in [(4, 8), (8, 4)])
            x = x + ops.relu(ops.tanh(x) @ up) @ down
        return ops.exp(x)

    boxes = draw(Snapshot(graph_of(build, x=("float32", [2, 4])), {})).boxes
    groups = {group: [x.op for x, own, _ in boxes if own == group] for _, group, _ in boxes}
    assert groups.pop(None) == ["input", "layer", "layer", "layer", "webnn.exp", "output"]
    layer = [f"webnn.{name}" for name in ("tanh", "matmul", "relu", "matmul", "add")]
    assert list(groups.values()) == [layer] * 3


@pytest.mark.parametrize("seed", range(30))
def test_no_path_leaves_a_layer_and_comes_back(seed):
    rng = random.Random(seed)
    sources = [sorted({*x, *[i - 1][:i]}) for i, x in enumerate(random_sources(seed)[:120])]
    shapes = {i: rng.choice("ab") for i in range(120) if rng.random() < 0.4}
    layers = list(repeated_layers(sources, shapes))
    inside = [box for layer in layers for box in layer]
    assert len(inside) == len(set(inside)) > 0
    assert all(layer == list(range(layer[0], layer[-1] + 1)) for layer in layers)


def test_no_two_dimensions_are_abbreviated_alike():
    types = ["float32[batch_size, source_length + 1]", "int64[sequence_length, past_length, pl]"]
    assert abbreviations(types) == {
        "batch_size": "bs",
        "past_length": "pale",
        "sequence_length": "sele",
        "source_length": "sole",
    }
