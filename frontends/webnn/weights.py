"""Finds a graph's weights, in any of the three layouts, and checks that they are its own."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from webnn_graph.frontends.webnn.constants import inline_tensor, stored_tensor
from webnn_graph.frontends.webnn.weight_files import (
    Manifest,
    WeightsFile,
    agreed_digest,
    read_manifest,
)
from webnn_graph.ir.errors import Error, InvalidGraph, require, suggestion
from webnn_graph.ir.formats.document import Constant, Notes
from webnn_graph.ir.formats.weight_files import (
    PACKED_4_BIT,
    SAFETENSORS,
    SAFETENSORS_TYPES,
    Entry,
    first_file,
    manifest_candidates,
    weights_candidates,
)
from webnn_graph.ir.tensors import DerivedTensor, Tensor
from webnn_graph.ir.types import FOUR_BIT_TYPES, Array, TensorType, byte_length

MAX_ELEMENTS = 2**36  # of one constant


class Weights:
    """The weights of the graph at `graph`. No file is opened until a tensor is asked for."""

    def __init__(
        self, graph: Path, notes: Notes, weights: Path | None = None, manifest: Path | None = None
    ) -> None:
        self._graph, self.digest = graph, notes.get("digest")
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
        """The tensor stored under `key`. With no file, one that fails when it is read."""
        file = self._file
        entry = self._entry(key, dtype, shape) if self.manifest else None
        if file and self._is_safetensors:
            return _from_safetensors(file, self._stored_keys[key], dtype, shape)
        if file:
            return stored_tensor(dtype, shape, file.tensors[self._stored_keys[key]])
        length = entry["byteLength"] if entry else byte_length(dtype, math.prod(shape))
        tensor = stored_tensor(dtype, shape, DerivedTensor("uint8", [length], self._refuse))
        self.absent[tensor] = key
        return tensor

    def _refuse(self, *_: int) -> Array:
        sought = manifest_candidates if self.path else weights_candidates
        names = " or ".join(dict.fromkeys(x.name for x in sought(self._graph)))
        raise Error(f"{self._graph} needs weights, but there is no {names} beside it.")

    @property
    def entries(self) -> Mapping[str, Entry]:
        return self._manifest["tensors"] if self._manifest else {}

    def _entry(self, key: str, dtype: str, shape: Sequence[int]) -> Entry:
        entry = self.entries[self._listed_keys[key]]
        stored = TensorType(entry["dataType"], tuple(entry["shape"]))
        require(stored == (dtype, tuple(shape)), f"{self.manifest} has {key!r} as {stored}")
        return entry

    @cached_property
    def _manifest(self) -> Manifest | None:
        return read_manifest(self.manifest) if self.manifest else None

    @cached_property
    def _file(self) -> WeightsFile | None:
        """The weights file, if it is found, once all that is at hand has proved to match."""
        listed = self._manifest.get("digest") if self._manifest else None
        digests = {self.manifest: listed, self._graph: self.digest}
        agreed_digest(digests)
        if not (self.path and self.are_found):
            return None
        file = WeightsFile(self.path, self.entries)
        file.check(digests)
        return file

    @cached_property
    def _listed_keys(self) -> "_Keys":
        return _Keys(self.manifest, self.entries)

    @cached_property
    def _stored_keys(self) -> "_Keys":
        return _Keys(self.path, self._file.tensors if self._file else ())


def _from_safetensors(file: WeightsFile, key: str, dtype: str, shape: Sequence[int]) -> Tensor:
    entry, data = file.header[key], file.tensors[key]
    stored = entry["dtype"], entry["shape"]
    if dtype == "float32" and stored == ("BF16", list(shape)):
        return data.part("bfloat16", shape).astype(dtype)
    if dtype in FOUR_BIT_TYPES:
        matches = stored == ("U8", [data.count]) and PACKED_4_BIT in file.metadata
    else:
        matches = stored == (SAFETENSORS_TYPES[dtype], list(shape))
    require(matches, f"{file.path} has {key!r} as {entry['dtype']}{entry['shape']}")
    return stored_tensor(dtype, shape, data)


def constant_tensor(constant: Constant, weights: Weights) -> Tensor:
    """A constant's content, from the document or from the weights."""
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


class _Keys:
    """Finds a key in a file. A key also matches what rustnn makes of a stored one."""

    def __init__(self, path: Path | None, entries: Collection[str]) -> None:
        self._path, self._entries = path, entries
        self._rewritten: dict[str, list[str]] = {}
        for key in entries:
            self._rewritten.setdefault(key.replace("::", "__").replace(".", "_"), []).append(key)

    def __getitem__(self, key: str) -> str:
        matches = [key] if key in self._entries else self._rewritten.get(key, [])
        if not matches:
            advice = suggestion(key, self._entries)
            raise InvalidGraph(f"{self._path} has no tensor {key!r}.{advice}")
        require(len(matches) == 1, f"{key!r} could be any of {matches} in {self._path}")
        return matches[0]
