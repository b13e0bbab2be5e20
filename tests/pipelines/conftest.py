import runpy
import tempfile
import textwrap
from pathlib import Path

import onnx
import pytest

from webnn_graph.pipelines.configuration.plugins import REGISTRIES

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test works beside a model.onnx, and what its plugins register is forgotten."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    onnx.save(runpy.run_path(EXAMPLES / "tiny_model.py")["tiny_model"](), "model.onnx")
    for registry in REGISTRIES:
        monkeypatch.setattr(registry, "_entries", dict(registry))
    return tmp_path


@pytest.fixture
def write():
    def write(name, text):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return name

    return write
