"""Gathers and scatters. A negative index counts from the end; one out of range is clamped."""

from typing import Any

import numpy as np

from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import COPYING, Trait, operator
from webnn_graph.ir.sizes import Undecided
from webnn_graph.ir.types import Array, Shape, TensorType, with_size
from webnn_graph.ir.webnn.checks import check_axes, check_rank, check_shape, common_type

INDEXING = Trait.INDEXING | COPYING


def indexed_axes(node: Node) -> range:
    """The axes of its input that a gather or a scatter picks from."""
    if node.op.endswith("ND"):
        return range(int(node.operands[1].shape[-1]))
    axis = node.attrs.get("axis", 0)
    return range(axis, axis + 1)


def indexed_sizes(node: Node) -> Shape:
    """The sizes of those axes."""
    return tuple(node.operands[0].shape[axis] for axis in indexed_axes(node))


def _check_indices(indices: Value) -> None:
    require(
        indices.dtype in ("int32", "uint32", "int64"),
        f"indices must be int32, uint32 or int64, but are {indices.dtype}",
    )


def _in_range(indices: Array, extent: int) -> Array:
    if indices.dtype.hasobject:
        raise Undecided(*indices.flat)
    return np.asarray(np.clip(indices.astype(np.int64), -extent, extent - 1))


@operator(INDEXING)
def gather(input: Value, indices: Value, *, axis: int = 0) -> TensorType:
    """The slices along `axis` that `indices` name, like `numpy.take`."""
    _check_indices(indices)
    check_axes(input, axis)
    return TensorType(input.dtype, with_size(input.shape, axis, *indices.shape))


@gather.mover
def _gather(x: Array, indices: Array, axis: int) -> Any:
    return x.take(_in_range(indices, x.shape[axis]), axis)


def _elements_shape(input: Value, indices: Value, axis: int) -> Shape:
    _check_indices(indices)
    check_axes(input, axis)
    check_rank(indices, input.rank, "indices")
    check_shape(indices, with_size(input.shape, axis, indices.shape[axis]), "indices")
    return indices.shape


@operator(INDEXING | Trait.ALONG_AXIS)
def gatherElements(input: Value, indices: Value, *, axis: int = 0) -> TensorType:
    """One element for each index, like `numpy.take_along_axis`."""
    return TensorType(input.dtype, _elements_shape(input, indices, axis))


@gatherElements.mover
def _gather_elements(x: Array, indices: Array, axis: int) -> Array:
    return np.take_along_axis(x, _in_range(indices, x.shape[axis]), axis)


@operator(INDEXING | Trait.ALONG_AXIS)
def scatterElements(input: Value, indices: Value, updates: Value, *, axis: int = 0) -> TensorType:
    """`input` with `updates` at the places that `gatherElements` would read."""
    check_shape(updates, _elements_shape(input, indices, axis), "updates")
    return TensorType(common_type(input, updates), input.shape)


@scatterElements.mover
def _scatter_elements(x: Array, indices: Array, updates: Array, axis: int) -> Array:
    result = x.astype(np.result_type(x, updates))
    np.put_along_axis(result, _in_range(indices, x.shape[axis]), updates, axis)
    return result


def _slices_shape(input: Value, indices: Value) -> Shape:
    _check_indices(indices)
    require(indices.rank >= 1, "indices must not be a scalar")
    depth = int(indices.shape[-1])
    require(1 <= depth <= input.rank, f"{indices.type} cannot index {input.type}")
    return indices.shape[:-1] + input.shape[depth:]


def _coordinates(x: Array, indices: Array) -> tuple[Array, ...]:
    return tuple(_in_range(indices[..., i], x.shape[i]) for i in range(indices.shape[-1]))


@operator(INDEXING)
def gatherND(input: Value, indices: Value) -> TensorType:
    """The slices at the coordinates along the last axis of `indices`."""
    return TensorType(input.dtype, _slices_shape(input, indices))


gatherND.mover(lambda x, indices: x[_coordinates(x, indices)])


@operator(INDEXING)
def scatterND(input: Value, indices: Value, updates: Value) -> TensorType:
    """`input` with `updates` at the places that `gatherND` would read."""
    check_shape(updates, _slices_shape(input, indices), "updates")
    return TensorType(common_type(input, updates), input.shape)


@scatterND.mover
def _scatter_nd(x: Array, indices: Array, updates: Array) -> Array:
    result = x.astype(np.result_type(x, updates))
    result[_coordinates(x, indices)] = updates
    return result
