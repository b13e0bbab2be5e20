"""Keeps a conversion from breaking the other graphs in its folder, by replacing their weights or
by writing a file that readers would find first."""

import filecmp
import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from webnn_graph.emitters.staging import Staging
from webnn_graph.ir.errors import Error
from webnn_graph.ir.formats.document import JSON_FORMAT
from webnn_graph.ir.formats.program_file import is_stage_of
from webnn_graph.ir.formats.weight_files import (
    SAFETENSORS,
    first_file,
    manifest_candidates,
    shard_path,
    weights_candidates,
)

GRAPH_FILES = (".webnn", ".json")  # whose readers search for the weights by the graph's stem
MODULES = (".js", ".mjs")
END_BYTES = 1 << 18  # a graph names its files this near to its start or its end
MODULE_FILES = re.compile(r"^const FILES = \{(.*?)\};$", re.MULTILINE | re.DOTALL)
MODULE_URL = re.compile(r'(?:weights: |manifest: |URL\()"([^"]+)"')


class Names(NamedTuple):
    """The files that hold a graph's weights."""

    weights: Path
    manifest: Path


def usual_names(graph: Path) -> Names:
    """Where readers look for a graph's weights."""
    return Names(graph.with_suffix(".weights"), graph.with_suffix(".manifest.json"))


class Neighbour(NamedTuple):
    """A graph that is there already."""

    path: Path
    names: Names  # of the files that it reads
    guarded: set[Path]  # those, and the ones that a search would prefer to them


class Neighbours:
    """The graphs beside `outputs`, which are about to be written through `files`."""

    def __init__(self, outputs: Collection[Path], files: Staging) -> None:
        self._outputs, self.files = outputs, files
        for path in outputs:
            files.take_turn(path)  # so that what is found stays true until the files are in place

    def names_for(self, graph: Path) -> Names:
        """The usual names for a graph's weights, or others if those are taken and any are free."""
        usual = usual_names(graph)
        other = Names(Path(f"{graph}.weights"), Path(f"{graph}.manifest.json"))
        wanted = {*usual, shard_path(usual.weights, 0)}
        is_taken = any(self._affected_by(wanted))
        if graph.suffix.lower() not in GRAPH_FILES:
            return other if is_taken or wanted.intersection(self.files.paths) else usual
        # rustnn tries one name before the usual one, but it does for every graph of this stem.
        other = other._replace(weights=graph.with_suffix(SAFETENSORS))
        if not other.weights.exists() and any(self._affected_by(other)):
            return usual
        return other if is_taken and not _is_foreign(other.weights) else usual

    def refuse_harm(self) -> None:
        """Call it when all is written. A graph's weights may be replaced only by the same."""
        for neighbour in self._affected_by(self.files.paths):
            if not self._keeps_its_weights(neighbour):
                path = next(x for x in self.files.paths if x.resolve() in neighbour.guarded)
                raise Error(
                    f"Writing {path} would give {neighbour.path} other weights than its own. "
                    f"Give the output another name or folder, or remove {neighbour.path.name}."
                )

    def _keeps_its_weights(self, neighbour: Neighbour) -> bool:
        from webnn_graph.frontends.webnn.weight_files import WeightsFile, read_manifest

        drafts = {x.resolve(): self.files.draft(x) for x in self.files.paths}
        names, touched = neighbour.names, neighbour.guarded.intersection(drafts)
        if all(x.exists() and filecmp.cmp(x, drafts[x], shallow=False) for x in touched):
            return True
        if all(x.resolve() in drafts for x in names):  # the same tensors may be laid out anew
            with suppress(Error, OSError):
                old = WeightsFile(names.weights, read_manifest(names.manifest)["tensors"])
                new = read_manifest(drafts[names.manifest.resolve()])
                return old.content_digest() == new.get("digest")
        return False

    def _affected_by(self, paths: Iterable[Path]) -> Iterator[Neighbour]:
        written = set(map(Path.resolve, paths))
        outputs = list(map(Path.resolve, self._outputs))
        replaced = {*outputs, *written}
        folders = {x.parent for x in replaced}
        for path in sorted(x for folder in folders for x in folder.glob("*")):
            suffix = path.suffix.lower()
            is_own = path in replaced or any(is_stage_of(x, path) for x in outputs)
            if suffix in (*GRAPH_FILES, *MODULES) and not is_own and path.is_file():
                neighbour = None
                with suppress(Error, OSError):  # what cannot be read cannot be broken
                    neighbour = _module(path) if suffix in MODULES else _graph_file(path, written)
                if neighbour and neighbour.guarded & written:
                    yield neighbour


@contextmanager
def writing(outputs: Collection[Path], sources: Iterable[Path]) -> Iterator[Neighbours]:
    """Write through its `files`, which appear unless they would harm a source or another graph."""
    with Staging(sources) as files:
        neighbours = Neighbours(outputs, files)
        yield neighbours
        neighbours.refuse_harm()


def _module(path: Path) -> Neighbour | None:
    text = _ends(path)
    files = MODULE_FILES.search(text) if text.startswith("// Written by webnn-graph") else None
    urls = MODULE_URL.findall(files[1]) if files else []
    named = [path.parent / unquote(x) for x in urls]
    if not named or not named[0].is_file():
        return None
    return Neighbour(path, Names(named[0], named[-1]), set(map(Path.resolve, named)))


def _graph_file(path: Path, written: set[Path]) -> Neighbour | None:
    """Parses only a graph that may have to do with `written`, as a folder can hold many."""
    text = _ends(path)
    searched = {*_tried(weights_candidates(path)), *_tried(manifest_candidates(path))}
    is_named = any(json.dumps(x.name)[1:] in text for x in written)
    is_graph = path.suffix.lower() == ".webnn" or JSON_FORMAT in text
    if not is_graph or not (is_named or written & set(map(Path.resolve, searched))):
        return None
    from webnn_graph.frontends.webnn.documents import read_document
    from webnn_graph.frontends.webnn.weights import Weights

    document, _ = read_document(path)
    notes = document["notes"]
    weights = Weights(path, notes)
    if not weights.path or all(x["init"]["kind"] != "weights" for x in document["consts"].values()):
        return None
    guarded = list(weights.files)
    if "weights" not in notes:
        guarded += _tried(weights_candidates(path))
    if weights.manifest and "manifest" not in notes:
        guarded += _tried(manifest_candidates(path))
    manifest = weights.manifest or usual_names(path).manifest
    return Neighbour(path, Names(weights.path, manifest), set(map(Path.resolve, guarded)))


def _tried(candidates: list[Path]) -> list[Path]:
    """What a search looks at, up to the file that it finds."""
    found = first_file(candidates)
    return candidates[: candidates.index(found) + 1] if found else []


def _is_foreign(safetensors: Path) -> bool:
    """Whether the file is there and is not ours, as a model's checkpoint may be."""
    from webnn_graph.frontends.webnn.weight_files import WeightsFile

    with suppress(Error):
        return safetensors.exists() and not WeightsFile(safetensors, {}).digest
    return True


def _ends(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(END_BYTES)
        file.seek(max(len(start), path.stat().st_size - END_BYTES))
        return (start + file.read()).decode(errors="replace")
