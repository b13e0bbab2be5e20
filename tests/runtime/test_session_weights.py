"""ONNX Runtime's private copy of large weights."""

import tempfile

import numpy as np
import pytest

import webnn_graph
from support.models import assert_close, parse, random_inputs, reference
from webnn_graph.runtime import session_weights


@pytest.mark.parametrize("has_a_temporary_folder", [True, False])
def test_the_copy_outlives_the_file_and_leaves_nothing(
    has_a_temporary_folder, tmp_path, monkeypatch
):
    weights = np.random.default_rng(0).standard_normal((64, 64)).astype(np.float32)
    model = parse(
        "(float[64, 64] x) => (y) { a = MatMul(x, w) y = Add(a, v) }", w=weights, v=-weights
    )
    webnn_graph.convert(model, tmp_path / "m.webnn")
    if has_a_temporary_folder:
        (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setattr(session_weights, "WORTH_A_FILE", 1)
    graph, inputs = webnn_graph.load(tmp_path / "m.webnn"), random_inputs(model)
    webnn_graph.run(graph, inputs)
    (tmp_path / "m.weights").write_bytes(b"")
    assert_close(webnn_graph.run(graph, inputs), reference(model, inputs))
    assert list(tmp_path.glob("temporary/*")) == []
