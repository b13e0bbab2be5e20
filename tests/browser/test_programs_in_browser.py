"""A module with host steps gives what ONNX Runtime gives."""

import pytest

import webnn_graph
from support.browser import needs_browser, shared_browser
from support.models import assert_close, reference
from support.staged import REWRITTEN, STAGED

pytestmark = needs_browser
CASES = REWRITTEN | STAGED


@pytest.mark.parametrize("name", CASES)
def test_a_module_is_right_at_each_size(name, tmp_path):
    model, runs = CASES[name]
    webnn_graph.convert(model, tmp_path / "m.js", dynamic=True)
    runs = [*runs, runs[0]]  # the first size gets an exact graph, and later ones a padded one
    results = shared_browser().run_each(tmp_path / "m.js", runs)
    for inputs, outputs in zip(runs, results, strict=True):
        assert_close(outputs, reference(model, inputs))
