"""Operators that make tensors from sizes, and that change shapes."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.errors import InvalidGraph, Unsupported, require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.protobuf.tensor_import import element_type
from webnn_graph.ir.onnx.rules import Argument, ints, numbers, output_count, rule, scalar, sizes
from webnn_graph.ir.sizes import Size, maximum, minimum, ratio, simplify
from webnn_graph.ir.tensors import Tensor
from webnn_graph.ir.types import broadcast_shapes, is_float, product, without_common

RANGE_TYPES = {"float16": "float32", "bfloat16": "float32", "int16": "int32"}  # to count in


@rule("Constant")
def constant(**attributes: Any) -> Value:
    ((kind, value),) = attributes.items()
    if isinstance(value, Tensor):
        return Value.holding(value)
    if "string" in kind:
        raise Unsupported("WebNN has no strings")
    return ops.constant(value, "float32" if "float" in kind else "int64")


@rule("ConstantOfShape")
def constant_of_shape(input: Value, *, value: Tensor | None = None) -> Value:
    fill = ops.constant(0, "float32") if value is None else Value.holding(value.reshaped([]))
    return ops.expand(fill, sizes(input))


@rule("EyeLike")
def eye_like(input: Value, *, dtype: int = 0, k: int = 0) -> Value:
    return eye(input.shape, element_type(dtype) if dtype else input.dtype, k)


def eye(shape: Sequence[Size], dtype: str, diagonal: int = 0) -> Value:
    """A matrix with ones on one diagonal, and zeros elsewhere."""
    rows, columns = (ops.positions(shape, axis, "int32") for axis in (0, 1))
    return ops.cast(ops.equal(rows + diagonal if diagonal else rows, columns), dtype)


@rule("Range")
def range_(start: Value, limit: Value, delta: Value, *, stash_type: int = 1) -> Value:
    (first,), (last,), step = numbers(start), numbers(limit), scalar(delta)
    require(step != 0, "delta must not be 0")
    length: Size
    if not is_float(start.dtype):
        length = -((simplify(first) - simplify(last)) // step)
    elif isinstance(first, float) and isinstance(last, float):
        length = math.ceil((last - first) / step)
    else:
        length = ratio.ceil(ratio.divide(ratio.add(last, ratio.multiply(first, -1)), step))
    values = ops.arange(maximum(length, 0), RANGE_TYPES.get(start.dtype, start.dtype))
    values = values if step == 1 else values * step
    values = values if first == 0 else values + ops.constant(first, values.dtype)
    return ops.cast(values, start.dtype)


@rule("Shape")
def shape_of(data: Value, *, start: int = 0, end: int | None = None) -> Value:
    return ops.constant([simplify(size) for size in data.shape[start:end]], "int64")


@rule("Size")
def size_of(data: Value) -> Value:
    return ops.constant(data.count, "int64")


@rule("Reshape")
def reshape(data: Value, shape: Value, *, allowzero: int = 0) -> Value:
    wanted = sizes(shape)
    if not allowzero:
        wanted = [data.shape[i] if size == 0 else size for i, size in enumerate(wanted)]
    if -1 in wanted:
        axis = wanted.index(-1)
        old, new = without_common(data.shape, wanted[:axis] + wanted[axis + 1 :])
        if 0 in new:
            raise InvalidGraph(f"the -1 in {wanted} could be any size")
        wanted[axis] = simplify(product(old)) // product(new)
    return ops.reshape(data, wanted)


@rule("Flatten")
def flatten(input: Value, *, axis: int = 1) -> Value:
    return ops.reshape(input, [product(input.shape[:axis]), product(input.shape[axis:])])


@rule("Squeeze")
def squeeze(data: Value, axes: Argument | None = None) -> Value:
    if axes is not None and (given := ints(axes)):
        return ops.squeeze(data, *given)
    # `size - 1` raises where a dynamic size could be 1, since the rank would then vary.
    return ops.reshape(data, [size for size in data.shape if size - 1])


@rule("Unsqueeze")
def unsqueeze(data: Value, axes: Argument) -> Value:
    return ops.unsqueeze(data, *ints(axes))


@rule("Expand")
def expand(input: Value, shape: Value) -> Value:
    wanted = sizes(shape)
    return ops.expand(input, broadcast_shapes(input.shape, wanted))


@rule("Tile")
def tile(input: Value, repeats: Value) -> Value:
    times = sizes(repeats)
    if all(size == 1 or n == 1 for size, n in zip(input.shape, times, strict=True)):
        return ops.expand(input, [size * n for size, n in zip(input.shape, times, strict=True)])
    return ops.tile(input, repetitions=times)


@rule("Transpose")
def transpose(data: Value, *, perm: Sequence[int] | None = None) -> Value:
    return ops.transpose(data, reversed(range(data.rank)) if perm is None else perm)


@rule("Concat")
def concat(*inputs: Value, axis: int) -> Value:
    # Exporters start a cache as an empty vector, whatever the rank of what is added to it.
    return ops.concat([x for x in inputs if x.shape != (0,)] or inputs, axis)


@rule("Split")
def split(
    input: Value, split: Argument | None = None, *, axis: int = 0, num_outputs: int = 0
) -> list[Value]:
    if split is not None and (given := sizes(split)):
        return ops.split(input, given, axis)
    extent, count = input.shape[axis], output_count()
    if not num_outputs:
        return ops.split(input, count, axis)
    part = (extent + num_outputs - 1) // num_outputs
    ends = [minimum(part * i, extent) for i in range(num_outputs)] + [extent]
    return ops.split(input, [b - a for a, b in itertools.pairwise(ends)], axis)
