"""Moves weights between a graph, a weights file, and a folder that holds a file per tensor."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict
from urllib.parse import unquote

from webnn_graph.emitters.staging import Staging
from webnn_graph.emitters.webnn import file_notes, write_document
from webnn_graph.emitters.weights import (
    lay_out,
    wgwt_header,
    write_at_offsets,
    write_header,
    write_manifest,
    write_tensors,
)
from webnn_graph.frontends.webnn.constants import stored_tensor
from webnn_graph.frontends.webnn.documents import read_document
from webnn_graph.frontends.webnn.schema import checked
from webnn_graph.frontends.webnn.source import Source
from webnn_graph.frontends.webnn.weight_files import WeightsFile, read_manifest
from webnn_graph.frontends.webnn.weights import Weights, constant_tensor
from webnn_graph.ir.errors import Error, InvalidGraph, require
from webnn_graph.ir.formats.document import BytesInit, Document, WeightsInit
from webnn_graph.ir.formats.weight_files import WGWT_HEADER, Entry
from webnn_graph.ir.tensors import FileTensor, Tensor
from webnn_graph.neighbours import writing

MAX_GAP = 1 << 20  # bytes between two tensors
# What would make a name a path, and a % that would read as an escape.
UNSAFE = re.compile(r"[\x00-\x1f/\\]|%(?=[0-9A-Fa-f]{2})" + r'|[:*?"<>|]' * (os.name == "nt"))


class _Meta(TypedDict):
    dataType: str
    shape: list[int]


def create_manifest(folder: Path, output: Path) -> None:
    """Lay out the NAME.bin files of a folder, by the NAME.meta.json beside each."""
    require(folder.is_dir(), f"{folder} is not a folder.")
    metas = {path: path.with_suffix(".meta.json") for path in sorted(folder.glob("*.bin"))}
    tensors = {}
    for path, meta_path in metas.items():
        source = Source(meta_path)
        tensors[unquote(path.stem)] = _tensor_in(path, checked(source.json(), _Meta, source))
    with Staging([*metas, *metas.values()]) as files:
        # With no gaps, which the Rust tool would refuse to pack.
        write_manifest(lay_out(tensors, alignment=1), output, files)


def pack_weights(manifest: Path, folder: Path, output: Path) -> None:
    """The file has the WGWT header, unless the manifest is of the raw layout and leaves no room."""
    listed = read_manifest(manifest)
    entries: dict[str, Entry] = dict(
        sorted(listed["tensors"].items(), key=lambda x: (x[1]["byteOffset"], x[1]["byteLength"]))
    )
    is_raw = any(x["byteOffset"] == 0 for x in entries.values())
    header = b"" if is_raw else WGWT_HEADER
    paths = {key: folder / _file_name(key) for key in entries}
    tensors, end = {}, len(header)
    for key, entry in entries.items():
        offset, length = entry["byteOffset"], entry["byteLength"]
        size = paths[key].stat().st_size
        require(size == length, f"{paths[key]} has {size} bytes, but {manifest} says {length}.")
        require(
            end <= offset <= end + MAX_GAP,
            f"{manifest} puts {key!r} at byte {offset}, but what precedes it ends at {end}.",
        )
        _tensor_in(paths[key], entry)
        tensors[key], end = FileTensor("uint8", [size], paths[key], 0), offset + length
    with Staging([manifest, *paths.values()]) as files:
        stored = write_at_offsets(tensors, entries, output, files)
        require(
            listed.get("digest", stored.digest) == stored.digest,
            f"The tensors in {folder} do not have the digest that {manifest} gives. If you changed "
            'them on purpose, delete "digest" from the manifest and from the graph.',
        )
        write_header(
            wgwt_header(stored) if header and "digest" in listed else header, stored, files
        )


def unpack_weights(weights: Path, manifest: Path, folder: Path) -> None:
    """Write each tensor of a weights file to NAME.bin in `folder`."""
    listed = read_manifest(manifest)
    stored = WeightsFile(weights, listed["tensors"])
    stored.check({manifest: listed.get("digest")})
    with Staging([weights, manifest]) as files:
        _write_each(stored.tensors, folder, files)


def extract_weights(graph: Path, folder: Path, weights: Path, manifest: Path, output: Path) -> None:
    """Weights that are in a file already move along, so that the new file has them all."""
    document, source = read_document(graph)
    old = Weights(graph, document["notes"])
    kinds = ("inlineBytes", "weights") if old.are_found else ("inlineBytes",)
    tensors = _take_tensors(document, source, old, kinds)
    for name, constant in document["consts"].items():
        if name in tensors:
            constant["init"] = WeightsInit(kind="weights", ref=name)
        elif constant["init"]["kind"] == "weights" and constant["init"]["ref"] in tensors:
            raise source.error(("consts", name), "its key is the name of an inline constant")
    with writing([output], [graph, *old.files]) as neighbours:
        files = neighbours.files
        _write_each(tensors, folder / "tensors", files)
        stored = write_tensors(tensors, weights, files, alignment=1)
        write_manifest(stored.entries, manifest, files, digest=stored.digest)
        document["notes"].update(file_notes(output, weights, manifest, stored.digest))
        write_document(document, output, files)


def inline_weights(graph: Path, weights: Path | None, manifest: Path | None, output: Path) -> None:
    """Write a graph with the bytes of its weights in place of the references to them."""
    document, source = read_document(graph)
    stored = Weights(graph, document["notes"], weights, manifest)
    for name, tensor in _take_tensors(document, source, stored, ("weights",)).items():
        document["consts"][name]["init"] = BytesInit(kind="inlineBytes", bytes=tensor)
    with writing([output], [graph, *stored.files]) as neighbours:
        write_document(document, output, neighbours.files)


def _take_tensors(
    document: Document, source: Source, weights: Weights, kinds: tuple[str, ...]
) -> dict[str, Tensor]:
    """The constants of the given kinds. The document forgets where its weights were."""
    document["notes"].pop("weights", None)
    document["notes"].pop("manifest", None)
    document["notes"].pop("digest", None)
    tensors = {}
    for name, constant in document["consts"].items():
        if constant["init"]["kind"] in kinds:
            try:
                tensors[name] = constant_tensor(constant, weights)
            except Error as error:
                raise source.error(("consts", name), error) from None
    return tensors


def _tensor_in(path: Path, meta: _Meta) -> Tensor:
    data = FileTensor("uint8", [path.stat().st_size], path, 0)
    try:
        return stored_tensor(meta["dataType"], meta["shape"], data)
    except Error as error:
        raise InvalidGraph(f"{path}: {error}") from None


def _write_each(tensors: Mapping[str, Tensor], folder: Path, files: Staging) -> None:
    for key, tensor in tensors.items():
        with files.open(folder / _file_name(key)) as file:
            file.writelines(tensor.byte_blocks())


def _file_name(key: str) -> str:
    return UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", key) + ".bin"
