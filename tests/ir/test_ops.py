"""Building nodes with `ops`."""

import numpy as np
import pytest

import webnn_graph
from support.graphs import graph_of
from webnn_graph.extend import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.operator import OPERATORS, Trait, having
from webnn_graph.ir.types import TensorType

ONE = np.ones((1, 1), np.float32)


def result(build, x):
    return webnn_graph.run(graph_of(build, x=(x.dtype.name, x.shape)), {"x": x}).popitem()[1]


def test_an_optional_operand_may_be_given_by_keyword():
    two, hundred = ops.constant(2 * ONE), ops.constant([100], "float32")
    assert result(lambda x: ops.gemm(x, two, c=hundred), ONE) == 102
    filter = ops.constant(2 * ONE[None, None])
    assert result(lambda x: ops.conv2d(x, filter, bias=hundred), ONE[None, None]) == 102
    assert result(lambda x: ops.layerNormalization(x, bias=hundred), ONE) == 100


def test_required_options_go_by_position_as_in_the_specification():
    x = np.float32([[1, 5, 2]])
    assert result(lambda x: ops.argMax(ops.softmax(x, 1), 1), x) == [1]
    assert result(lambda x: ops.slice(x, [0, 1], [1, 2]), x).tolist() == [[5, 2]]


@pytest.mark.parametrize("backend", ["numpy", "onnxruntime"])
def test_uint32_codes_are_dequantized_beyond_int32(backend):
    scale, zero = ops.constant([0.5], "float32"), ops.constant([2**10], "uint32")
    graph = graph_of(lambda x: ops.dequantizeLinear(x, scale, zero), x=("uint32", [2]))
    results = webnn_graph.run(graph, {"x": [3 * 2**30, 0]}, backend=backend)
    assert results["y"].tolist() == [3 * 2**29 - 2**9, -(2**9)]


def test_a_wrong_option_is_named():
    with pytest.raises(TypeError, match=r"reduceSum has no option 'axis'. Did you mean 'axes'"):
        result(lambda x: ops.reduceSum(x, axis=0), ONE)


def test_building_outside_a_builder_says_so():
    with pytest.raises(RuntimeError, match="No builder is active"):
        ops.constant(ONE) + 1


def test_every_operator_is_in_ops():
    webnn = [x for op, x in OPERATORS.items() if op.startswith("webnn.")]
    assert webnn and not [x.name for x in webnn if not hasattr(ops, x.name)]


@pytest.mark.parametrize("op", having(Trait.COMMUTATIVE))
def test_commutative_operators_commute(op):
    a, b = np.uint8([0, 0, 1, 3, 2]), np.uint8([0, 1, 1, 2, 3])
    build = getattr(ops, op.removeprefix("webnn."))
    assert (result(lambda x: build(x, b), a) == result(lambda x: build(b, x), a)).all()


def test_recurrent_layers_take_their_sizes_by_position():
    shapes = (3, 1, 2), (1, 12, 2), (1, 12, 4), (1, 12)
    x, w, r, b = (Value(TensorType("float32", shape)) for shape in shapes)
    graph = Graph()
    with Builder(graph.end):
        ops.gru(x, w, r, 3, 4, bias=b)
        ops.gru(x, w, r, 3, hiddenSize=4, bias=b)
        ops.gru(x, w, r, b, steps=3, hiddenSize=4)
    expected = (x, w, r, b), {"steps": 3, "hiddenSize": 4}
    assert [(node.inputs, node.attrs) for node in graph] == [expected] * 3
