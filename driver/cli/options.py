"""The flags of a conversion, which several commands share. They follow from the options' types."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from webnn_graph.ir.errors import Error, Option
from webnn_graph.passes.settings import Settings
from webnn_graph.pipelines.configuration.options import (
    IN_PIPELINES,
    Compilation,
    Debugging,
    Files,
    Options,
    PathLike,
    declared,
)
from webnn_graph.spelling import as_arguments, flag_of

if TYPE_CHECKING:
    from webnn_graph.conversion import Conversion

SECOND_SPELLINGS = {"bind_inputs": ["--pin-input"]}


def _names(text: str) -> list[str]:
    return text.split(",") if text else []


def _size(text: str) -> int:
    if not float(text).is_integer():
        raise ValueError(text)
    return int(float(text))


def _shape(text: str) -> list[int]:
    return [_size(size) for size in _names(text)]


def _data(text: str) -> Any:
    import numpy as np

    return np.load(text) if text.endswith(".npy") else json.loads(text)


# By an option's type. A type that is in neither table gets the flag's text as it is.
ASSIGNMENTS: dict[Any, tuple[Callable[[str], Any], str]] = {  # repeated, as NAME=VALUE
    Mapping[str, int]: (_size, "a whole number"),
    Mapping[str, Sequence[int]]: (_shape, "sizes such as 1,3,224,224"),
    Mapping[str, int | Sequence[int]]: (_shape, "a capacity, or several such as 16,64"),
    Mapping[str, Any]: (_data, "JSON or a .npy file"),
}
PARSERS: dict[Any, Callable[[str], Any]] = {
    Sequence[str]: _names,
    PathLike | None: Path,
    int: int,
    int | None: int,
    float: float,
    float | None: float,
}


def _flags(group: type, title: str) -> Callable[[ArgumentParser], None]:
    def add_group(parser: ArgumentParser) -> None:
        add = parser.add_argument_group(title).add_argument
        for keyword, field in declared(group).items():
            details = dict(field.metadata)
            if field.type in (bool, bool | None):
                del details["metavar"]
                can_be_undone = keyword in IN_PIPELINES
                details["action"] = BooleanOptionalAction if can_be_undone else "store_true"
            elif field.type in ASSIGNMENTS or field.type == Sequence[PathLike]:
                details |= {"action": "append", "help": f"{details['help']}; repeatable"}
            else:
                details["type"] = PARSERS.get(field.type)
            spellings = flag_of(keyword), *SECOND_SPELLINGS.get(keyword, ())
            add(*spellings, dest=keyword, default=None, **details)

    return add_group


CONVERSION_FLAGS = _flags(Settings, "sizes and inputs"), _flags(Compilation, "compilation")
ALL_FLAGS = *CONVERSION_FLAGS, _flags(Files, "weights"), _flags(Debugging, "debugging")


def given_options(arguments: Namespace) -> dict[str, Any]:
    """The flags that were given, as keyword arguments of `convert`."""
    given = {}
    for keyword, value in _given_flags(arguments):
        if assignment := ASSIGNMENTS.get(declared(Options)[keyword].type):
            value = dict(_assignment(keyword, text, *assignment) for text in value)
        given[keyword] = value
    if "verify_each" in arguments:  # the command has the debugging flags
        given["progress"] = sys.stderr.isatty()
        if arguments.debug:
            given |= {"time_passes": True, "verify_each": True}
    return given


def typed_flags(arguments: Namespace) -> Iterator[str]:
    """The flags that were given, to be typed again."""
    for keyword, value in _given_flags(arguments):
        is_repeated = isinstance(value, list) and declared(Options)[keyword].type not in PARSERS
        for item in value if is_repeated else [value]:
            yield from as_arguments(Option(keyword, item))


def report(conversion: Conversion) -> None:
    """Print a conversion's warnings and files on stderr."""
    for message in conversion.context.warnings:
        print(f"warning: {message}", file=sys.stderr)
    for path in conversion.files:
        print(f"Wrote {path}", file=sys.stderr)


def _given_flags(arguments: Namespace) -> list[tuple[str, Any]]:
    values = ((keyword, getattr(arguments, keyword, None)) for keyword in declared(Options))
    return [(keyword, value) for keyword, value in values if value is not None]


def _assignment(keyword: str, text: str, parse: Callable[[str], Any], form: str) -> tuple[str, Any]:
    name, _, value = text.rpartition("=")
    try:
        if name.strip():
            return name.strip(), parse(value)
    except (EOFError, RecursionError, ValueError):
        pass
    raise Error(f"{flag_of(keyword)} {text}: expected NAME=VALUE, where VALUE is {form}.")
