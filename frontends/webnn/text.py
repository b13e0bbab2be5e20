"""Parses `.webnn` text into the members of its JSON form."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import lark
from lark import Token

from webnn_graph.frontends.webnn.source import Source, finite_float, load_json
from webnn_graph.ir.errors import Error, suggestion
from webnn_graph.ir.formats.document import IDENTIFIER, NOTES_KEY, SHORT_TYPES

GRAMMAR = Path(__file__).with_name("grammar.lark")
FULL_TYPES = {short: full for full, short in SHORT_TYPES.items()}
LITERALS = {"true": True, "false": False, "null": None}
TERMINALS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "a string",
    "VERSION": "a version such as v1",
    "INTEGERS": "'['",
    "$END": "the end of the file",
}


class _Entry(NamedTuple):
    block: str
    name: Token
    value: Any
    origin: Any = None


class _Option(NamedTuple):
    key: Token
    value: Any


class _Fault(Exception):
    def __init__(self, token: Token, message: str) -> None:
        super().__init__(message)
        self.token = token


def parse_text(source: Source) -> dict[str, Any]:
    """What the JSON form of the text would hold. Only the syntax is checked."""
    try:
        parsed: Any = _parser().parse(source.text)
    except (lark.UnexpectedCharacters, lark.UnexpectedToken) as error:
        raise _syntax_error(error, source) from None
    except _Fault as fault:
        raise source.error_at(fault.token.start_pos or 0, fault) from None
    header, *entries = parsed
    return {**header, **_blocks(entries, source)}


@cache
def _parser() -> lark.Lark:
    name = IDENTIFIER.replace("/", r"\/")
    grammar = f"{GRAMMAR.read_text(encoding='utf-8')}\nNAME: /{name}/"
    return lark.Lark(grammar, parser="lalr", transformer=_Rules())


def _blocks(entries: list[_Entry], source: Source) -> dict[str, Any]:
    """Sort the entries into their blocks, and tell `source` where each one is."""
    blocks: dict[str, Any] = {"inputs": {}, "consts": {}, "nodes": [], "outputs": {}, NOTES_KEY: {}}
    source.offsets = {}
    for block, name, value, _ in entries:
        offset = name.start_pos or 0
        if block == "nodes":
            source.offsets[block, len(blocks[block])] = offset
            blocks[block].append(value)
        elif name in blocks[block]:
            raise source.error_at(offset, f"'{name}' is declared twice")
        else:
            source.offsets[block, str(name)] = offset
            blocks[block][str(name)] = value
    blocks[NOTES_KEY]["origins"] = {str(x.name): x.origin for x in entries if x.origin}
    return blocks


def _syntax_error(error: lark.UnexpectedCharacters | lark.UnexpectedToken, source: Source) -> Error:
    offset = error.pos_in_stream or 0
    if isinstance(error, lark.UnexpectedCharacters):
        found = repr(error.char)
    elif error.token.type == "$END":
        found, offset = TERMINALS["$END"], len(source.text.rstrip())
    else:
        found = repr(error.token[:30])
    expected = {
        TERMINALS.get(name) or repr(_parser().get_terminal(name).pattern.value)
        for name in error.interactive_parser.accepts() - {"NOTE", "ORIGIN"}  # type: ignore[no-untyped-call]
    }
    return source.error_at(offset, f"expected {' or '.join(sorted(expected))}, but found {found}")


class _Rules:
    """Lark calls the method that is named like a rule, with the rule's parts."""

    def header(self, parts: list[Any]) -> dict[str, Any]:
        name, version, quantized = parts
        return {"name": _unquoted(name), "version": int(version[1:]), "quantized": bool(quantized)}

    def note(self, parts: list[Token]) -> _Entry:
        key = parts[0][2:].partition(" ")[0]
        return _Entry(NOTES_KEY, parts[0].update(value=key), _commented(parts[0]))

    def input(self, parts: list[Any]) -> _Entry:
        return _Entry("inputs", *parts)

    def const(self, parts: list[Any]) -> _Entry:
        name, declaration, init = parts
        init = init or {"kind": "weights", "ref": str(name)}
        return _Entry("consts", name, declaration | {"init": init})

    def output(self, parts: list[Token]) -> _Entry:
        return _Entry("outputs", parts[0], str(parts[0]))

    def node(self, parts: list[Any]) -> _Entry:
        results, op, *arguments, origin = parts
        several = isinstance(results, list)
        first = results[0] if several else results
        inputs: list[str] = []
        options: dict[str, Any] = {}
        for argument in arguments:
            if not isinstance(argument, _Option):
                inputs += argument if isinstance(argument, list) else [argument]
            elif argument.key in options:
                raise _Fault(argument.key, f"{argument.key} is given twice")
            else:
                options[str(argument.key)] = argument.value
        if not all(isinstance(x, str) for x in inputs):
            raise _Fault(op, "only operands go by position. Write options as key=value.")
        node: dict[str, Any] = {"id": str(first), "op": str(op), "inputs": inputs}
        node |= {"options": options, "outputs": list(map(str, results)) if several else None}
        return _Entry("nodes", first, node, origin and _commented(origin))

    def renaming(self, parts: list[Any]) -> None:
        raise _Fault(parts[1], f"a value cannot be renamed. Write identity({parts[1]}).")

    def type(self, parts: list[Any]) -> dict[str, Any]:
        name, shape = parts
        if name not in FULL_TYPES:
            raise _Fault(name, f"unknown data type '{name}'.{suggestion(name, FULL_TYPES)}")
        return {"dataType": FULL_TYPES[name], "shape": shape}

    def dynamic(self, parts: list[Token]) -> dict[str, Any]:
        return {"name": _unquoted(parts[0]), "maxSize": self.number(parts[1:])}

    def weights(self, parts: list[Token]) -> dict[str, Any]:
        return {"kind": "weights", "ref": _unquoted(parts[0])}

    def scalar(self, parts: list[Token]) -> dict[str, Any]:
        return {"kind": "scalar", "value": self.number(parts)}

    def inline_bytes(self, parts: list[Any]) -> dict[str, Any]:
        return {"kind": "inlineBytes", "bytes": parts[0]}

    def option(self, parts: list[Any]) -> _Option:
        return _Option(*parts)

    def number(self, parts: list[Token]) -> Any:
        is_whole = parts[0].lstrip("-").isdigit()
        return _converted(parts[0], int if is_whole else finite_float)

    def integers(self, parts: list[Token]) -> Any:
        return _converted(parts[0], load_json)

    def string(self, parts: list[Token]) -> str:
        return _unquoted(parts[0])

    def word(self, parts: list[Token]) -> object:
        return LITERALS.get(parts[0], str(parts[0]))

    def member(self, parts: list[Any]) -> tuple[str, Any]:
        key, value = parts
        return _unquoted(key) if key.type == "STRING" else str(key), value

    start = names = items = list
    members = dict


def _commented(token: Token) -> Any:
    return _converted(token, lambda text: load_json(text.partition(" ")[2]))


def _converted(token: Token, convert: Callable[[str], Any]) -> Any:
    try:
        return convert(token)
    except ValueError as error:
        raise _Fault(token, f"malformed value: {getattr(error, 'msg', error)}") from None


def _unquoted(token: str) -> str:
    """Only the quote and the backslash are escaped; any other backslash is itself."""
    return "\\".join(part.replace('\\"', '"') for part in token[1:-1].split("\\\\"))
