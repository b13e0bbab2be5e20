"""Streams tensors into a weights file, WGWT or safetensors, and writes its manifest."""

import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from webnn_graph.emitters.base import Output
from webnn_graph.emitters.staging import Staging
from webnn_graph.ir.formats.weight_files import (
    MANIFEST_HEADER,
    PACKED_4_BIT,
    SAFETENSORS,
    SAFETENSORS_TYPES,
    WGWT_HEADER,
    Entry,
)
from webnn_graph.ir.tensors import Tensor
from webnn_graph.ir.types import FOUR_BIT_TYPES, byte_length

ALIGNMENT = 64  # lets a runtime use mapped tensors in place


def write_weights(tensors: Mapping[str, Tensor], output: Output) -> None:
    """Write `output.weights`, in the layout that its suffix names, and `output.manifest`."""
    entries = write_tensors(tensors, output.weights, output.files)
    write_manifest(entries, output.manifest, output.files)


def write_tensors(
    tensors: Mapping[str, Tensor], path: Path, files: Staging, alignment: int = ALIGNMENT
) -> dict[str, Entry]:
    if path.suffix == SAFETENSORS:
        # This layout allows no gaps, so wide elements go first to stay aligned.
        tensors = dict(sorted(tensors.items(), key=lambda item: -byte_length(item[1].dtype, 2)))
        header = _safetensors_header(tensors)
        entries = lay_out(tensors, alignment=1, offset=len(header))
    else:
        header, entries = WGWT_HEADER, lay_out(tensors, alignment=alignment)
    with files.open(path) as file:
        _reserve(file, len(header) + sum(x["byteLength"] for x in entries.values()))
        file.write(header)
        write_at_offsets(tensors, entries, file)
    return entries


def _reserve(file: BinaryIO, length: int) -> None:
    """Only for speed: ext4 writes reserved blocks faster, and need not flush them on renaming."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.posix_fallocate(file.fileno(), 0, length)


def lay_out(
    tensors: Mapping[str, Tensor], alignment: int, offset: int = len(WGWT_HEADER)
) -> dict[str, Entry]:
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


def write_at_offsets(
    tensors: Mapping[str, Tensor], entries: Mapping[str, Entry], file: BinaryIO
) -> None:
    """`entries` are in the order of their offsets. The gaps between them hold zeros."""
    for key, entry in entries.items():
        file.write(bytes(entry["byteOffset"] - file.tell()))
        file.writelines(tensors[key].byte_blocks())


def write_manifest(entries: Mapping[str, Entry], path: Path, files: Staging) -> None:
    described = {key: {**entry, "layout": "row-major"} for key, entry in entries.items()}
    files.write_text(path, json.dumps({**MANIFEST_HEADER, "tensors": described}, indent=2) + "\n")


def _safetensors_header(tensors: Mapping[str, Tensor]) -> bytes:
    """Written here because the safetensors library needs all tensors in memory at once."""
    header: dict[str, Any] = {}
    for key, entry in lay_out(tensors, alignment=1, offset=0).items():
        dtype, shape, length = entry["dataType"], entry["shape"], entry["byteLength"]
        if dtype in FOUR_BIT_TYPES:
            dtype, shape = "uint8", [length]
            header["__metadata__"] = {PACKED_4_BIT: "1"}
        span = entry["byteOffset"], entry["byteOffset"] + length
        header[key] = {"dtype": SAFETENSORS_TYPES[dtype], "shape": shape, "data_offsets": span}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text
