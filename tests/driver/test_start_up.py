"""A plain conversion imports only what it uses, since imports are most of a small model's time."""

import subprocess
import sys

import onnx
import onnx.parser

UNUSED = (
    "msgspec",
    "onnx.helper",
    "onnxruntime",
    "webnn_graph.emitters.javascript",
    "webnn_graph.emitters.onnx",
    "webnn_graph.emitters.viewer",
    "webnn_graph.frontends.webnn",
    "webnn_graph.ir.onnx.microsoft",
    "webnn_graph.ir.onnx.standard.signal",
    "webnn_graph.passes.compression.planning",
    "webnn_graph.passes.legalize.chromium",
    "webnn_graph.passes.optimize.",
    "webnn_graph.passes.padding.",
    "webnn_graph.runtime",
)
COMMAND = "convert-onnx --input m.onnx --output m.webnn --experimental-dynamic-inputs"
SCRIPT = f"""import sys; from webnn_graph.cli import main
assert not main({COMMAND.split()})
print(*sys.modules)"""


def test_a_plain_conversion_leaves_the_rest_unimported(tmp_path):
    text = '<ir_version: 10, opset_import: ["": 21]> g (float[n, 2] x) => (y) { y = Relu(x) }'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    modules = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path, text=True)
    assert [x for x in modules.split() if x.startswith(UNUSED)] == []
