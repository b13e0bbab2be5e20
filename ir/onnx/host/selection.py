"""Operators that choose elements by their values."""

from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.host import selection
from webnn_graph.ir.onnx.host_rules import host, host_rule, is_data
from webnn_graph.ir.onnx.reading_sizes import read_sizes
from webnn_graph.ir.onnx.rules import Argument, is_known, known, sizes
from webnn_graph.ir.sizes import assume_at_least, upper_bound

FEW_BEST = 32  # TopK finds up to this many in the graph, with a few nodes for each
SHORT_AXIS = 128  # and any number on an axis of up to this length, by comparing all pairs


def _coordinates(x: Value) -> Value:
    """A row for each element that is not 0."""
    found, key = host().results, ("nonZero", x)
    if key not in found:
        count = host().dimension("count", upper_bound(x.count))
        found[key] = selection.nonZero(x if x.rank else ops.flatten(x), defines=[count])
    rows: Value = found[key]
    return rows


@host_rule("NonZero")
def non_zero(x: Value) -> Value | None:
    return None if is_known(x) else ops.transpose(_coordinates(x))


@host_rule("Compress")
def compress(input: Value, condition: Value, *, axis: int | None = None) -> Value:
    if is_known(condition):
        places = ops.constant(known(condition).ravel().nonzero()[0], "int64")
    else:
        places = ops.flatten(_coordinates(ops.flatten(condition)))
    return ops.take(ops.flatten(input) if axis is None else input, places, axis or 0)


@host_rule("Unique")
def unique(x: Value, *, axis: int | None = None, sorted: int = 1) -> list[Value] | None:
    if is_known(x):
        return None
    x = ops.flatten(x) if axis is None else x
    rows = ops.flatten(ops.move_axis(x, axis or 0, 0), 1)
    count = host().dimension("count", upper_bound(rows.shape[0]))
    first, inverse, counts = selection.uniqueRows(rows, sorted=bool(sorted), defines=[count])
    return [ops.take(x, first, axis or 0), first, inverse, counts]


@host_rule("TopK")
def top_k(
    x: Value, k: Argument, *, axis: int = -1, largest: int = 1, **_: Any
) -> list[Value] | None:
    axis = ops.axis_of(axis, x.rank)
    extent = x.shape[axis]
    count, *others = read_sizes(k, "k", upper_bound(extent)) if isinstance(k, Value) else sizes(k)
    require(not others, "k must hold one number")
    is_cheap = upper_bound(count) <= FEW_BEST or upper_bound(extent) <= SHORT_AXIS
    if not is_data(k) and (is_cheap or is_known(x) or not host().saves_work):
        return None
    assume_at_least(extent, count, "the axis that k elements are taken from")
    order = selection.topIndices(ops.move_axis(x, axis, -1), count=count, largest=bool(largest))
    indices = ops.move_axis(order, -1, axis)
    return [ops.gatherElements(x, indices, axis=axis), indices]


@host_rule("NonMaxSuppression")
def non_max_suppression(
    boxes: Value,
    scores: Value,
    max_output_boxes_per_class: Value | None = None,
    iou_threshold: Value | None = None,
    score_threshold: Value | None = None,
    *,
    center_point_box: int = 0,
) -> Value:
    most, overlap, least_score = (
        None if x is None or x.is_empty else x
        for x in (max_output_boxes_per_class, iou_threshold, score_threshold)
    )
    return selection.nonMaxSuppression(
        boxes,
        scores,
        most or ops.constant(0, "int64"),
        overlap or ops.constant(0, "float32"),
        least_score,
        centered=bool(center_point_box),
        defines=[host().dimension("kept", upper_bound(scores.count))],
    )
