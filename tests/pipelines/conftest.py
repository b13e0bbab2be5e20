import runpy
import shlex
import tempfile
import textwrap
from pathlib import Path
from typing import NamedTuple

import onnx
import pytest

from webnn_graph.cli import main
from webnn_graph.pipelines.configuration.plugins import REGISTRIES

EXAMPLES = Path(__file__).parents[2] / "examples"


class Result(NamedTuple):
    status: int
    out: str
    err: str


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


@pytest.fixture
def cli(capsys):
    def cli(line, status=0):
        result = Result(main(shlex.split(line)), *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return cli
