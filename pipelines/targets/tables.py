"""Tables in the form of `opSupportLimits()`: {operator: {operand: {dataTypes, rankRange}}}.

What a table leaves out is not limited. `input`, `constant` and `output` have no operand level.
"""

import re
from collections.abc import Mapping
from typing import Any

from webnn_graph.ir.annotations import conforms
from webnn_graph.ir.errors import Error, suggestion
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.types import WEBNN_TYPES
from webnn_graph.pipelines.documents import Entry

Table = dict[str, dict[str, Any]]
PORTS = ("input", "constant", "output")
TYPE_GROUPS = {
    **{name: [name] for name in WEBNN_TYPES},
    "float": ["float32", "float16"],
    "any": list(WEBNN_TYPES),
    "none": [],
}
RANKS = re.compile(r"(\d+)(?:-(\d+))?")


def from_profile(groups: Entry) -> Table:
    """Expand entries such as `add sub: {a b output: float int32 0-6}`."""
    table: Table = {}
    for names, group in groups.value.items():
        for name in names.split():
            table[name] = table.get(name, {}) | _entry(name, group)
    return table


def _entry(name: str, group: Entry) -> dict[str, Any]:
    if name in PORTS:
        if not isinstance(group.value, str):
            raise group.error(f"{name} has no operands; write `{name}: float int32 0-5`")
        return _limit(group)
    if f"webnn.{name}" not in OPERATORS:
        raise group.error(f"unknown operator {name!r}.{suggestion(name, _operator_names())}")
    operands = OPERATORS[f"webnn.{name}"].operands
    if isinstance(group.value, str):
        return dict.fromkeys((*operands, "output"), _limit(group))
    limits = {}
    for names, entry in group.value.items():
        for operand in names.split():
            if operand not in operands and not operand.startswith("output"):
                hint = suggestion(operand, operands)
                raise entry.error(f"{name} has no operand {operand!r}.{hint}")
            limits[operand] = _limit(entry)
    return limits


def _limit(entry: Entry) -> dict[str, Any]:
    limit: dict[str, Any] = {}
    for word in entry.value.split():
        if ranks := RANKS.fullmatch(word):
            limit["rankRange"] = {"min": int(ranks[1]), "max": int(ranks[2] or ranks[1])}
        elif word in TYPE_GROUPS:
            limit["dataTypes"] = limit.get("dataTypes", []) + TYPE_GROUPS[word]
        else:
            raise entry.error(f"unknown data type {word!r}.{suggestion(word, TYPE_GROUPS)}")
    return limit


def from_browser(saved: object) -> Table:
    """A browser lists what it has, so an operator that it leaves out supports no type."""
    if not isinstance(saved, dict) or not all(port in saved for port in PORTS):
        raise Error("this is not a saved opSupportLimits(): it lacks input, constant or output")
    absent: Table = {"output": {"dataTypes": []}}
    table = {name: saved.get(name, absent) for name in (*PORTS, *_operator_names())}
    for name, entry in table.items():
        is_nested = name not in PORTS and isinstance(entry, dict)
        if not all(map(_is_limit, entry.values() if is_nested else [entry])):
            raise Error(f"the entry for {name} does not give dataTypes and a rankRange")
    return table


def _is_limit(limit: Any) -> bool:
    return (
        isinstance(limit, dict)
        and conforms(limit.get("dataTypes"), list[str])
        and conforms(limit.get("rankRange", {}), Mapping[str, int])
    )


def _operator_names() -> list[str]:
    return [x.name for x in OPERATORS.values() if x.op.startswith("webnn.")]


def overlaid(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """`base`, but for what `top` says."""
    return dict(base) | {
        key: overlaid(base.get(key, {}), x) if isinstance(x, dict) else x for key, x in top.items()
    }


def capped(table: Mapping[str, Any], caps: Mapping[str, Any]) -> dict[str, Any]:
    """What both allow."""
    result = dict(table)
    for key, cap in caps.items():
        if key not in table:
            result[key] = cap
        elif key == "dataTypes":
            result[key] = [x for x in table[key] if x in cap]
        elif key in ("min", "max"):
            result[key] = (max if key == "min" else min)(table[key], cap)
        else:
            result[key] = capped(table[key], cap)
    return result
