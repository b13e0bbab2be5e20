"""Writes `.webnn` text and JSON graphs, with their weights."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from webnn_graph.emitters.base import Output, register_emitter
from webnn_graph.emitters.staging import Staging
from webnn_graph.emitters.webnn.describing import describe
from webnn_graph.emitters.webnn.json_form import json_chunks
from webnn_graph.emitters.webnn.program import pooled, taken_apart
from webnn_graph.emitters.webnn.text_form import text_chunks
from webnn_graph.emitters.weights import write_weights
from webnn_graph.ir.errors import Error, Remedy
from webnn_graph.ir.formats.document import Document, Notes
from webnn_graph.ir.formats.weight_files import (
    SAFETENSORS,
    first_file,
    manifest_candidates,
    weights_candidates,
)
from webnn_graph.ir.graph import Graph


@register_emitter(".json", default_target="rustnn")
@register_emitter(".webnn", default_target="rustnn")
def emit(graph: Graph, output: Output) -> None:
    """A program takes the output's place with its steps, and each stage gets a file beside it."""
    graphs = {output.path: graph}
    if graph.is_program:
        graphs, steps = taken_apart(graph, output.path)
        output.files.write_text(output.path, steps)
    described = {path: describe(x, output.inline_weights) for path, x in graphs.items()}
    if not output.inline_weights:
        shared = pooled(list(described.values()))
        digest = write_weights(shared, output).digest
        for path, (document, weights) in described.items():
            if weights:
                _refuse_stale_weights(output._replace(path=path), weights)
                document["notes"].update(file_notes(path, output.weights, output.manifest, digest))
    for path, (document, _) in described.items():
        write_document(document, path, output.files)


def _refuse_stale_weights(output: Output, keys: Collection[str]) -> None:
    """Other readers skip our notes, and would silently run with an earlier conversion's weights."""
    first = weights_candidates(output.path)[0]
    if not first.is_file() or first.resolve() == output.weights.resolve():
        return
    import safetensors

    with suppress(safetensors.SafetensorError):
        stored: Any = safetensors.safe_open(first, "numpy")
        if set(stored.keys()).issuperset(keys):
            raise Error(
                f"{first} has weights of the same names, and rustnn would read it in place of "
                f"{output.weights.name}.",
                Remedy("Remove it, or replace it with {}.", "weights", str(first)),
            )


def write_document(document: Document, path: Path, files: Staging) -> None:
    """Write text if the suffix is `.webnn`, and else JSON."""
    chunks = text_chunks if path.suffix.lower() == ".webnn" else json_chunks
    with files.open(path) as file:
        file.writelines(map(str.encode, chunks(document)))


def file_notes(graph: Path, weights: Path, manifest: Path, digest: str) -> Notes:
    """What ties a graph to its weights."""
    notes = Notes(digest=digest)
    if name := _name_to_note(weights, weights_candidates(graph)):
        notes["weights"] = name
    needs_manifest = weights.suffix != SAFETENSORS
    if needs_manifest and (name := _name_to_note(manifest, manifest_candidates(graph))):
        notes["manifest"] = name
    return notes


def _name_to_note(path: Path, candidates: list[Path]) -> str | None:
    """How the graph can point to a file in its folder that the usual search would miss."""
    path, candidates = path.absolute(), [x.absolute() for x in candidates]
    earlier = candidates[: candidates.index(path)] if path in candidates else candidates
    if rival := first_file(earlier):
        import logging

        logging.getLogger(__name__).warning(
            "warning: other readers would take %s in place of %s. Move it away.", rival, path.name
        )
    folder = candidates[0].parent
    is_missed = rival or path not in candidates
    return path.relative_to(folder).as_posix() if is_missed and folder in path.parents else None
