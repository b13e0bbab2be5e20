"""Programs give what ONNX Runtime gives: in memory, printed, and in graph files."""

import pytest

import webnn_graph
from support.models import assert_close, reference
from support.staged import REWRITTEN, STAGED
from webnn_graph.extend import parse_ir, print_graph


def assert_right(graph, case, backend="onnxruntime"):
    for inputs in case.runs:
        assert_close(webnn_graph.run(graph, inputs, backend), reference(case.model, inputs))


@pytest.mark.parametrize("name", REWRITTEN)
def test_one_graph_serves(name, tmp_path):
    path = tmp_path / "m.webnn"
    webnn_graph.convert(REWRITTEN[name].model, path, dynamic=True, target="webnn")
    assert_right(webnn_graph.load(path), REWRITTEN[name])


@pytest.mark.parametrize("name", STAGED)
def test_a_program_is_right_in_every_form(name, tmp_path):
    case, path = STAGED[name], tmp_path / "m.webnn"
    options = {"dynamic": True, "stages": True, "target": "webnn", "verify_each": True}
    graph = webnn_graph.convert(case.model, path, **options)
    assert graph.is_program
    text = print_graph(graph)
    assert print_graph(parse_ir(text)) == text
    assert_right(parse_ir(text), case, "numpy")
    assert_right(webnn_graph.load(path), case)
