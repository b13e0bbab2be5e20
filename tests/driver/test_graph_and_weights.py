"""A graph runs on its own weights or not at all."""

import hashlib
import shutil
import zlib
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.numpy

import webnn_graph
from support import pywebnn
from support.commands import snapshot
from support.models import parse
from webnn_graph import Error

X = {"x": np.ones((1, 600), np.float32)}
UNPACK = "unpack-weights --weights m.weights --manifest m.manifest.json --output-dir d"
pytestmark = pytest.mark.usefixtures("in_folder")


def model(weight):
    """Its outputs all equal `weight`, and its matrix takes more than one chunk of the digest."""
    w = np.eye(600, dtype=np.float32) * weight
    text = "(float[1, 600] x) => (y) { t = MatMul(x, w) y = Mul(t, b) }"
    return parse(text, w=w, b=np.ones(600, np.float32))


def convert(weight, output, **options):
    return webnn_graph.convert(model(weight), output, **options)


def result(graph, run=webnn_graph.run):
    return run(graph, X)["y"].mean()


def forget_digest(*names):
    """Makes them files such as the first release wrote."""
    for path in map(Path, names):
        data = path.read_bytes()
        if path.suffix == ".weights":
            path.write_bytes(data[:8] + bytes(56) + data[64:])
        else:
            path.write_bytes(b"".join(x for x in data.splitlines(True) if b"digest" not in x))


def test_every_file_has_the_documented_digest():
    def sha256(*words):
        return hashlib.sha256(" ".join(map(str, words)).encode()).hexdigest()

    def tensor_hash(key, data):
        return sha256(key, *(zlib.crc32(data[i : i + 2**20]) for i in range(0, len(data), 2**20)))

    convert(1, "a.webnn")
    convert(1, "b.json", weights="b.safetensors")
    tensors = safetensors.numpy.load_file("b.safetensors")
    digest = sha256(*sorted(tensor_hash(key, x.tobytes()) for key, x in tensors.items()))
    assert Path("a.weights").read_bytes()[:48] == b"WGWT\1\0\0\0wgdigest" + bytes.fromhex(digest)
    for name in "a.webnn", "a.manifest.json", "b.json", "b.safetensors":
        assert digest.encode() in Path(name).read_bytes()


@pytest.mark.parametrize(
    ("weights", "stale"),
    [
        ("m.weights", ["m.weights"]),
        ("m.weights", ["m.manifest.json"]),
        ("m.weights", ["m.weights", "m.manifest.json"]),
        ("m.safetensors", ["m.safetensors"]),
    ],
)
def test_files_of_another_conversion_are_refused(weights, stale, cli):
    convert(1, "m.webnn", weights=weights)
    convert(2, "old/m.webnn", weights=f"old/{weights}")
    for name in stale:
        shutil.copy(f"old/{name}", name)
    with pytest.raises(Error, match="are from different conversions"):
        webnn_graph.load("m.webnn")
    for line in "validate m.webnn", "emit-js m.webnn", "inline-weights --input m.webnn --output i":
        assert "are from different conversions" in cli(line, status=1).err


def test_content_decides_where_the_weights_have_no_digest():
    convert(1, "m.webnn")
    convert(2, "old.webnn")
    forget_digest("m.weights", "m.manifest.json", "old.weights")
    assert result("m.webnn") == 1
    shutil.copy("old.weights", "m.weights")
    with pytest.raises(Error, match=r"do not have the digest that m\.webnn gives"):
        result("m.webnn")
    forget_digest("m.webnn")
    assert result("m.webnn") == 2


def test_damaged_weights_are_refused(cli):
    convert(1, "m.webnn")
    Path("m.weights").write_bytes(Path("m.weights").read_bytes()[:-1] + b"\1")
    with pytest.raises(Error, match="damaged"):
        result("m.webnn")
    assert "damaged" in cli(UNPACK, status=1).err


def test_packing_keeps_the_digest_true(cli):
    convert(1, "m.webnn")
    whole = Path("m.weights").read_bytes()
    cli(UNPACK)
    pack = "pack-weights --manifest m.manifest.json --input-dir d --output m.weights"
    cli(pack)
    Path("d/b.bin").write_bytes(np.full(600, 3, np.float32))
    assert 'delete "digest"' in cli(pack, status=1).err
    assert Path("m.weights").read_bytes() == whole
    forget_digest("m.webnn", "m.manifest.json")
    cli(pack)
    assert result("m.webnn") == 3


@pywebnn.needs_pywebnn
@pytest.mark.parametrize("weights", ["m.weights", "m.safetensors"])
@pytest.mark.parametrize("name", ["m.webnn", "m.json"])
def test_rustnn_skips_the_digest(name, weights):
    convert(3, name, weights=weights)
    assert result(Path(name).absolute(), pywebnn.run) == 3


CHANGES = {
    "converted again": lambda: convert(2, "m.webnn"),
    "overwritten": lambda: Path("m.weights").write_bytes(bytes(2**21)),
    "truncated": lambda: Path("m.weights").write_bytes(b""),
    "deleted": Path("m.weights").unlink,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_live_graph_keeps_its_results_or_refuses(change):
    convert(1, "m.webnn")
    compiled, idle = webnn_graph.load("m.webnn"), webnn_graph.load("m.webnn")
    assert result(compiled) == 1
    CHANGES[change]()
    assert result(compiled) == 1
    for backend in "onnxruntime", "numpy":
        with pytest.raises(Error, match=r"m\.weights.*oad or convert the graph again"):
            webnn_graph.run(idle, X, backend)


def test_a_live_graph_survives_chdir_but_not_the_loss_of_its_model(monkeypatch, tmp_path):
    onnx.save(model(1), "m.onnx")
    first, second = webnn_graph.convert("m.onnx", "m.webnn"), webnn_graph.convert("m.onnx")
    loaded = webnn_graph.load("m.webnn")
    monkeypatch.chdir(tmp_path.parent)
    assert result(first) == result(loaded) == 1
    (tmp_path / "m.onnx").unlink()
    with pytest.raises(Error, match=r"m\.onnx holds the graph's weights, but cannot be read"):
        result(second)


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's /proc")
@pytest.mark.parametrize("weights", ["m.weights", "m.safetensors"])
def test_a_live_graph_holds_no_file(tmp_path, weights):
    """Windows could neither replace nor delete one that is mapped or open."""
    convert(1, "m.webnn", weights=weights)
    assert result(graph := webnn_graph.load("m.webnn")) == 1
    opened = [str(x.resolve()) for x in Path("/proc/self/fd").iterdir()]
    assert str(tmp_path) not in Path("/proc/self/maps").read_text() + str(opened), graph


@pytest.mark.parametrize("has_digest", [True, False])
@pytest.mark.parametrize(
    ("first", "second", "weights"),
    [
        ("m.webnn", "m.js", "m.js.weights"),
        ("m.js", "m.mjs", "m.mjs.weights"),
        ("m.js", "m.webnn", "m.safetensors"),
    ],
)
def test_a_second_graph_takes_another_name(first, second, weights, has_digest):
    convert(1, first)
    if not has_digest and first == "m.webnn":
        forget_digest(*snapshot())
    elif not has_digest:
        Path(first).write_text(RELEASED_MODULE)
    before = snapshot()
    for weight in 2, 3:
        with pytest.warns(UserWarning, match=f"the weights of {second} are in {weights}"):
            convert(weight, second)
    assert snapshot().items() > before.items()
    convert(4, first)
    if weight := {first: 4, second: 3}.get("m.webnn"):
        assert result("m.webnn") == weight


RELEASED_MODULE = """// Written by webnn-graph from "model", for the target "chromium".

const FILES = { weights: "m.weights", manifest: "m.manifest.json" };
"""


@pywebnn.needs_pywebnn
@pytest.mark.filterwarnings("ignore:m.weights is left")
@pytest.mark.parametrize("order", [("m.js", "m.webnn"), ("m.webnn", "m.js")])
def test_rustnn_finds_the_graphs_weights_beside_a_modules(order):
    for name in order:
        convert(1 if name == "m.js" else 2, name)
    assert result(Path("m.webnn").absolute(), pywebnn.run) == 2


@pytest.mark.parametrize("has_digest", [True, False])
def test_text_and_json_of_one_stem_need_the_same_weights(has_digest):
    convert(1, "m.webnn")
    if not has_digest:
        forget_digest(*snapshot())
    before = snapshot()
    with pytest.raises(Error, match=r"would give \S*m\.webnn other weights"):
        convert(2, "m.json")
    assert snapshot() == before
    convert(1, "m.json")
    assert result("m.webnn") == result("m.json") == 1


@pytest.mark.filterwarnings("ignore:m.weights is left")
def test_text_and_json_share_their_weights_beside_a_module_too():
    convert(1, "m.js")
    convert(2, "m.webnn")
    with pytest.raises(Error, match=r"would give \S*m\.webnn other weights"):
        convert(3, "m.json")
    convert(2, "m.json")
    assert result("m.webnn") == result("m.json") == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"weights": "w.bin"}, {"output": "b.js", "weights": "w.bin"}),
        ({"manifest": "w.txt"}, {"output": "b.webnn", "manifest": "w.txt"}),
        ({}, {"output": "b.webnn", "weights": "a.safetensors"}),  # it would be found first
        ({"weights": "model.weights", "manifest": "manifest.json"}, {"output": "a.json"}),
    ],
)
def test_no_name_takes_another_graphs_weights(first, second):
    convert(1, "a.webnn", **first)
    before = snapshot()
    with pytest.raises(Error, match=r"would give \S*a\.webnn other weights"):
        convert(2, **second)
    assert snapshot() == before


def test_a_checkpoint_is_not_taken_for_a_free_name():
    convert(1, "m.js")
    safetensors.numpy.save_file({"head": np.ones(1)}, "m.safetensors")
    before = snapshot()
    with pytest.raises(Error, match=r"would give \S*m\.js other weights"):
        convert(2, "m.webnn")
    assert snapshot() == before


@pytest.mark.filterwarnings("ignore:model.weights is left")
def test_outputs_of_one_run_are_replaced_together():
    Path("p.yaml").write_text("{extends: default, emit: [.js, .json, .webnn]}")
    for weight in 1, 2:
        convert(weight, None, pipeline="p.yaml")
        assert result("model.json") == result("model.webnn") == weight
    assert {x.name for x in Path().glob("*.weights")} == {"model.weights", "model.js.weights"}


def test_shards_join_to_the_whole_file():
    convert(1, "whole/m.js")
    convert(1, "m.js", shard_size=0.5)
    shards = [x.read_bytes() for x in sorted(Path().glob("m.weights*"))]
    assert [len(x) for x in shards[:-1]] == [500_000] * 2
    assert b"".join(shards) == Path("whole/m.weights").read_bytes()


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("m.js", {"shard_size": 0}, "at least 0.001"),
        ("m.js", {"shard_size": float("nan")}, "at least 0.001"),
        ("m.webnn", {"shard_size": 1}, "writes none"),
        ("m.js", {"shard_size": 1, "weights": "m.safetensors"}, "cannot be cut"),
    ],
)
def test_shards_that_nothing_could_read_are_refused(output, options, message):
    with pytest.raises(Error, match=message):
        convert(1, output, **options)
    assert not snapshot()
