"""Copying and cutting graphs."""

import copy

import numpy as np
import pytest

import webnn_graph
from webnn_graph.extend import Builder, Graph, TensorType, Value, parse_ir, print_graph
from webnn_graph.ir.sizes import assume_at_least, assume_equal
from webnn_graph.ir.verifier import verify
from webnn_graph.testing import assert_same_ir, transformed

BRANCHING = """
    dim a 0..64
    dim b 0..64
    dim c 0..64
    assume a >= b
    input %x: float32[a, 2]
    input %z: float32[b, c]
    input %flag: bool[]
    %shape = onnx.Shape(%x)
    %list = onnx.SequenceConstruct(%x, %x)
    %r = onnx.Relu(%x)
    %y = onnx.If(%flag, then_branch=graph 'then' {
        %n = onnx.Neg(%r)
        output %n
    }, else_branch=graph 'else' {
        %m = onnx.If(%flag, then_branch=graph { output %x }, else_branch=graph { output %r })
        output %m
    })
    %flat = webnn.reshape(%z, newShape=[b * c])
    output %y
    output %shape
    output %flat
"""
CHAIN = """
    input %x: float32[n, 2]
    input %other: float32[2]
    %two = float32[] {2}
    %a = webnn.add(%x, %other)
    %p, %q = webnn.split(%a, splits=2, axis=1)
    %b = webnn.mul(%p, %two)
    %y = webnn.sub(%b, %q)
    output %y
"""


def test_captures_are_the_outer_values_of_nested_subgraphs():
    node = parse_ir(BRANCHING).value("y").producer
    assert [x.name for x in node.captures] == ["r", "flag", "x"]


def test_a_clone_shares_nothing_that_can_be_edited():
    graph = transformed("propagate-shapes", BRANCHING)
    before, clone = print_graph(graph), graph.clone()
    verify(clone)
    assert print_graph(clone) == before
    assert clone.value("list").content.values == [clone.inputs[0]] * 2
    assume_equal(clone.value("shape").content.array()[0], 7)
    assume_at_least(clone.value("flat").producer.attrs["newShape"][0], 1)
    assert [(x.min, x.max) for x in clone.dimensions] == [(7, 7), (1, 64), (1, 64)]
    for node in list(clone.walk()):
        node.attrs.clear()
        node.erase()
    assert print_graph(graph) == before


def test_deepcopy_takes_a_deep_graph():
    graph = Graph()
    graph.inputs = [y := Value(TensorType("float32", (2,)), "x")]
    with Builder(graph.end):
        for _ in range(3000):
            y = -y
    graph.set_outputs({"y": y})
    assert len(copy.deepcopy(graph)) == 3000


def test_extract_copies_the_part_between_values():
    graph = parse_ir(CHAIN)
    part = graph.extract(["p"], ["b"])
    expected = "input %p: float32[n, 1]\n%two = float32[] {2}\n%b = webnn.mul(%p, %two)\noutput %b"
    assert_same_ir(part, expected)
    assert_same_ir(graph, CHAIN)


def test_extract_takes_one_result_of_a_node_as_given():
    part = parse_ir(CHAIN).extract(["a", "p"], ["y"])
    verify(part)
    feed = {"a": np.float32([[1, 2]]), "p": np.float32([[10]])}
    assert webnn_graph.run(part, feed)["y"] == 18


def test_extract_follows_captures_and_keeps_assumptions():
    part = parse_ir(BRANCHING).extract(["x", "flag"], ["y"])
    verify(part)
    assert [node.op for node in part] == ["onnx.Relu", "onnx.If"]
    assert [x.name for x in part.inner_dimensions] == ["b"]
    assert list(map(str, part.constraints)) == ["a >= b"]


def test_extract_names_the_inputs_that_it_lacks():
    with pytest.raises(webnn_graph.Error, match=r"also depend on \['other'\]"):
        parse_ir(CHAIN).extract(["x"], ["y"])
