"""Finds the operand that an option gives by index, as in `bias=2`.

rustnn counts in two ways. Its loader counts the inputs by name, the constants by name, and then the
results. A graph that it saves keeps the indices of the builder, which counted operands as they were
made. The file does not record that order, but calls each unnamed operand `operand_<index>`.
"""

import re

from webnn_graph.ir.errors import InvalidGraph, Remedy, require
from webnn_graph.ir.formats.document import Document, Statement, result_names
from webnn_graph.ir.operator import OPERATORS

UNNAMED = re.compile(r"operand_\d+")


class OperandIndices:
    """The names of a document's operands, by index."""

    def __init__(self, document: Document) -> None:
        self._document = document
        results = (name for x in document["nodes"] for name in result_names(x))
        self.names = [*sorted(document["inputs"]), *sorted(document["consts"]), *results]
        self._unnamed = set(filter(UNNAMED.fullmatch, self.names))
        has_only_ports = {*document["inputs"], *document["outputs"]}.issuperset(self.names)
        has_saved_ids = all(x["id"] == f"op_{i}" for i, x in enumerate(document["nodes"]))
        self._are_the_builders = bool(self._unnamed) or (has_only_ports and has_saved_ids)

    def name_of(self, index: int) -> str:
        if f"operand_{index}" in self._unnamed:
            return f"operand_{index}"
        require(0 <= index < len(self.names), f"{index} is not the name or index of an operand")
        return self._named_operand(index) if self._are_the_builders else self.names[index]

    def _named_operand(self, index: int) -> str:
        """An input or an output, whose index can be told only by elimination."""
        nodes, inputs = self._document["nodes"], list(self._document["inputs"])
        unknown = {i for x in nodes for i in _indices(x) if f"operand_{i}" not in self._unnamed}
        read = {name for x in nodes for name in x["inputs"]}
        unread = [name for name in inputs if name not in read]
        if len(unknown) == len(unread) == 1:
            return unread[0]
        first_reader = next(i for i, x in enumerate(nodes) if index in _indices(x))
        results = (name for x in nodes[:first_reader] for name in result_names(x))
        choices = [x for x in (*inputs, *results) if x not in self._unnamed]
        if len(choices) != 1:
            raise InvalidGraph(
                f"operand {index} could be any of {choices}, as rustnn does not save their order.",
                Remedy("Write its name in place of the index."),
            )
        return choices[0]


def _indices(statement: Statement) -> list[int]:
    operator = OPERATORS.get(f"webnn.{statement['op']}")
    given = map(statement["options"].get, operator.operands if operator else ())
    return [x for x in given if type(x) is int]
