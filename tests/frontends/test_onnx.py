import io
import random

import numpy as np
import onnx
import onnx_graphsurgeon
import pytest

import webnn_graph
from support.commands import snapshot
from support.models import assert_close, parse, random_inputs, reference
from webnn_graph.cli import main
from webnn_graph.frontends.onnx import read_onnx
from webnn_graph.frontends.onnx.skimming import skim
from webnn_graph.ir.tensors import FileTensor

WEIGHT = np.arange(600, dtype=np.float32).reshape(2, 300)


def weighted():
    return parse("(float[2, 300] x) => (y) { t = Add(x, w)  y = Relu(t) }", w=WEIGHT)


def external(folder, **changes):
    folder.mkdir(exist_ok=True)
    path = folder / "m.onnx"
    onnx.save(weighted(), path, save_as_external_data=True, location="m.data")
    model = onnx.load(path, load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        entry.value = changes.get(entry.key, entry.value)
    path.write_bytes(model.SerializeToString())
    return path


def assert_runs(source):
    inputs = random_inputs(weighted())
    assert_close(
        webnn_graph.run(webnn_graph.convert(source), inputs), reference(weighted(), inputs)
    )


def test_weights_stay_in_the_file_wherever_they_are(tmp_path):
    model = weighted()
    branch = parse("() => (z) { z = Identity(v) }", v=WEIGHT).graph
    typed = onnx.helper.make_tensor("k", 1, WEIGHT.shape, WEIGHT.ravel().tolist())
    model.graph.node.append(onnx.helper.make_node("Constant", [], ["k"], value=typed))
    model.graph.node.append(onnx.helper.make_node("If", ["x"], ["u"], then_branch=branch))
    onnx.save(model, tmp_path / "m.onnx")
    assert len(skim(io.BytesIO(model.SerializeToString()))) < 1000
    add, _, constant, choice = read_onnx(tmp_path / "m.onnx")
    inner = choice.attrs["then_branch"].constants[0]
    for tensor in add.inputs[1].content, constant.attrs["value"], inner.content:
        assert isinstance(tensor, FileTensor)
        np.testing.assert_array_equal(tensor.array(), WEIGHT)


def test_a_graphsurgeon_graph_converts():
    model = weighted()
    model.graph.output[0].type.CopyFrom(model.graph.input[0].type)
    assert_runs(onnx_graphsurgeon.import_onnx(model))


def test_unsorted_nodes_are_sorted():
    assert_runs(parse("(float[2, 300] x) => (y) { y = Relu(t)  t = Add(x, w) }", w=WEIGHT))


def test_a_download_cache_of_links_works(tmp_path):
    external(tmp_path / "blobs").rename(tmp_path / "blobs" / "1")
    (tmp_path / "blobs" / "m.data").rename(tmp_path / "blobs" / "2")
    snapshot = tmp_path / "snap shots" / "é"
    snapshot.mkdir(parents=True)
    (snapshot / "m.onnx").symlink_to("../../blobs/1")
    (snapshot / "m.data").symlink_to("../../blobs/2")
    assert_runs(snapshot / "m.onnx")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"location": "other.data"}, "other.data, which is missing"),
        ({"location": "../m.data"}, "outside the model's folder"),
        ({"location": "/m.data"}, "outside the model's folder"),
        ({"location": "..\\m.data"}, "outside the model's folder"),
        ({"offset": "8"}, "has only 2400"),
        ({"offset": "-8"}, "not sizes"),
        ({"length": "16"}, "needs 2400"),
    ],
)
def test_bad_external_data(changes, message, tmp_path):
    with pytest.raises(webnn_graph.Error, match=message):
        webnn_graph.convert(external(tmp_path, **changes))


def test_a_link_that_leads_out_of_the_models_folder_is_refused(tmp_path):
    path = external(tmp_path / "model")
    (tmp_path / "model" / "m.data").rename(tmp_path / "private")
    (tmp_path / "model" / "m.data").symlink_to(tmp_path / "private")
    with pytest.raises(webnn_graph.Error, match="outside the model's folder"):
        webnn_graph.convert(path)


def serialized(text, **options):
    return parse(text, **options).SerializeToString()


RECURSIVE = """(float[2] x) => (y) { y = local.F(x) }
    <domain: "local", opset_import: ["local" : 1]> F (a) => (b) { b = local.F(a) }"""


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (weighted().SerializeToString()[:1500], "cut short"),
        (b"<!doctype html><html></html>", "not an ONNX model"),
        (b"\x08\x07", "Is it an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (serialized("(float[2] x) => (y) { y = Add(x, t)  t = Neg(y) }"), "cycle"),
        (serialized("(float[2] x) => (y) { y = Add(x, y) }"), "cycle"),
        (serialized("(float[2] x) => (y) { y = Add(x, t) }"), "'t' is used but never defined"),
        (serialized("(float[2] x) => (y) { y = Neg(x)  y = Abs(x) }"), "'y' is defined twice"),
        (serialized("(float[2] x, float[3] z) => (y) { y = Add(x, z) }"), "2 and 3"),
        (serialized("(string[2] x) => (y) { y = Identity(x) }"), "STRING"),
        (serialized("(float[2] x) => (y) { y = Split(x) }", opset=1), "from opset 1 to 7"),
        (serialized("(float[2] x) => (y) { y = Add(x) }"), "onnx.Add"),
        (serialized("(float[2] x) => (y) { y = Tile(x, k) }", k=[2**40]), "32 bits"),
        (serialized(RECURSIVE), "call themselves"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(content, message, tmp_path, capsys):
    model, output = tmp_path / "bad.onnx", tmp_path / "out.webnn"
    model.write_bytes(content)
    output.write_text("earlier")
    assert main(["convert-onnx", "--input", str(model), "--output", str(output)]) == 1
    error = capsys.readouterr().err
    assert message in error
    assert "bad.onnx" in error
    assert output.read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(4))
def test_damaged_files_convert_or_are_refused(seed, tmp_path):
    text = """(float[n, 2, 300] x, bool c) => (y) <int64[2] s = {-1, 20}, int64[1] i = {1}> {
        t = Add(x, w)  r = Reshape(t, s)  g = Gather<axis = 1>(r, i)
        p = Transpose<perm = [1, 0]>(g)
        y = If<then_branch = a () => (u) { u = Softmax<axis = 0>(p) },
               else_branch = b () => (v) { v = Elu<alpha = 2.0>(p) }>(c) }"""
    data, rng, refused = serialized(text, w=WEIGHT), random.Random(seed), 0
    weights = range(data.index(WEIGHT.tobytes()), data.index(WEIGHT.tobytes()) + WEIGHT.nbytes)
    positions = [i for i in range(len(data)) if i not in weights]
    for _ in range(250):
        damaged = bytearray(data)
        for position in rng.sample(positions, rng.randint(1, 2)):
            damaged[position] = rng.choice([rng.randrange(256), damaged[position] ^ 1, 0])
        (tmp_path / "m.onnx").write_bytes(damaged)
        try:
            webnn_graph.convert(tmp_path / "m.onnx", tmp_path / "m.webnn")
        except webnn_graph.Error:
            refused += 1
    assert 0 < refused < 250


@pytest.mark.parametrize("flag", ["--output", "--weights", "--manifest"])
@pytest.mark.parametrize("victim", ["m.onnx", "m.data"])
def test_no_output_overwrites_an_input(flag, victim, tmp_path):
    path = external(tmp_path)
    before = snapshot(tmp_path)
    command = ["convert-onnx", "--input", str(path), "--output", str(tmp_path / "m.webnn")]
    assert main([*command, flag, str(tmp_path / victim)]) == 1
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("flag", "name", "message"),
    [
        ("--input", ".", "directory"),
        ("--weights", ".", "a folder"),
        ("--output", "f/m.js", "a file"),
    ],
)
def test_a_path_of_the_wrong_kind_is_named(flag, name, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f").touch()
    assert main(["convert-onnx", "--input", str(external(tmp_path)), flag, name]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_write_that_stops_leaves_earlier_files(failure, tmp_path, monkeypatch):
    command = ["convert-onnx", "--input", str(external(tmp_path))]
    monkeypatch.chdir(tmp_path)
    assert main(command) == 0
    before = snapshot(tmp_path)

    def stop(self):
        yield b"partial"
        raise failure

    monkeypatch.setattr(FileTensor, "byte_blocks", stop)
    assert main(command) != 0
    assert snapshot(tmp_path) == before
