"""A document as `.webnn` text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from webnn_graph.emitters.webnn.json_form import byte_list
from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.formats.document import (
    IDENTIFIER,
    SHORT_TYPES,
    Constant,
    Declaration,
    Document,
    Init,
    Statement,
    result_names,
)

NAME = re.compile(IDENTIFIER)
BARE_OPERAND = re.compile(f"(?!true|false|null){IDENTIFIER}")


def text_chunks(document: Document) -> Iterator[str]:
    """The text in pieces, so that inline weights are never whole in memory."""
    flag = " @quantized" if document["quantized"] else ""
    yield f"webnn_graph {_quoted(document.get('name', 'graph'))} v{document['version']}{flag} {{\n"
    # After the header, because the Rust tool recognizes the format by the first word.
    for key, note in document["notes"].items():
        if note and key != "origins":
            yield f"  #@{key} {json.dumps(note)}\n"
    yield "  inputs {\n"
    for name, declaration in document["inputs"].items():
        yield f"    {_name(name)}: {_type(declaration)};\n"
    yield "  }\n\n  consts {\n"
    for name, constant in document["consts"].items():
        yield f"    {_name(name)}: {_type(constant)} "
        yield from _init(constant["init"])
        yield ";\n"
    yield "  }\n\n  nodes {\n"
    origins = document["notes"].get("origins", {})
    for statement in document["nodes"]:
        origin = origins.get(result_names(statement)[0])
        comment = f"  #@origin {json.dumps(origin)}" if origin else ""
        yield f"    {_statement(statement)};{comment}\n"
    yield from _renamed_outputs(document)
    yield "  }\n\n  outputs {\n"
    for name in document["outputs"]:
        yield f"    {_name(name)};\n"
    yield "  }\n}\n"


def _renamed_outputs(document: Document) -> Iterator[str]:
    """JSON can publish a value under another name, for which text needs a node."""
    results = (name for statement in document["nodes"] for name in result_names(statement))
    defined = {*document["inputs"], *document["consts"], *results}
    for public, name in document["outputs"].items():
        if public != name:
            if public in defined:
                raise Unsupported(f"The output {public!r} is not the value {public!r}. Rename one.")
            yield f"    {_name(public)} = identity({_operand(name)});\n"


def _type(declaration: Declaration | Constant) -> str:
    sizes = (
        str(size) if isinstance(size, int) else f"dyn({_quoted(size['name'])}, {size['maxSize']})"
        for size in declaration["shape"]
    )
    return f"{SHORT_TYPES[declaration['dataType']]}[{', '.join(sizes)}]"


def _init(init: Init) -> Iterator[str]:
    if init["kind"] == "weights":
        yield f"@weights({_quoted(init['ref'])})"
    elif init["kind"] == "scalar":
        yield f"@scalar({init['value']})"
    else:
        yield "@bytes("
        yield from byte_list(init["bytes"])
        yield ")"


def _statement(statement: Statement) -> str:
    results = ", ".join(map(_name, result_names(statement)))
    options = (f"{_name(key)}={_value(x)}" for key, x in statement["options"].items())
    arguments = ", ".join([*map(_operand, statement["inputs"]), *options])
    target = f"[{results}]" if statement["outputs"] else results
    return f"{target} = {_name(statement['op'])}({arguments})"


def _value(value: Any) -> str:
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_quoted(key)}: {_value(x)}" for key, x in value.items()) + "}"
    return str(value) if type(value) is int else json.dumps(value)


def _operand(name: str) -> str:
    return name if BARE_OPERAND.fullmatch(name) else _quoted(name)


def _name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise Unsupported(
            f"Text cannot spell the name {name!r}. Use letters, digits and _, with no digit first."
        )
    return name


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
