"""Chains of operators that only move elements."""

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.patterns import match, producer, sole_producer
from webnn_graph.passes.rewriting import rewrite

MOST_INDICES = 1 << 16  # that are worth reading to see whether they are in order


def permutation_of(transpose: Node) -> list[int]:
    """A transpose's permutation, which by default reverses the axes."""
    return list(transpose.attrs.get("permutation", range(transpose.output.rank)[::-1]))


def swaps_last_axes(value: Value) -> Value | None:
    """The matrices that `value` is the transpose of."""
    node, rank = producer(value, "webnn.transpose"), value.rank
    is_swap = node and permutation_of(node) == [*range(rank - 2), rank - 1, rank - 2]
    return node.operands[0] if node and is_swap else None


@rewrite("identity", "reshape", "expand", "slice", "tile", "pad")
def same_shape(node: Node) -> Value | None:
    """These operators do nothing where they keep the shape."""
    return node.operands[0] if node.operands[0].shape == node.output.shape else None


@rewrite("webnn.reshape", "webnn.expand")
def shape_chain(node: Node) -> Value | None:
    """Of two reshapes in a row, or two expansions, only the second matters."""
    if not (inner := producer(node.operands[0], node.op)):
        return None
    build = ops.reshape if node.op == "webnn.reshape" else ops.expand
    return build(inner.operands[0], node.output.shape)


@rewrite("webnn.transpose")
def transpose_chain(node: Node) -> Value | None:
    """Two transposes in a row are one."""
    if inner := producer(node.operands[0], "webnn.transpose"):
        first = permutation_of(inner)
        return ops.transpose(inner.operands[0], [first[axis] for axis in permutation_of(node)])
    return None


@rewrite("webnn.transpose")
def transpose_that_keeps_the_order(node: Node) -> Value | None:
    """A transpose that only moves axes of size 1 is a reshape."""
    (x,) = node.operands
    moved = [axis for axis in permutation_of(node) if x.shape[axis] != 1]
    if moved == sorted(moved) and (x.known_type.is_static or x.shape == node.output.shape):
        return ops.reshape(x, node.output.shape)
    return None


@rewrite("webnn.reshape")
def transpose_between_reshapes(node: Node) -> Value | None:
    """Swap the last two axes in place, where the others were merged for it and split again."""
    (swapped,) = node.operands
    merged = swaps_last_axes(swapped) if sole_producer(swapped, "webnn.transpose") else None
    if not merged or not (found := match(merged, ("reshape", "x"))):
        return None
    x, shape = found["x"], node.output.shape
    rows, columns = merged.shape[-2:]
    if x.shape[-2:] == (rows, columns) and shape[-2:] == (columns, rows):
        return ops.reshape(ops.move_axis(x, -1, -2), shape)
    return None


@rewrite("webnn.gather")
def gather_of_everything(node: Node) -> Value | None:
    """A gather of the indices 0, 1, 2 and so on to the end is a reshape."""
    x, indices = node.operands
    content = indices.content
    if not content or content.is_symbolic or content.count != x.shape[node.attrs.get("axis", 0)]:
        return None
    if content.count > MOST_INDICES:
        return None
    is_in_order = np.array_equal(content.array().ravel(), np.arange(content.count))
    return ops.reshape(x, node.output.shape) if is_in_order else None
