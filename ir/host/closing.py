"""Copies nodes into a closed graph: one that is like a whole model, and shares nothing."""

from collections.abc import Iterable, Sequence
from typing import Any

from webnn_graph.ir.formats.naming import Identifiers, name_hint
from webnn_graph.ir.graph import Copier, Graph, Node, Value
from webnn_graph.ir.host.dimensions import defined_by, forget_others, needed_by
from webnn_graph.ir.sizes import Dimension, Size
from webnn_graph.ir.types import TensorType


class Repeatable:
    """Finds the values that follow from constants and sizes alone.

    Each graph computes those for itself, which keeps compressed weights beside their use.
    """

    def __init__(self) -> None:
        self._known: dict[Value, bool] = {}

    def __contains__(self, value: Value) -> bool:
        pending = [value]
        while pending:
            node = pending[-1].producer
            if not (node and node.is_webnn):
                last = pending.pop()
                self._known[last] = last.is_constant
            elif missing := [x for x in node.operands if x not in self._known]:
                pending += missing
            else:
                self._known[pending.pop()] = all(self._known[x] for x in node.operands)
        return self._known[value]


class Closure:
    """The graphs of one host step, and the operands and sizes that it must hand to them."""

    def __init__(self, repeatable: Repeatable | None = None) -> None:
        self._repeatable = repeatable or Repeatable()
        self._identifiers = Identifiers()
        self.operands: dict[Value, str] = {}
        self._sizes: dict[Dimension, str] = {}

    def take(self, value: Value) -> str:
        """Make `value` the step's next operand, if it is none yet. Gives the name it goes by."""
        if value not in self.operands:
            self.operands[value] = self._identifiers.fresh(name_hint(value))
        return self.operands[value]

    def options(self, results: Sequence[TensorType]) -> dict[str, Any]:
        """The options that all steps with graphs have."""
        return {
            "names": [*self.operands.values(), *self._sizes.values()],
            "sizes": [x.size for x in self._sizes],
            "dataTypes": [x.dtype for x in results],
            "shapes": [list(x.shape) for x in results],
        }

    def graph(self, name: str, nodes: Iterable[Node], results: Sequence[Value]) -> Graph:
        """A closed graph of these nodes. What they read from elsewhere becomes an operand."""
        copier, body = Copier(), Graph(name)
        body.is_closed = True
        nodes = list(nodes)
        made = {x for node in nodes for x in node.outputs}
        for value in (*(x for node in nodes for x in node.operands), *results):
            self._provide(value, made, copier, body)
        for node in nodes:
            body.append(copier.node(node))
        names = [self._identifiers.fresh(name_hint(x)) for x in results]
        body.set_outputs(dict(zip(names, map(copier.value, results), strict=True)))
        body.inner_dimensions = [x for node in body for x in defined_by(node)]
        self._show_dimensions(body, copier)
        return body

    def _provide(self, value: Value, made: set[Value], copier: Copier, body: Graph) -> None:
        """Make `value` an input of `body`, or repeat its computation there."""
        pending = [value]
        while pending:
            value = pending[-1]
            node = value.producer
            if value in made or value.is_constant:
                pending.pop()
            elif not (node and value in self._repeatable):
                made.add(value)
                copy = copier.value(value)
                copy.name, copy.content = self.take(value), None
                body.inputs.append(copy)
            elif missing := [x for x in node.operands if x not in made and not x.is_constant]:
                pending += missing
            else:
                made.update(node.outputs)
                body.append(copier.node(node))

    def _show_dimensions(self, body: Graph, copier: Copier) -> None:
        """Add an input for each dimension that no input has as an axis of its own."""
        used = [x for node in (*body, body.end) for x in needed_by(node)]
        shown: set[Size] = {size for x in body.inputs for size in x.shape}
        originals = {copy: x for x, copy in copier.sizes.dimensions.items()}
        for dimension in dict.fromkeys(used):
            if dimension in body.inner_dimensions:
                continue
            dimension.turn = 0
            if dimension.size not in shown:
                original = originals[dimension]
                if original not in self._sizes:
                    self._sizes[original] = self._identifiers.fresh(f"{dimension.name}_axis")
                type = TensorType("uint8", (dimension.size,))
                body.inputs.append(Value(type, self._sizes[original]))
        forget_others(body.dimensions)
