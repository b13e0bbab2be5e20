"""Checks values read from files against the annotations of operator and pass options."""

import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any, Literal


def conforms(value: object, annotation: Any) -> bool:
    """Whether a value from a file is of the annotated type. A bool is no number."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is Any:
        return True
    if origin in (types.UnionType, typing.Union):
        return any(conforms(value, choice) for choice in arguments)
    if origin is Literal:
        return value in arguments
    if origin in (Sequence, list, tuple):
        return isinstance(value, list | tuple) and all(conforms(x, arguments[0]) for x in value)
    if origin in (Mapping, dict):
        return isinstance(value, dict) and all(
            conforms(key, arguments[0]) and conforms(x, arguments[1]) for key, x in value.items()
        )
    if isinstance(value, bool):
        return annotation is bool
    return isinstance(value, int | float if annotation is float else annotation)


def describe(annotation: Any) -> str:
    """The annotation as a user would say it: `list of int`, `'nchw' or 'nhwc'`."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return " or ".join(describe(x) for x in arguments if x is not types.NoneType)
    if origin is Literal:
        return " or ".join(map(repr, arguments))
    if origin in (Sequence, list, tuple):
        return f"list of {describe(arguments[0])}"
    if origin in (Mapping, dict):
        return f"mapping to {describe(arguments[1])}"
    return str(annotation.__name__)
