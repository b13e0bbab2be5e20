"""Host steps that read sizes from data, or choose a number of elements that depends on data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import operator
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import Array, TensorType, with_size


@operator(dialect="host")
def sizes(
    input: Value, *, elements: Sequence[int], defines: Sequence[Size], usually: Size | None = None
) -> TensorType:
    """Makes dimensions of the `elements`, which are flat indices, as the axes of an empty tensor.

    Where the rest of the model can only work with the size `usually`, the step is dropped.
    """
    require(len(elements) == len(defines), "each element must define one dimension")
    return TensorType("uint8", (0, *defines))


@sizes.evaluator
def _sizes(x: Array, elements: list[int], **_: Any) -> Array:
    numbers = x.ravel()[elements].tolist()
    if min(numbers) < 0:
        raise ValueError(f"a size cannot be {min(numbers)}")
    return np.empty((0, *numbers), np.uint8)


@operator(dialect="host")
def stepCount(distance: Value, step: Value) -> TensorType:
    """The length of a Range of floats. Divided in float32, 0.3 / 0.1 would lack its fourth step."""
    return TensorType("int64", ())


@stepCount.evaluator
def _step_count(distance: Array, step: Array) -> Array:
    count = distance.item() / step.item() if step else np.inf
    if not count < 2**31:
        raise ValueError(f"a Range cannot cover {distance} in steps of {step}")
    return np.array(np.ceil(max(count, 0)), np.int64)


@operator(dialect="host")
def nonZero(input: Value, *, defines: Sequence[Size]) -> TensorType:
    """The coordinates of the elements that are not 0, a row for each."""
    return TensorType("int64", (*defines, input.rank))


nonZero.evaluator(lambda x, defines: np.argwhere(x))


@operator(dialect="host")
def uniqueRows(input: Value, *, sorted: bool, defines: Sequence[Size]) -> list[TensorType]:
    """Of a matrix: where each distinct row first is, which one each row is, and their counts."""
    require(input.rank == 2, "the input must be a matrix")
    return [TensorType("int64", tuple(x)) for x in (defines, input.shape[:1], defines)]


@uniqueRows.evaluator
def _unique_rows(x: Array, sorted: bool, **_: Any) -> list[Array]:
    _rows, first, inverse, counts = np.unique(x, True, True, True, axis=0)
    order = np.arange(len(first)) if sorted else np.argsort(first)
    return [first[order], np.argsort(order)[inverse.ravel()], counts[order]]


@operator(dialect="host")
def topIndices(input: Value, *, count: Size, largest: bool) -> TensorType:
    """The places of the largest or least elements along the last axis, the best first.

    Ties go to the lower index, and NaN ranks as infinity.
    """
    return TensorType("int64", with_size(input.shape, input.rank - 1, count))


@topIndices.evaluator
def _top_indices(x: Array, count: int, largest: bool) -> Array:
    if x.dtype.kind == "f":
        x = np.where(np.isnan(x), np.inf, x)
    keys = (-x if x.dtype.kind == "f" else ~x) if largest else x
    return np.argsort(keys, kind="stable")[..., :count]


@operator(dialect="host")
def nonMaxSuppression(
    boxes: Value,
    scores: Value,
    most: Value,
    overlap: Value,
    leastScore: Value | None = None,
    *,
    centered: bool,
    defines: Sequence[Size],
) -> TensorType:
    """ONNX's NonMaxSuppression: a row of batch, class and box for each box that is kept."""
    require(boxes.rank == scores.rank == 3, "boxes and scores must have rank 3")
    return TensorType("int64", (*defines, 3))


@nonMaxSuppression.evaluator
def _non_max_suppression(
    boxes: Array,
    scores: Array,
    most: Array,
    overlap: Array,
    least_score: Array | None = None,
    *,
    centered: bool,
    **_: Any,
) -> Array:
    first, second = boxes[..., :2], boxes[..., 2:]
    if centered:
        low, high = first - second / 2, first + second / 2
    else:
        low, high = np.minimum(first, second), np.maximum(first, second)
    areas = (second if centered else high - low).prod(-1)
    rows = []
    for batch, kind in np.ndindex(scores.shape[:2]):
        own, area = scores[batch, kind], areas[batch]
        left = np.argsort(-own, kind="stable")
        if least_score is not None:
            left = left[own[left] > least_score.item()]
        for _kept in range(min(most.item(), len(left))):
            if not len(left):
                break
            best, left = left[0], left[1:]
            rows.append((batch, kind, best))
            start = np.maximum(low[batch, left], low[batch, best])
            stop = np.minimum(high[batch, left], high[batch, best])
            shared = np.maximum(stop - start, 0).prod(-1)
            left = left[~(shared / (area[left] + area[best] - shared) > overlap.item())]
    return np.array(rows).reshape(-1, 3)
