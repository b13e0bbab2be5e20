"""The commands shared with the Rust tool."""

import json
from pathlib import Path

import numpy as np
import pytest

import webnn_graph
from support.commands import snapshot
from support.graph_files import SAMPLE, write_text
from support.models import parse

EXTRACT = "extract-weights --output-dir d --weights w.bin --manifest m.json --output-graph out.json"


@pytest.fixture(autouse=True)
def sample(in_folder):
    Path("sample.webnn").write_text(SAMPLE)


def test_text_to_json_to_text_loses_nothing(cli):
    parsed = cli("parse sample.webnn").out
    document = json.loads(parsed)
    assert (document["name"], document["version"], document["quantized"]) == ('a "sample"', 2, True)
    assert document["inputs"]["x"]["shape"] == [{"name": "n", "maxSize": 8}, 4]
    assert document["consts"]["k"]["init"] == {"kind": "inlineBytes", "bytes": [7, 9]}
    assert document["nodes"][1]["outputs"] == ["a", "b"]
    assert document["webnnGraphNotes"] == {
        "names": {"x": "x:0"},
        "origins": {"t": ["/dense/MatMul"]},
    }
    Path("g.json").write_text(parsed)
    Path("g.webnn").write_text(cli("serialize g.json").out)
    assert cli("parse g.webnn").out == parsed


def minimal_json(name, outputs):
    inputs = {name: {"dataType": "float32", "shape": []}}
    nodes = [{"id": "t", "op": "neg", "inputs": [name]}]
    document = {"format": "webnn-graph-json", "version": 1, "inputs": inputs, "nodes": nodes}
    Path("g.json").write_text(json.dumps(document | {"outputs": outputs}))


def test_serialize_keeps_an_output_that_json_renames(cli):
    minimal_json("x", {"public": "t"})
    Path("g.webnn").write_text(text := cli("serialize g.json --quantized").out)
    assert text.startswith('webnn_graph "graph" v1 @quantized {')
    assert webnn_graph.run("g.webnn", {"x": np.float32(2)}, "numpy") == {"public": -2}


def test_serialize_refuses_a_name_that_text_cannot_spell(cli):
    minimal_json("x; y", {"t": "t"})
    out, err = cli("serialize g.json", status=1)
    assert not out
    assert "g.json: Text cannot spell the name 'x; y'" in err


def test_validate(cli, tmp_path):
    assert cli("validate sample.webnn") == ("", "OK\n")
    write_text(tmp_path, "y = relu(x);", inputs="x: f32[1, 1, 1, 1, 1, 1, 1, 1, 1];")
    cli("validate g.webnn")
    assert "relu" in cli("validate g.webnn --target chromium", status=1).err


def test_validate_against_a_manifest(cli, tmp_path):
    cli(f"{EXTRACT} --input sample.webnn")
    write_text(tmp_path, "y = identity(k);", consts="k: u8[3];")
    cli("validate g.webnn")
    cli("validate out.json --weights-manifest m.json")
    error = cli("validate g.webnn --weights-manifest m.json", status=1).err
    assert "g.webnn:3:10: m.json has 'k' as uint8[2]" in error


def test_extract_and_inline_undo_each_other(cli):
    cli(f"{EXTRACT} --input sample.webnn")
    assert Path("w.bin").read_bytes() == b"WGWT\1\0\0\0\7\x09"
    assert Path("d/tensors/k.bin").read_bytes() == b"\7\x09"
    assert webnn_graph.run("out.json", {"x": np.ones((1, 4), "f")}, "numpy")["c"].tolist() == [7, 9]
    cli("inline-weights --input out.json --weights w.bin --manifest m.json --output back.json")
    assert Path("back.json").read_text() == cli("parse sample.webnn").out


def test_extract_takes_along_the_weights_in_a_file(cli):
    cli(f"{EXTRACT} --input sample.webnn")
    cli(
        "extract-weights --input out.json --output-dir e --output-graph e/g.webnn "
        "--weights e/g.safetensors --manifest e/g.manifest.json"
    )
    assert webnn_graph.run("e/g.webnn", {"x": np.ones((1, 4), "f")}, "numpy")["c"].tolist() == [
        7,
        9,
    ]


def tensor_folder(**arrays):
    Path("in").mkdir()
    for name, array in arrays.items():
        Path(f"in/{name}.bin").write_bytes(array)
        meta = {"dataType": array.dtype.name, "shape": array.shape}
        Path(f"in/{name}.meta.json").write_text(json.dumps(meta))


def test_create_pack_and_unpack(cli):
    arrays = {"a.0": np.uint8([1, 2, 3]), "b": np.float32([[4], [5]])}
    tensor_folder(**arrays)
    cli("create-manifest --input-dir in --output m.json --endianness little")
    entries = json.loads(Path("m.json").read_text())["tensors"]
    assert {key: x["byteOffset"] for key, x in entries.items()} == {"a.0": 8, "b": 11}
    cli("pack-weights --manifest m.json --input-dir in --output w.bin")
    assert Path("w.bin").read_bytes() == b"".join([b"WGWT\1\0\0\0", *arrays.values()])
    cli("unpack-weights --weights w.bin --manifest m.json --output-dir out")
    unpacked = {x.stem: x.read_bytes() for x in Path("out").iterdir()}
    assert unpacked == {key: x.tobytes() for key, x in arrays.items()}


def write_manifest(offsets):
    entry = {"dataType": "uint8", "shape": [1], "byteLength": 1}
    tensors = {key: entry | {"byteOffset": offset} for key, offset in offsets.items()}
    header = {"format": "wg-weights-manifest", "version": 1, "endianness": "little"}
    Path("m.json").write_text(json.dumps(header | {"tensors": tensors}))


def test_tensor_names_never_become_paths(cli, tmp_path):
    keys = ["../up", str(tmp_path / "absolute"), "a\\b", "..", "nul\0", "%2F"]
    write_manifest({key: 2 * index for index, key in enumerate(keys)})
    Path("w.bin").write_bytes(b"a\0b\0c\0d\0e\0f")
    before = set(Path().iterdir())
    cli("unpack-weights --weights w.bin --manifest m.json --output-dir out")
    assert set(Path().iterdir()) - before == {Path("out")}
    assert [x.is_file() for x in Path("out").iterdir()] == [True] * len(keys)
    cli("pack-weights --manifest m.json --input-dir out --output again.bin")
    assert Path("again.bin").read_bytes() == Path("w.bin").read_bytes()


@pytest.mark.parametrize("offset", [8, 2**40], ids=["overlap", "gap"])
def test_pack_refuses_a_wrong_offset(cli, offset):
    tensor_folder(a=np.uint8([1]), b=np.uint8([2]))
    write_manifest({"a": 8, "b": offset})
    error = cli("pack-weights --manifest m.json --input-dir in --output w.bin", status=1).err
    assert "what precedes it ends at 9" in error
    assert not Path("w.bin").exists()


@pytest.mark.parametrize(
    "line",
    [
        "create-manifest --input-dir in --output in/a.meta.json",
        "pack-weights --manifest m.json --input-dir in --output in/a.bin",
        "unpack-weights --weights d/k.bin --manifest k.json --output-dir d",
        "inline-weights --input out.json --weights w.bin --manifest k.json --output w.bin",
        f"{EXTRACT} --input out.json",
        "emit-html out.json --output out.json",
    ],
)
def test_no_output_overwrites_an_input(cli, line):
    cli(f"{EXTRACT} --input sample.webnn".replace("m.json", "k.json"))
    Path("d/k.bin").write_bytes(Path("w.bin").read_bytes())
    tensor_folder(a=np.uint8([1]))
    write_manifest({"a": 8})
    before = snapshot()
    assert "would be overwritten" in cli(line, status=1).err
    assert snapshot() == before


@pytest.mark.parametrize("victim", ["m.weights", "m.manifest.json"])
@pytest.mark.parametrize("line", ["run m.webnn --outputs", "emit-html m.webnn --output"])
def test_no_output_replaces_the_weights_of_a_graph(cli, line, victim):
    webnn_graph.convert(parse("() => (y) { y = Identity(w) }", w=np.arange(99)), "m.webnn")
    before = Path(victim).read_bytes()
    assert victim in cli(f"{line} {victim}", 1).err
    assert Path(victim).read_bytes() == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("inspect no.onnx", "no.onnx: No such file"),
        ("emit-html no.onnx", "no.onnx: No such file"),
        ("run .", ". is a folder"),
        ("run notes.txt", "notes.txt: Unknown input suffix"),
        ("opt sample.webnn --output .", ". is a folder"),
        ("opt sample.webnn --dump-ir sample.webnn", "sample.webnn is a file"),
    ],
)
def test_a_wrong_path_is_named(cli, line, message):
    assert message in cli(line, 1).err
