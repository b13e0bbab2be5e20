"""Reads a file into a document. The first character tells JSON from text, whatever the suffix."""

from pathlib import Path
from typing import Any

from webnn_graph.frontends.webnn.schema import checked
from webnn_graph.frontends.webnn.source import Source
from webnn_graph.ir.formats.document import JSON_FORMAT, NOTES_KEY, Document, Notes
from webnn_graph.ir.formats.program_file import PROGRAM_FORMAT
from webnn_graph.ir.memory import without_garbage_collection


@without_garbage_collection()
def read_document(path: Path) -> tuple[Document, Source]:
    """The file's content with its structure checked, and the source for later errors."""
    source = Source(path)
    if source.text.lstrip().startswith("{"):
        members = _json_members(source)
    else:
        from webnn_graph.frontends.webnn.text import parse_text

        members = parse_text(source)
    document: Document = checked({**members, "notes": {}}, Document, source)
    document["notes"] = checked(members.get(NOTES_KEY, {}), Notes, source, (NOTES_KEY,))
    return document, source


def _json_members(source: Source) -> dict[str, Any]:
    members = source.json()
    if members.get("format") == PROGRAM_FORMAT:
        raise source.error(("stages",), "this is a program, not one graph. Name one of its stages")
    if members.get("format") != JSON_FORMAT:
        raise source.error(("format",), f'this is not a graph: "format" must be "{JSON_FORMAT}"')
    if isinstance(nodes := members.get("nodes"), list):
        members["nodes"] = [
            {"options": {}, "outputs": None} | x if isinstance(x, dict) else x for x in nodes
        ]
    return {"quantized": False, "consts": {}} | {k: x for k, x in members.items() if x is not None}
