"""Streams tensors into a weights file, WGWT or safetensors, and writes its manifest."""

import json
import math
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from webnn_graph.emitters.base import Output
from webnn_graph.emitters.staging import Staging
from webnn_graph.ir.errors import Error
from webnn_graph.ir.formats.digest import cut, digest_of
from webnn_graph.ir.formats.weight_files import (
    MANIFEST_HEADER,
    PACKED_4_BIT,
    SAFETENSORS,
    SAFETENSORS_DIGEST,
    SAFETENSORS_TYPES,
    WGWT_DIGEST,
    WGWT_HEADER,
    Entry,
    shard_path,
)
from webnn_graph.ir.tensors import Tensor
from webnn_graph.ir.types import FOUR_BIT_TYPES, byte_length

ALIGNMENT = 64  # lets a runtime use mapped tensors in place
BLANK_DIGEST = "0" * 64  # keeps the digest's place in a header until the tensors are written


class StoredWeights(NamedTuple):
    """What a graph needs to know of its weights. Any number of graphs may share them."""

    entries: dict[str, Entry]  # offsets count through all shards, as if they were one file
    digest: str
    files: list[Path]  # the weights file, or its shards in order


def write_weights(tensors: Mapping[str, Tensor], output: Output) -> StoredWeights:
    """Write `output.weights`, in the layout that its suffix names, and `output.manifest`."""
    files = output.files
    if {output.weights, output.manifest}.issubset(files.paths):  # by another output of this run
        manifest = json.loads(files.draft(output.manifest).read_bytes())
        if manifest["digest"] == digest_of({key: x.byte_blocks() for key, x in tensors.items()}):
            return StoredWeights(manifest["tensors"], manifest["digest"], [output.weights])
    stored = write_tensors(tensors, output.weights, files, shard_bytes=output.shard_bytes)
    notes: dict[str, Any] = {"digest": stored.digest}
    if len(stored.files) > 1:
        notes["shardBytes"] = output.shard_bytes
    write_manifest(stored.entries, output.manifest, files, **notes)
    return stored


def write_tensors(
    tensors: Mapping[str, Tensor],
    path: Path,
    files: Staging,
    alignment: int = ALIGNMENT,
    shard_bytes: int | None = None,
) -> StoredWeights:
    """Write a weights file alone. One that is longer than `shard_bytes` is cut into shards."""
    is_safetensors = path.suffix == SAFETENSORS
    if is_safetensors and shard_bytes:
        raise Error(f"{path} cannot be cut into shards. Give it a name that ends in .weights.")
    if is_safetensors:
        # This layout allows no gaps, so wide elements go first to stay aligned.
        tensors = dict(sorted(tensors.items(), key=lambda item: -byte_length(item[1].dtype, 2)))
        start = len(_safetensors_header(tensors, BLANK_DIGEST))
        entries = lay_out(tensors, alignment=1, offset=start)
    else:
        entries = lay_out(tensors, alignment)
    stored = write_at_offsets(tensors, entries, path, files, shard_bytes)
    header = _safetensors_header(tensors, stored.digest) if is_safetensors else wgwt_header(stored)
    write_header(header, stored, files)
    return stored


def lay_out(
    tensors: Mapping[str, Tensor], alignment: int, offset: int = len(WGWT_HEADER)
) -> dict[str, Entry]:
    """A place for each tensor from `offset` on, in order, at multiples of `alignment`."""
    entries = {}
    for key, tensor in tensors.items():
        offset += -offset % alignment
        entries[key] = Entry(
            dataType=tensor.dtype,
            shape=list(map(int, tensor.shape)),
            byteOffset=offset,
            byteLength=int(tensor.nbytes),
        )
        offset += int(tensor.nbytes)
    return entries


def length_of(entries: Mapping[str, Entry]) -> int:
    """The size of a file that holds these tensors."""
    return max((x["byteOffset"] + x["byteLength"] for x in entries.values()), default=0)


def write_at_offsets(
    tensors: Mapping[str, Tensor],
    entries: dict[str, Entry],
    path: Path,
    files: Staging,
    shard_bytes: int | None = None,
) -> StoredWeights:
    """`entries` are in the order of their offsets. The gaps, and the header's place, hold zeros."""

    def written(key: str) -> Iterator[memoryview]:
        writer.write(bytes(entries[key]["byteOffset"] - writer.position))
        for block in tensors[key].byte_blocks():
            writer.write(block)
            yield block

    with closing(_ShardWriter(path, length_of(entries), shard_bytes, files)) as writer:
        return StoredWeights(entries, digest_of({x: written(x) for x in entries}), writer.paths)


def write_header(header: bytes, stored: StoredWeights, files: Staging) -> None:
    """Fill in the start of the file, which has to wait for the digest."""
    with files.draft(stored.files[0]).open("r+b") as file:
        file.write(header)


def wgwt_header(stored: StoredWeights) -> bytes:
    """With the digest, where the tensors leave room for it."""
    header = WGWT_HEADER + WGWT_DIGEST + bytes.fromhex(stored.digest)
    has_room = all(x["byteOffset"] >= len(header) for x in stored.entries.values())
    return header if has_room else WGWT_HEADER


def write_manifest(entries: Mapping[str, Entry], path: Path, files: Staging, **notes: Any) -> None:
    """Write the list of a weights file's tensors. `notes` are further keys, such as `digest`."""
    described = {key: {**entry, "layout": "row-major"} for key, entry in entries.items()}
    manifest = {**MANIFEST_HEADER, **notes, "tensors": described}
    files.write_text(path, json.dumps(manifest, indent=2) + "\n")


class _ShardWriter:
    """Writes `length` bytes to `path`, or to its shards if they exceed `shard_bytes`."""

    def __init__(self, path: Path, length: int, shard_bytes: int | None, files: Staging) -> None:
        self._length, self._size, self._files = length, shard_bytes or length or 1, files
        count = math.ceil(length / self._size)
        self.paths = [shard_path(path, index) for index in range(count)] if count > 1 else [path]
        self.position = 0
        self._index, self._file = 0, self._open(0)

    def write(self, data: bytes | memoryview) -> None:
        for index, piece in cut([memoryview(data)], self._size, self.position):
            if index != self._index:
                self._file.close()
                self._index, self._file = index, self._open(index)
            self.position += self._file.write(piece)

    def close(self) -> None:
        self._file.close()

    def _open(self, index: int) -> BinaryIO:
        file = self._files.open(self.paths[index])
        if sys.platform == "linux":
            # Only for speed: ext4 writes reserved blocks faster, and need not flush on renaming.
            with suppress(OSError):
                os.posix_fallocate(file.fileno(), 0, min(self._size, self._length - self.position))
        return file


def _safetensors_header(tensors: Mapping[str, Tensor], digest: str) -> bytes:
    """Written here because the safetensors library needs all tensors in memory at once."""
    header: dict[str, Any] = {"__metadata__": {SAFETENSORS_DIGEST: digest}}
    for key, entry in lay_out(tensors, alignment=1, offset=0).items():
        dtype, shape, length = entry["dataType"], entry["shape"], entry["byteLength"]
        if dtype in FOUR_BIT_TYPES:
            dtype, shape = "uint8", [length]
            header["__metadata__"][PACKED_4_BIT] = "1"
        span = entry["byteOffset"], entry["byteOffset"] + length
        header[key] = {"dtype": SAFETENSORS_TYPES[dtype], "shape": shape, "data_offsets": span}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text
