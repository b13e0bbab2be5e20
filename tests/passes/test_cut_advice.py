"""A refusal suggests a cut, and that cut converts."""

import pytest

import webnn_graph
from support.models import parse


def test_the_suggested_cut_lies_before_every_blocker():
    model = parse("""(float[4] x) => (y) {
        scores = Sigmoid(x)
        boxes = Exp(x)
        kept = NonZero(scores)
        chosen = Gather(boxes, kept)
        y = NonZero(chosen)
    }""")
    with pytest.raises(webnn_graph.Error, match="1 blocker") as refusal:
        webnn_graph.convert(model)
    cut = refusal.value.remedies[-1].option.value
    assert webnn_graph.convert(model, outputs=cut).output_names == ["scores", "boxes"]
