"""Finds a graph's weights, in any of the three layouts, and refers to them without reading them."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NotRequired, TypedDict

from webnn_graph.frontends.webnn.constants import inline_tensor, stored_tensor
from webnn_graph.frontends.webnn.schema import checked
from webnn_graph.frontends.webnn.source import Source, refuse_lfs_pointer
from webnn_graph.ir.errors import Error, InvalidGraph, require, suggestion
from webnn_graph.ir.formats.document import Constant, Notes
from webnn_graph.ir.formats.weight_files import (
    PACKED_4_BIT,
    SAFETENSORS,
    SAFETENSORS_TYPES,
    WGWT_HEADER,
    Entry,
    first_file,
    manifest_candidates,
    weights_candidates,
)
from webnn_graph.ir.tensors import DerivedTensor, FileTensor, Tensor
from webnn_graph.ir.types import FOUR_BIT_TYPES, Array, TensorType, byte_length

MAX_ELEMENTS = 2**36  # of one constant


class _ManifestEntry(Entry):
    layout: NotRequired[Literal["row-major", None]]


class _Manifest(TypedDict):
    format: Literal["wg-weights-manifest"]
    version: Literal[1]
    endianness: Literal["little"]
    tensors: dict[str, _ManifestEntry]


def read_manifest(path: Path) -> dict[str, Entry]:
    source = Source(path)
    entries: dict[str, Entry] = checked(source.json(), _Manifest, source)["tensors"]
    return entries


def stored_bytes(path: Path, entry: Entry) -> Tensor:
    """The bytes that a manifest's entry points to."""
    end, size = entry["byteOffset"] + entry["byteLength"], path.stat().st_size
    require(end <= size, f"{path} has {size} bytes, but the manifest needs {end}. Is it cut short?")
    return FileTensor("uint8", [entry["byteLength"]], path, entry["byteOffset"])


def check_header(path: Path, entries: Collection[Entry]) -> None:
    """Any file can be the raw layout, but one that starts like WGWT must be that."""
    with path.open("rb") as file:
        start = file.read(100)
    refuse_lfs_pointer(path, start)
    if start[:4] == WGWT_HEADER[:4]:
        require(start.startswith(WGWT_HEADER), f"{path} has a WGWT version other than 1.")
        require(
            all(x["byteOffset"] >= len(WGWT_HEADER) or not x["byteLength"] for x in entries),
            f"The manifest points into the header of {path}. Is it another file's?",
        )


class Weights:
    """The weights of the graph at `graph`. No file is opened until a tensor is asked for."""

    def __init__(
        self, graph: Path, notes: Notes, weights: Path | None = None, manifest: Path | None = None
    ) -> None:
        self._graph = graph
        self.absent: dict[Tensor, str] = {}  # the keys of the tensors that no file was found for
        self.path = weights or _find(graph, notes.get("weights"), weights_candidates(graph))
        self._is_safetensors = self.path is not None and self.path.suffix == SAFETENSORS
        if self.path and not manifest and not self._is_safetensors:
            manifest = _find(graph, notes.get("manifest"), manifest_candidates(graph))
        self.manifest = manifest
        self.are_found = self._is_safetensors or bool(self.path and manifest)
        self.files = [path for path in (self.path, manifest) if path]
        for path in self.files:
            require(path.is_file(), f"{path} does not exist.")

    def tensor(self, key: str, dtype: str, shape: Sequence[int]) -> Tensor:
        entry = self._entry(self.manifest, key, dtype, shape) if self.manifest else None
        if self.path and self._is_safetensors:
            return self._from_safetensors(self.path, key, dtype, shape)
        if self.path and entry:
            return stored_tensor(dtype, shape, stored_bytes(self.path, entry))
        length = entry["byteLength"] if entry else byte_length(dtype, math.prod(shape))
        tensor = stored_tensor(dtype, shape, DerivedTensor("uint8", [length], self._refuse))
        self.absent[tensor] = key
        return tensor

    def _refuse(self, *_: int) -> Array:
        sought = manifest_candidates if self.path else weights_candidates
        names = " or ".join(dict.fromkeys(x.name for x in sought(self._graph)))
        raise Error(f"{self._graph} needs weights, but there is no {names} beside it.")

    def _entry(self, manifest: Path, key: str, dtype: str, shape: Sequence[int]) -> Entry:
        entry: Entry = self._entries[key]
        stored = TensorType(entry["dataType"], tuple(entry["shape"]))
        require(stored == (dtype, tuple(shape)), f"{manifest} has {key!r} as {stored}")
        return entry

    @cached_property
    def _entries(self) -> "_Index":
        assert self.manifest
        entries = read_manifest(self.manifest)
        if self.path and not self._is_safetensors:
            check_header(self.path, entries.values())
        return _Index(self.manifest, entries)

    def _from_safetensors(self, path: Path, key: str, dtype: str, shape: Sequence[int]) -> Tensor:
        entries, metadata, data_offset = self._safetensors_header
        entry = entries[key]
        start, stop = entry["data_offsets"]
        data = FileTensor("uint8", [stop - start], path, data_offset + start)
        stored = entry["dtype"], entry["shape"]
        if dtype == "float32" and stored == ("BF16", list(shape)):
            return FileTensor("bfloat16", shape, path, data.offset).astype(dtype)
        if dtype in FOUR_BIT_TYPES:
            matches = stored == ("U8", [stop - start]) and PACKED_4_BIT in metadata
        else:
            matches = stored == (SAFETENSORS_TYPES[dtype], list(shape))
        require(matches, f"{path} has {key!r} as {entry['dtype']}{entry['shape']}")
        return stored_tensor(dtype, shape, data)

    @cached_property
    def _safetensors_header(self) -> tuple["_Index", dict[str, str], int]:
        import safetensors

        assert self.path
        check_header(self.path, ())
        try:  # The library checks the file, but does not tell where in it the tensors lie.
            safetensors.safe_open(self.path, "numpy")
        except safetensors.SafetensorError as error:
            raise InvalidGraph(f"{self.path} is not a safetensors file: {error}") from None
        with self.path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(length))
            metadata = header.pop("__metadata__", None) or {}
            return _Index(self.path, header), metadata, file.tell()


def constant_tensor(constant: Constant, weights: Weights) -> Tensor:
    dtype, shape, init = constant["dataType"], constant["shape"], constant["init"]
    require(math.prod(filter(None, shape)) <= MAX_ELEMENTS, f"over {MAX_ELEMENTS} elements")
    if init["kind"] == "weights":
        return weights.tensor(init["ref"], dtype, shape)
    return inline_tensor(dtype, shape, init)


def _find(graph: Path, noted: str | None, candidates: list[Path]) -> Path | None:
    if noted is None:
        return first_file(candidates)
    is_inside = ".." not in Path(noted).parts and not Path(noted).anchor
    require(is_inside, f"{graph} points to {noted!r}, which is outside its folder.")
    return first_file([graph.parent / PurePosixPath(noted), *candidates])


class _Index:
    """A file's entries by key. A key also matches what rustnn makes of a stored one."""

    def __init__(self, path: Path, entries: Mapping[str, Any]) -> None:
        self._path, self._entries = path, entries
        self._rewritten: dict[str, list[str]] = {}
        for key in entries:
            self._rewritten.setdefault(key.replace("::", "__").replace(".", "_"), []).append(key)

    def __getitem__(self, key: str) -> Any:
        matches = [key] if key in self._entries else self._rewritten.get(key, [])
        if not matches:
            advice = suggestion(key, self._entries)
            raise InvalidGraph(f"{self._path} has no tensor {key!r}.{advice}")
        require(len(matches) == 1, f"{key!r} could be any of {matches} in {self._path}")
        return self._entries[matches[0]]
