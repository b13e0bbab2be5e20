"""Pipelines, models and results that are Python's own objects; surgery; the options' flags."""

from pathlib import Path

import numpy as np
import onnx
import pytest

import webnn_graph
from support.models import parse
from webnn_graph.cli import build_parser
from webnn_graph.extend import Pass, print_graph, register_pass
from webnn_graph.pipelines.configuration.options import Options, declared
from webnn_graph.spelling import flag_of

FIXED = {"dims": {"sequence_length": 4}}
COUNTING = """
    from webnn_graph.extend import Pass, register_pass

    @register_pass("count")
    class Count(Pass):
        def run(self, graph, context):
            return len(graph)
"""


def test_a_mapping_with_an_instance_hands_back_its_result():
    @register_pass("count-operator")
    class CountOperator(Pass):
        op: str

        def run(self, graph, context):
            return sum(node.op == self.op for node in graph)

    results = {}
    pipeline = {"extends": "default", "passes": [CountOperator("webnn.softmax")], **FIXED}
    webnn_graph.convert("model.onnx", pipeline=pipeline, results=results)
    assert results == {"count-operator": 1}


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        (["lowr"], r"pipeline\['passes'\]\[0\]: Unknown pass 'lowr'"),
        (["lower"], "requires 'resolved'"),
        ({"extend": "default"}, "Did you mean 'extends'"),
        ([print], "instance of a registered pass"),
        ({"extends": "default", "surgery": ["cut"]}, "FILE.py:FUNCTION"),
        ({"extends": "default", "surgery": [lambda graph: graph.nodes[999]]}, "IndexError"),
    ],
)
def test_faults_are_located(pipeline, message):
    with pytest.raises(webnn_graph.Error, match=message):
        webnn_graph.convert("model.onnx", pipeline=pipeline, **FIXED)


def test_one_name_stands_for_a_list_but_a_number_for_no_mapping(write):
    options = {"outputs": "attention", "plugins": write("counting.py", COUNTING), **FIXED}
    assert webnn_graph.convert("model.onnx", **options).output_names == ["attention"]
    assert webnn_graph.verify("model.onnx", **options).checks
    with pytest.raises(webnn_graph.Error, match="max_dims takes a mapping by name, not 4"):
        webnn_graph.convert("model.onnx", dynamic=True, max_dims=4)


def test_a_graph_or_its_text_converts_and_stays_as_it_is():
    text = "input %x: float32[2]\n%n = webnn.neg(%x)\n%y = webnn.relu(%x)\noutput %y"
    graph = webnn_graph.convert(text, pipeline=[])
    before = print_graph(graph)
    pruned = webnn_graph.convert(graph, "g.webnn", pipeline=["eliminate-dead-code", "legalize"])
    assert (len(pruned), print_graph(graph)) == (1, before)
    assert webnn_graph.run("g.webnn", {"x": [-1.0, 2.0]})["y"].tolist() == [0, 2]


def test_surgery_makes_a_refused_model_convert(write):
    model = parse("(float[n] x) => (float[n] y) { y = Unique(x) }")
    onnx.helper.set_model_props(model, {"freeDimensionOverrides": '{"n": 2}'})
    onnx.save(model, "unique.onnx")
    write("edits/swap.py", "def to_abs(graph):\n    graph.nodes[0].op = 'Abs'\n")
    write("edits/p.yaml", "extends: default\nsurgery: [swap.py:to_abs]\n")
    graph = webnn_graph.convert("unique.onnx", pipeline=Path("edits/p.yaml"))
    assert webnn_graph.run(graph, {"x": np.float32([-1, 2])})["y"].tolist() == [1, 2]


@pytest.mark.parametrize("command", ["convert-onnx --input", "verify", "inspect", "opt"])
def test_each_converting_command_takes_plugins(cli, write, command):
    write("counting.py", COUNTING)
    write("p.yaml", "extends: default\npasses: [count]\ndims: {sequence_length: 4}\n")
    assert "Unknown pass 'count'" in cli(f"{command} model.onnx --pipeline p.yaml", status=1).err
    cli(f"{command} model.onnx --pipeline p.yaml --plugin counting.py")


def test_pin_input_is_bind_input(cli):
    onnx.save(parse("(float[2] x, float k) => (y) { y = Mul(x, k) }"), "scaled.onnx")
    cli("convert-onnx --input scaled.onnx --pin-input k=3")
    assert webnn_graph.run("scaled.webnn", {"x": [1.0, 2.0]})["y"].tolist() == [3, 6]


def test_each_option_has_its_flag(capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args(["convert-onnx", "--help"])
    words = capsys.readouterr().out.replace(",", " ").split()
    assert {flag_of(keyword) for keyword in declared(Options)} <= set(words)


def test_an_override_holds_only_with_its_plugin_and_may_decline(write):
    write(
        "override.py",
        """
        from webnn_graph.extend import ops, rule

        @rule("Relu", override=True)
        def relu(x):
            return ops.max(x, 0) if x.rank == 1 else None
        """,
    )
    model = parse("(float[2] x, float[2, 2] w) => (y, z) { y = Relu(x)  z = Relu(w) }")
    overridden = webnn_graph.convert(model, plugins=["override.py"])
    assert [node.op for node in overridden] == ["webnn.max", "webnn.relu"]
    assert [node.op for node in webnn_graph.convert(model)] == ["webnn.relu", "webnn.relu"]


def test_verify_judges_a_custom_operator_by_its_reference(cli, write):
    plugin = """
        import numpy as np
        from webnn_graph.extend import ops, reference, rule

        @rule("Cap", domain="com.microsoft")
        def cap(x, *, limit):
            return ops.tanh(x / limit) * FACTOR

        @reference("Cap", domain="com.microsoft")
        def cap_in_numpy(x, *, limit):
            return np.tanh(x / limit) * limit
    """
    text = """(float[3] x) => (y) { a = Exp(x)  b = com.microsoft.Cap<limit = 2.0>(a)
        c = com.microsoft.Cap<limit = 3.0>(b)  y = Add(c, a) }"""
    onnx.save(parse(text), "capped.onnx")
    write("right.py", plugin.replace("FACTOR", "limit"))
    write("wrong.py", plugin.replace("FACTOR", "2"))
    assert "OK" in cli("verify capped.onnx --plugin right.py").out
    report = cli("verify capped.onnx --plugin wrong.py --reproducer part.onnx", status=1).out
    assert "First wrong node: com.microsoft.Cap 'c'" in report
    assert "First wrong after pass: lower" in report
    assert len(onnx.load("part.onnx").graph.node) == 1


def test_a_bug_in_a_rule_is_not_blamed_on_the_model(write):
    write(
        "buggy.py",
        """
        from webnn_graph.extend import rule

        @rule("Relu", override=True)
        def relu(x):
            return x.shape[7]
        """,
    )
    with pytest.raises(webnn_graph.Error, match=r"its rule crashed: IndexError.*buggy.py:5"):
        webnn_graph.convert(parse("(float[2] x) => (y) { y = Relu(x) }"), plugins=["buggy.py"])
    with pytest.raises(webnn_graph.Error, match="it is malformed"):
        webnn_graph.convert(parse('(float[2] x) => (y) { y = Softmax<axis = "one">(x) }'))
