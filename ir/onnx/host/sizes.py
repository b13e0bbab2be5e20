"""Operators whose result has a size that is data. The graph computes it, and the host reads it.

Offsets stay data, so a graph that is built for one size serves every offset.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.caches import GROUPED_ATTENTION, TOTAL_LENGTH, has_length_from_data
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.host import selection
from webnn_graph.ir.onnx.host_rules import host, host_rule, is_data
from webnn_graph.ir.onnx.reading_sizes import as_sizes, elements, is_settled, read_sizes, terms
from webnn_graph.ir.onnx.rules import (
    APPLICATION,
    MICROSOFT,
    RULES,
    Argument,
    fails_if,
    ints,
    is_known,
    scalar,
)
from webnn_graph.ir.onnx.standard import shapes, slicing
from webnn_graph.ir.sizes import Size, equal, upper_bound
from webnn_graph.ir.types import is_float

FAR = 2**30 - 1  # beyond any axis, and the sum of two still fits int32
CUT_SHORT = (
    "a Slice at an offset from the inputs passes the end of its axis, and the model needs all of "
    "it. Give an offset that leaves room"
)
# The place of the argument that holds sizes and nothing else.
SIZE_ARGUMENTS = {
    "AffineGrid": 1,
    "CenterCropPad": 1,
    "Col2Im": 1,
    "ConstantOfShape": 0,
    "MaxUnpool": 2,
    "OneHot": 1,
    "Split": 1,
    "Tile": 1,
}


def _with_sizes_read(op: str, place: int, *inputs: Value, **attributes: Any) -> Any:
    if not is_data(*inputs[place : place + 1]):
        return None
    arguments = (as_sizes(x) if i == place else x for i, x in enumerate(inputs))
    return RULES[op](*arguments, **attributes)


for _op_type, _place in SIZE_ARGUMENTS.items():
    host_rule(_op_type)(partial(_with_sizes_read, f"onnx.{_op_type}", _place))


@host_rule("GroupQueryAttention", dialect=MICROSOFT)
def group_query_attention(*inputs: Value, **attributes: Any) -> Any:
    """The host reads the total length, so the cache may be preallocated or grow."""
    if not has_length_from_data(APPLICATION.get().node):
        return None
    return _with_sizes_read(GROUPED_ATTENTION, TOTAL_LENGTH, *inputs, **attributes)


def _elements(vector: Value) -> list[Value]:
    return elements(ops.cast(vector, "int64"))


def _narrowed(x: Value) -> Value:
    return ops.cast(ops.max(ops.min(x, FAR), -FAR), "int32")


def _holds(x: Value, number: int) -> bool:
    return is_known(x) and scalar(x) == number


def _choose(condition: Value, yes: Value, no: Value) -> Value:
    if is_known(condition):
        return yes if scalar(condition) else no
    return ops.where(condition, yes, no)


def _steps_within(distance: Value, step: Value) -> Value:
    """How many of 0, step, 2 * step ... come before `distance`."""
    if _holds(step, 1):
        return ops.max(distance, 0)
    stride = ops.max(ops.abs(step), 1)
    return (ops.max(distance * ops.sign(step), 0) + stride - 1) / stride


def _by_axis(
    axes: Argument | None, rank: int, *columns: tuple[Sequence[Value], int]
) -> dict[int, list[Value]]:
    """Arguments that have an element for each of `axes`, and a default for the other axes."""
    count = len(columns[0][0])
    if not (isinstance(axes, Value) and is_data(axes)):
        chosen = ops.axes_of(range(count) if axes is None else ints(axes), rank)
        return {axis: [x[i] for x, _ in columns] for i, axis in enumerate(chosen)}
    found = {axis: [ops.constant(x, "int64") for _, x in columns] for axis in range(rank)}
    for i, given in enumerate(_elements(axes)):
        for axis, earlier in found.items():
            is_meant = ops.equal(given, axis) | ops.equal(given, axis - rank)
            pairs = zip(columns, earlier, strict=True)
            found[axis] = [ops.where(is_meant, x[i], other) for (x, _), other in pairs]
    return found


@host_rule("Range")
def range_(start: Value, limit: Value, delta: Value, *, stash_type: int = 1) -> Value | None:
    if not is_data(start, limit) and is_known(delta):
        return None
    dtype = shapes.RANGE_TYPES.get(start.dtype, start.dtype)
    first, last, step = (ops.cast(ops.reshape(x, []), dtype) for x in (start, limit, delta))
    if is_float(dtype):
        distance = last if _holds(first, 0) else last - first
        if _holds(step, 1):
            count = ops.cast(ops.max(ops.ceil(distance), 0), "int32")
        else:
            count = selection.stepCount(distance, step)
    else:
        # A longer step may cross more than int32 holds, in few elements.
        wide = dtype if _holds(step, 1) else "int64"
        begin, end = ops.cast(first, wide), ops.cast(last, wide)
        distance = end if _holds(first, 0) else end - begin
        count = _narrowed(_steps_within(distance, ops.cast(step, wide)))
    values = ops.arange(read_sizes(count, "length")[0], first.dtype)
    values = values if _holds(step, 1) else values * step
    return ops.cast(values if _holds(first, 0) else values + first, start.dtype)


@host_rule("Reshape")
def reshape(data: Value, shape: Value, *, allowzero: int = 0) -> Value | None:
    if not is_data(shape):
        return None
    wanted = _elements(shape)
    if not allowzero:
        old = [ops.constant(size, "int64") for size in data.shape]
        pairs = zip(wanted, old, strict=False)
        wanted[: len(old)] = [_choose(ops.equal(x, 0), size, x) for x, size in pairs]
    if not any(_holds(x, -1) for x in wanted):
        others = ops.reduceProduct(ops.abs(_narrowed(ops.stack(wanted, 0))))
        rest = ops.cast(ops.constant(data.count, "int32") / ops.max(others, 1), "int64")
        wanted = [_choose(x < 0, rest, x) for x in wanted]
    return shapes.reshape(data, as_sizes(ops.stack(wanted, 0)), allowzero=1)


@host_rule("Expand")
def expand(input: Value, shape: Value) -> Value | None:
    if not is_data(shape):
        return None
    wanted = _elements(shape)
    input = ops.with_rank(input, max(input.rank, len(wanted)))
    for axis in range(-len(wanted), 0):
        size, x = input.shape[axis], wanted[axis]
        if is_data(x) and size != 1:
            wanted[axis] = ops.constant(1, "int64")
            if equal(size, 1) is None:  # either may be the 1 that gives way to the other
                (length,) = read_sizes(ops.where(ops.equal(x, 1), size, x))
                input = ops.take(input, ops.min(ops.arange(length, "int32"), size - 1), axis)
    return shapes.expand(input, as_sizes(ops.stack(wanted, 0)))


@host_rule("Slice")
def slice_(
    data: Value,
    starts: Argument,
    ends: Argument,
    axes: Argument | None = None,
    steps: Value | None = None,
) -> Value | None:
    if not (isinstance(starts, Value) and isinstance(ends, Value)):
        return None
    if not is_data(starts, ends, axes, steps):
        return None
    firsts = _elements(starts)
    strides = _elements(steps) if steps else [ops.constant(1, "int64")] * len(firsts)
    columns = (firsts, 0), (_elements(ends), FAR), (strides, 1)
    for axis, (first, last, step) in _by_axis(axes, data.rank, *columns).items():
        if is_data(first, last) or not is_known(step):
            data = _slice_by_gathering(data, axis, first, last, step)
        else:
            data = slicing.slice_(data, first, last, [axis], step)
    return data


def _slice_by_gathering(data: Value, axis: int, first: Value, last: Value, step: Value) -> Value:
    width = terms(last)[0] - terms(first)[0]
    extent, step = ops.constant(data.shape[axis], "int32"), _narrowed(step)
    back = ops.cast(step < 0, "int32")

    def position(index: Value, least: Value | int) -> Value:
        index = _narrowed(index)
        return ops.min(ops.max(_choose(index < 0, index + extent, index), least), extent - back)

    start = position(first, 0)
    count = _steps_within(position(last, -back) - start, step)
    length = host().dimension("length", upper_bound(data.shape[axis]))
    is_window = is_settled(width) and _holds(step, 1)
    selection.sizes(count, elements=[0], defines=[length], usually=width if is_window else None)
    offsets = ops.arange(length, "int32")
    if not is_window:
        return ops.take(data, start + offsets * step, axis)
    # If the step is dropped, `length` is the width. A window cut to one element still broadcasts.
    start += fails_if(ops.notEqual(count, length) & ops.notEqual(count, 1), CUT_SHORT)
    return ops.take(data, start + ops.min(offsets, count - 1), axis)


@host_rule("Pad")
def pad(
    data: Value,
    pads: Argument,
    constant_value: Value | None = None,
    axes: Value | None = None,
    **options: Any,
) -> Value | None:
    if not (isinstance(pads, Value) and is_data(pads, axes)):
        return None
    amounts = _elements(pads)
    require(len(amounts) % 2 == 0, "pads must have two entries for each axis")
    columns = (amounts[: len(amounts) // 2], 0), (amounts[len(amounts) // 2 :], 0)
    for axis, (before, after) in _by_axis(axes, data.rank, *columns).items():
        stock = partial(slicing.pad, constant_value=constant_value, axes=ops.constant([axis]))
        if not is_data(before, after):
            data = stock(data, ops.stack([before, after], 0), **options)
            continue
        mode = options.get("mode", "constant")
        indices = _padded_indices(data.shape[axis], _narrowed(before), _narrowed(after), mode)
        source = stock(data, [0, 1], **options) if mode == "constant" else data
        data = ops.take(source, indices, axis)
    return data


def _padded_indices(extent: Size, before: Value, after: Value, mode: str) -> Value:
    """Where each element of a padded axis comes from. `extent` stands for the constant."""
    (length,) = read_sizes(before + after + extent, "length")
    cut = ops.max(-before, 0)
    kept = ops.sub(extent, cut) - ops.max(-after, 0)
    at = ops.arange(length, "int32") - ops.max(before, 0)
    if mode == "constant":
        return ops.where((at >= 0) & (at < kept), at + cut, extent)
    if mode == "edge":
        return ops.min(ops.max(at, 0), kept - 1) + cut
    require(mode in ("reflect", "wrap"), f"there is no mode {mode!r}")
    period = ops.max(kept if mode == "wrap" else 2 * kept - 2, 1)
    phase = slicing.phase_in(period, at)
    return (phase if mode == "wrap" else ops.min(phase, period - phase)) + cut
