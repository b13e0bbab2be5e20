"""Extensions from files and from installed packages, with the examples as the subjects."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import webnn_graph
from support.commands import PROGRAM
from webnn_graph.extend import Pass, ops, parse_ir, register_pass, to_networkx
from webnn_graph.ir.builder import Builder
from webnn_graph.pipelines.configuration.loading import load_pipeline
from webnn_graph.testing import assert_equivalent, assert_transforms

EXAMPLES = Path(__file__).parents[2] / "examples"
PIPELINE = EXAMPLES / "extensions/pipeline.yaml"
SQUARE = "input %x: float32[n, 3] %two = float32[] {2} %y = webnn.pow(%x, %two) output %y"
X = np.float32([-3, 0.5, 40])


def custom_model(call):
    header = '<ir_version: 10, opset_import: ["" : 21, "com.example" : 1]>'
    return onnx.parser.parse_model(f"{header} m (float[3] x) => (y) {{ y = com.example.{call} }}")


def python(code, **options):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_the_example_pass():
    load_pipeline(PIPELINE)
    assert_transforms(
        "cheap-squares", SQUARE, "input %x: float32[n, 3] %y = webnn.mul(%x, %x) output %y"
    )
    assert_transforms("cheap-squares", SQUARE.replace("{2}", "{3}"))
    assert_equivalent("cheap-squares", SQUARE)


def test_the_example_rule():
    model = custom_model("SoftCap<limit = 5.0>(x)")
    with pytest.raises(webnn_graph.Error, match="add a rule"):
        webnn_graph.convert(model)
    graph = webnn_graph.convert(model, pipeline=PIPELINE)
    np.testing.assert_allclose(webnn_graph.run(graph, {"x": X})["y"], np.tanh(X / 5) * 5, 1e-5)


def test_the_example_frontend_and_emitter():
    weights = np.float32([[1, -1], [2, 1], [1, -1]])
    np.savez("net.npz", weights)
    graph = webnn_graph.convert("net.npz", "net.dot", pipeline=PIPELINE)
    assert (webnn_graph.run(graph, {"x": X[None]})["y"] == np.maximum(X @ weights, 0)).all()
    assert "0 -> 1" in Path("net.dot").read_text()


def test_the_example_package_is_found_once_it_is_installed(write, folder):
    source = shutil.copytree(EXAMPLES / "plugin_package", "package")
    built = python(f"import setuptools.build_meta as m; m.build_wheel({str(folder)!r})", cwd=source)
    assert built.returncode == 0, built.stderr
    installed = os.environ | {"PYTHONPATH": str(next(folder.glob("*.whl")))}
    onnx.save(custom_model("Cube(x)"), "cube.onnx")
    write("p.yaml", "{extends: default, passes: [limit-nodes: {most: 1}]}")

    def convert(*flags):
        command = [*PROGRAM, "convert-onnx", "--input", "cube.onnx", *flags]
        return subprocess.run(command, capture_output=True, text=True, env=installed).stderr

    assert "Wrote cube.webnn" in convert()
    assert (webnn_graph.run("cube.webnn", {"x": X})["y"] == X**3).all()
    assert "limit-nodes stopped: the graph has 2 nodes" in convert("--pipeline", "p.yaml")


def test_a_stock_conversion_imports_nothing_for_plugins_or_debugging():
    code = """
import sys, webnn_graph
from webnn_graph.ir.registry import load_installed_plugins
webnn_graph.convert("model.onnx", "model.webnn", dynamic=True)
print(load_installed_plugins.cache_info().misses, {"lark", "networkx", "rich"} & {*sys.modules})
"""
    assert python(code).stdout == "0 set()\n"


def test_a_plugin_loads_again_with_its_edits(write):
    plugin = "from webnn_graph.extend import *\n@register_pass('p')\nclass P(Pass): '{}'"
    write("p.yaml", "{plugins: [p.py, ./p.py], passes: [p]}")
    for version in "first", "second":
        write("p.py", plugin.format(version))
        assert load_pipeline("p.yaml").steps[0].kind.__doc__ == version


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("\n1 / 0", r"p.yaml:1: the plugin .*b.py failed to load: ZeroDivisionError.*b.py:2"),
        ("\ndef (", r"SyntaxError.*line 2"),
        ("\nrule('Add')(print)", r"'onnx.Add' is registered twice.*b.py:2"),
        ("\nrule('Mine')(print)", r"'onnx.Mine' is registered twice"),
    ],
)
def test_a_broken_plugin_is_located(write, code, message):
    write("a.py", "from webnn_graph.extend import rule; rule('Mine')(print)")
    write("b.py", f"from webnn_graph.extend import rule{code}")
    with pytest.raises(webnn_graph.Error, match=message):
        load_pipeline(write("p.yaml", "{extends: default, plugins: [a.py, b.py]}"))


def test_a_model_and_its_sidecar_load_no_code(write, cli):
    write("planted.py", "open('ran', 'w')")
    write("model.yaml", "{extends: default, plugins: [planted.py]}")
    write("model.dims.json", '{"freeDimensionOverrides": {}, "plugins": ["planted.py"]}')
    model = onnx.load("model.onnx")
    onnx.helper.set_model_props(model, {"pipeline": "model.yaml", "plugins": "planted.py"})
    onnx.save(model, "model.onnx")
    cli("convert-onnx --input model.onnx --experimental-dynamic-inputs")
    assert not Path("ran").exists()


def test_the_helpers_catch_a_wrong_pass():
    @register_pass("wrong")
    class Wrong(Pass):
        def run(self, graph, context):
            for node in list(graph):
                with Builder(node):
                    node.replace_with([ops.abs(node.operands[0])])

    with pytest.raises(AssertionError, match=r"(?s)-.*webnn.pow.*\+.*webnn.abs"):
        assert_transforms(Wrong(), SQUARE)
    with pytest.raises(AssertionError, match="output 'y'"):
        assert_equivalent(Wrong(), SQUARE)


def test_the_networkx_view_follows_captured_values():
    graph = parse_ir("""
        input %x: float32[1]
        %a = onnx.Relu(%x)
        %y = onnx.If(%x, then_branch=graph { %b = onnx.Neg(%a) output %b })
        output %y
    """)
    relu, branch = graph
    assert list(to_networkx(graph).edges.data("values")) == [(relu, branch, [relu.output])]
