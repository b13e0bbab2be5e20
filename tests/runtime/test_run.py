"""`run`: names, types, caching, and the command."""

import numpy as np
import pytest

import webnn_graph
from support.graphs import graph_of
from support.models import parse
from webnn_graph import runtime
from webnn_graph.cli import main
from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.tensors import ArrayTensor
from webnn_graph.runtime.compiled import compiled
from webnn_graph.sources import read_model

BACKENDS = "onnxruntime", "numpy"
MODEL = """(bool[2] "keep:0", double[2] "x.1", float[2] unused) => ("y/0", "not/0") {
    "y/0" = Where("keep:0", "x.1", other)
    "not/0" = Not("keep:0")
}"""


@pytest.fixture
def written(tmp_path):
    with pytest.warns(UserWarning, match="float64"):
        webnn_graph.convert(parse(MODEL, other=[5.0, 6.0]), tmp_path / "m.webnn")
    return tmp_path / "m.webnn"


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("names", [("keep:0", "x.1", "unused"), ("keep_0", "x_1")])
def test_takes_either_names_and_returns_the_models_names_and_types(written, backend, names):
    inputs = dict(zip(names, [np.array([True, False]), np.array([0.1, 0.2]), None], strict=False))
    outputs = webnn_graph.run(written, inputs, backend)
    assert list(outputs) == ["y/0", "not/0"]
    np.testing.assert_allclose(outputs["y/0"], np.array([0.1, 6.0]), 1e-7, strict=True)
    np.testing.assert_array_equal(outputs["not/0"], np.array([False, True]), strict=True)


def test_refuses_one_input_under_two_names(written):
    with pytest.raises(runtime.RuntimeTensorUnexpected, match="'keep:0' is given under two"):
        webnn_graph.run(written, {"keep:0": [1, 0], "keep_0": [1, 0], "x_1": [0, 0]})


@pytest.mark.parametrize(
    ("dtype", "data"),
    [
        ("int32", np.array([1, -2])),
        ("float32", np.array([0.5, np.nan])),
        ("float32", [0.1, 2]),
        ("float32", np.array([1, 2], ">f4")),
        ("uint8", np.array([True, False])),
    ],
)
def test_converts_what_loses_nothing(dtype, data):
    result = runtime.run(graph_of(ops.identity, x=(dtype, [2])), {"x": data})["y"]
    np.testing.assert_array_equal(result, np.array(data, dtype), strict=True)


@pytest.mark.parametrize(
    ("dtype", "data"),
    [
        ("int32", np.array([1, 2**31])),
        ("uint64", np.array([1, -1])),
        ("int64", [0.5, 1]),
        ("float32", np.array([0.1, 1])),
        ("float32", np.array([2**24 + 1, 1])),
        ("float32", ["1", "2"]),
    ],
)
def test_refuses_what_would_change(dtype, data):
    with pytest.raises(runtime.RuntimeTensorDataTypeMismatch, match=f"'x' must be {dtype}"):
        runtime.run(graph_of(ops.identity, x=(dtype, [2])), {"x": data})


@pytest.mark.parametrize("backend", BACKENDS)
def test_outputs_that_are_inputs_constants_or_each_other_are_the_callers_own(backend):
    def build(x):
        table, negated = ops.constant(np.arange(300), "float32"), -x
        empty = ops.constant(np.zeros((0, 2)), "float32")
        return {"x": x, "copy": x, "a": negated, "b": negated, "table": table, "empty": empty}

    graph, x = graph_of(build, x=("float32", [2])), np.float32([1, 2])
    for _ in range(2):
        outputs = runtime.run(graph, {"x": x}, backend)
        assert outputs.pop("empty").shape == (0, 2)
        assert [y[1] for y in outputs.values()] == [2, 2, -2, -2, 1]
        for y in outputs.values():
            y[:] = 9


def test_compiles_again_only_after_an_edit():
    graph = graph_of(lambda x: ops.reduceSum(x + 1, axes=[0]), x=("float32", [2, 2]))
    add, total = graph

    def result():
        return runtime.run(graph, {"x": [[1, 2], [3, 4]]})["y"].tolist()

    assert result() == [6, 8]
    assert compiled(graph) is compiled(graph)
    total.attrs["axes"][0] = 1
    assert result() == [5, 9]
    add.operands[1].content = ArrayTensor(np.array(2, np.float32))
    assert result() == [7, 11]
    add.op = "webnn.mul"
    assert result() == [6, 14]
    with Builder(graph.end):
        graph.set_outputs({"y": -total.output})
    assert result() == [-6, -14]


def test_numpy_backend_names_a_node_that_is_not_lowered():
    graph = read_model(parse("(float[2] x) => (y) { y = Relu(x) }"))
    with pytest.raises(webnn_graph.Error, match=r"onnx\.Relu.*Lower the graph"):
        runtime.run(graph, {"x": [1, 2]}, "numpy")


@pytest.mark.parametrize("backend", BACKENDS)
def test_command_saves_and_lists_the_outputs(written, tmp_path, capsys, backend):
    np.savez(tmp_path / "in.npz", keep_0=[False, True], x_1=[1.0, 2.0])
    files = ["--inputs", f"{tmp_path}/in.npz", "--outputs", f"{tmp_path}/out.npz"]
    assert main(["run", str(written), *files, "--backend", backend]) == 0
    assert capsys.readouterr().out == "y/0: float64[2]\nnot/0: bool[2]\n"
    with np.load(tmp_path / "out.npz") as saved:
        assert saved["y/0"].tolist() == [5, 2]


def test_command_refuses_bad_files_and_keeps_its_inputs(written, tmp_path, capsys):
    inputs = tmp_path / "in.npz"
    inputs.write_text("no archive")
    assert main(["run", str(written), "--inputs", str(inputs)]) == 1
    assert "in.npz is not an .npz file" in capsys.readouterr().err
    np.savez(inputs, keep_0=[False, True], x_1=[1.0, 2.0])
    before = inputs.read_bytes()
    assert main(["run", str(written), "--inputs", str(inputs), "--outputs", str(inputs)]) == 1
    assert "would be overwritten" in capsys.readouterr().err
    assert inputs.read_bytes() == before
