"""Gathers, scatters and OneHot."""

from collections.abc import Sequence

from webnn_graph.ir import ops
from webnn_graph.ir.errors import Unsupported, require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import APPLICATION, is_known, known, numbers, rule, sizes
from webnn_graph.ir.onnx.standard.elementwise import floor_remainder
from webnn_graph.ir.onnx.standard.slicing import from_start
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.sizes import Size, assume_at_least, lower_bound
from webnn_graph.ir.tensors import CACHED_BYTES
from webnn_graph.ir.types import is_float, product, value_range, with_size

KEEP_ELEMENTS = ("webnn.reshape", "webnn.expand", "webnn.transpose", "webnn.tile", "webnn.cast")
REDUCTIONS = ("none", "add", "mul", "max", "min", "mean")
MAX_SCATTER_PAIRS = 1 << 28


@rule("Gather")
def gather(data: Value, indices: Value, *, axis: int = 0) -> Value:
    axis = ops.axis_of(axis, data.rank)
    extent = data.shape[axis]
    if indices.content and indices.content.is_symbolic and indices.count == 1:
        row = ops.narrow(data, axis, from_start(sizes(indices)[0], extent), 1)
        return ops.reshape(row, with_size(data.shape, axis, *indices.shape))
    # ONNX refuses an index that WebNN would clamp, so a table bounds the sizes that index it.
    for index in _extreme_indices(indices):
        assume_at_least(extent, index + 1, "the gathered axis")
        assume_at_least(extent, -index, "the gathered axis")
    return ops.gather(data, indices, axis=axis)


def _extreme_indices(indices: Value) -> Sequence[Size]:
    """The least and the greatest index, as far as they are known."""
    offset: Size = 0
    while not indices.is_empty:
        node, content = indices.producer, indices.content
        if content and is_known(indices) and content.nbytes <= CACHED_BYTES:
            array = known(indices)
            return int(array.min()) + offset, int(array.max()) + offset
        if content and content.is_symbolic:
            return [size + offset for size in sizes(indices)]
        # Only lowering sees producers, and by then it is settled that an If's branches both run.
        if node is None or not indices.dtype.startswith("int") or APPLICATION.get().may_be_unused:
            break
        if node.op == "core.iota":
            return [offset + node.attrs["length"] - 1]
        shifts = [x for x in node.operands if x.is_constant and x.count == 1]
        if node.op == "webnn.add" and len(shifts) == 1:
            offset += sizes(shifts[0])[0]
        elif node.op not in KEEP_ELEMENTS:
            break
        indices = next((x for x in node.operands if x not in shifts), node.operands[0])
    return []


@rule("GatherElements")
def gather_elements(data: Value, indices: Value, *, axis: int = 0) -> Value:
    axis = ops.axis_of(axis, data.rank)
    for other in range(data.rank):
        if other != axis:  # ONNX lets the indices cover only part of the other axes
            data = ops.narrow(data, other, 0, indices.shape[other])
    if rows := _whole_rows(data, indices, axis):
        return ops.gather(data, rows, axis=axis)
    return ops.gatherElements(data, indices, axis=axis)


@rule("GatherND")
def gather_nd(data: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    shape = (*indices.shape[:-1], 1)
    batch = [ops.expand(ops.positions(shape, i, indices.dtype), shape) for i in range(batch_dims)]
    return ops.gatherND(data, ops.concat([*batch, indices], -1))


def _whole_rows(data: Value, indices: Value, axis: int) -> Value | None:
    """One index for each slice along `axis`, if `indices` only repeat it over the other axes."""
    expansion = producer(indices, "webnn.expand")
    if not expansion or with_size(indices.shape, axis) != with_size(data.shape, axis):
        return None
    source = expansion.operands[0]
    shape = (1,) * (indices.rank - source.rank) + source.shape
    if shape != with_size((1,) * indices.rank, axis, indices.shape[axis]):
        return None
    return ops.flatten(source)


@rule("ScatterElements", "Scatter")
def scatter_elements(
    data: Value, indices: Value, updates: Value, *, axis: int = 0, reduction: str = "none"
) -> Value:
    axis = ops.axis_of(axis, data.rank)
    if rows := _whole_rows(data, indices, axis):
        table, new_rows = (ops.move_axis(x, axis, 0) for x in (data, updates))
        result = scatter_nd(table, ops.unsqueeze(rows, 1), new_rows, reduction=reduction)
        return ops.move_axis(result, 0, axis)
    if reduction == "none" and with_size(indices.shape, axis) == with_size(data.shape, axis):
        return data if updates.is_empty else ops.scatterElements(data, indices, updates, axis=axis)
    return scatter_nd(data, ops.coordinates(indices, axis), updates, reduction=reduction)


@rule("ScatterND")
def scatter_nd(data: Value, indices: Value, updates: Value, *, reduction: str = "none") -> Value:
    require(reduction in REDUCTIONS, f"there is no reduction {reduction!r}")
    if updates.is_empty:
        return data
    if reduction == "none":
        return ops.scatterND(data, indices, updates)
    # Indices may repeat, so each row of the data takes in all the updates that are meant for it.
    depth = int(indices.shape[-1])
    rows = ops.reshape(ops.arange(product(data.shape[:depth]), "int32"), data.shape[:depth])
    meant_for = ops.flatten(ops.gatherND(rows, indices))
    hits = ops.equal(ops.along(rows, 0, 3), ops.along(meant_for, 1, 3))
    if lower_bound(meant_for.count * data.count) > MAX_SCATTER_PAIRS:
        raise Unsupported(f"a scatter of this size with reduction={reduction} has no WebNN form")
    if reduction == "mean":
        ones = ops.full(data.shape, 1, data.dtype), indices, ops.full(updates.shape, 1, data.dtype)
        total = scatter_nd(data, indices, updates, reduction="add")
        count = scatter_nd(*ones, reduction="add")
        return (total if is_float(data.dtype) else total - floor_remainder(total, count)) / count
    least, most = value_range(data.dtype)
    combine, reduce, neutral = {
        "add": (ops.add, ops.reduceSum, 0),
        "mul": (ops.mul, ops.reduceProduct, 1),
        "max": (ops.max, ops.reduceMax, least),
        "min": (ops.min, ops.reduceMin, most),
    }[reduction]
    flat = ops.reshape(updates, [meant_for.count, product(data.shape[depth:])])
    return combine(data, ops.reshape(reduce(ops.where(hits, flat, neutral), axes=[1]), data.shape))


@rule("OneHot")
def one_hot(indices: Value, depth: Value, values: Value, *, axis: int = -1) -> Value:
    (count,) = numbers(ops.cast(depth, "int64") if depth.content else depth)
    index = ops.unsqueeze(ops.cast(indices, "int64"), axis)
    classes = ops.along(ops.arange(count), axis, index.rank)
    is_hot = ops.equal(index, classes) | ops.equal(index, classes - count)
    return ops.where(is_hot, ops.select(values, 0, 1), ops.select(values, 0, 0))
