"""`generate` in Python, against a plain loop over ONNX Runtime."""

from threading import Event

import numpy as np
import pytest

import webnn_graph
from support.decoder import POSITIONS, greedy_tokens, tiny_decoder
from support.models import parse
from webnn_graph.runtime import TextGenerator
from webnn_graph.runtime.generation import Sampler

PROMPT = [3, 1, 4, 1, 5, 9, 2]


@pytest.fixture(scope="module")
def graph():
    return webnn_graph.convert(tiny_decoder(), dynamic=True)


@pytest.mark.parametrize(
    "options", [{"dynamic": True}, {"pad_dims": {"sequence_length": 3, "past_sequence_length": 32}}]
)
def test_a_file_gives_the_greedy_tokens(options, tmp_path):
    webnn_graph.convert(tiny_decoder(), tmp_path / "m.webnn", **options)
    tokens = webnn_graph.generate(tmp_path / "m.webnn", PROMPT, max_tokens=12)
    assert list(tokens) == greedy_tokens(PROMPT, 12)


def test_it_ends_at_a_stop_token_a_signal_or_a_full_context(graph):
    expected, signal = greedy_tokens(PROMPT, 8), Event()
    stop = expected[-1]
    tokens = webnn_graph.generate(graph, PROMPT, stop_tokens=[stop])
    assert list(tokens) == expected[: expected.index(stop)]
    assert [(x, signal.set())[0] for x in webnn_graph.generate(graph, PROMPT, signal=signal)] == [
        expected[0]
    ]
    small = webnn_graph.convert(tiny_decoder(), dynamic=True, max_dims={"past_sequence_length": 9})
    assert list(webnn_graph.generate(small, PROMPT)) == expected[:4]


@pytest.mark.parametrize("options", [{}, {"optimize": True}])
def test_a_table_of_positions_ends_the_context(options):
    graph = webnn_graph.convert(tiny_decoder(), dynamic=True, **options)
    prompt = [1] * (POSITIONS - 2)
    assert list(webnn_graph.generate(graph, prompt, max_tokens=9)) == greedy_tokens(prompt, 3)
    with pytest.raises(webnn_graph.Error, match=f"Give at most {POSITIONS}"):
        next(webnn_graph.generate(graph, prompt * 2))


def test_a_conversation_is_read_once(graph, monkeypatch):
    generator, fed = TextGenerator(graph), []
    answer = list(generator.generate(PROMPT, max_tokens=3))
    compute = generator._graph.compute
    monkeypatch.setattr(
        generator._graph, "compute", lambda x: fed.append(x["input_ids"].size) or compute(x)
    )
    for text, unread in ([*PROMPT, *answer, 7, 8], 3), ([*PROMPT[:4], 6, 6], 2):
        fed.clear()
        assert list(generator.generate(text, max_tokens=4)) == greedy_tokens(text, 4)
        assert fed == [unread, 1, 1, 1]


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ((1, None, None), [0.1, 0.6, 0.3]),
        ((0.5, None, None), [1 / 46, 36 / 46, 9 / 46]),
        ((None, 2, None), [0, 2 / 3, 1 / 3]),
        ((None, None, 0.5), [0, 1, 0]),
        ((None, None, 0.7), [0, 2 / 3, 1 / 3]),
    ],
)
def test_sampling_follows_the_probabilities(options, shares):
    sample, logits = Sampler(*options, seed=1), np.log([0.1, 0.6, 0.3])
    drawn = [sample(logits) for _ in range(2000)]
    np.testing.assert_allclose(np.bincount(drawn, minlength=3) / 2000, shares, atol=0.03)


def test_mistakes_are_named(graph):
    with pytest.raises(webnn_graph.Error, match="no language model"):
        TextGenerator(webnn_graph.convert(parse("(float[2] x) => (y) { y = Relu(x) }")))
    with pytest.raises(webnn_graph.Error, match="no tokens"):
        next(webnn_graph.generate(graph, []))
    with pytest.raises(webnn_graph.Error, match="top_p must be"):
        next(webnn_graph.generate(graph, PROMPT, top_p=2))
