"""Checks values read from files against the annotations of operator and pass options."""

import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any, Literal

UNIONS = types.UnionType, typing.Union


def conforms(value: object, annotation: Any) -> bool:
    """Whether a value from a file is of the annotated type. A bool is no number."""
    import msgspec  # not at start-up: a conversion with stock files checks nothing

    try:
        msgspec.convert(value, annotation)
    except msgspec.ValidationError:
        return False
    except TypeError:  # msgspec lacks some types that a plugin may use, such as `str | Path`
        is_union = typing.get_origin(annotation) in UNIONS
        return not is_union or any(conforms(value, x) for x in typing.get_args(annotation))
    return True


def describe(annotation: Any) -> str:
    """The annotation as a user would say it: `list of int`, `'nchw' or 'nhwc'`."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in UNIONS:
        return " or ".join(describe(x) for x in arguments if x is not types.NoneType)
    if origin is Literal:
        return " or ".join(map(repr, arguments))
    if origin in (Sequence, list, tuple):
        return f"list of {describe(arguments[0])}"
    if origin in (Mapping, dict):
        return f"mapping to {describe(arguments[1])}"
    return str(annotation.__name__)
