"""Slices, pads and other data movement as gathers, concats and masks."""

from collections.abc import Sequence
from itertools import accumulate

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.sizes import Size, maximum, minimum, simplify
from webnn_graph.ir.types import with_size


def slice_by_gathers(node: Node, is_gathered: list[bool]) -> Value:
    """A slice of the other axes, and then a gather for each axis that is marked."""
    x = node.operands[0]
    strides = node.attrs.get("strides") or [1] * x.rank
    cuts = list(enumerate(zip(node.attrs["starts"], node.attrs["sizes"], strides, strict=True)))
    for axis, (start, span, stride) in cuts:
        if not is_gathered[axis]:
            x = ops.narrow(x, axis, start, span, stride)
    for axis, (start, span, stride) in cuts:
        if is_gathered[axis] and (start, span, stride) != (0, x.shape[axis], 1):
            steps = ops.arange(node.output.shape[axis])
            x = ops.take(x, (steps if stride == 1 else steps * stride) + start, axis)
    return x


def split_by_slices(node: Node) -> list[Value]:
    """A `split` as one slice for each part."""
    axis = options_of(node)["axis"]
    sizes = [x.shape[axis] for x in node.outputs]
    starts = accumulate([0, *sizes[:-1]])
    return [ops.narrow(node.operands[0], axis, *cut) for cut in zip(starts, sizes, strict=True)]


def pad_axis_by_axis(
    x: Value, beginningPadding: list[Size], endingPadding: list[Size], mode: str, value: float
) -> Value:
    """A `pad` as a concat with constants or, in the other modes, a gather along each axis."""
    for axis, (before, after) in enumerate(zip(beginningPadding, endingPadding, strict=True)):
        if before == after == 0:
            continue
        if mode == "constant":
            ends = [ops.full(with_size(x.shape, axis, n), value, x.dtype) for n in (before, after)]
            x = ops.concat([ends[0], x, ends[1]], axis)
            continue
        last, places = x.shape[axis] - 1, ops.arange(before + x.shape[axis] + after) - before
        if mode == "edge":
            x = ops.take(x, ops.min(ops.max(places, 0), last), axis)
        else:
            x = ops.take(x, last - ops.abs(last - ops.abs(places)), axis)
    return x


def tile_by_expanding(x: Value, repetitions: list[Size]) -> Value:
    """A `tile` as an expand and a reshape for each repeated axis."""
    for axis, times in enumerate(repetitions):
        if x.shape[axis] == 1:
            x = ops.expand(x, with_size(x.shape, axis, times))
        elif times != 1:
            copies = ops.expand(
                ops.unsqueeze(x, axis), with_size(x.shape, axis, times, x.shape[axis])
            )
            x = ops.flatten(copies, axis, axis + 2)
    return x


def triangular_by_mask(x: Value, upper: bool, diagonal: Size) -> Value:
    """A `triangular` as a `where` that compares row and column numbers."""
    rows, columns = (ops.positions(x.shape[-2:], axis) for axis in (0, 1))
    return ops.where(columns >= rows + diagonal if upper else columns <= rows + diagonal, x, 0)


def reverse_by_gathers(x: Value, axes: list[int] | None) -> Value:
    """A `reverse` as a gather along each axis."""
    for axis in range(x.rank) if axes is None else axes:
        x = ops.take(x, x.shape[axis] - 1 - ops.arange(x.shape[axis], "int32"), axis)
    return x


def margins(x: Value, before: Sequence[Size], after: Sequence[Size], fill: float = 0) -> Value:
    """`x` with its last axes padded, or cropped where an amount is negative."""
    untouched = [0] * (x.rank - len(before))
    before, after = [*untouched, *before], [*untouched, *after]
    shape = [simplify(sum(sizes)) for sizes in zip(before, x.shape, after, strict=True)]
    x = ops.pad(x, [maximum(n, 0) for n in before], [maximum(n, 0) for n in after], fill)
    for axis, size in enumerate(shape):
        x = ops.narrow(x, axis, -minimum(before[axis], 0), size)
    return x
