"""Matches small trees of nodes.

A pattern is a name, which captures a value (the same one wherever the name recurs); a number,
which matches a small constant that is that number throughout; a test of a value; or a tuple of an
operator, patterns for its operands and perhaps all its options: `("add", ("erf", "x"), 1)`.
Operands that commute are tried both ways.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from webnn_graph.ir.builder import SMALL
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import OPERATORS, Trait, has_trait
from webnn_graph.ir.rule_registry import RULES

Pattern = str | float | Callable[[Value], bool] | tuple[Any, ...]
Captures = dict[str, Value]
View = Callable[[Value, Pattern], Value]  # what to compare with a pattern in a value's place
COMMUTATIVE_IN_ONNX = {
    f"onnx.{x}" for x in ("Add", "Mul", "Max", "Min", "Equal", "And", "Or", "Xor")
}


@cache
def op_names(names: tuple[str, ...]) -> tuple[str, ...]:
    """Operators as `Node.op` names them, with their spelling checked. `add` is `webnn.add`."""
    full = tuple(name if "." in name else f"webnn.{name}" for name in names)
    for op in full:
        dialect, _, name = op.rpartition(".")
        if dialect in ("webnn", "core"):
            OPERATORS.named(op)
        elif dialect == "onnx" and op not in RULES and not _is_in_onnx(name):
            RULES.named(op)
    return full


def _is_in_onnx(name: str) -> bool:
    import onnx.defs

    return onnx.defs.has(name)


def match(value: Value, pattern: Pattern, **given: Value) -> Captures | None:
    """The captures, if `value` is what `pattern` describes."""
    return next(matches([value], [pattern], given, lambda x, _: x), None)


def matches(
    values: Sequence[Value], patterns: Sequence[Pattern], captures: Captures, view: View
) -> Iterator[Captures]:
    """Each way in which the values are what the patterns describe."""
    if not values:
        yield captures
        return
    for found in _matches(view(values[0], patterns[0]), patterns[0], captures, view):
        yield from matches(values[1:], patterns[1:], found, view)


def _matches(value: Value, pattern: Pattern, captures: Captures, view: View) -> Iterator[Captures]:
    if isinstance(pattern, str):
        if captures.get(pattern, value) is value:
            yield {**captures, pattern: value}
    elif isinstance(pattern, tuple):
        name, *operands = pattern
        node = producer(value, name)
        options = operands.pop() if operands and isinstance(operands[-1], dict) else None
        if not node or options not in (None, node.attrs):
            return
        if len(node.operands) == len(operands):
            yield from matches(node.operands, operands, captures, view)
            if has_trait(node, Trait.COMMUTATIVE) or node.op in COMMUTATIVE_IN_ONNX:
                yield from matches(node.operands[::-1], operands, captures, view)
    elif callable(pattern):
        if pattern(value):
            yield captures
    elif value.type and is_close(uniform_value(value), pattern, value.dtype):
        yield captures


def producer(value: Value, *ops: str) -> Node | None:
    """The node that makes `value`, if it is one of `ops`."""
    ops = op_names(ops)
    return value.producer if value.producer and value.producer.op in ops else None


def uniform_value(value: Value) -> float | None:
    """The number that every element of `value` is, if that is known."""
    while node := producer(value, "webnn.expand", "webnn.reshape"):
        value = node.operands[0]
    content = value.content
    if content is None or content.is_symbolic or not 0 < content.count <= SMALL:
        return None
    first, *others = content.array().ravel().tolist()
    return first if all(x == first for x in others) else None


def is_close(number: float | None, wanted: float, dtype: str) -> bool:
    """Whether `number` is `wanted`, as nearly as its type can say it."""
    precision = 1e-3 if dtype == "float16" else 2e-7
    return number is not None and math.isclose(number, wanted, rel_tol=precision)


def sole_producer(value: Value, *ops: str) -> Node | None:
    """The node that makes `value`, if it is one of `ops` and only one node uses it, once."""
    node = producer(value, *ops)
    if node is None or len(value.users) != 1:
        return None
    [user] = value.users
    return node if user.inputs.count(value) == 1 else None
