"""Operators that work along axes."""

from collections.abc import Callable, Sequence
from operator import add, mul
from typing import Any, Literal, ParamSpec

import numpy as np

from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import Trait, TypedOperator, operator
from webnn_graph.ir.sizes import Size, Undecided, maximum, minimum
from webnn_graph.ir.types import Array, Shape, TensorType, is_float, value_range
from webnn_graph.ir.webnn.checks import check_axes, fitting, float_type

P = ParamSpec("P")
ALONG_AXIS = Trait.ALONG_AXIS | Trait.SHAPE_BLIND


def _reduced_shape(input: Value, axes: Sequence[int] | None, keep: bool) -> Shape:
    axes = range(input.rank) if axes is None else axes
    check_axes(input, *axes)
    return tuple(1 if i in axes else n for i, n in enumerate(input.shape) if keep or i not in axes)


def _reduced(
    input: Value, *, axes: Sequence[int] | None = None, keepDimensions: bool = False
) -> TensorType:
    return TensorType(input.dtype, _reduced_shape(input, axes, keepDimensions))


def _reduction(
    name: str,
    infer: Callable[P, TensorType],
    reduce: Callable[..., Any],
    combine_sizes: Callable[[Size, Size], Size] | None = None,
    traits: Trait = Trait.NONE,
) -> TypedOperator[P, Value]:
    def evaluate(x: Array, axes: Sequence[int] | None, keepDimensions: bool) -> Any:
        wide = x.astype(np.float32) if x.dtype == np.float16 else x
        return reduce(wide, axis=None if axes is None else tuple(axes), keepdims=keepDimensions)

    def on_sizes(x: Array, dtype: str, axes: Sequence[int] | None, keepDimensions: bool) -> Any:
        if is_float(dtype) or not combine_sizes:
            raise Undecided
        axes = range(x.ndim) if axes is None else axes
        for axis in axes:
            x = np.frompyfunc(combine_sizes, 2, 1).reduce(x, axis, keepdims=True)
        for size in x.flat:
            fitting(size, dtype)
        return x if keepDimensions else x.squeeze(tuple(axes))

    defined = operator(Trait.REDUCTION | Trait.SHAPE_BLIND | traits, name)(infer)
    defined.on_arrays = evaluate
    defined.on_sizes = on_sizes
    return defined


def _max(x: Array, **along: Any) -> Any:
    return np.max(x, initial=value_range(x.dtype.name)[0], **along)


def _min(x: Array, **along: Any) -> Any:
    return np.min(x, initial=value_range(x.dtype.name)[1], **along)


def _log_sum_exp(x: Array, axis: tuple[int, ...] | None, keepdims: bool) -> Any:
    peak = np.nan_to_num(_max(x, axis=axis, keepdims=True), posinf=0, neginf=0)
    result = np.log(np.exp(x - peak).sum(axis, keepdims=True)) + peak
    return result if keepdims else result.squeeze(axis)


def _mean(x: Array, **along: Any) -> Any:
    total = np.sum(x, **along)
    return total / (x.size // max(total.size, 1))


reduceL1 = _reduction("reduceL1", _reduced, lambda x, **along: np.abs(x).sum(**along))
reduceL2 = _reduction("reduceL2", _reduced, lambda x, **along: np.sqrt((x * x).sum(**along)))
reduceLogSum = _reduction(
    "reduceLogSum", _reduced, lambda x, **along: np.log(x.sum(**along)), traits=Trait.PARTIAL
)
reduceLogSumExp = _reduction("reduceLogSumExp", _reduced, _log_sum_exp)
reduceMax = _reduction("reduceMax", _reduced, _max, maximum, Trait.SELECTION)
reduceMean = _reduction("reduceMean", _reduced, _mean)
reduceMin = _reduction("reduceMin", _reduced, _min, minimum, Trait.SELECTION)
reduceProduct = _reduction(
    "reduceProduct", _reduced, np.prod, mul, Trait.SIGN_BLIND | Trait.PARTIAL
)
reduceSum = _reduction("reduceSum", _reduced, np.sum, add, Trait.SIGN_BLIND)
reduceSumSquare = _reduction("reduceSumSquare", _reduced, lambda x, **along: (x * x).sum(**along))


def _index_type(
    input: Value,
    axis: int,
    *,
    keepDimensions: bool = False,
    outputDataType: Literal["int32", "int64"] = "int32",
) -> TensorType:
    return TensorType(outputDataType, _reduced_shape(input, [axis], keepDimensions))


argMax = operator(Trait.POSITION | ALONG_AXIS, "argMax")(_index_type)
argMin = operator(Trait.POSITION | ALONG_AXIS, "argMin")(_index_type)
argMax.evaluator(lambda x, axis, keepDimensions, **_: x.argmax(axis, keepdims=keepDimensions))
argMin.evaluator(lambda x, axis, keepDimensions, **_: x.argmin(axis, keepdims=keepDimensions))


@operator(ALONG_AXIS | Trait.SIGN_BLIND)
def cumulativeSum(
    input: Value, axis: int, *, exclusive: bool = False, reversed: bool = False
) -> TensorType:
    """Running sums along an axis. `exclusive` leaves each element out of its own."""
    check_axes(input, axis)
    return input.known_type


@cumulativeSum.evaluator
def _cumulative_sum(x: Array, axis: int, exclusive: bool, reversed: bool) -> Array:
    flipped = (axis,) if reversed else ()
    sums = np.cumulative_sum(np.flip(x, flipped), axis=axis, include_initial=exclusive)
    return np.flip(np.take(sums, range(x.shape[axis]), axis), flipped)


@operator(ALONG_AXIS)
def softmax(input: Value, axis: int) -> TensorType:
    """`exp(x)`, divided by its sum along an axis."""
    check_axes(input, axis)
    return TensorType(float_type(input), input.shape)


@softmax.evaluator
def _softmax(x: Array, axis: int) -> Any:
    powers = np.exp(x - _max(x, axis=axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True, dtype=np.result_type(x, np.float32))
