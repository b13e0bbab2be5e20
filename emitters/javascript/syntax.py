"""JavaScript for values and sizes. Text from a model only ever appears inside a string literal."""

import json
import math
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from webnn_graph.ir.sizes import Dimension, Expr
from webnn_graph.ir.sizes.expression import Atom, Call
from webnn_graph.ir.sizes.ratio import Ratio

MAX_SAFE_INTEGER = 2**53 - 1
FUNCTIONS = {"//": "floorDiv", "min": "Math.min", "max": "Math.max"}


class Code(str):
    """Text that is JavaScript already."""


def literal(value: object) -> str:
    match value:
        case Code():
            return value
        case Expr():
            return _polynomial(value)
        case str():
            return json.dumps(value).replace("<", "\\u003c")  # so that it can stand in a page
        case None | bool():
            return json.dumps(value)
        case int():
            return f"{value}n" if abs(value) > MAX_SAFE_INTEGER else str(value)
        case float():
            return repr(value) if math.isfinite(value) else json.dumps(value)
        case list() | tuple():
            return f"[{listed(value)}]"
        case Mapping():
            return f"{{ {', '.join(f'{key}: {literal(x)}' for key, x in value.items())} }}"
        case Ratio():
            return f"({literal(value.numerator)}) / {value.denominator}"
        case np.generic():
            return literal(value.item())
    raise TypeError(f"{value!r} has no form in JavaScript")


def listed(values: Iterable[object]) -> str:
    return ", ".join(map(literal, values))


def block(items: Iterable[object], depth: int = 1) -> Code:
    """An array with an item on each line."""
    lines = "".join(f"{'  ' * depth}{literal(item)},\n" for item in items)
    return Code(f"[\n{lines}{'  ' * (depth - 1)}]" if lines else "[]")


@lru_cache
def _polynomial(size: Expr) -> str:
    text = ""
    for monomial, factor in sorted(size.terms.items(), key=lambda x: (not x[0], x[1] < 0, x[0])):
        factors = list(map(_atom, monomial))
        if abs(factor) != 1 or not factors:
            factors.append(str(abs(factor)))
        text += (" - " if factor < 0 else " + ") + " * ".join(factors)
    return text.removeprefix(" + ").strip()


def _atom(atom: Atom) -> str:
    if isinstance(atom, Call):
        return f"{FUNCTIONS[atom.function]}({listed((atom.left, atom.right))})"
    assert isinstance(atom, Dimension)
    return f"dims.{atom.name}" if atom.text == atom.name else f"dims[{literal(atom.name)}]"
