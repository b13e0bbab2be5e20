"""Operators that rearrange, repeat, cut and join. Their sizes may be expressions."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from webnn_graph.ir.errors import Error, InvalidGraph, require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import COPYING, Trait, operator
from webnn_graph.ir.sizes import Size, assume_at_least, assume_equal
from webnn_graph.ir.types import Array, TensorType, product, with_size, without_common
from webnn_graph.ir.webnn.checks import (
    check_axes,
    check_broadcasts_to,
    check_length,
    check_shape,
    common_type,
)

PadMode = Literal["constant", "edge", "reflection"]


def _check_sizes(sizes: Sequence[Size], what: str) -> None:
    for size in sizes:
        if not isinstance(size, int) or size < 0:
            assume_at_least(size, 0, f"each of {what}")


@operator(COPYING)
def reshape(input: Value, newShape: Sequence[Size]) -> TensorType:
    """The same elements in another shape."""
    _check_sizes(newShape, "newShape")
    # Without the sizes they share, a constraint says what matters: `height == 224`.
    old, new = without_common(input.shape, newShape)
    if product(old) != product(new) and input.count != product(newShape):
        what = f"the elements of {input.type} and of {list(newShape)}"
        assume_equal(product(old), product(new), what)
    return TensorType(input.dtype, tuple(newShape))


@operator(COPYING)
def expand(input: Value, newShape: Sequence[Size]) -> TensorType:
    """`input` broadcast to a shape."""
    _check_sizes(newShape, "newShape")
    check_broadcasts_to(input, newShape)
    return TensorType(input.dtype, tuple(newShape))


@operator(COPYING | Trait.SHAPE_BLIND)
def transpose(input: Value, *, permutation: Sequence[int] | None = None) -> TensorType:
    """The axes in another order; by default, reversed."""
    order = range(input.rank)[::-1] if permutation is None else permutation
    check_length(order, input.rank, "permutation")
    check_axes(input, *order)
    return TensorType(input.dtype, tuple(input.shape[axis] for axis in order))


@operator(COPYING)
def reverse(input: Value, *, axes: Sequence[int] | None = None) -> TensorType:
    """The elements in reverse order along `axes`; by default, along all."""
    check_axes(input, *axes or ())
    return input.known_type


@operator(COPYING | Trait.SHAPE_BLIND)
def tile(input: Value, repetitions: Sequence[Size]) -> TensorType:
    """`input` repeated along each axis."""
    check_length(repetitions, input.rank, "repetitions")
    _check_sizes(repetitions, "repetitions")
    shape = tuple(size * times for size, times in zip(input.shape, repetitions, strict=True))
    return TensorType(input.dtype, shape)


@operator(COPYING | Trait.ALONG_AXIS | Trait.SHAPE_BLIND)
def concat(*inputs: Value, axis: int) -> TensorType:
    """The inputs joined along an axis."""
    require(inputs, "there must be an input")
    first = inputs[0]
    check_axes(first, axis)
    for other in inputs[1:]:
        require(other.rank == first.rank, "all inputs must have one rank")
        if other.shape != first.shape:
            check_shape(other, with_size(first.shape, axis, other.shape[axis]), "an input")
    total = sum(x.shape[axis] for x in inputs)
    return TensorType(common_type(*inputs), with_size(first.shape, axis, total))


reshape.mover(lambda x, newShape: x.reshape(newShape))
expand.mover(lambda x, newShape: np.broadcast_to(x, newShape))
transpose.mover(lambda x, permutation: x.transpose(permutation))
reverse.mover(lambda x, axes: np.flip(x, None if axes is None else tuple(axes)))
tile.mover(lambda x, repetitions: np.tile(x, repetitions))
concat.mover(lambda *inputs, axis: np.concatenate(inputs, axis))


@operator(COPYING)
def slice(
    input: Value,
    starts: Sequence[Size],
    sizes: Sequence[Size],
    *,
    strides: Sequence[int] | None = None,
) -> TensorType:
    """A part of each axis. `sizes` is the span of the input that the strides step through."""
    steps = [1] * input.rank if strides is None else strides
    for option, what in (starts, "starts"), (sizes, "sizes"), (steps, "strides"):
        check_length(option, input.rank, what)
        _check_sizes(option, what)
    require(all(steps), "strides must not be 0")
    for extent, start, size in zip(input.shape, starts, sizes, strict=True):
        assume_at_least(extent, start + size, "a sliced axis")
    shape = tuple((size + step - 1) // step for size, step in zip(sizes, steps, strict=True))
    return TensorType(input.dtype, shape)


@slice.mover
def _slice(x: Array, starts: list[int], sizes: list[int], strides: list[int] | None) -> Array:
    spans = zip(starts, sizes, strides or [1] * x.ndim, strict=True)
    index: list[Any] = [np.s_[start : start + size : step] for start, size, step in spans]
    return x[(*index, ...)]


def split_sizes(extent: Size, splits: int | Sequence[Size]) -> Sequence[Size]:
    """The sizes of a split's parts, whether `splits` lists or counts them."""
    if not isinstance(splits, int):
        return splits
    if not 0 < splits < 2**16:
        raise InvalidGraph(f"an axis cannot be split into {splits} parts")
    return [extent // splits] * splits


@operator(COPYING | Trait.ALONG_AXIS)
def split(input: Value, splits: int | Sequence[Size], *, axis: int = 0) -> list[TensorType]:
    """`input` cut into parts along an axis."""
    check_axes(input, axis)
    sizes = split_sizes(input.shape[axis], splits)
    _check_sizes(sizes, "splits")
    assume_equal(input.shape[axis], sum(sizes), "the split axis and the sum of its parts")
    return [TensorType(input.dtype, with_size(input.shape, axis, size)) for size in sizes]


@split.mover
def _split(x: Array, splits: int | list[int], axis: int) -> list[Array]:
    return np.split(x, splits if isinstance(splits, int) else np.cumsum(splits)[:-1], axis)


@operator()
def pad(
    input: Value,
    beginningPadding: Sequence[Size],
    endingPadding: Sequence[Size],
    *,
    mode: PadMode = "constant",
    value: float = 0,
) -> TensorType:
    """`input` with elements added before and after each axis."""
    for padding in beginningPadding, endingPadding:
        check_length(padding, input.rank, "the padding")
        _check_sizes(padding, "the paddings")
        for extent, amount in zip(input.shape, padding, strict=True):
            if mode != "constant" and amount != 0:
                assume_at_least(extent, amount + 1 if mode == "reflection" else 1, "a padded axis")
    shape = map(sum, zip(input.shape, beginningPadding, endingPadding, strict=True))
    return TensorType(input.dtype, tuple(shape))


@pad.mover
def _pad(
    x: Array, beginningPadding: list[int], endingPadding: list[int], mode: str, value: float
) -> Any:
    widths = list(zip(beginningPadding, endingPadding, strict=True))
    if not widths:
        return x
    if mode == "constant":
        return np.pad(x, widths, constant_values=np.array(value).astype(x.dtype))
    return np.pad(x, widths, "edge" if mode == "edge" else "reflect")


@operator(Trait.SIGN_BLIND | Trait.SHAPE_BLIND)
def triangular(input: Value, *, upper: bool = True, diagonal: int = 0) -> TensorType:
    """The upper or lower triangle of the last two axes, with zeros elsewhere."""
    require(input.rank >= 2, "the input must have at least rank 2")
    return input.known_type


triangular.evaluator(lambda x, upper, diagonal: (np.triu if upper else np.tril)(x, diagonal))


@operator(Trait.SHAPE_BLIND, dialect="core")
def iota(*, length: Size, dataType: str = "int64") -> TensorType:
    """0, 1, ... length - 1. It is not WebNN: `legalize` rewrites it, or JavaScript computes it."""
    _check_sizes([length], "the lengths")
    return TensorType(dataType, (length,))


iota.evaluator(lambda length, dataType: np.arange(length))


# The origin of the nodes with which a graph checks the sizes of its own inputs.
SIZE_CHECK = ("input sizes outside the graph's bounds or constraints",)


@operator(Trait.SHAPE_BLIND, dialect="core")
def shape(input: Value) -> TensorType:
    """The sizes that a tensor really has. It is rustnn's, not WebNN's, and serves to check them."""
    return TensorType("int64", (input.rank,))


shape.evaluator(lambda x: x.shape)


CHECK_LABEL = "check: "  # and the message, in a file


@operator(Trait.SHAPE_BLIND, dialect="core")
def check(fault: Value, message: str) -> TensorType:
    """0 if `fault` is 0. If it is 1, the run fails with the message.

    It is not WebNN, in which a graph cannot fail. Files hold it as a labelled scatter of `fault`
    at the index `fault`, which rustnn does not clamp.
    """
    require(fault.type == ("int32", (1,)), "the fault must be one int32")
    return fault.known_type


@check.evaluator
def _check(fault: Array, message: str) -> Array:
    if fault.any():
        raise Error(message)
    return fault
