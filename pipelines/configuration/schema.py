"""Help for passes, and the JSON Schema of pipeline files. Both come from the declarations."""

import inspect
import json
import textwrap
from collections.abc import Iterable
from typing import Any

from webnn_graph.ir.annotations import describe
from webnn_graph.passes.base import Pass
from webnn_graph.pipelines.configuration.settings import SETTINGS
from webnn_graph.pipelines.configuration.steps import MAX_REPEATS, REQUIRED, options_of_pass

Schema = dict[str, Any]
TEXT: Schema = {"type": "string"}
PASS_LIST: Schema = {"type": "array", "items": {"$ref": "#/$defs/pass"}}


def describe_pass(kind: type[Pass], in_full: bool) -> str:
    """A pass's help: its docstring or the first line of it, its properties and its options."""
    lines = [inspect.cleandoc(kind.__doc__ or "") if in_full else _summary(kind)]
    for label, properties in ("requires", kind.requires), ("provides", kind.provides):
        if properties:
            lines.append(f"{label}: {', '.join(properties)}")
    for name, (annotation, default) in options_of_pass(kind).items():
        value = "required" if default is REQUIRED else f"default {json.dumps(default, default=str)}"
        lines.append(f"option {name}: {describe(annotation)}, {value}")
    return "\n".join([kind.name, *(textwrap.indent(x, "  ") for x in lines if x)])


def pipeline_schema(kinds: Iterable[type[Pass]]) -> Schema:
    """The JSON Schema of pipeline files that know these passes."""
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
    import msgspec

    try:
        return msgspec.json.schema(annotation)
    except TypeError:  # a plugin's option may have a type that JSON lacks
        return {}
