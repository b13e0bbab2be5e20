"""Help for passes, and the JSON Schema of pipeline files. Both come from the declarations."""

import inspect
import json
import textwrap
import types
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from webnn_graph.ir.annotations import describe
from webnn_graph.passes.base import Pass
from webnn_graph.pipelines.configuration.settings import SETTINGS
from webnn_graph.pipelines.configuration.steps import MAX_REPEATS, REQUIRED, options_of_pass

Schema = dict[str, Any]
JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
TEXT: Schema = {"type": "string"}
PASS_LIST: Schema = {"type": "array", "items": {"$ref": "#/$defs/pass"}}


def describe_pass(kind: type[Pass], in_full: bool) -> str:
    lines = [inspect.cleandoc(kind.__doc__ or "") if in_full else _summary(kind)]
    for label, properties in ("requires", kind.requires), ("provides", kind.provides):
        lines += [f"{label}: {', '.join(properties)}"] * bool(properties)
    for name, (annotation, default) in options_of_pass(kind).items():
        value = "required" if default is REQUIRED else f"default {json.dumps(default, default=str)}"
        lines.append(f"option {name}: {describe(annotation)}, {value}")
    return "\n".join([kind.name, *(textwrap.indent(x, "  ") for x in lines if x)])


def pipeline_schema(kinds: Iterable[type[Pass]]) -> Schema:
    kinds = sorted(kinds, key=lambda kind: kind.name)
    options = {x.name: _options_schema(x) for x in kinds}
    times = {"type": "integer", "minimum": 1, "maximum": MAX_REPEATS}
    repeat = _object({"times": times, "passes": PASS_LIST}) | {"required": ["times", "passes"]}
    references = {name: {"$ref": f"#/$defs/options/$defs/{name}"} for name in options}
    insertion = _object({"before": TEXT, "after": TEXT, "passes": PASS_LIST})
    insertion |= {"required": ["passes"], "minProperties": 2, "maxProperties": 2}
    properties = {
        "description": TEXT,
        "extends": TEXT | {"description": "A stock pipeline, or a file."},
        "plugins": _schema(list[str]) | {"description": "Python files that register extensions."},
        "surgery": _schema(list[str]) | {"description": "FILE.py:FUNCTION, run before the import."},
        "passes": PASS_LIST,
        "insert": {"type": "array", "items": insertion},
        "configure": {"type": "object", "properties": references},
        "remove": _schema(list[str]),
        **{key: _schema(x.annotation) | {"description": x.help} for key, x in SETTINGS.items()},
    }
    # Any other name may be a plugin's pass, so the known ones are only offered.
    with_options = {"type": "object", "properties": references | {"repeat": repeat}}
    step = [{"enum": list(options)}, TEXT, with_options | {"minProperties": 1, "maxProperties": 1}]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "webnn-graph pipeline",
        **_object(properties),
        "$defs": {"pass": {"anyOf": step}, "options": {"$defs": options}},
    }


def _summary(kind: type[Pass]) -> str:
    return (kind.__doc__ or "").strip().partition("\n")[0]


def _options_schema(kind: type[Pass]) -> Schema:
    options = {name: _schema(x.annotation) for name, x in options_of_pass(kind).items()}
    return _object(options) | {"type": ["object", "null"], "description": _summary(kind)}


def _object(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _schema(annotation: Any) -> Schema:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return {"anyOf": list(map(_schema, arguments))}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Sequence, list, tuple):
        return {"type": "array", "items": _schema(arguments[0])}
    if origin in (Mapping, dict):
        return {"type": "object", "additionalProperties": _schema(arguments[1])}
    return {"type": JSON_TYPES[annotation]} if annotation in JSON_TYPES else {}
