"""Convolutions, pools and resampling, whose windows may reach into the padding."""

from collections.abc import Iterator, Sequence

from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.kernels import rounded, rounded_to
from webnn_graph.ir.operator import named, options_of
from webnn_graph.ir.sizes import Size
from webnn_graph.passes.padding.capacities import Capacities
from webnn_graph.passes.padding.layouts import (
    Padded,
    compacted,
    padded_factors,
    plain_axis,
    resized,
)
from webnn_graph.passes.padding.masks import masked
from webnn_graph.passes.padding.rules import again, beside_padding, pads


def spatial_axes(node: Node) -> list[int]:
    """The two axes that the node's windows slide along."""
    options = options_of(node)
    if node.op == "webnn.resample2d":
        return list(options["axes"] or (2, 3))
    layout = options.get("inputLayout") or options["layout"]
    return [layout.index("h"), layout.index("w")]


def _channels_and_filter(node: Node) -> Iterator[Size]:
    x, *parameters = node.operands
    yield x.shape[options_of(node)["inputLayout"].index("c")]
    yield from (size for parameter in parameters for size in parameter.shape)


@pads(*named("conv2d convTranspose2d"), exact_sizes=_channels_and_filter, keeps_copies=False)
def convolution(capacities: Capacities, node: Node, x: Padded, *parameters: Padded) -> Padded:
    """The padding stands for the convolution's own zeros, where a window reaches past the end."""
    axes = spatial_axes(node)
    x = compacted(capacities, x, *axes)
    ends = (node.attrs.get("padding") or [0] * 4)[1::2]
    reaches_past = node.op == "webnn.convTranspose2d" or any(
        end and padded_factors(x.axes[i]) for i, end in zip(axes, ends, strict=True)
    )
    if reaches_past:
        x = masked(capacities, x, axes, 0)
    # An integer kernel must read a rounding. That changes nothing, since 0 is on every grid.
    if (grid := rounded_to(node.operands[0])) and not rounded_to(x.value):
        x = x._replace(value=rounded(x.value, grid))
    return _slid(capacities, node, x, again(node, x, *parameters)[0], axes)


def _window(node: Node) -> Sequence[Size]:
    return node.attrs.get("windowDimensions") or ()


@pads(
    *named("averagePool2d l2Pool2d maxPool2d resample2d"), exact_sizes=_window, keeps_copies=False
)
def pool(capacities: Capacities, node: Node, x: Padded) -> Padded:
    """By now no window that gives a true element reaches into the padding."""
    axes = spatial_axes(node)
    x = compacted(capacities, x, *axes)
    return _slid(capacities, node, x, again(node, x)[0], axes)


def _slid(capacities: Capacities, node: Node, x: Padded, value: Value, axes: list[int]) -> Padded:
    (result,) = beside_padding(capacities, x, [value])
    for i in axes:
        result = resized(result, i, result.value, plain_axis(capacities, node.output.shape[i]))
    return result
