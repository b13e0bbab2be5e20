"""`inspect`, and the commands that describe the tool itself."""

import json
import os
import subprocess
from importlib.metadata import version
from pathlib import Path

import onnx
import pytest

from support.commands import PROGRAM
from support.models import parse


def test_the_report_describes_the_model_and_its_commands_work(cli):
    report = json.loads(cli("inspect model.onnx --json --optimize").out)
    shape = ["batch_size", "sequence_length", 100]
    assert report["outputs"] == [{"name": "logits", "type": "float32", "shape": shape}]
    assert [(x["value"], x["source"]) for x in report["dimensions"]] == [
        (1, "batch default"),
        (None, None),
    ]
    statuses = {x["name"]: x["status"] for x in report["operators"]}
    assert (statuses["Shape"], statuses["MatMul"]) == ("folded", "supported")
    weights = [x for x in onnx.load("model.onnx").graph.initializer if x.raw_data]
    assert report["weights"]["largest_bytes"] == max(len(x.raw_data) for x in weights)
    assert list(Path().iterdir()) == [Path("model.onnx")]
    for command in report["command"], report["dynamic_command"]:
        assert "--optimize" in command
        cli(command.removeprefix("webnn-graph"))


def test_every_refused_operator_is_listed(cli):
    model = parse("""(float[4] x, int64[1] to) => (a, b, c, d) {
        found = NonZero(x)
        a = Neg(found)
        b = Reshape(x, to)
        c = local.Mystery(x)
        d = Relu(x)
    }""")
    onnx.save(model, "model.onnx")
    report = json.loads(cli("inspect model.onnx --json").out)
    operators = {x["name"]: x for x in report["operators"]}
    assert {name: x["status"] for name, x in operators.items()} == {
        **dict.fromkeys(["NonZero", "Reshape", "local.Mystery"], "unsupported"),
        **{"Neg": "unchecked", "Relu": "supported"},
    }
    assert "--bind-input to=VALUE" in operators["Reshape"]["reason"]
    assert "is refused" in cli("inspect model.onnx").out


def test_an_override_counts_when_another_node_is_refused(cli, write):
    text = "(float[2, 2] x) => (y, z) { y = local.Mine(x)  z = local.Unknown(x) }"
    onnx.save(parse(text), "model.onnx")
    plugin = """
        from webnn_graph.extend import rule
        rule("Mine", domain="local", override=True)(lambda x: x + x)"""
    report = json.loads(cli(f"inspect model.onnx --json --plugin {write('p.py', plugin)}").out)
    assert [x["status"] for x in report["operators"]] == ["supported", "unsupported"]


def test_names_stay_text(cli):
    model = parse("(float[n] x) => (y) { y = Relu(x) }")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "[bold]\x1b[2J $(x)\nEND"
    onnx.save(model, "model.onnx")
    text = cli("inspect model.onnx").out
    assert r"'[bold]\x1b[2J $(x)\nEND=128'" in text
    assert "\x1b" not in text
    assert "\nEND" not in text.replace(" ", "")


def test_version(cli, capsys):
    with pytest.raises(SystemExit):
        cli("--version")
    assert capsys.readouterr().out == f"webnn-graph {version('webnn-graph')}\n"


def test_completion(cli):
    assert "webnn-graph" in cli("completion bash").out
    line = "webnn-graph opt --dump-i"
    request = {"COMP_LINE": line, "COMP_POINT": str(len(line)), "_ARGCOMPLETE": "1"}
    environment = os.environ | request | {"_ARGCOMPLETE_STDOUT_FILENAME": "answer"}
    subprocess.run(PROGRAM, env=environment, check=True)
    assert Path("answer").read_text().split() == ["--dump-ir"]
