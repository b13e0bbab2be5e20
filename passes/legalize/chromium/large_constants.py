"""Cuts constants that are too large into runs of rows, and the operations on them likewise."""

from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import byte_length
from webnn_graph.passes.legalize.base import graph_quirk
from webnn_graph.passes.legalize.chromium.scatters import from_start


class Piece(NamedTuple):
    start: int
    rows: Value


@graph_quirk("large-constants")
def split_large_constants(graph: Graph, target: Target) -> None:
    """All users share the pieces, so tied weights are still stored once."""
    if (limit := target.max_constant_bytes) is None:
        return
    # These become constants too, when the module expands them.
    for node in [x for x in graph if x.op == "webnn.dequantizeLinear"]:
        if all(x.is_constant for x in node.operands) and _size(node.output) > limit:
            with Builder(node):
                pieces = _dequantized_pieces(node, limit)
            if pieces:
                _replace(node.output, pieces)
                node.erase()
    for constant in graph.constants:
        if _size(constant) > limit:
            fits = _size(constant) <= limit * int(constant.shape[0])
            table = constant if fits else ops.flatten(constant)
            spans = _spans(table, limit, step=1)
            _replace(constant, [Piece(x, _rows(table, x, y)) for x, y in spans])


def _size(value: Value) -> int:
    return byte_length(value.dtype, int(value.count))


def _spans(table: Value, limit: int, step: int) -> list[tuple[int, int]]:
    """As few runs of rows as the limit allows, cut at multiples of `step`."""
    height = int(table.shape[0])
    most = limit * height // _size(table) // step * step
    return list(pairwise([*range(0, height, most), height])) if most else []


def _rows(constant: Value, start: int, stop: int) -> Value:
    assert constant.content
    return Value.holding(constant.content.rows(start, stop), constant.name)


def _dequantized_pieces(node: Node, limit: int) -> list[Piece]:
    codes, *parameters = node.operands
    blocks = int(parameters[0].shape[0])
    step = int(codes.shape[0]) // blocks if blocks > 1 else 1
    pieces = []
    for start, stop in _spans(node.output, limit, step):
        own = [_rows(x, start // step, stop // step) if blocks > 1 else x for x in parameters]
        pieces.append(Piece(start, ops.dequantizeLinear(_rows(codes, start, stop), *own)))
    return pieces


def _replace(whole: Value, pieces: list[Piece]) -> None:
    has_rows = pieces[0].rows.shape[1:] == whole.shape[1:]
    for user in list(whole.users):
        with Builder(user):
            is_piecewise = has_rows and user.operands.count(whole) == 1
            if is_piecewise and (result := _piecewise(user, whole, pieces)):
                user.replace_with([result])
            else:  # several times slower, as each run joins them again
                joined = ops.reshape(ops.concat([x.rows for x in pieces], 0), whole.shape)
                user.set_inputs(joined if x is whole else x for x in user.inputs)


def _piecewise(user: Node, whole: Value, pieces: list[Piece]) -> Value | None:
    first, *others = user.operands
    if user.op == "webnn.gather" and first is whole and options_of(user)["axis"] == 0:
        return _gathered(from_start(others[0], whole.shape[0]), pieces)
    if others[:1] != [whole] or whole.rank != 2:
        return None
    if user.op == "webnn.matmul":
        parts = (ops.narrow(first, -1, start, rows.shape[0]) @ rows for start, rows in pieces)
        return reduce(ops.add, parts)
    if user.op == "webnn.gemm" and options_of(user)["bTranspose"]:
        result = ops.concat([ops.gemm(first, x.rows, **user.attrs) for x in pieces], 1)
        return result + others[1] * options_of(user)["beta"] if others[1:] else result
    return None


def _gathered(indices: Value, pieces: list[Piece]) -> Value:
    def from_piece(start: int, rows: Value) -> Value:
        return ops.gather(rows, ops.min(ops.max(indices - start, 0), rows.shape[0] - 1))

    result = from_piece(*pieces[0])
    laid_out = ops.reshape(indices, [*indices.shape, *[1] * (result.rank - indices.rank)])
    for piece in pieces[1:]:
        result = ops.where(laid_out >= piece.start, from_piece(*piece), result)
    return result
