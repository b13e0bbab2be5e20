"""Checks an operator's operands and options against its definition, and builds it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from webnn_graph.frontends.options import check_options, option_parameters
from webnn_graph.ir.errors import InvalidGraph, require, suggestion
from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import OPERATORS, Operator
from webnn_graph.ir.sizes import MAX_SIZE
from webnn_graph.ir.types import MAX_RANK

NUMERIC = re.compile(r"-?(Infinity|\d{1,40}(\.\d+)?([eE][+-]?\d+)?)|NaN", re.ASCII)


@dataclass
class Call:
    """A statement whose positional operands and dynamic sizes have been looked up."""

    op: str
    operands: list[Value]
    options: dict[str, Any]
    result_count: int
    label: str = ""


def build_call(call: Call, look_up: Callable[[object], Value]) -> list[Value]:
    """The results of a WebNN operator. `look_up` finds an operand that an option refers to."""
    operator = OPERATORS.get(f"webnn.{call.op}")
    if operator is None:
        known = (x.name for x in OPERATORS.values() if x.op.startswith("webnn."))
        advice = suggestion(call.op[:1].lower() + call.op[1:], known)
        raise InvalidGraph(f"there is no such operator.{advice}")
    optional = operator.operands[operator.required_operands :]
    named = {key: look_up(call.options.pop(key)) for key in optional if key in call.options}
    operands = _operands(operator, call.operands, named)
    options = checked_options(operator.infer, call.options)
    if "axis" in options:
        options["axis"] = _from_start(options["axis"], call.operands[0])
    if "axes" in options:
        options["axes"] = [_from_start(axis, call.operands[0]) for axis in options["axes"]]
    results = operator.results(*operands, **options)
    for result in results:
        if result.rank > MAX_RANK or any(isinstance(x, int) and x > MAX_SIZE for x in result.shape):
            raise InvalidGraph(f"the result has over {MAX_RANK} axes, or a size over {MAX_SIZE}")
    return results


def checked_options(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """`options`, with quoted numbers read, if they suit the parameters of `function`."""
    parameters = option_parameters(function)
    read = {
        key: _read_option(key, x, parameters[key].annotation) if key in parameters else x
        for key, x in options.items()
    }
    check_options(function, read)
    return read


def _read_option(key: str, value: Any, annotation: Any) -> Any:
    if annotation is float and isinstance(value, str) and NUMERIC.fullmatch(value):
        value = int(value) if value.lstrip("-").isdigit() else float(value)
    limit = 2**64 if annotation in (float, Sequence[float]) else MAX_SIZE
    for number in value if isinstance(value, list) else [value]:
        if isinstance(number, int) and abs(number) > limit:
            raise InvalidGraph(f"{key} is out of range: {number}")
    return value


def _operands(
    operator: Operator, positional: list[Value], named: dict[str, Value]
) -> list[Value | None]:
    least = operator.required_operands
    most = len(positional) if operator.is_variadic else len(operator.operands)
    if not least <= len(positional) <= most:
        expected = ", ".join(operator.operands)
        raise InvalidGraph(f"the operands are ({expected}), but {len(positional)} are given")
    if not named:
        return [*positional]
    operands = dict(zip(operator.operands, positional[:least], strict=False)) | named
    for key, value in zip(operator.operands[least:], positional[least:], strict=False):
        if value not in named.values():  # rustnn lists an optional operand in both ways
            require(key not in named, f"{key} is ambiguous: {value.name!r} or the option's")
            operands[key] = value
    return [operands.get(key) for key in operator.operands]


def _from_start(axis: int, operand: Value) -> int:
    return axis + operand.rank if -operand.rank <= axis < 0 else axis
