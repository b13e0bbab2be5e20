"""Cuts constants that are too large into runs of rows, and the operations on them likewise."""

from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.decompositions.layers import plus_addend
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.kernels import grid_of, is_expanded_at_load, is_kernel_weight, rounded
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import byte_length
from webnn_graph.passes.legalize.base import graph_quirk
from webnn_graph.passes.legalize.chromium.scatters import from_start
from webnn_graph.passes.rewriting import rebuilt


class Piece(NamedTuple):
    """Some rows of a table, and the number of the first."""

    start: int
    rows: Value


@graph_quirk("large-constants")
def split_large_constants(graph: Graph, target: Target) -> None:
    """Cut each constant above the target's `max_constant_bytes`, which Chromium would refuse.

    A gather then looks in each piece, and a matrix product multiplies by each. All users share the
    pieces, so tied weights are still stored once.
    """
    if (limit := target.max_constant_bytes) is None:
        return
    # These become constants too, when the module expands them.
    for node in [x for x in graph if is_expanded_at_load(x, target)]:
        if _size(node.output) > limit:
            with Builder(node):
                pieces = _expanded_pieces(node, limit)
            if pieces:
                _replace(node.output, pieces)
                node.erase()
    for constant in graph.constants:
        if _size(constant) > limit:
            one_row_fits = _size(constant) <= limit * int(constant.shape[0])
            table = constant if one_row_fits else ops.flatten(constant)
            spans = _spans(table, limit, step=1)
            _replace(constant, [Piece(start, _rows(table, start, stop)) for start, stop in spans])


def _size(value: Value) -> int:
    return byte_length(value.dtype, int(value.count))


def _spans(table: Value, limit: int, step: int) -> list[tuple[int, int]]:
    """As few runs of rows as the limit allows, cut at multiples of `step`."""
    height = int(table.shape[0])
    rows_that_fit = limit * height // _size(table)
    most = rows_that_fit - rows_that_fit % step
    return list(pairwise([*range(0, height, most), height])) if most else []


def _rows(constant: Value, start: int, stop: int) -> Value:
    assert constant.content
    return Value.holding(constant.content.rows(start, stop), constant.name)


def _expanded_pieces(node: Node, limit: int) -> list[Piece]:
    codes, *parameters = node.operands
    blocks = int(parameters[0].shape[0]) if parameters else 1
    step = int(codes.shape[0]) // blocks if blocks > 1 else 1
    pieces = []
    for start, stop in _spans(node.output, limit, step):
        own = [_rows(x, start // step, stop // step) if blocks > 1 else x for x in parameters]
        pieces.append(Piece(start, rebuilt(node, [_rows(codes, start, stop), *own])[0]))
    return pieces


def _replace(whole: Value, pieces: list[Piece]) -> None:
    has_rows = pieces[0].rows.shape[1:] == whole.shape[1:]
    for user in list(whole.users):
        if has_rows and is_kernel_weight(user) and _split_kernels(user, pieces):
            continue
        with Builder(user):
            is_piecewise = has_rows and user.operands.count(whole) == 1
            if is_piecewise and (result := _piecewise(user, whole, pieces)):
                user.replace_with([result])
            else:  # several times slower, as each run joins them again
                joined = ops.reshape(ops.concat([x.rows for x in pieces], 0), whole.shape)
                user.set_inputs(joined if x is whole else x for x in user.inputs)


def _split_kernels(weights: Node, pieces: list[Piece]) -> bool:
    """Give each piece of the codes integer products of its own, and join their results."""
    products = list(weights.output.users)
    if any(x.op != "webnn.gemm" or len(x.operands) > 2 for x in products):
        return False
    parameters = weights.operands[1:]
    for product in products:
        (rounding,) = product.output.users
        grid, parts = grid_of(rounding), []
        assert grid
        with Builder(product):
            for start, codes in pieces:
                stop = start + int(codes.shape[0])
                own = (_rows(x, start, stop) if x.count != 1 else x for x in parameters)
                part = rebuilt(product, [product.operands[0], ops.dequantizeLinear(codes, *own)])
                parts.append(rounded(part[0], grid))
            joined = ops.concat(parts, 1)
        for result in list(rounding.output.users):
            result.replace_with([joined])
        rounding.erase()
        product.erase()
    weights.erase()
    return True


def _piecewise(user: Node, whole: Value, pieces: list[Piece]) -> Value | None:
    """The result of `user` from the pieces, if it is a lookup in `whole` or a product with it."""
    options = options_of(user)
    if user.op == "webnn.gather" and user.operands[0] is whole and options["axis"] == 0:
        return _gathered(from_start(user.operands[1], whole.shape[0]), pieces)
    if user.op not in ("webnn.matmul", "webnn.gemm"):
        return None
    x, weights, *_ = user.operands
    if weights is not whole or whole.rank != 2:
        return None
    if user.op == "webnn.matmul":
        parts = (ops.narrow(x, -1, start, rows.shape[0]) @ rows for start, rows in pieces)
        return reduce(ops.add, parts)
    if not options["bTranspose"]:
        return None
    products = [ops.gemm(x, piece.rows, **user.attrs) for piece in pieces]
    return plus_addend(ops.concat(products, 1), user)


def _gathered(indices: Value, pieces: list[Piece]) -> Value:
    """Look every index up in every piece, and keep the row from the piece that holds it."""

    def from_piece(start: int, rows: Value) -> Value:
        return ops.gather(rows, ops.min(ops.max(indices - start, 0), rows.shape[0] - 1))

    result = from_piece(*pieces[0])
    laid_out = ops.reshape(indices, [*indices.shape, *[1] * (result.rank - indices.rank)])
    for piece in pieces[1:]:
        result = ops.where(laid_out >= piece.start, from_piece(*piece), result)
    return result
