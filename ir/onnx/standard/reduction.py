"""Reductions, running sums and the softmax family."""

import functools
from collections.abc import Callable

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions import integers
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import Argument, ints, opset, rule, rules_by_name, scalar
from webnn_graph.ir.onnx.standard.elementwise import on_constant_integers
from webnn_graph.ir.onnx.standard.normalization import widened
from webnn_graph.ir.types import is_float

REDUCTIONS = {
    **{f"Reduce{x}": f"reduce{x}" for x in ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean")},
    **{f"Reduce{x}": f"reduce{x}" for x in ("Min", "Sum", "SumSquare")},
    "ReduceProd": "reduceProduct",
}
FLOAT_ONLY = ("reduceL2", "reduceLogSum", "reduceLogSumExp")


def _reduce(
    name: str,
    data: Value,
    axes: Argument | None = None,
    *,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Value:
    given = [] if axes is None else ints(axes)
    default = [] if noop_with_empty_axes else range(data.rank)
    reduced = sorted(set(ops.axes_of(given or default, data.rank)))
    reduce: Callable[[Value], Value] = functools.partial(
        getattr(ops, name), axes=reduced, keepDimensions=bool(keepdims)
    )
    if data.is_empty:
        neutral = getattr(ops, name)(ops.constant([], data.dtype))
        return ops.expand(neutral, reduce(data).shape)
    if is_float(data.dtype):
        return reduce(data)
    if name == "reduceMean":
        return integers.mean(data, reduced, bool(keepdims))
    if name == "reduceL2" and data.dtype == "int32":  # where the squares overflow, so does the root
        wide = ops.cast(data, "int64")
        squares = ops.reduceSum(wide * wide, axes=reduced, keepDimensions=bool(keepdims))
        return ops.cast(integers.square_root(squares), data.dtype)
    return on_constant_integers(reduce, data) if name in FLOAT_ONLY else reduce(data)


def _index_of(
    name: str, data: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Value:
    axis = ops.axis_of(axis, data.rank)
    searched = ops.reverse(data, axes=[axis]) if select_last_index else data
    find = getattr(ops, name)
    index: Value = find(searched, axis=axis, keepDimensions=bool(keepdims), outputDataType="int64")
    return ops.sub(data.shape[axis] - 1, index) if select_last_index else index


rules_by_name(_reduce, REDUCTIONS)
rules_by_name(_index_of, {"ArgMax": "argMax", "ArgMin": "argMin"})


@rule("CumSum")
def cumulative_sum(x: Value, axis: Value, *, exclusive: int = 0, reverse: int = 0) -> Value:
    along = ops.axis_of(scalar(axis), x.rank)
    return ops.cumulativeSum(x, axis=along, exclusive=bool(exclusive), reversed=bool(reverse))


def _softmax_like(function: Callable[[Value, int], Value]) -> Callable[..., Value]:
    def translate(input: Value, *, axis: int | None = None) -> Value:
        if opset() >= 13:
            return function(input, ops.axis_of(-1 if axis is None else axis, input.rank))
        # Older opsets take all the axes from `axis` on as one.
        first = ops.axis_of(1 if axis is None else axis, input.rank)
        return ops.reshape(function(ops.flatten(input, first), first), input.shape)

    return translate


@rule("Softmax")
@_softmax_like
def softmax(x: Value, axis: int) -> Value:
    return ops.softmax(x, axis=axis)


@rule("LogSoftmax")
@_softmax_like
def log_softmax(x: Value, axis: int) -> Value:
    wide = widened(x)  # the sum over a large vocabulary can exceed float16
    shifted = wide - ops.reduceMax(wide, axes=[axis], keepDimensions=True)
    total = ops.reduceSum(ops.exp(shifted), axes=[axis], keepDimensions=True)
    return ops.cast(shifted - ops.log(total), x.dtype)


@rule("Hardmax")
@_softmax_like
def hardmax(x: Value, axis: int) -> Value:
    best = ops.argMax(x, axis=axis, keepDimensions=True)
    return ops.cast(ops.equal(best, ops.positions(x.shape, axis, "int32")), x.dtype)
