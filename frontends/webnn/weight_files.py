"""Reads a manifest, and a weights file in any of the three layouts, and checks their digests."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

from webnn_graph.frontends.base import refuse_lfs_pointer
from webnn_graph.frontends.webnn.schema import checked
from webnn_graph.frontends.webnn.source import Source
from webnn_graph.ir.errors import InvalidGraph, require
from webnn_graph.ir.formats.digest import digest_of
from webnn_graph.ir.formats.weight_files import (
    SAFETENSORS,
    SAFETENSORS_DIGEST,
    WGWT_DIGEST,
    WGWT_HEADER,
    Entry,
)
from webnn_graph.ir.tensors import FileTensor

DIGEST_BYTES = 32
REMEDY = "copy the files that were written together, or convert again."


class _ManifestEntry(Entry):
    layout: NotRequired[Literal["row-major", None]]


class Manifest(TypedDict):
    format: Literal["wg-weights-manifest"]
    version: Literal[1]
    endianness: Literal["little"]
    digest: NotRequired[str]
    tensors: dict[str, _ManifestEntry]


def read_manifest(path: Path) -> Manifest:
    """The manifest, with its structure checked."""
    source = Source(path)
    manifest: Manifest = checked(source.json(), Manifest, source)
    return manifest


def agreed_digest(claims: Mapping[Path | None, str | None]) -> str | None:
    """The one digest that these files give. Any of them may give none."""
    files = {digest: path for path, digest in claims.items() if digest}
    if len(files) > 1:
        first, second, *_ = (f"{path} (digest {digest:.8})" for digest, path in files.items())
        raise InvalidGraph(f"{first} and {second} are from different conversions: {REMEDY}")
    return next(iter(files), None)


class WeightsFile:
    """Where each tensor's bytes lie. A safetensors file says so itself; others need `entries`."""

    def __init__(self, path: Path, entries: Mapping[str, Entry]) -> None:
        self.path = path
        self.digest: str | None = None  # as its header has it
        self.tensors: dict[str, FileTensor] = {}  # of bytes
        self.header: dict[str, Any] = {}  # of safetensors, and so is the metadata
        self.metadata: dict[str, str] = {}
        self._whole = FileTensor("uint8", [path.stat().st_size], path, 0)
        refuse_lfs_pointer(path, self._bytes(0, 100))
        if path.suffix == SAFETENSORS:
            self._read_safetensors()
        else:
            self._read_wgwt(entries)

    def content_digest(self) -> str:
        return digest_of({key: x.byte_blocks() for key, x in self.tensors.items()})

    def check(self, others: Mapping[Path | None, str | None]) -> None:
        """Refuse unless the content has the digest that the header and these files give for it."""
        claims = {self.path: self.digest, **others}
        if (digest := agreed_digest(claims)) and digest != self.content_digest():
            source = [path for path, x in claims.items() if x][-1]
            raise InvalidGraph(
                f"The tensors in {self.path} do not have the digest that {source} gives. The file "
                f"is damaged or from another conversion: {REMEDY}"
            )

    def _bytes(self, start: int, length: int) -> bytes:
        size = self._whole.count
        return self._whole.elements(min(start, size), min(start + length, size)).tobytes()

    def _add(self, key: str, start: int, length: int) -> None:
        end, size = start + length, self._whole.count
        require(
            end <= size,
            f"{self.path} has {size} bytes, but the manifest needs {end}. It is cut short or from "
            f"another conversion: {REMEDY}",
        )
        self.tensors[key] = self._whole.part("uint8", [length], start)

    def _read_wgwt(self, entries: Mapping[str, Entry]) -> None:
        """Any file can be the raw layout, but one that starts like WGWT must be that."""
        if self._bytes(0, 4) == WGWT_HEADER[:4]:
            is_known = self._bytes(0, len(WGWT_HEADER)) == WGWT_HEADER
            require(is_known, f"{self.path} has a WGWT version other than 1.")
            offsets = (x["byteOffset"] for x in entries.values() if x["byteLength"])
            require(
                all(offset >= len(WGWT_HEADER) for offset in offsets),
                f"The manifest points into the header of {self.path}. Is it another file's?",
            )
            if self._bytes(len(WGWT_HEADER), len(WGWT_DIGEST)) == WGWT_DIGEST:
                self.digest = self._bytes(len(WGWT_HEADER + WGWT_DIGEST), DIGEST_BYTES).hex()
        for key, entry in entries.items():
            self._add(key, entry["byteOffset"], entry["byteLength"])

    def _read_safetensors(self) -> None:
        import safetensors

        try:  # The library checks the file, but does not tell where in it the tensors lie.
            safetensors.safe_open(self.path, "numpy")
        except safetensors.SafetensorError as error:
            raise InvalidGraph(f"{self.path} is not a safetensors file: {error}") from None
        length = int.from_bytes(self._bytes(0, 8), "little")
        self.header = json.loads(self._bytes(8, length))
        self.metadata = self.header.pop("__metadata__", None) or {}
        self.digest = self.metadata.get(SAFETENSORS_DIGEST)
        for key, entry in self.header.items():
            start, stop = entry["data_offsets"]
            self._add(key, 8 + length + start, stop - start)
