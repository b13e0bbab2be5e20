"""Convolutions as integer kernels with fixed scales, in the form of a QDQ model."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.kernels import Grid, activated, rounded, rounded_to
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.tensors import ArrayTensor
from webnn_graph.ir.types import Array
from webnn_graph.passes.compression.codes import Quantized, in_int8
from webnn_graph.passes.compression.equalizing import equalize
from webnn_graph.passes.compression.feedback import Patches
from webnn_graph.passes.compression.fusible import grid_kept_by
from webnn_graph.passes.compression.layers import Edit, Layer
from webnn_graph.passes.compression.options import Tuning
from webnn_graph.passes.compression.samples import Samples
from webnn_graph.passes.compression.statistics import Channels
from webnn_graph.passes.rewriting import rebuilt

LEAST_STEP = 1e-12  # a kernel multiplies scales, and takes no denormal ones
MAX_COLOURS = 4  # a layer that reads so few channels costs little, and is the most sensitive


def is_convolution(layer: Layer) -> bool:
    """Whether the weight is the filter of one convolution in ONNX's layouts, with a known bias."""
    node = layer.readers[0]
    if node.op != "webnn.conv2d" or list(layer.weight.users) != [node]:
        return False
    is_known = all(x.content for x in node.operands[1:]) and not node.operands[0].content
    reads_colours = layer.tensor.shape[1] <= MAX_COLOURS and not node.attrs.get("groups")
    has_layout = node.attrs.keys() & {"inputLayout", "filterLayout"}
    return is_known and not reads_colours and not has_layout


class Kernel(NamedTuple):
    """A layer's constants, and the grids of its input and of its result."""

    weights: Quantized
    bias: Array
    before: Grid
    after: Grid


def plan_convolutions(
    graph: Graph, layers: Mapping[int, Layer], samples: Samples, tuning: Tuning
) -> dict[int, Edit]:
    """Calibrate the layers, and balance the graph's channels, which changes no result.

    Layers whose values are not finite on the samples are left out.
    """
    nodes = {index: layer.readers[0] for index, layer in layers.items()}
    ends = {node: (node.operands[0], activated(node)) for node in nodes.values()}
    seen = {value: Channels() for pair in ends.values() for value in pair}
    patches = {node: Patches(node) for node in ends}
    for arrays in samples.observe(graph, seen, "measuring convolutions"):
        for value, image in arrays.items():
            seen[value].add(np.moveaxis(image, 1, -1).reshape(-1, image.shape[1]))
        for node, (x, _) in ends.items():
            patches[node].add(arrays[x])
    seen = {value: channels for value, channels in seen.items() if channels.is_usable}
    inputs = {node: seen[x] for node, (x, y) in ends.items() if x in seen and y in seen}
    results = {node: seen[ends[node][1]] for node in inputs}
    for region, balance in equalize(inputs, seen, tuning.balance) if tuning.balance else ():
        inputs |= {node: inputs[node].divided(balance) for node in region.readers}
        for node in region.readers:
            patches[node].divide(balance)
        results |= {node: results[node].divided(balance) for node in region.writers}
    return {
        index: partial(_build, _kernel(node, inputs[node], results[node], patches[node]))
        for index, node in nodes.items()
        if node in inputs
    }


def _grid(seen: Channels) -> Grid:
    least, most = min(float(seen.least.min()), 0), max(float(seen.most.max()), 0)
    # Late layers have many channels and few pixels, so the samples miss their largest values.
    headroom = 1 + min(len(seen.least) / seen.rows, 1)
    least, most = least * headroom, most * headroom
    scale = float(np.float32(max((most - least) / 255, LEAST_STEP)))
    return Grid(scale, round(-least / scale) - 128)


def _kernel(node: Node, inputs: Channels, results: Channels, patches: Patches) -> Kernel:
    filter, *bias = (x.content.array().astype(np.float32) for x in node.operands[1:] if x.content)
    _, scales, zeros = in_int8(ArrayTensor(filter), 0)
    codes = patches.codes(filter / scales)
    # Rounding the weights shifts the mean of each result, which the bias takes back.
    groups = node.attrs.get("groups", 1)
    lost = (filter - codes * scales).sum((2, 3)).reshape(groups, -1, filter.shape[1])
    shift = (lost @ inputs.mean.reshape(groups, -1, 1)).ravel()
    weights = Quantized(ArrayTensor(codes), scales, zeros)
    return Kernel(weights, shift + sum(bias), _grid(inputs), _grid(results))


def _build(kernel: Kernel, layer: Layer) -> None:
    (node,) = layer.readers
    _round_residual_sum(node.operands[0], kernel.before)
    last = activated(node).producer
    assert last
    with Builder(node):
        x = ops.cast(node.operands[0], "float32")
        x = x if rounded_to(x) else rounded(x, grid_kept_by(x) or kernel.before)
        weights = kernel.weights.dequantized(layer.weight.name)
        (y,) = rebuilt(node, [x, weights, ops.constant(kernel.bias, "float32")])
        y = y if last is node else rebuilt(last, [y])[0]
        last.replace_with([ops.cast(rounded(y, kernel.after), last.output.dtype)])
    if last is not node:
        node.erase()


def _round_residual_sum(x: Value, grid: Grid) -> None:
    """If `x` is a sum of rounded values, round it for all its readers: that is a kernel too."""
    activation = producer(x, "webnn.relu")
    total = producer(activation.operands[0] if activation else x, "webnn.add")
    if x.producer and total and all(rounded_to(y) or grid_kept_by(y) for y in total.operands):
        with Builder(x.producer):
            x.producer.replace_with([rounded(rebuilt(x.producer, x.producer.inputs)[0], grid)])
