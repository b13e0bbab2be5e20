"""Matrix products as integer kernels, with a scale for each row that the graph computes.

The kernel has fixed scales, but rows of activations differ too much in size for that. So:

    z = (x - centre) / balance         # evens out the channels
    r = max(abs(z)) of each row
    y = kernel(z / r, codes) * r * reach + centre @ w

`codes` stand for `w * balance / reach`, where `reach` makes each channel of the kernel's result
fill int8 on the calibration samples.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.decompositions.constants import filled
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.kernels import Grid, rounded, sole_user
from webnn_graph.ir.operator import named, options_of
from webnn_graph.ir.tensors import ArrayTensor
from webnn_graph.ir.types import Array
from webnn_graph.passes.compression.balancing import TINY, balance_of
from webnn_graph.passes.compression.codes import INT8_PEAK, in_int8
from webnn_graph.passes.compression.layers import PRODUCTS, VIEWS, Edit, Layer
from webnn_graph.passes.compression.options import Tuning
from webnn_graph.passes.compression.samples import Samples
from webnn_graph.passes.compression.statistics import Channels, in_batches
from webnn_graph.passes.compression.storage import looked_up

UNIT = Grid(float(np.float32(1 / INT8_PEAK)), 0)  # from -1 to 1
MIN_SIDE = 16
MIN_ROWS = 32  # fewer say too little about a layer's ranges
# The least range of a channel's results, over their root mean square. A layer that widens its rows
# scores neurons or words, and the rare high scores are those that count.
LEAST_RATIO, WIDENING_RATIO = 4.5, 6
FINISHING = named("add sub mul div cast reshape transpose slice softmax sigmoid tanh log argMax")
Inputs = tuple[Value, ...]


@dataclass
class Balancing:
    """What evens out the input channels. Layers with the same input share it, and its codes."""

    centre: Array
    balance: Array

    def scaled(self, rows: Array) -> Array:
        """The rows whose product with the original weights is the kernel's result."""
        centred = rows - self.centre
        scaled: Array = centred / (np.abs(centred / self.balance).max(1, keepdims=True) + TINY)
        return scaled


class _Seen:
    """A layer's inputs as they are, and with each row at one size, as its own scale puts it."""

    def __init__(self) -> None:
        self.plain, self.level = Channels(), Channels()

    def add(self, rows: Array) -> None:
        self.plain.add(rows)
        with np.errstate(all="ignore"):
            self.level.add(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + TINY))

    def balancing(self, layers: Iterable[Layer], strength: float) -> Balancing:
        level = self.level
        peak = np.maximum(level.most - level.offset, level.offset - level.least)
        square = level.root_mean_square**2 - level.offset * (2 * level.mean - level.offset)
        spread = np.sqrt(peak * np.sqrt(np.abs(square)))  # a peak alone is a matter of chance
        balance = balance_of(spread, map(_matrix, layers), strength)
        return Balancing(self.plain.offset.astype(np.float32), balance)


@dataclass
class Kernel:
    """A layer's constants."""

    balancing: Balancing
    codes: Array  # a row for each output channel
    scales: Array
    reach: Array
    offset: Array  # what `centre` adds to the result


def is_product(layer: Layer) -> bool:
    """Whether the weight is a matrix that only multiplies rows, and perhaps is a table too."""
    shape, products = layer.tensor.shape, _products(layer)
    if len(shape) != 2 or min(shape) < MIN_SIDE or not products or not layer.is_uniform:
        return False
    users = list(layer.weight.users)
    for node in users:
        users += node.output.users if node.op in VIEWS else ()
    return (
        all(x.op in VIEWS or x in layer.readers for x in users)
        and all(x.op in (*PRODUCTS, "webnn.gather") for x in layer.readers)
        and not any(x.operands[0].content or x.attrs.get("aTranspose") for x in products)
    )


def plan_products(
    graph: Graph, layers: Mapping[int, Layer], samples: Samples, tuning: Tuning
) -> dict[int, Edit]:
    """Calibrate the layers. Those that get too few rows, or infinities, are left out."""
    inputs = {i: tuple(x.operands[0] for x in _products(layer)) for i, layer in layers.items()}
    groups: dict[Inputs, list[Layer]] = {}
    for index, layer in layers.items():
        groups.setdefault(inputs[index], []).append(layer)

    def rows(activity: str) -> Iterator[dict[Inputs, Array]]:
        observed = samples.observe(graph, (x for group in groups for x in group), activity)
        for batch in in_batches(observed):
            yield {group: np.concatenate([batch[x] for x in group]) for group in groups}

    seen = {group: _Seen() for group in groups}
    for batch in rows("measuring inputs"):
        for group, x in batch.items():
            seen[group].add(x)
    balancings = {
        group: seen[group].balancing(members, tuning.balance)
        for group, members in groups.items()
        if seen[group].plain.is_usable and seen[group].plain.rows >= MIN_ROWS
    }
    results = {index: Channels() for index in layers if inputs[index] in balancings}
    for batch in rows("measuring results") if results else ():
        scaled = {group: x.scaled(batch[group]) for group, x in balancings.items()}
        for index, channels in results.items():
            channels.add(scaled[inputs[index]] @ _matrix(layers[index]).T)
    return {
        i: partial(_build, _kernel(layers[i], balancings[inputs[i]], channels, tuning.headroom))
        for i, channels in results.items()
        if channels.is_usable
    }


def is_head(layer: Layer) -> bool:
    """Whether the results are the model's own: scores, of which the rare high ones count."""
    for node in _products(layer):
        while (user := sole_user(node.output)) and user.op in FINISHING:
            node = user
        if any(x.op == "return" for x in node.output.users):
            return True
    return False


def _products(layer: Layer) -> list[Node]:
    return [node for node in layer.readers if node.op in PRODUCTS]


def _matrix(layer: Layer) -> Array:
    """The weights, with a row for each output channel."""
    array = layer.tensor.array().astype(np.float32, copy=False)
    return array.T if layer.output_axis else array


def _kernel(layer: Layer, balancing: Balancing, results: Channels, headroom: float) -> Kernel:
    matrix = _matrix(layer)
    balanced = np.multiply(matrix, balancing.balance, order="C")
    codes, scales, _ = in_int8(ArrayTensor(balanced), 0)
    # Samples show few of the rare large results, so each channel gets at least the usual range.
    typical = np.maximum(results.root_mean_square, TINY)
    least = WIDENING_RATIO if len(matrix) > matrix.shape[1] else LEAST_RATIO
    ratio = max(np.median(results.peak / typical), least)
    reach = np.maximum(results.peak, typical * ratio) * headroom
    reach = np.maximum(reach, scales[:, 0])  # a kernel cannot magnify its sums at will
    return Kernel(balancing, codes.array(), scales, reach, matrix @ balancing.centre)


def _build(kernel: Kernel, layer: Layer) -> None:
    codes = Value.holding(ArrayTensor(kernel.codes), layer.weight.name)
    evening = _vector(1 / kernel.balancing.balance)
    for node in layer.readers:
        with Builder(node):
            if node.op in PRODUCTS:
                y = _product(node, kernel, codes, evening)
            else:
                y = looked_up(node, codes, _vector(kernel.scales)) * evening
            node.replace_with([ops.cast(y, node.output.dtype)])


def _product(node: Node, kernel: Kernel, codes: Value, evening: Value) -> Value:
    absorbed = _absorbed_bias(node)
    (x, _, *bias), options = node.operands, options_of(node)
    alpha = options.get("alpha", 1)
    rows = ops.flatten(ops.cast(x, "float32"), 0, -1)
    even = (rows - _vector(kernel.balancing.centre)) * evening
    peaks = ops.reduceMax(ops.abs(even), axes=[1], keepDimensions=True) + TINY
    scales = _vector(kernel.scales / kernel.reach[:, None])
    weights = ops.dequantizeLinear(codes, scales, filled(scales.shape, 0, "int8"))
    sums = rounded(ops.gemm(rounded(even / peaks, UNIT), weights, bTranspose=True), UNIT)
    offset = _vector(kernel.offset * alpha + absorbed)
    y = sums * peaks * _vector(kernel.reach * alpha) + offset
    if bias:
        y += ops.cast(bias[0], "float32") * options["beta"]
    return ops.reshape(y, node.output.shape)


def _absorbed_bias(node: Node) -> Array | float:
    """Remove a constant vector that is added to the product, and return it."""
    user, width = sole_user(node.output), node.output.shape[-1:]
    if node.op == "webnn.gemm" and (bias := node.operands[2:]):
        if bias[0].content and bias[0].shape == width:
            node.set_inputs(node.inputs[:2])
            return bias[0].content.array().astype(np.float32) * float(options_of(node)["beta"])
    elif user and user.op == "webnn.add":
        for other in user.operands:
            if other.is_constant and other.content and other.shape == width:
                user.replace_with([node.output])
                return other.content.array().astype(np.float32)
    return 0


def _vector(numbers: Array) -> Value:
    return ops.constant(numbers, "float32")
