"""What a pass author can do, and the mistakes that must not pass silently."""

import numpy as np
import pytest

import webnn_graph
from support import pywebnn
from support.models import parse
from webnn_graph import Error
from webnn_graph.extend import (
    Builder,
    Pass,
    TensorType,
    Value,
    apply_rewrites,
    match,
    ops,
    parse_ir,
    register_pass,
    rewrite,
    wrap,
)
from webnn_graph.ir.edits import EditCounter
from webnn_graph.ir.sizes import assume_at_least
from webnn_graph.testing import assert_equivalent, assert_same_ir, transformed

RELU = "input %x: float32[n, 2]\n%y = webnn.relu(%x)\n%z = webnn.neg(%y)\noutput %y\noutput %z"
BIASED = """
    input %x: float32[n, 2]
    %b = float32[2] {1, 2}
    %sum = webnn.add(%x, %b)
    %y = webnn.reduceSum(%sum, axes=[1])
    output %y
"""


def pass_of(edit):
    class Edit(Pass):
        def run(self, graph, context):
            edit(graph)

    return register_pass(f"edit-{id(Edit)}")(Edit)()


def rewriting(*rewrites):
    return pass_of(lambda graph: apply_rewrites(graph, rewrites))


def test_a_rewrite_may_build_on_the_nodes_own_result():
    bounded = rewrite("relu")(lambda node: ops.relu(ops.clamp(node.output, maxValue=6)))
    after = """
        input %x: float32[n, 2]
        %r = webnn.relu(%x)
        %c = webnn.clamp(%r, maxValue=6)
        %y = webnn.relu(%c)
        %z = webnn.neg(%y)
        output %y
        output %z
    """
    assert_same_ir(transformed(rewriting(bounded), RELU), after)


def test_a_rewrite_that_runs_once_may_build_what_it_matches():
    def of_magnitude(node):
        return ops.relu(ops.abs(node.operands[0]))

    assert len(transformed(rewriting(rewrite("relu", once=True)(of_magnitude)), RELU)) == 3
    with pytest.raises(Error, match="once=True"):
        transformed(rewriting(rewrite("relu")(of_magnitude)), RELU)


def test_wrap_reroutes_the_readers_of_an_input():
    graph = transformed(pass_of(lambda graph: wrap(graph, graph.inputs[0], ops.abs)), RELU)
    assert [node.op for node in graph] == ["webnn.abs", "webnn.relu", "webnn.neg"]


def test_new_nodes_come_from_all_that_they_replace():
    body = "[product] p = MatMul(x, w)  [scale] y = Div(p, two)"
    model = parse(f"(float[2, 2] x) => (y) {{ {body} }}", w=np.eye(2, dtype="f"), two=np.float32(2))
    [node] = webnn_graph.convert(model, optimize=True, target="webnn")
    assert (node.op, node.origin) == ("webnn.matmul", ("product", "scale"))


def test_a_rebuilt_node_leads_with_its_own_origin():
    body = "[query] q = MatMul(x, w)  [scores] p = MatMul(q, x)  [scale] y = Div(p, two)"
    model = parse(f"(float[2, 2] x) => (y) {{ {body} }}", w=np.eye(2, dtype="f"), two=np.float32(2))
    graph = webnn_graph.convert(model, optimize=True, target="webnn")
    assert [node.origin[0] for node in graph] == ["query", "scores"]


def test_match_takes_onnx_nodes_and_either_spelling():
    graph = parse_ir(
        "input %x: float32[2] %one = float32[] {1} %e = onnx.Erf(%x) %y = onnx.Add(%one, %e)"
        " %z = webnn.abs(%x) output %y output %z"
    )
    x, (y, z) = {"x": graph.inputs[0]}, graph.outputs.values()
    assert match(y, ("onnx.Add", ("onnx.Erf", "x"), 1)) == x
    assert match(z, ("webnn.abs", "x")) == match(z, ("abs", "x")) == x
    assert match(z, ("onnx.NonZero", "x")) is None


@pytest.mark.parametrize("name", ["webnn.sofmax", "sofmax", "onnx.Sofmax"])
def test_a_misspelt_operator_is_an_error(name):
    with pytest.raises(Error, match=r"Did you mean '\w+\.[sS]oftmax'"):
        rewrite(name)(print)
    with pytest.raises(Error, match="Unknown"):
        match(parse_ir(RELU).outputs["y"], (name, "x"))


def test_a_number_must_fit_an_integer_type():
    with Builder(None), pytest.raises(Error, match=r"int32 cannot hold 0\.5"):
        Value(TensorType("int32", (2,))) * 0.5
    for number, dtype in (200.0, "int8"), (-1, "uint64"), (np.nan, "int32"), (8, "int4"):
        with pytest.raises(Error, match="cannot hold"):
            ops.constant(number, dtype)
    assert ops.constant([-8.0, 7.0], "int4").content.array().tolist() == [-8, 7]


def test_constants_are_read_only():
    [bias] = parse_ir(BIASED).constants
    for content in bias.content, bias.content.astype("float16"):
        with pytest.raises(ValueError, match="read-only"):
            content.array()[0] = 5


def test_convert_refuses_two_inputs_of_one_name():
    graph = parse_ir(RELU)
    graph.inputs.append(Value(TensorType("int32", ()), "x"))
    with pytest.raises(Error, match="2 inputs named 'x'"):
        webnn_graph.convert(graph)


def halve_content(graph):
    graph.constants[0].content = graph.constants[0].content.astype("float16")


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        (lambda g: g.inputs.append(Value(TensorType("int32", ()), "x")), "2 inputs named 'x'"),
        (halve_content, "holds float16"),
        (lambda g: g.end.next.attrs.update(b=g.inputs[0]), "b is an operand"),
    ],
)
def test_the_verifier_refuses(edit, problem):
    with pytest.raises(Error, match=problem):
        transformed(pass_of(edit), BIASED)


@pytest.mark.parametrize(
    ("dtype", "bound"),
    [("float32", "maxValue=6"), ("float32", "minValue=-5000"), ("int32", "maxValue=6")],
)
def test_assert_equivalent_sees_a_lost_bound(dtype, bound):
    dropped = rewriting(rewrite("clamp")(lambda node: ops.identity(node.operands[0])))
    with pytest.raises(AssertionError, match="output 'y'"):
        assert_equivalent(dropped, f"input %x: {dtype}[1] %y = webnn.clamp(%x, {bound}) output %y")


def test_the_helpers_take_a_graph_or_a_path(tmp_path):
    path, graph = tmp_path / "relu.ir", parse_ir(RELU)
    path.write_text(RELU)
    doubled = rewriting(rewrite("neg")(lambda node: node.operands[0] * -1))
    for given in graph, path, str(path):
        assert_equivalent(doubled, given)
    assert_same_ir(graph, path)


def test_the_helpers_follow_ports_that_are_renamed_or_added_by_hand():
    def edit(graph, factor=0):
        graph.inputs[0].name = "in"
        graph.inputs.append(gain := Value(TensorType("float32", ()), "gain"))
        y, z = graph.outputs.values()
        graph.set_outputs({"out": y, "z": z, "gain_out": gain})
        wrap(graph, y.producer.operands[0], lambda x: x + gain * factor)

    assert_equivalent(pass_of(edit), RELU)
    with pytest.raises(AssertionError, match="output 'out'"):
        assert_equivalent(pass_of(lambda graph: edit(graph, 1)), RELU)
    with pytest.raises(AssertionError, match="The outputs are"):
        assert_equivalent(pass_of(lambda g: g.set_outputs({"y": g.outputs["y"]})), RELU)


def test_options_may_default_to_lists_in_any_order():
    @register_pass("with-list-options")
    class Listed(Pass):
        skip: list[str] = ["a"]  # noqa: RUF012
        limit: int

        def run(self, graph, context):
            self.skip.append("b")

    Listed(limit=1).run(None, None)
    assert Listed(limit=1).skip == ["a"]


def test_a_replaced_weight_is_not_folded_from_its_old_value():
    def zero(graph):
        graph.constants[0].replace_with(ops.constant(np.zeros((20, 20), np.float32)))

    model = parse("() => (y) { y = Transpose(w) }", w=np.ones((20, 20), np.float32))
    graph = transformed(["propagate-shapes", pass_of(zero), "fold-constants"], model)
    assert not graph.outputs["y"].content.array().any()


def add_layer(graph):
    with Builder(graph.end):
        weight, bias = ops.constant([[1.0], [1.0]], "float32"), ops.constant([100], "float32")
        graph.set_outputs({"y": ops.gemm(graph.outputs["y"], weight, c=bias)})


@pywebnn.needs_pywebnn
def test_an_edit_after_legalize_is_legalized(tmp_path):
    model = parse("(float[1, 2] x) => (y) { y = Relu(x) }")
    pipeline = {
        "extends": "default",
        "insert": [{"after": "legalize", "passes": [pass_of(add_layer)]}],
    }
    webnn_graph.convert(model, tmp_path / "m.webnn", pipeline=pipeline)
    assert pywebnn.run(tmp_path / "m.webnn", {"x": [[1, 1]]})["y"] == 102


def test_legalize_runs_again_only_after_an_edit():
    once = transformed("legalize", RELU, target="chromium")
    assert_same_ir(transformed(["legalize", pass_of(len)], RELU, target="chromium"), once)
    edited = transformed(["legalize", pass_of(add_layer)], RELU, target="rustnn")
    assert all(len(node.inputs) == 2 for node in edited if node.op == "webnn.gemm")


EDITS = {
    "operator": lambda g: setattr(g.end.next, "op", "webnn.sub"),
    "option": lambda g: g.end.previous.attrs.update(keepDimensions=True),
    "list in an option": lambda g: g.end.previous.attrs["axes"].append(0),
    "operands": lambda g: g.end.next.set_inputs(g.end.next.inputs[::-1]),
    "insertion": lambda g: wrap(g, g.inputs[0], ops.abs),
    "constant": lambda g: g.constants[0].replace_with(ops.constant([3, 4], "float32")),
    "content": halve_content,
    "input name": lambda g: setattr(g.inputs[0], "name", "other"),
    "inputs": lambda g: g.inputs.append(Value()),
    "outputs": lambda g: g.set_outputs({"other": g.outputs["y"]}),
    "assumption": lambda g: assume_at_least(g.inputs[0].shape[0], 2),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_counted_for_its_own_graph(edit):
    graph, other = parse_ir(BIASED), parse_ir(BIASED)
    counter, bystander = EditCounter(graph), EditCounter(other)
    webnn_graph.run(graph, {"x": np.ones((2, 2), np.float32)})
    graph.clone()
    assert not counter.has_edits
    EDITS[edit](graph)
    assert counter.has_edits
    assert not bystander.has_edits
