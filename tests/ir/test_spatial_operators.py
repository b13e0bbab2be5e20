"""The options of WebNN's spatial and recurrent operators that no ONNX rule writes."""

import numpy as np
import pytest

from support.arrays import floats
from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import InvalidGraph
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Dimension
from webnn_graph.ir.types import TensorType


def run(operator, *arrays, **options):
    with Builder(None):
        return [x.content.array() for x in operator.results(*map(ops.constant, arrays), **options)]


@pytest.mark.parametrize(
    ("name", "default", "layout"),
    [
        *(("conv2d", "oihw", layout) for layout in ("hwio", "ohwi", "ihwo")),
        *(("convTranspose2d", "iohw", layout) for layout in ("hwoi", "ohwi")),
    ],
)
def test_layouts_only_rearrange(name, default, layout):
    x, w, operator = floats(2, 4, 5, 6), floats(4, 2, 3, 2), getattr(ops, name)
    options = {"groups": 2, "strides": [2, 1], "padding": [1, 0, 0, 1]}
    [expected] = run(operator, x, w, **options)
    moved = np.einsum("nchw->nhwc", x), np.einsum(f"{default}->{layout}", w)
    [actual] = run(operator, *moved, inputLayout="nhwc", filterLayout=layout, **options)
    np.testing.assert_allclose(np.einsum("nhwc->nchw", actual), expected, atol=1e-5)


@pytest.mark.parametrize("rounding", [{"outputShapeRounding": "ceil"}, {"outputSizes": [1, 2]}])
def test_an_overhanging_window_sees_only_the_input(rounding):
    x, options = np.float32([[[[-1, -2, -6]]]]), {"windowDimensions": [1, 2], "strides": [1, 2]}
    assert run(ops.averagePool2d, x, **options, **rounding)[0].tolist() == [[[[-1.5, -6]]]]
    assert run(ops.maxPool2d, x, **options, **rounding)[0].tolist() == [[[[-1, -6]]]]


def test_nearest_neighbour_ties_go_down():
    [y] = run(ops.resample2d, np.float32([[[[0, 1, 2, 3]]]]), scales=[1, 0.5])
    assert y.tolist() == [[[[0, 2]]]]


def test_free_sizes_stay_plain_and_outputs_are_not_empty():
    height, width = Dimension("height", 100), Dimension("width", 100)
    x = Value(TensorType("float32", (1, 1, height.size, width.size)))
    with Builder(None):
        y = ops.conv2d(x, floats(1, 1, 3, 3), padding=[1, 1, 0, 0], strides=[2, 1])
    assert str(y.type) == "float32[1, 1, (height + 1) // 2, width - 2]"
    assert (height.min, width.min) == (1, 3)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("conv2d", {"strides": [0, 1]}, "positive"),
        ("conv2d", {"padding": [1, 1]}, "4 paddings"),
        ("conv2d", {"groups": 2}, "channels"),
        ("conv2d", {"dilations": [3, 3]}, "at least 7"),
        ("convTranspose2d", {"outputPadding": [1, 0]}, "less than a stride"),
        ("convTranspose2d", {"outputSizes": [5, 6]}, "less than a stride"),
    ],
)
def test_impossible_options_are_refused(name, options, message):
    with pytest.raises(InvalidGraph, match=message):
        run(getattr(ops, name), floats(1, 2, 4, 4), floats(2, 2, 3, 3), **options)


@pytest.mark.parametrize(
    ("name", "default", "layout"), [("gru", "zrn", "rzn"), ("lstm", "iofg", "ifgo")]
)
def test_a_cell_in_the_other_layout_is_one_step_of_the_layer(name, default, layout):
    gates = len(default)
    x, weights = floats(1, 2, 3), [floats(1, gates, 3), floats(1, gates, 1), floats(1, gates)]
    expected = run(getattr(ops, name), x, *weights, steps=1, hiddenSize=1)
    w, r, b = (each[0, [default.index(gate) for gate in layout]] for each in weights)
    states = [np.zeros((2, 1), np.float32)] * len(expected)
    actual = run(getattr(ops, f"{name}Cell"), x[0], w, r, *states, b, hiddenSize=1, layout=layout)
    np.testing.assert_allclose(actual, np.squeeze(expected, 1), atol=1e-6)
