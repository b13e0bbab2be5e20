"""The vocabulary of ONNX rules and passes: WebNN's operators, and shorthands made of them.

Call these inside a rule, a rewrite or `with Builder(node):`. The shorthands take negative axes
and build nothing where there is nothing to do.
"""

# ruff: noqa: F401
# mypy: implicit-reexport

from collections.abc import Iterable, Sequence
from typing import Any

from webnn_graph.ir.builder import constant
from webnn_graph.ir.errors import InvalidGraph
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Size, assume_equal
from webnn_graph.ir.types import pad_rank, product, with_size
from webnn_graph.ir.webnn import elementwise, movement
from webnn_graph.ir.webnn.convolution import conv2d, convTranspose2d
from webnn_graph.ir.webnn.elementwise import (
    abs,
    add,
    ceil,
    clamp,
    cos,
    div,
    elu,
    equal,
    erf,
    exp,
    floor,
    gelu,
    greater,
    greaterOrEqual,
    hardSigmoid,
    hardSwish,
    identity,
    isInfinite,
    isNaN,
    leakyRelu,
    lesser,
    lesserOrEqual,
    linear,
    log,
    logicalAnd,
    logicalNot,
    logicalOr,
    logicalXor,
    max,
    min,
    mul,
    neg,
    notEqual,
    pow,
    prelu,
    reciprocal,
    relu,
    roundEven,
    sigmoid,
    sign,
    sin,
    softplus,
    softsign,
    sqrt,
    sub,
    tan,
    tanh,
    where,
)
from webnn_graph.ir.webnn.indexing import (
    gather,
    gatherElements,
    gatherND,
    scatterElements,
    scatterND,
)
from webnn_graph.ir.webnn.matrix import gemm, matmul
from webnn_graph.ir.webnn.movement import reverse, slice, tile, triangular
from webnn_graph.ir.webnn.normalization import (
    batchNormalization,
    instanceNormalization,
    layerNormalization,
)
from webnn_graph.ir.webnn.pooling import averagePool2d, l2Pool2d, maxPool2d, resample2d
from webnn_graph.ir.webnn.quantization import dequantizeLinear, quantizeLinear
from webnn_graph.ir.webnn.recurrent import gru, gruCell, lstm, lstmCell
from webnn_graph.ir.webnn.reduction import (
    argMax,
    argMin,
    cumulativeSum,
    reduceL1,
    reduceL2,
    reduceLogSum,
    reduceLogSumExp,
    reduceMax,
    reduceMean,
    reduceMin,
    reduceProduct,
    reduceSum,
    reduceSumSquare,
    softmax,
)


def axis_of(axis: int, rank: int) -> int:
    """An axis that may count from the end, as counted from the start."""
    if not -rank <= axis < rank:
        raise InvalidGraph(f"there is no axis {axis} at rank {rank}")
    return axis % rank


def axes_of(axes: Iterable[int], rank: int) -> list[int]:
    """`axis_of` for each of several axes."""
    return [axis_of(axis, rank) for axis in axes]


def full(shape: Sequence[Size], fill: Any, dtype: str) -> Value:
    """A tensor that is `fill` throughout. Only `fill` is stored."""
    return expand(constant(fill, dtype), shape)


def arange(length: Size, dtype: str = "int64") -> Value:
    """The vector 0, 1, ... `length - 1`."""
    return movement.iota(length=length, dataType=dtype)


def positions(shape: Sequence[Size], axis: int, dtype: str = "int64") -> Value:
    """Each element's index along `axis`, ready to broadcast against `shape`."""
    return along(arange(shape[axis], dtype), axis, len(shape))


def along(vector: Value, axis: int, rank: int) -> Value:
    """A vector laid along one axis of the given rank."""
    return reshape(vector, with_size([1] * rank, axis_of(axis, rank), vector.count))


def cast(input: Value, dataType: str) -> Value:
    """`input` in another data type."""
    if input.dtype == dataType:
        return input
    if dataType == "bool":
        return notEqual(input, 0)
    return elementwise.cast(input, dataType=dataType)


def reshape(input: Value, newShape: Sequence[Size]) -> Value:
    """The same elements in another shape. Every size must be given: there is no -1."""
    if input.shape == tuple(newShape):
        return input
    content = input.content if input.is_constant and not input.is_empty else None
    if content and content.count == product(newShape):
        return Value.holding(content.reshaped([int(size) for size in newShape]), input.name)
    return movement.reshape(input, newShape=newShape)


def with_rank(x: Value, rank: int) -> Value:
    """`x` with leading axes of size 1."""
    return reshape(x, pad_rank(x.shape, rank))


def flatten(x: Value, start: int = 0, stop: int | None = None) -> Value:
    """`x` with the axes in `range(start, stop)` merged into one."""
    after = () if stop is None else x.shape[stop:]
    return reshape(x, (*x.shape[:start], product(x.shape[start:stop]), *after))


def squeeze(x: Value, *axes: int) -> Value:
    """`x` without these axes, which must have size 1."""
    dropped = axes_of(axes, x.rank)
    for axis in dropped:
        assume_equal(x.shape[axis], 1, "a squeezed size and 1")
    return reshape(x, [size for axis, size in enumerate(x.shape) if axis not in dropped])


def unsqueeze(x: Value, *axes: int) -> Value:
    """`x` with new axes of size 1, at these places in the result."""
    shape = list(x.shape)
    for axis in sorted(axes_of(axes, x.rank + len(axes))):
        shape.insert(axis, 1)
    return reshape(x, shape)


def expand(input: Value, newShape: Sequence[Size]) -> Value:
    """`input` broadcast to a shape."""
    return input if input.shape == tuple(newShape) else movement.expand(input, newShape=newShape)


def transpose(input: Value, permutation: Iterable[int] | None = None) -> Value:
    """`input` with its axes in another order; by default, reversed."""
    unmoved = list(range(input.rank))
    order = unmoved[::-1] if permutation is None else axes_of(permutation, input.rank)
    return input if order == unmoved else movement.transpose(input, permutation=order)


def move_axis(x: Value, source: int, destination: int) -> Value:
    """`x` with one axis moved to another place."""
    order = list(range(x.rank))
    order.insert(axis_of(destination, x.rank), order.pop(axis_of(source, x.rank)))
    return transpose(x, order)


def concat(inputs: Sequence[Value], axis: int) -> Value:
    """`inputs` joined along an axis that they have."""
    axis = axis_of(axis, inputs[0].rank)
    parts = [x for x in inputs if x.shape[axis : axis + 1] != (0,)] or inputs[:1]
    return parts[0] if len(parts) == 1 else movement.concat(*parts, axis=axis)


def stack(parts: Sequence[Value], axis: int) -> Value:
    """`parts` joined along a new axis."""
    return concat([unsqueeze(x, axis) for x in parts], axis)


def narrow(x: Value, axis: int, start: Size, span: Size, stride: int = 1) -> Value:
    """A slice of one axis."""
    axis = axis_of(axis, x.rank)
    if start == 0 and span == x.shape[axis] and stride == 1:
        return x
    return slice(
        x,
        starts=with_size([0] * x.rank, axis, start),
        sizes=with_size(x.shape, axis, span),
        strides=[stride if i == axis else 1 for i in range(x.rank)] if stride != 1 else None,
    )


def select(x: Value, axis: int, index: Size) -> Value:
    """One position of an axis, without that axis."""
    return squeeze(narrow(x, axis, index, 1), axis)


def split(input: Value, splits: int | Sequence[Size], axis: int = 0) -> list[Value]:
    """`input` cut along an axis, into a number of equal parts or into parts of given sizes."""
    axis = axis_of(axis, input.rank)
    parts = movement.split_sizes(input.shape[axis], splits)
    if len(parts) > 1 and 0 not in parts:
        return movement.split(input, splits=parts, axis=axis)
    assume_equal(input.shape[axis], sum(parts), "the split axis and the sum of its parts")
    return [narrow(input, axis, sum(parts[:i]), size) for i, size in enumerate(parts)]


def take(x: Value, indices: Any, axis: int = 0) -> Value:
    """A gather whose indices may also be numbers."""
    indices = indices if isinstance(indices, Value) else constant(indices, "int32")
    return gather(x, indices, axis=axis_of(axis, x.rank))


def pad(
    input: Value,
    beginningPadding: Sequence[Size],
    endingPadding: Sequence[Size],
    value: float = 0,
    mode: movement.PadMode = "constant",
) -> Value:
    """`input` with so many elements added before and after each axis."""
    if all(amount == 0 for amount in (*beginningPadding, *endingPadding)):
        return input
    if input.is_empty:
        extents = zip(beginningPadding, input.shape, endingPadding, strict=True)
        return full([sum(sizes) for sizes in extents], value, input.dtype)
    return movement.pad(input, beginningPadding, endingPadding, mode=mode, value=value)


def coordinates(indices: Value, axis: int) -> Value:
    """The indices of gatherElements or scatterElements as those of gatherND or scatterND."""
    shape = indices.shape
    own = [
        expand(positions(shape, i, indices.dtype), shape) for i in range(indices.rank) if i != axis
    ]
    return stack([*own[:axis], indices, *own[axis:]], -1)
