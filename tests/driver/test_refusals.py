"""A refusal is data, and its remedies are spelled for whoever reads them."""

import onnx
import pytest

import webnn_graph
from support.models import parse
from webnn_graph.cli import main
from webnn_graph.ir.errors import Remedy
from webnn_graph.pipelines.manager import Observer
from webnn_graph.spelling import naming_flags

BLOCKED = "(float[n] x, int64[2] to) => (y, z) { [fold] y = Reshape(x, to)  [tail] z = Unique(x) }"


@pytest.mark.parametrize(
    ("keyword", "value", "flags", "python"),
    [
        ("dims", {"a b": ...}, "--override-dim 'a b=N'", "dims={'a b': ...}"),
        ("dynamic", True, "--experimental-dynamic-inputs", "dynamic=True"),
        ("outputs", ["a", "b"], "--outputs a,b", "outputs=['a', 'b']"),
        ("inline_weights", False, "--no-inline-weights", "inline_weights=False"),
    ],
)
def test_spellings(keyword, value, flags, python):
    remedy = Remedy("Add {}.", keyword, value)
    assert str(remedy) == f"Add {python} ({flags})."
    with naming_flags():
        assert str(remedy) == f"Add {flags}."


def test_the_command_line_shows_no_keywords(tmp_path, capsys):
    onnx.save(parse(BLOCKED), tmp_path / "m.onnx")
    assert main(["convert-onnx", "--input", str(tmp_path / "m.onnx")]) == 1
    message = capsys.readouterr().err
    assert "Add --bind-input to=VALUE." in message
    assert "bind_inputs" not in message


def test_an_observer_gets_the_blockers():
    seen = []

    class Watching(Observer):
        def failed(self, step, graph, error):
            for blocker in error.blockers:
                [node] = blocker.nodes
                assert node in list(graph)
                seen.append((step.name, node.op, blocker.remedies[0].option.keyword))

    with pytest.raises(webnn_graph.Error):
        webnn_graph.convert(parse(BLOCKED), observers=[Watching()])
    assert seen == [
        ("check-static", "onnx.Reshape", "bind_inputs"),
        ("check-static", "onnx.Unique", "outputs"),
    ]
