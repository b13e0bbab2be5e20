"""The stock passes that change a graph's interface."""

import numpy as np
import pytest

import webnn_graph
from support.models import parse
from webnn_graph.extend import ops, parse_ir, print_graph
from webnn_graph.passes.mean_pool import MeanPool
from webnn_graph.passes.rename_ports import RenamePorts
from webnn_graph.testing import assert_equivalent, assert_transforms, transformed

ENCODER = """
    input %x: float32[batch, tokens, 2]
    input %attention_mask: int64[batch, tokens]
    %states = webnn.identity(%x)
    output %states
"""
SUBTRACTION = "input %a: float32[n]\ninput %b: float32[n]\n%y = webnn.sub(%a, %b)\noutput %y"


def test_ports_are_renamed_and_remembered():
    swap = RenamePorts({"a": "b", "b": "a", "y": "z"})
    after = "input %b: float32[n]\ninput %a: float32[n]\n%z = webnn.sub(%b, %a)\noutput %z"
    assert_transforms(swap, SUBTRACTION, after)
    assert_equivalent(swap, SUBTRACTION)
    graph = transformed([swap, RenamePorts({"z": "last"})], SUBTRACTION)
    assert parse_ir(print_graph(graph)).port_origins == {"a": "b", "b": "a", "last": "y"}


@pytest.mark.parametrize(
    ("names", "problem"), [({"yy": "z"}, "Did you mean 'y'"), ({"a": "b"}, "a name of its own")]
)
def test_bad_names_are_refused(names, problem):
    with pytest.raises(webnn_graph.Error, match=problem):
        transformed(RenamePorts(names), SUBTRACTION)


@pytest.mark.parametrize(
    ("normalize", "expected"), [(True, [[0.6, 0.8], [0, 0]]), (False, [[3, 4], [0, 0]])]
)
def test_padding_does_not_count(normalize, expected):
    x = np.float32([[[np.nan, 9], [2, 3], [4, 5]], [[1, 1], [1, 1], [np.inf, 1]]])
    inputs = {"x": x, "attention_mask": [[0, 1, 1], [0, 0, 0]]}
    outputs = webnn_graph.run(transformed(MeanPool(normalize=normalize), ENCODER), inputs)
    assert list(outputs) == ["sentence_embedding"]
    np.testing.assert_allclose(outputs["sentence_embedding"], expected, 1e-6)


def test_float16_sums_do_not_overflow():
    graph = transformed(MeanPool(mask=None), ENCODER.replace("float32", "float16"))
    inputs = {"x": np.full((1, 9, 2), 3e4, np.float16), "attention_mask": np.ones((1, 9), int)}
    np.testing.assert_allclose(webnn_graph.run(graph, inputs)["sentence_embedding"], 0.707, 1e-3)


def test_a_missing_mask_is_refused():
    with pytest.raises(webnn_graph.Error, match="no input 'attention_mask'"):
        transformed(MeanPool(), ENCODER.replace("attention_mask", "mask"))


def test_the_helpers_and_verify_follow_both_passes(monkeypatch):
    renaming = RenamePorts({"attention_mask": "mask", "sentence_embedding": "vector"})
    assert_equivalent([MeanPool(keep=True), renaming], ENCODER)
    model = parse(
        """(float[b, n, 2] x, int64[b, n] attention_mask) => (y) {
        m = Cast<to=1>(attention_mask)  u = Unsqueeze(m, last)  y = Add(x, u) }""",
        last=[-1],
    )
    inserted = {"after": "lower", "passes": [MeanPool(), renaming]}
    options = {"dynamic": True, "max_dims": {"n": 16}}
    options["pipeline"] = {"extends": "default", "insert": [inserted]}
    verdict = webnn_graph.verify(model, **options)
    assert not verdict.not_compared
    assert {x.name for check in verdict.checks for x in check.comparisons} == {"sentence_embedding"}
    unmasked = MeanPool._pooled
    monkeypatch.setattr(MeanPool, "_pooled", lambda self, x, _: unmasked(self, x, None))
    with pytest.raises(webnn_graph.Error, match="does not compute"):
        webnn_graph.verify(model, **options)


def test_verify_skips_the_sizes_that_a_reference_does_not_take(monkeypatch):
    monkeypatch.setattr(MeanPool, "_pooled", lambda self, x, _: ops.reduceMax(x, axes=[1]))
    monkeypatch.setattr(MeanPool, "_reference", lambda self, x: x.max(1))
    inserted = {"after": "lower", "passes": [MeanPool(mask=None)]}
    model = parse("(float[1, n, 2] x) => (y) { y = Neg(x) }")
    pipeline = {"extends": "default", "insert": [inserted]}
    checks = webnn_graph.verify(model, dynamic=True, max_dims={"n": 8}, pipeline=pipeline).checks
    assert [x.sizes for x in checks if x.skipped] == [{"n": 0}]
    assert all(x.comparisons for x in checks if not x.skipped)
