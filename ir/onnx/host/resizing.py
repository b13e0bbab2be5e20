"""Resize and Upsample whose sizes or scales are data."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.host.dimensions import depends_on_data
from webnn_graph.ir.onnx.host_rules import host_rule
from webnn_graph.ir.onnx.reading_sizes import as_sizes, elements, read_sizes
from webnn_graph.ir.onnx.rules import Unresolved, opset
from webnn_graph.ir.onnx.standard import resizing
from webnn_graph.ir.onnx.standard.stretching import Stretch, by_scales
from webnn_graph.ir.sizes import Undecided, assume_at_least
from webnn_graph.ir.sizes.ratio import EXACT_IN_FLOAT32
from webnn_graph.ir.webnn.checks import check_shape


@host_rule("Upsample")
def upsample(x: Value, given: Value | None = None, **attributes: Any) -> Value | None:
    return given and resizing.upsample(x, _stretches(x, range(x.rank), given), **attributes)


@host_rule("Resize")
def resize(
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    **attributes: Any,
) -> Value | None:
    if opset() < 11:
        return upsample(x, roi, **attributes)
    if sizes and not sizes.is_empty:
        return resizing.resize(x, roi, None, as_sizes(sizes), **attributes)
    axes = ops.axes_of(attributes.get("axes") or range(x.rank), x.rank)
    return scales and resizing.resize(x, roi, _stretches(x, axes, scales), **attributes)


def _stretches(x: Value, axes: Sequence[int], scales: Value) -> list[Stretch]:
    """Where no formula gives an axis its new size, the graph computes that size."""
    for axis in (i for i in axes if depends_on_data(x.shape[i])):
        assume_at_least(EXACT_IN_FLOAT32, x.shape[axis])  # beyond that no formula would hold
    with suppress(Unresolved, Undecided):
        return by_scales(x, axes, scales)
    check_shape(scales, [len(axes)], "scales")
    found: dict[int, Stretch] = {}
    for axis, scale in zip(axes, elements(scales), strict=True):
        try:
            (found[axis],) = by_scales(x, [axis], ops.flatten(scale))
        except (Unresolved, Undecided):
            (new,) = read_sizes(ops.cast(ops.floor(scale * x.shape[axis]), "int32"))
            found[axis] = Stretch(axis, x.shape[axis], new, computed_scale=scale)
    return list(found.values())
