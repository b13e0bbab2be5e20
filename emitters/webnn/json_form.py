"""A document as JSON, with a line for each input, constant and node."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from webnn_graph.ir.formats.document import JSON_FORMAT, NOTES_KEY, Document
from webnn_graph.ir.tensors import Tensor

DECIMALS = [str(byte) for byte in range(256)]


def json_chunks(document: Document) -> Iterator[str]:
    """The JSON in pieces, so that inline weights are never whole in memory."""
    members: dict[str, Any] = {"format": JSON_FORMAT, **document}
    if notes := {key: x for key, x in members.pop("notes").items() if x}:
        members[NOTES_KEY] = notes
    yield from _chunks(members, depth=0)
    yield "\n"


def byte_list(tensor: Tensor) -> Iterator[str]:
    """The bytes of a tensor as a list of decimals, in pieces of bounded size."""
    yield "["
    for index, block in enumerate(tensor.byte_blocks()):
        yield "," * bool(index) + ",".join([DECIMALS[byte] for byte in block])
    yield "]"


def _chunks(value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, Tensor):
        yield from byte_list(value)
    elif isinstance(value, dict) and value and (depth < 2 or _holds_bytes(value)):
        labelled = ((f"{json.dumps(key)}: ", x) for key, x in value.items())
        yield from _members("{", labelled, "}", depth)
    elif isinstance(value, list) and value and depth < 2:
        yield from _members("[", (("", x) for x in value), "]", depth)
    else:
        yield json.dumps(value)


def _members(
    opening: str, members: Iterable[tuple[str, Any]], closing: str, depth: int
) -> Iterator[str]:
    outer, inner = ("\n" + "  " * depth, "\n" + "  " * (depth + 1)) if depth < 2 else ("", "")
    separator = opening + inner
    for label, member in members:
        yield separator + label
        yield from _chunks(member, depth + 1)
        separator = "," + (inner or " ")
    yield outer + closing


def _holds_bytes(members: Mapping[str, Any]) -> bool:
    return any(
        isinstance(x, Tensor) or (isinstance(x, dict) and _holds_bytes(x)) for x in members.values()
    )
