"""Graphs as rustnn saves them: the builder's indices, empty options, and numbers out of range."""

import json

import numpy as np
import pytest

import webnn_graph
from support import pywebnn
from support.browser import needs_browser, run_in_browser
from support.graph_files import write_text

X = np.float32([[1, 1, 3, 3]])


def saved(folder, inputs, consts, nodes):
    """Each node is (result, operator, operands, options), and the last gives the output."""

    def declared(array):
        return {"dataType": "float32", "shape": np.shape(array)}

    def constant(array):
        data = list(np.float32(array).tobytes())
        return declared(array) | {"init": {"kind": "inlineBytes", "bytes": data}}

    document = {
        "format": "webnn-graph-json",
        "version": 2,
        "inputs": {name: declared(x) for name, x in inputs.items()},
        "consts": {name: constant(x) for name, x in consts.items()},
        "nodes": [
            {"id": f"op_{i}", "op": op, "inputs": operands, "options": options, "outputs": [name]}
            for i, (name, op, operands, options) in enumerate(nodes)
        ],
        "outputs": {"y": "y"},
    }
    (folder / "g.json").write_text(json.dumps(document))
    return webnn_graph.run(folder / "g.json", inputs)["y"]


def test_an_index_is_the_builders(tmp_path):
    consts = {"operand_2": [2] * 4, "operand_3": [10] * 4, "operand_5": [100] * 4}
    nodes = [
        ("operand_1", "relu", ["x"], {"label": ""}),
        ("operand_4", "layerNormalization", ["operand_1"], {"axes": [1], "scale": 2, "bias": 3}),
        ("y", "add", ["operand_4", "operand_5"], {}),
    ]
    np.testing.assert_allclose(saved(tmp_path, {"x": X}, consts, nodes), [[108, 108, 112, 112]])


def test_the_index_of_an_input_is_found_by_elimination(tmp_path):
    inputs = {"z": X, "a": X * 10}
    nodes = [("y", "gemm", ["z", "operand_1"], {"c": 2})]
    assert (saved(tmp_path, inputs, {"operand_1": np.eye(4)}, nodes) == X * 11).all()
    nodes = [("y", "gemm", ["z", "operand_1"], {"c": 0})]
    assert (saved(tmp_path, {"z": X}, {"operand_1": np.eye(4)}, nodes) == X * 2).all()


def test_an_index_that_could_be_either_input_is_refused(tmp_path):
    nodes = [("y", "layerNormalization", ["x"], {"scale": 1, "bias": 2})]
    with pytest.raises(webnn_graph.Error, match=r"operand 1 could be any of .* Write its name"):
        saved(tmp_path, {"x": X, "gain": X[0], "bias": X[0]}, {}, nodes)


IMAGE = np.arange(8, dtype=np.float32).reshape(1, 2, 2, 2)
POOL = {"dilations": [], "padding": [], "strides": [], "layout": "", "outputShapeRounding": ""}


@pytest.mark.parametrize(
    ("op", "options", "expected"),
    [
        ("globalAveragePool", POOL, IMAGE.mean((2, 3), keepdims=True)),
        ("maxPool2d", POOL | {"windowDimensions": [1, 1]}, IMAGE),
        ("transpose", {"permutation": []}, IMAGE.T),
        ("squeeze", {"axes": []}, IMAGE[0]),
        ("resample2d", {"axes": [], "scales": [], "sizes": [2, 2], "mode": ""}, IMAGE),
        ("slice", {"starts": [0] * 4, "sizes": IMAGE.shape, "strides": []}, IMAGE),
        ("reduceSum", {"axes": []}, IMAGE),  # here it is a list of no axes
    ],
)
def test_empty_options_mean_their_defaults(tmp_path, op, options, expected):
    actual = saved(tmp_path, {"x": IMAGE}, {}, [("y", op, ["x"], options)])
    np.testing.assert_array_equal(actual, expected, strict=True)


PAD = "pad(x, beginningPadding=[1], endingPadding=[0], value={})".format
SATURATED = [
    ("u8", PAD(300), [255, 1, 9]),
    ("u8", PAD(-1), [0, 1, 9]),
    ("i8", PAD('"-Infinity"'), [-128, 1, 9]),
    ("i32", PAD(1e10), [2**31 - 1, 1, 9]),
    ("i32", PAD('"NaN"'), [0, 1, 9]),
    ("u8", "clamp(x, minValue=300, maxValue=256)", [255, 255]),
    ("u8", "clamp(x, maxValue=-1)", [0, 0]),
    ("i32", "clamp(x, minValue=3.9, maxValue=1e30)", [3, 9]),
]


@pytest.mark.parametrize(
    ("suffix", "run"),
    [
        (".ir", webnn_graph.run),
        (".ir", lambda path, inputs: webnn_graph.run(path, inputs, "numpy")),
        pytest.param(".json", pywebnn.run, marks=pywebnn.needs_pywebnn),
        pytest.param(".js", run_in_browser, marks=needs_browser),
    ],
    ids=["onnxruntime", "numpy", "pywebnn", "browser"],
)
def test_options_saturate(tmp_path, suffix, run):
    inputs = {"u8": np.uint8([1, 9]), "i8": np.int8([1, 9]), "i32": np.int32([1, 9])}
    expected = {f"y{i}": values for i, (*_, values) in enumerate(SATURATED)}
    calls = (call.replace("(x", f"({dtype}") for dtype, call, _ in SATURATED)
    nodes = " ".join(f"{name} = {call};" for name, call in zip(expected, calls, strict=True))
    declared = " ".join(f"{dtype}: {dtype}[2];" for dtype in inputs)
    source = write_text(tmp_path, nodes, declared, outputs=" ".join(expected))
    webnn_graph.convert(source, tmp_path / f"out{suffix}")
    assert {k: x.tolist() for k, x in run(tmp_path / f"out{suffix}", inputs).items()} == expected
