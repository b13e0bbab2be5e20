"""`verify`: right conversions pass, and a wrong pass is found with the node that it breaks."""

import numpy as np
import onnx
import pytest

import webnn_graph
from support.decoder import decoder_inputs, tiny_decoder
from support.models import parse
from webnn_graph.cli import main
from webnn_graph.verification.comparison import compare
from webnn_graph.verification.inputs import candidate_inputs
from webnn_graph.verification.sizes import sizes_to_check

DYNAMIC = ["--experimental-dynamic-inputs", "--target", "webnn"]
STATIC = ["--override-dim", "sequence_length=3", "--override-dim", "past_sequence_length=2"]
PLUGIN = """
from webnn_graph.ir import ops
from webnn_graph.passes.base import Pass, register_pass
from webnn_graph.ir.patterns import producer
from webnn_graph.passes.rewriting import apply_rewrites, rewrite


@rewrite("webnn.softmax")
def dropped(node):
    return node.operands[0] if node.origin == ("attention1",) else None


@rewrite("webnn.add")
def fused(node):
    product = producer(node.operands[1], "webnn.matmul")
    return node.operands[0] - product.output if product and len(product.output.users) == 1 else None


@rewrite("webnn.softmax")
def only_at_long_sizes(node):
    length = ops.constant(node.output.shape[-1], "float32")
    return ops.exp(node.operands[0]) / ops.reduceSum(
        ops.exp(node.operands[0]), axes=[3], keepDimensions=True
    ) * ops.where(length > 40, ops.constant(2, "float32"), 1)


@rewrite("webnn.softmax")
def only_when_dynamic(node):
    return None if node.output.type.is_static else node.operands[0]


@register_pass("wrong-on-purpose")
class Wrong(Pass):
    fault: str = ""

    def run(self, graph, context):
        apply_rewrites(graph, [globals()[self.fault]])
"""
PIPELINE = """
plugins: [wrong.py]
passes:
  - bind-dimensions
  - propagate-shapes
  - fold-constants
  - eliminate-dead-code
  - check-static
  - lower
  - wrong-on-purpose: {fault: FAULT}
  - legalize
  - eliminate-dead-code
"""


@pytest.fixture
def verify(tmp_path, capsys):
    def call(model, *flags):
        if isinstance(model, onnx.ModelProto):
            onnx.save(model, tmp_path / "model.onnx")
            model = tmp_path / "model.onnx"
        status = main(["verify", *map(str, (model, *flags))])
        return status, "".join(capsys.readouterr())

    return call


@pytest.fixture(scope="module")
def wrong(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    (folder / "wrong.py").write_text(PLUGIN)

    def flags(fault):
        (folder / f"{fault}.yaml").write_text(PIPELINE.replace("FAULT", fault))
        return "--pipeline", folder / f"{fault}.yaml"

    return flags


def test_a_dynamic_graph_is_checked_at_the_smallest_odd_and_largest_sizes(verify):
    bounds = "--max-dim", "sequence_length=33", "--max-dim", "past_sequence_length=21"
    status, text = verify(tiny_decoder(), *DYNAMIC, *bounds)
    assert status == 0, text
    for sizes in (1, 1, 0), (3, 5, 7), (8, 33, 21):
        assert (
            "batch_size={}, sequence_length={}, past_sequence_length={}: ok".format(*sizes) in text
        )


def test_given_inputs_are_used_and_the_output_is_kept(verify, tmp_path):
    np.savez(tmp_path / "in.npz", **decoder_inputs(2, 4, 1))
    files = "--inputs", tmp_path / "in.npz", "--output", tmp_path / "kept.json"
    status, text = verify(tiny_decoder(), *DYNAMIC, *files)
    assert (status, text.count(": ok")) == (0, 1), text
    assert "sequence_length=4" in text
    assert "logits" in webnn_graph.load(tmp_path / "kept.json").outputs


def test_the_original_gets_the_inputs_that_were_removed_or_bound(verify, tmp_path):
    flags = "--input-shape", "input_ids=1,2", "--override-dim", "past_sequence_length=0"
    assert verify(tiny_decoder(), *flags, "--bind-input", "attention_mask=1")[0] == 0
    np.savez(tmp_path / "in.npz", input_ids=np.int32([[4, 5]]), position_ids=[[0, 1]])
    status, text = verify(
        tiny_decoder(), *flags, "--outputs", "hidden0", "--inputs", tmp_path / "in.npz"
    )
    assert status == 0, text


def test_nothing_compared_is_a_failure(verify, tmp_path):
    np.savez(tmp_path / "in.npz", **decoder_inputs() | {"input_ids": [[1, 2, 999]]})
    status, text = verify(tiny_decoder(), *DYNAMIC, "--inputs", tmp_path / "in.npz")
    assert status == 1
    assert "skipped" in text
    assert "nothing was compared" in text


@pytest.mark.parametrize(
    ("fault", "node", "nodes"),
    [
        ("dropped", "onnx.Softmax 'attention1'", ["Softmax"]),
        ("fused", "onnx.Add 'hidden1'", ["Add", "MatMul", "Add"]),
    ],
)
def test_a_wrong_pass_is_named_with_its_node_and_reproduced(
    verify, wrong, tmp_path, fault, node, nodes
):
    part = tmp_path / "part.onnx"
    status, text = verify(tiny_decoder(), *STATIC, *wrong(fault), "--reproducer", part)
    assert status == 1
    assert f"First wrong node: {node}" in text
    assert "First wrong after pass: wrong-on-purpose" in text
    onnx.checker.check_model(part, full_check=True)
    assert [x.op_type for x in onnx.load(part).graph.node] == nodes
    inputs = "--inputs", tmp_path / "part.inputs.npz"
    assert node in verify(part, *inputs, *wrong(fault))[1]
    assert verify(part, *inputs)[0] == 0


def test_a_fault_at_large_sizes_only_is_found(verify, wrong, tmp_path):
    bounds = "--max-dim", "sequence_length=4", "--max-dim", "past_sequence_length=50"
    status, text = verify(
        tiny_decoder(1),
        *DYNAMIC,
        *bounds,
        *wrong("only_at_long_sizes"),
        "--reproducer",
        tmp_path / "part.onnx",
    )
    assert status == 1
    assert "past_sequence_length=50: MISMATCH" in text
    assert "First wrong node: onnx.Softmax 'attention0'" in text
    assert len(onnx.load(tmp_path / "part.onnx").graph.node) == 1


def test_a_fault_that_needs_dynamic_sizes_keeps_them_in_its_reproducer(verify, wrong, tmp_path):
    flags, part = (*DYNAMIC, *wrong("only_when_dynamic")), tmp_path / "part.onnx"
    assert verify(tiny_decoder(1), *flags, "--reproducer", part)[0] == 1
    onnx.checker.check_model(part, full_check=True)
    assert "onnx.Softmax" in verify(part, *flags, "--inputs", tmp_path / "part.inputs.npz")[1]


def test_sizes_meet_the_constraints_and_fit_in_memory():
    text = (
        "(float[h, w] x, float[k] y) => (z, v) { z = Reshape(x, to) v = Split<num_outputs = 1>(y) }"
    )
    graph = webnn_graph.convert(parse(text, to=[-1, 24]), dynamic=True)
    chosen = sizes_to_check(graph)
    assert graph.constraints
    assert all(x.holds(sizes) for sizes in chosen for x in graph.constraints)
    assert max(x["k"] for x in chosen) == 65535
    assert 2**20 < max(x["h"] * x["w"] for x in chosen) <= 2**26


def test_made_up_indices_span_the_table_that_they_index():
    graph = webnn_graph.convert(tiny_decoder(), dynamic=True)
    sizes = {"batch_size": 8, "sequence_length": 200, "past_sequence_length": 0}
    inputs = next(candidate_inputs({x.name: x.type for x in graph.inputs}, graph, sizes))
    assert (inputs["input_ids"].max(), inputs["position_ids"].max()) == (49, 63)
    assert inputs["attention_mask"].all()


@pytest.mark.parametrize(
    ("actual", "expected", "is_same"),
    [
        ([np.nan, np.inf, 100.05], [np.nan, np.inf, 100], True),
        ([np.inf, 100.2], [np.inf, 100], False),
        ([np.nan], [1.0], False),
        ([1.0], [np.nan], False),
        ([-np.inf], [np.inf], False),
        ([2**60 + 1], [2**60], False),
        ([[1.0]], [1.0], False),
        ([], [], True),
    ],
)
def test_comparison(actual, expected, is_same):
    (result,) = compare({"y": np.array(actual)}, {"y": np.array(expected)}, 1e-3)
    assert (result.problem is None) == is_same
