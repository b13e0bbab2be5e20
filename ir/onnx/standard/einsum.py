"""Einsum, as matrix products of two operands at a time."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import rule
from webnn_graph.ir.onnx.standard.matrix import matmul
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import product

TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")


class Term(NamedTuple):
    """An operand with a label for each axis. Those of an ellipsis are digits, from the right."""

    value: Value
    labels: Sequence[str]

    def size(self, label: str) -> Size:
        return self.value.shape[self.labels.index(label)] if label in self.labels else 1

    def arranged(self, groups: Sequence[Sequence[str]]) -> Value:
        """The value with one axis for each group of labels. It is 1 for labels that it lacks."""
        order = [self.labels.index(x) for group in groups for x in group if x in self.labels]
        shape = [product(map(self.size, group)) for group in groups]
        return ops.reshape(ops.transpose(self.value, order), shape)

    def summed(self, kept: Collection[str]) -> "Term":
        """Without the labels that are not `kept`."""
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        value = ops.reduceSum(self.value, axes=axes) if axes else self.value
        return Term(value, [label for label in self.labels if label in kept])


@rule("Einsum")
def einsum(*inputs: Value, equation: str) -> Value:
    left, arrow, right = equation.replace(" ", "").partition("->")
    texts = left.split(",")
    require(all(map(TERM.fullmatch, [*texts, right])), f"{equation!r} is not an equation")
    require(len(texts) == len(inputs), f"{equation!r} does not have {len(inputs)} operands")
    terms = [Term(x, _labels(text, x.rank)) for x, text in zip(inputs, texts, strict=True)]
    every = [label for term in terms for label in term.labels]
    if not arrow:
        right = "..." + "".join(sorted(x for x in every if x.isalpha() and every.count(x) == 1))
    dots = len({label for label in every if label.isdigit()}) if "..." in right else 0
    output = _labels(right, len(right.replace("...", "")) + dots)
    require(
        len(set(output) & set(every)) == len(output), f"the result of {equation!r} is undefined"
    )

    result, *rest = map(_diagonals, terms)
    while rest:
        other, *rest = rest
        result = _contracted(result, other, {*output, *(x for term in rest for x in term.labels)})
    return result.summed(output).arranged([[label] for label in output])


def _labels(text: str, rank: int) -> list[str]:
    before, dots, after = text.partition("...")
    hidden = rank - len(before) - len(after)
    require(hidden >= 0 if dots else hidden == 0, f"{text!r} does not label {rank} axes")
    return [*before, *map(str, reversed(range(hidden))), *after]


def _diagonals(term: Term) -> Term:
    """With each label once."""
    x, labels = term.value, list(term.labels)
    for axis in reversed(range(x.rank)):
        if (first := labels.index(labels[axis])) != axis:
            is_on_it = ops.equal(*(ops.positions(x.shape, i, "int32") for i in (first, axis)))
            x = ops.reduceSum(ops.where(is_on_it, x, 0), axes=[axis])
            del labels[axis]
    return Term(x, labels)


def _contracted(a: Term, b: Term, needed: set[str]) -> Term:
    # A label of size 1 broadcasts against the other operand, so it is no part of an inner product.
    inner = [
        x
        for x in a.labels
        if x in b.labels and x not in needed and (a.size(x) == 1) == (b.size(x) == 1)
    ]
    a, b = a.summed({*needed, *inner}), b.summed({*needed, *inner})
    rows = [x for x in a.labels if x not in b.labels]
    columns = [x for x in b.labels if x not in a.labels]
    shared = [x for x in a.labels if x in b.labels and x not in inner]
    labels = [*shared, *rows, *columns]
    if not inner:
        axes = [[label] for label in labels]
        return Term(a.arranged(axes) * b.arranged(axes), labels)
    # Further rows broadcast like batches: merging them would make products of dynamic sizes.
    batches = [[label] for label in (*shared, *rows[:-1])]
    right = b.arranged([*(batches if shared else []), inner, columns])
    y = matmul(a.arranged([*batches, rows[-1:], inner]), right)
    shape = [*y.shape[:-2], *map(a.size, rows[-1:]), *map(b.size, columns)]
    return Term(ops.reshape(y, shape), labels)
