"""Slice, Pad and Trilu, whose arguments may be expressions."""

from webnn_graph.ir import ops
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import Argument, ints, is_known, rule, scalar, sizes
from webnn_graph.ir.sizes import (
    Size,
    at_least,
    lower_bound,
    maximum,
    minimum,
    presume_nonempty,
    simplify,
    substitute,
    upper_bound,
)
from webnn_graph.ir.webnn.movement import PadMode

FAR = 2**31 - 1  # from here on, an index means "to the end"
PAD_MODES: dict[str, PadMode] = {"constant": "constant", "edge": "edge", "reflect": "reflection"}


@rule("Slice")
def slice_(
    data: Value,
    starts: Argument,
    ends: Argument,
    axes: Argument | None = None,
    steps: Argument | None = None,
) -> Value:
    firsts, lasts = sizes(starts), sizes(ends)
    strides = [1] * len(firsts) if steps is None else ints(steps)
    sliced = ops.axes_of(range(len(firsts)) if axes is None else ints(axes), data.rank)
    for axis, first, last, step in zip(sliced, firsts, lasts, strides, strict=True):
        require(step != 0, "a step must not be 0")
        extent = simplify(data.shape[axis])
        if step > 0:
            start, stop = (_position(index, extent, 0, extent) for index in (first, last))
        else:
            stop = _position(first, extent, 0, extent - 1) + 1
            start = _position(last, extent, -1, extent - 1) + 1
        is_crop = isinstance(first, int) and isinstance(last, int) and not 0 <= last < FAR
        if is_crop and step > 0 and first >= 0:
            span = maximum(extent + min(last, 0) - first, 0)  # the same, and shorter in a chain
        else:
            span = maximum(stop - start, 0)
        if step < 0:
            data, start = ops.reverse(ops.narrow(data, axis, start, span), axes=[axis]), 0
        data = ops.narrow(data, axis, start, span, max(1, min(abs(step), upper_bound(span))))
    return data


def _position(index: Size, extent: Size, low: Size, high: Size) -> Size:
    """An index counted from the start, and clamped."""
    if isinstance(index, int) and abs(index) >= FAR:
        return high if index > 0 else minimum(low, high)
    return minimum(maximum(from_start(index, extent), low), high)


def from_start(index: Size, extent: Size) -> Size:
    """A negative index counts from the end."""
    if index in (1, -1):
        presume_nonempty(extent)
    elif _is_negated_length(index):
        presume_nonempty(-index)
    elif lower_bound(index) == -1:
        presume_nonempty(index + 1)
    return index if at_least(index, 0) else index + extent * minimum(maximum(-index, 0), 1)


def _is_negated_length(index: Size) -> bool:
    """Whether it is like the `-n` in `x[-n:]`: never positive, and 0 where the dimensions are."""
    is_zero_when_empty = substitute(index, lambda _: 0) == 0
    return index != 0 and upper_bound(index) == 0 and is_zero_when_empty


@rule("Pad")
def pad(
    data: Value,
    pads: Argument,
    constant_value: Value | None = None,
    axes: Value | None = None,
    *,
    mode: str = "constant",
    value: float = 0.0,
) -> Value:
    require(mode in (*PAD_MODES, "wrap"), f"there is no mode {mode!r}")
    amounts = sizes(pads)
    padded = ops.axes_of(range(data.rank) if axes is None else ints(axes), data.rank)
    require(len(amounts) == 2 * len(padded), "pads must have two entries for each axis")
    before: list[Size] = [0] * data.rank
    after: list[Size] = [0] * data.rank
    for axis, start, end in zip(padded, amounts, amounts[len(padded) :], strict=False):
        extent = data.shape[axis]
        first = minimum(maximum(-start, 0), extent)
        kept = maximum(extent - first - maximum(-end, 0), 0)
        data = ops.narrow(data, axis, first, kept)
        before[axis] = minimum(maximum(start, 0), extent + start + end)
        after[axis] = extent + start + end - kept - before[axis]
        if mode == "wrap" or (mode == "reflect" and _exceeds(data.shape[axis], start, end)):
            data = _pad_by_repeating(data, axis, before[axis], after[axis], mode)
            before[axis] = after[axis] = 0
    if mode != "constant" or constant_value is None or constant_value.is_empty:
        return ops.pad(data, before, after, value, PAD_MODES.get(mode, "constant"))
    if is_known(constant_value):
        return ops.pad(data, before, after, scalar(constant_value) + 0)
    inside = ops.pad(ops.full(data.shape, True, "bool"), before, after)
    return ops.where(inside, ops.pad(data, before, after), ops.reshape(constant_value, []))


def _exceeds(extent: Size, *amounts: Size) -> bool:
    return any(at_least(amount, extent) for amount in amounts)


def _pad_by_repeating(x: Value, axis: int, before: Size, after: Size, mode: str) -> Value:
    extent = x.shape[axis]
    if mode == "wrap" and not _exceeds(extent + 1, before, after):
        tail, head = ops.narrow(x, axis, extent - before, before), ops.narrow(x, axis, 0, after)
        return ops.concat([tail, x, head], axis)
    period = extent if mode == "wrap" else maximum(2 * extent - 2, 1)
    steps = ops.arange(before + extent + after) + -before % period
    phase = steps - steps / period * period
    return ops.take(x, phase if mode == "wrap" else ops.min(phase, period - phase), axis)


def phase_in(period: Value | Size, positions: Value) -> Value:
    """Whole positions, which may be negative, wrapped into the range from 0 to below `period`."""
    rest = positions - positions / period * period
    return ops.where(rest < 0, rest + period, rest)


@rule("Trilu")
def trilu(input: Value, k: Value | None = None, *, upper: int = 1) -> Value:
    if k is None or is_known(k):
        diagonal = 0 if k is None else max(-FAR, min(scalar(k), FAR))
        return ops.triangular(input, upper=bool(upper), diagonal=diagonal)
    rows, columns = (ops.positions(input.shape[-2:], axis) for axis in (0, 1))
    diagonals, limit = columns - rows, ops.reshape(k, [])
    return ops.where(diagonals >= limit if upper else diagonals <= limit, input, 0)
