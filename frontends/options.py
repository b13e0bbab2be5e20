"""Checks the options that a file gives an operator against the operator's signature."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from webnn_graph.ir.annotations import conforms, describe
from webnn_graph.ir.errors import InvalidGraph, suggestion
from webnn_graph.ir.graph import Value


@cache
def option_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The parameters of `function` that are not operands."""
    parameters = inspect.signature(function, eval_str=True).parameters
    return {key: x for key, x in parameters.items() if x.annotation not in (Value, Value | None)}


def check_options(function: Callable[..., Any], options: Mapping[str, Any]) -> None:
    """Refuse an option that `function` lacks or that has another type, and one that is missing."""
    parameters = option_parameters(function)
    for key, value in options.items():
        if key not in parameters:
            raise InvalidGraph(f"there is no option {key!r}.{suggestion(key, parameters)}")
        if not conforms(value, annotation := parameters[key].annotation):
            wanted = describe(annotation).replace("Expr", "dynamic size")
            raise InvalidGraph(f"{key} must be {wanted}, not {value!r:.60}")
    for key, x in parameters.items():
        if x.default is x.empty and key not in options:
            raise InvalidGraph(f"the option {key!r} is missing")
