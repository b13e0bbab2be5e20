"""What the readers and writers of weights agree on: layouts, manifests and where files lie."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

WGWT_HEADER = b"WGWT\x01\x00\x00\x00"
WGWT_DIGEST = b"wgdigest"  # may follow the header, and then the digest's bytes follow it
MANIFEST_HEADER = {"format": "wg-weights-manifest", "version": 1, "endianness": "little"}
SAFETENSORS = ".safetensors"
SAFETENSORS_DIGEST = "webnn-graph.digest"  # a key of the metadata
SAFETENSORS_TYPES = {
    **{"float32": "F32", "float16": "F16", "int32": "I32", "uint32": "U32"},
    **{"int64": "I64", "uint64": "U64", "int8": "I8", "uint8": "U8"},
}
PACKED_4_BIT = "rustnn.webnn.packed4"  # metadata: flat U8 tensors may hold two elements per byte


class Entry(TypedDict):
    """A tensor in a manifest. The offset counts from the start of the file."""

    dataType: str
    shape: list[int]
    byteOffset: int
    byteLength: int


def weights_candidates(graph: Path) -> list[Path]:
    """Where readers look for a graph's weights. The first that exists wins."""
    stems = graph.stem, "model"
    return [graph.parent / (stem + end) for stem in stems for end in (SAFETENSORS, ".weights")]


def manifest_candidates(graph: Path) -> list[Path]:
    """Where readers look for a graph's manifest. The first that exists wins."""
    return [graph.parent / f"{graph.stem}.manifest.json", graph.parent / "manifest.json"]


def shard_path(weights: Path, index: int) -> Path:
    """Where a shard of the weights lies: `model.weights.001` for the index 0."""
    return weights.with_name(f"{weights.name}.{index + 1:03}")


def first_file(candidates: Iterable[Path]) -> Path | None:
    """The first of these paths that is a file."""
    return next(filter(Path.is_file, candidates), None)
