"""Reads YAML into entries that remember their line, so that every complaint can point at it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from webnn_graph.ir.annotations import conforms, describe
from webnn_graph.ir.errors import Error, suggestion

STOCK_FILES = f"{Path(__file__).parent}{os.sep}"  # tests check their types, which spares start-up
MAX_DEPTH = 32
MAX_ENTRIES = 100_000  # with aliases expanded


class Entry(NamedTuple):
    """A scalar, a list of entries, or a dictionary of entries by their keys' text."""

    value: Any
    location: str

    def error(self, message: str) -> Error:
        """A refusal that points at this entry."""
        return Error(f"{self.location}: {message}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this entry's location on the refusals raised in the block."""
        try:
            yield
        except Error as error:
            error.add_context(self.location)
            raise

    def plain(self) -> Any:
        """The value without its locations."""
        if isinstance(self.value, dict):
            return {key: x.plain() for key, x in self.value.items()}
        return [x.plain() for x in self.value] if isinstance(self.value, list) else self.value

    def typed(self, annotation: Any, what: str) -> Any:
        """The plain value, which must have this type. `what` names it in the refusal."""
        value = self.plain()
        if not self.location.startswith(STOCK_FILES) and not conforms(value, annotation):
            raise self.error(f"{what} takes {describe(annotation)}, not {value!r:.60}.")
        return value

    def items(self, what: str) -> list[Entry]:
        """The entries of a list."""
        if not isinstance(self.value, list | None):
            raise self.error(f"{what} takes a list, not {self.plain()!r:.60}.")
        return self.value or []

    def fields(self, what: str, known: Collection[str] | None = None) -> dict[str, Entry]:
        """The entries of a mapping, whose keys must be among the `known` ones."""
        if not isinstance(self.value, dict | None):
            raise self.error(f"{what} takes `key: value` pairs, not {self.plain()!r:.60}.")
        fields: dict[str, Entry] = self.value or {}
        for key, entry in fields.items():
            if known is not None and key not in known:
                raise entry.error(f"{what} has no option {key!r}.{suggestion(key, known)}")
        return fields


def as_document(value: Any, location: str) -> Entry:
    """Entries for Python's own lists and mappings. Locations read like `pipeline['passes'][2]`."""
    if isinstance(value, Mapping):
        value = {key: as_document(x, f"{location}[{key!r}]") for key, x in value.items()}
    elif isinstance(value, list | tuple):
        value = [as_document(x, f"{location}[{index}]") for index, x in enumerate(value)]
    elif isinstance(value, float):
        value = float(value)  # it may be numpy's
    return Entry(str(value) if isinstance(value, Path) else value, location)


def read_document(path: Path, may_repeat: bool = False) -> Entry:
    """The entries of a YAML file. Where keys `may_repeat`, the last one counts."""
    try:
        return parse_document(path.read_text(encoding="utf-8-sig"), str(path), may_repeat)
    except UnicodeDecodeError:
        raise Error(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def parse_document(text: str, source: str, may_repeat: bool = False) -> Entry:
    """The entries of YAML text. `source` names it in messages."""
    try:
        _check_extent(text, source)
        loader = yaml.CSafeLoader(text)
        root = loader.get_single_node()
        return (
            _Reader(loader, source, may_repeat).entry(root, root)
            if root
            else Entry(None, f"{source}:1")
        )
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Error(f"{source}:{line}: not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # PyYAML lets the last three out for a malformed date or a scalar that belies its tag.
        raise Error(f"{source}: not valid YAML: {error}") from None


def _check_extent(text: str, source: str) -> None:
    """Refuse, before it is built, a document that aliases or nesting blow up."""
    total = 0
    anchored: dict[str | None, int] = {}  # how many entries an alias stands for
    unclosed: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        total += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, total))
            anchored[event.anchor] = MAX_ENTRIES  # an alias inside it would never end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unclosed.pop()
            anchored[anchor] = total - start + 1
        if total > MAX_ENTRIES or len(unclosed) > MAX_DEPTH:
            raise _too_large(source, event.start_mark.line if event.start_mark else 0)


def _too_large(source: str, line: int) -> Error:
    return Error(
        f"{source}:{line + 1}: with its aliases expanded, the document has over {MAX_ENTRIES} "
        f"entries or {MAX_DEPTH} levels. Simplify it."
    )


class _Reader(NamedTuple):
    loader: yaml.CSafeLoader
    source: str
    may_repeat: bool

    def entry(self, node: yaml.Node, label: yaml.Node, depth: int = 0) -> Entry:
        """`label` gives the line: for a value in a mapping, it is the key."""
        location = f"{self.source}:{label.start_mark.line + 1}"
        if depth > MAX_DEPTH:
            raise _too_large(self.source, label.start_mark.line)
        if isinstance(node, yaml.SequenceNode):
            return Entry([self.entry(x, x, depth + 1) for x in node.value], location)
        if not isinstance(node, yaml.MappingNode):
            return Entry(self.loader.construct_object(node, deep=True), location)
        if self.may_repeat:
            self.loader.flatten_mapping(node)  # `<<` puts another mapping's keys first
        fields: dict[str, Entry] = {}
        for key, value in node.value:
            entry = self.entry(value, key, depth + 1)
            if not isinstance(key, yaml.ScalarNode):
                raise entry.error("a key must be plain text.")
            if key.value in fields and not self.may_repeat:
                raise entry.error(f"{key.value!r} is given twice. Keep one.")
            fields[key.value] = entry
        return Entry(fields, location)
