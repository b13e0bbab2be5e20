"""Unique identifiers for values, in any text that the compiler writes."""

import re

from webnn_graph.ir.graph import Graph, Value

# rustnn reads a name that merely begins like a literal as that literal.
BAD_START = re.compile(r"\d|true|false|null|$")
NOT_WORD = re.compile(r"\W", re.ASCII)


class Identifiers:
    """Hands out identifiers made of letters, digits and `_`, each once."""

    def __init__(self, reserved: frozenset[str] = frozenset()) -> None:
        self._taken = dict.fromkeys(reserved, 0)

    def fresh(self, name: str) -> str:
        """The name as an identifier, with a number appended if that is taken."""
        stem = candidate = sanitized(name)
        while candidate in self._taken:
            self._taken[stem] += 1
            candidate = f"{stem}_{self._taken[stem]}"
        self._taken[candidate] = 0
        return candidate


def sanitized(name: str) -> str:
    """The name with `_` for each character that an identifier cannot have."""
    word = NOT_WORD.sub("_", name)
    return f"_{word}" if BAD_START.match(word) else word


def name_hint(value: Value) -> str:
    """What to call a value: its name, or else that of its operator."""
    return value.name or (value.producer.op.rpartition(".")[2] if value.producer else "const")


class FileNames:
    """The names of a graph's values in files. Inputs and outputs get first choice."""

    def __init__(self, graph: Graph, reserved: frozenset[str] = frozenset()) -> None:
        self.identifiers = Identifiers(reserved)
        ports = [(x.name, False) for x in graph.inputs] + [(x, True) for x in graph.output_names]
        ports.sort(key=lambda port: sanitized(port[0]) != port[0])
        chosen = {port: self.identifiers.fresh(port[0]) for port in ports}
        self.inputs = {x.name: chosen[x.name, False] for x in graph.inputs}
        self.outputs = {name: chosen[name, True] for name in graph.output_names}
        self._values = {x: self.inputs[x.name] for x in graph.inputs}
        for name, value in graph.outputs.items():
            if value.producer:
                self._values.setdefault(value, self.outputs[name])

    def __getitem__(self, value: Value) -> str:
        """An output that is an input, a constant or another output needs an `identity`."""
        if value not in self._values:
            self._values[value] = self.identifiers.fresh(name_hint(value))
        return self._values[value]
