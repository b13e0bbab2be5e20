"""A text file that is being read, and errors that point into it."""

import json
import math
import re
from collections import Counter
from pathlib import Path
from typing import Any

from webnn_graph.frontends.base import refuse_lfs_pointer
from webnn_graph.ir.errors import Error, InvalidGraph

Place = tuple[str | int, ...]  # keys and indices from the top of a document: ("nodes", 3)
EXCERPT = 100  # characters of the line that an error shows
SURROGATE = re.compile(r"\\u[dD]")
JSON_FILLER = re.compile(r"[\s,:]*")


class Source:
    """`offsets` says where the parts of a `.webnn` document start. In JSON they are looked up."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.offsets: dict[Place, int] | None = None
        try:
            self.text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            remedy = "Use convert-onnx." if path.suffix == ".onnx" else "Save it as UTF-8."
            raise Error(f"{path} is not UTF-8 text. {remedy}") from None
        except OSError as error:
            raise Error(f"{path} cannot be read: {error.strerror}.") from None
        if not self.text.strip():
            raise Error(f"{path} is empty.")
        refuse_lfs_pointer(path, self.text[:100].encode())

    def json(self) -> Any:
        try:
            return load_json(self.text)
        except json.JSONDecodeError as error:
            raise self.error_at(error.pos, f"invalid JSON: {error.msg}") from None
        except ValueError as error:
            raise InvalidGraph(f"{self.path}: invalid JSON: {error}") from None

    def error(self, place: Place, message: object) -> InvalidGraph:
        """An error that shows the line where a part of the document stands."""
        if self.offsets is None:
            return self.error_at(_json_offset(self.text, place), message)
        return self.error_at(self.offsets.get(place[:2], 0), message)

    def error_at(self, offset: int, message: object) -> InvalidGraph:
        start = self.text.rfind("\n", 0, offset) + 1
        line, column = self.text.count("\n", 0, offset) + 1, offset - start + 1
        start = max(start, offset - EXCERPT // 2)
        excerpt = self.text[start : start + EXCERPT].partition("\n")[0]
        shown = "".join(x if x.isprintable() else " " for x in excerpt)
        caret = " " * (offset - start) + "^"
        return InvalidGraph(f"{self.path}:{line}:{column}: {message}\n  {shown}\n  {caret}")


def load_json(text: str) -> Any:
    """Strict JSON: finite numbers, and each key once. Anything else is a `ValueError`."""
    try:
        value = json.loads(
            text, object_pairs_hook=_object, parse_float=finite_float, parse_constant=finite_float
        )
        if SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()  # fails on half a character
        return value
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def finite_float(text: str) -> float:
    """The number in `text`. One that overflows is a `ValueError`."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f'{text[:30]} is not a finite number; options take "Infinity" and "NaN"')
    return number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} appears twice")
    return members


def _json_offset(text: str, place: Place) -> int:
    """Where the value at `place` starts in valid JSON, or else the nearest value around it."""
    decode = json.JSONDecoder().raw_decode

    def skip(offset: int) -> int:
        filler = JSON_FILLER.match(text, offset)
        return filler.end() if filler else offset

    def member(parent: int, wanted: str | int) -> int | None:
        offset, index = skip(parent + 1), 0
        while text[parent] in "{[" and text[offset] not in "}]":
            key: object = index
            if text[parent] == "{":
                key, offset = decode(text, offset)
            if key == wanted:
                return skip(offset)
            offset, index = skip(decode(text, skip(offset))[1]), index + 1
        return None

    found = skip(0)
    for step in place:
        if (inner := member(found, step)) is None:
            break
        found = inner
    return found
