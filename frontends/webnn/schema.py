"""Checks parsed JSON against the typed dictionaries that describe documents and manifests.

An error must name its place in the file. msgspec leaves the keys out of its paths, and pydantic
would add half to the time of a command on a small graph.
"""

import types
import typing
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

import numpy as np

from webnn_graph.frontends.webnn.source import Place, Source
from webnn_graph.ir.sizes import MAX_SIZE
from webnn_graph.ir.tensors import ArrayTensor, Tensor
from webnn_graph.ir.types import MAX_RANK, WEBNN_TYPES

MAX_NESTING = 16  # of an option's lists and objects
Check = Callable[[Any], Any]
WORDS = {
    str: "a string",
    int: "a whole number of at least 0",
    float: "a number",
    bool: "true or false",
}


class _Mismatch(Exception):
    def __init__(self, problem: str, *place: str | int) -> None:
        self.problem, self.place = problem, place


def checked(value: object, form: Any, source: Source, place: Place = ()) -> Any:
    """`value` with the keys that `form` declares, and no others."""
    try:
        return _check_for(form)(value)
    except _Mismatch as mismatch:
        place += mismatch.place
        subject = ".".join(map(str, place)) or "the file"
        raise source.error(place, f"{subject} {mismatch.problem}") from None


@cache
def _check_for(form: Any) -> Check:
    origin, arguments = typing.get_origin(form), typing.get_args(form)
    if typing.is_typeddict(form):
        return _record(form)
    if origin in (types.UnionType, typing.Union) and types.NoneType in arguments:
        check = _check_for(arguments[0])
        return lambda value: None if value is None else check(value)
    if origin in (types.UnionType, typing.Union):
        return _either(list(map(_check_for, arguments)))
    if origin is Literal:
        return _simple(lambda x: x in arguments, " or ".join(map(repr, arguments)))
    if origin in (list, dict):
        return _collection(origin, _check_for(arguments[-1]))
    if form is Any:
        return _shallow
    if form is Tensor:
        return _bytes
    if form is int:
        return _simple(lambda x: type(x) is int and x >= 0, WORDS[int])
    accepted = (int, float) if form is float else (form,)
    return _simple(lambda x: type(x) in accepted, WORDS[form])


def _simple(test: Callable[[Any], bool], wanted: str) -> Check:
    def check(value: Any) -> Any:
        if not test(value):
            raise _Mismatch(f"must be {wanted}, not {value!r:.40}")
        return value

    return check


def _member(key: str | int, value: Any, check: Check) -> Any:
    try:
        return check(value)
    except _Mismatch as mismatch:
        raise _Mismatch(mismatch.problem, key, *mismatch.place) from None


def _collection(kind: Any, check_item: Check) -> Check:
    def check(value: Any) -> Any:
        if not isinstance(value, kind):
            raise _Mismatch("must be a list" if kind is list else "must be an object")
        if kind is list:
            return [_member(index, x, check_item) for index, x in enumerate(value)]
        return {key: _member(key, x, check_item) for key, x in value.items()}

    return check


def _record(form: Any) -> Check:
    fields = {key: _check_for(x) for key, x in typing.get_type_hints(form).items()}

    def check(value: Any) -> Any:
        if not isinstance(value, dict):
            raise _Mismatch("must be an object")
        record = {}
        for key, check_field in fields.items():
            if key in value:
                record[key] = _member(key, value[key], check_field)
                if key in LIMITS:
                    _member(key, record[key], LIMITS[key])
            elif key in form.__required_keys__:
                raise _Mismatch("is missing", key)
        return record

    return check


def _either(choices: list[Check]) -> Check:
    def check(value: Any) -> Any:
        mismatches = []
        for choice in choices:
            try:
                return choice(value)
            except _Mismatch as mismatch:
                mismatches.append(mismatch)
        # The choice that got furthest is the one that was meant.
        raise max(mismatches, key=lambda x: (len(x.place), x.place != ("kind",)))

    return check


def _shallow(value: Any, depth: int = 0) -> Any:
    if isinstance(value, list | dict):
        if depth == MAX_NESTING:
            raise _Mismatch(f"is nested more than {MAX_NESTING} deep")
        for item in value.values() if isinstance(value, dict) else value:
            _shallow(item, depth + 1)
    return value


def _bytes(value: Any) -> Tensor:
    try:
        if isinstance(value, list):
            return ArrayTensor(np.frombuffer(bytes(value), np.uint8))
    except (TypeError, ValueError):
        pass
    raise _Mismatch("must be a list of whole numbers from 0 to 255")


def _is_shape(shape: list[Any]) -> bool:
    sizes = (x if isinstance(x, int) else x["maxSize"] for x in shape)
    return len(shape) <= MAX_RANK and all(size <= MAX_SIZE for size in sizes)


LIMITS = {
    "dataType": _simple(WEBNN_TYPES.__contains__, f"one of {', '.join(WEBNN_TYPES)}"),
    "shape": _simple(_is_shape, f"at most {MAX_RANK} sizes of at most {MAX_SIZE}"),
    "version": _simple((1, 2).__contains__, "1 or 2"),
}
