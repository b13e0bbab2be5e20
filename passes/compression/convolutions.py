"""Convolutions as integer kernels with fixed scales, in the form of a QDQ model."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.kernels import Grid, activated, rounded, rounded_to
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.tensors import ArrayTensor
from webnn_graph.passes.compression.codes import Quantized, in_int8
from webnn_graph.passes.compression.fusible import grid_kept_by
from webnn_graph.passes.compression.layers import Edit, Layer
from webnn_graph.passes.compression.samples import Samples
from webnn_graph.passes.compression.statistics import Channels
from webnn_graph.passes.rewriting import rebuilt


def is_convolution(layer: Layer) -> bool:
    """Whether the weight is the filter of one convolution, whose bias is known."""
    node = layer.readers[0]
    if node.op != "webnn.conv2d" or list(layer.weight.users) != [node]:
        return False
    return not node.operands[0].content and all(x.content for x in node.operands[1:])


class Kernel(NamedTuple):
    """A layer's weights, and the grids of its input and of its result."""

    weights: Quantized
    before: Grid
    after: Grid


def plan_convolutions(
    graph: Graph, layers: Mapping[int, Layer], samples: Samples
) -> dict[int, Edit]:
    """Calibrate the layers. Those whose values are not finite on the samples are left out."""
    ends = {i: (x.readers[0].operands[0], activated(x.readers[0])) for i, x in layers.items()}
    seen = {value: Channels() for pair in ends.values() for value in pair}
    for arrays in samples.observe(graph, seen, "measuring convolutions"):
        for value, array in arrays.items():
            if array.size:
                seen[value].add(np.array([[array.min()], [array.max()]], np.float32))
    return {
        index: partial(_build, _kernel(layers[index], *(_grid(seen[x]) for x in pair)))
        for index, pair in ends.items()
        if all(seen[x].is_usable for x in pair)
    }


def _grid(seen: Channels) -> Grid:
    least, most = min(float(seen.least[0]), 0), max(float(seen.most[0]), 0)
    scale = float(np.float32((most - least) / 255)) or 1
    return Grid(scale, round(-least / scale) - 128)


def _kernel(layer: Layer, before: Grid, after: Grid) -> Kernel:
    weights = in_int8(layer.tensor.astype("float32"), layer.output_axis)
    return Kernel(weights._replace(codes=ArrayTensor(weights.codes.array())), before, after)


def _build(kernel: Kernel, layer: Layer) -> None:
    (node,) = layer.readers
    _round_residual_sum(node.operands[0], kernel.before)
    x, _, *bias = node.operands
    last = activated(node).producer
    assert last
    with Builder(node):
        x = ops.cast(x, "float32")
        x = x if rounded_to(x) else rounded(x, grid_kept_by(x) or kernel.before)
        weights = kernel.weights.dequantized(layer.weight.name)
        (y,) = rebuilt(node, [x, weights, *(ops.cast(b, "float32") for b in bias)])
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
