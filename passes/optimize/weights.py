"""Work around a layer that its weights can do instead. `fold-constants` then computes them."""

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.patterns import producer, sole_producer
from webnn_graph.ir.tensors import WHOLE_BYTES
from webnn_graph.ir.types import pad_rank, product
from webnn_graph.passes.optimize.layout import permutation_of, swaps_last_axes
from webnn_graph.passes.optimize.products import MAX_DEPTH, scaling
from webnn_graph.passes.rewriting import rebuilt, rewrite

LAYERS = ("webnn.conv2d", "webnn.convTranspose2d", "webnn.gemm", "webnn.matmul")
CHEAP_TO_COPY = 4096  # elements
# What folding may make of a weight: no denormal, which runtimes take for 0, and nothing so large
# that the terms of a sum could overflow before they cancel.
SMALLEST_WEIGHT, LARGEST_WEIGHT = float(np.finfo("float32").tiny), 1e12
CARRIERS = ("webnn.reshape", "webnn.transpose", "webnn.add", "webnn.mul", "webnn.div")


def _is_own_weight(value: Value) -> bool:
    """Stored plainly, for one use, and small enough to hold: changing it costs no room."""
    content = value.content
    if content is None or content.is_symbolic or content.nbytes > WHOLE_BYTES:
        return False
    # Quantized weights stay as they are, or their sums would no longer be exact.
    is_plain = content.source_bytes == content.nbytes
    return is_plain and (content.count <= CHEAP_TO_COPY or len(value.users) == 1)


def _magnitudes(value: Value) -> tuple[float, float]:
    """The least magnitude other than 0 in a known value, and the greatest. NaN spreads to both."""
    assert value.content
    least, most = np.inf, 0.0
    for block in map(np.abs, value.content.blocks()):
        least = np.minimum(least, block.min(where=block != 0, initial=np.inf))
        most = np.maximum(most, block.max())
    return float(least), float(most)


def _can_absorb(weight: Value, factor: Value) -> bool:
    """Whether `weight * factor` can be stored in the weight's place."""
    if not _is_own_weight(weight) or not factor.content:
        return False
    (least, most), (least_factor, most_factor) = _magnitudes(weight), _magnitudes(factor)
    return least * least_factor >= SMALLEST_WEIGHT and most * most_factor <= LARGEST_WEIGHT


def _scaled(x: Value, factor: Value, axis: int | None, depth: int = MAX_DEPTH) -> Value | None:
    """`x * factor` with no node for the product. `factor` is a scalar, or a vector along `axis`."""
    node = sole_producer(x, *LAYERS, *CARRIERS)
    if node is None or not depth or x.dtype != "float32":  # float16 has no range to spare
        return None
    source = node.operands[0]
    if node.op in LAYERS:
        return _scaled_layer(node, factor, axis, depth)
    if node.op in ("webnn.reshape", "webnn.transpose"):
        sources = [None] if axis is None else _source_axes(node, axis)
        inner = _scaled(source, factor, sources[0], depth - 1) if sources else None
        return inner and rebuilt(node, [inner])[0]
    if axis is None and (scaled := scaling(node)):
        return scaled[0] * (factor * scaled[1])
    if node.op != "webnn.add":
        return None
    for source, bias in node.operands, node.operands[::-1]:
        if source.shape == x.shape and _can_absorb(bias, factor):
            inner = _scaled(source, factor, axis, depth - 1)
            return inner and inner + bias * _along(factor, axis, x.rank)
    return None


def _scaled_layer(node: Node, factor: Value, axis: int | None, depth: int) -> Value | None:
    x, weight, *bias = node.operands
    channels, weight_channels = _channel_axes(node)
    if axis in (None, channels) and all(_can_absorb(w, factor) for w in (weight, *bias)):
        weight *= _along(factor, None if axis is None else weight_channels, weight.rank)
        return rebuilt(node, [x, weight, *(b * factor for b in bias)])[0]
    if node.op != "webnn.matmul" or axis is not None:
        return None
    if left := _scaled(x, factor, None, depth - 1):
        return left @ weight
    right = _scaled(weight, factor, None, depth - 1)
    return right and x @ right


def _channel_axes(node: Node) -> tuple[int | None, int]:
    """Where the output channels are: in the result, and in the weight."""
    options = options_of(node)
    if "filterLayout" not in options:
        return node.output.rank - 1, 0 if options.get("bTranspose") else -1
    if node.op == "webnn.convTranspose2d" and options["groups"] != 1:
        return None, 0
    return options["inputLayout"].index("c"), options["filterLayout"].index("o")


def _source_axes(node: Node, axis: int) -> list[int]:
    """The axes of a reshape's or a transpose's operand that are `axis` of its result."""
    if node.op == "webnn.transpose":
        return [permutation_of(node)[axis]]
    old, new = node.operands[0].shape, node.output.shape
    before = product(new[:axis])
    return [i for i, size in enumerate(old) if size == new[axis] and product(old[:i]) == before]


def _along(factor: Value, axis: int | None, rank: int) -> Value:
    return factor if axis is None else ops.along(factor, axis, rank)


def _per_channel(node: Node) -> tuple[Value, Value, int] | None:
    """`(x, vector, axis)`, if `node` combines `x` with a known vector along one axis."""
    for x, other in node.operands, node.operands[::-1]:
        axes = [i for i, size in enumerate(pad_rank(other.shape, x.rank)) if size != 1]
        if _is_own_weight(other) and len(axes) == 1 and x.shape == node.output.shape:
            return x, ops.flatten(other), axes[0]
    return None


@rewrite("webnn.mul", "webnn.div")
def scale(node: Node) -> Value | None:
    """`(x @ w) * s` is `x @ (w * s)`, also through reshapes, transposes and a bias."""
    if scaled := scaling(node):
        return _scaled(scaled[0], ops.constant(scaled[1], node.output.dtype), None)
    found = _per_channel(node) if node.op == "webnn.mul" else None
    return found and _scaled(*found)


@rewrite("webnn.matmul")
def scale_of_keys(node: Node) -> Value | None:
    """`q @ (k * s)` puts `s` into the weights that made `q`, since `k` can be a whole cache."""
    left, right = node.operands
    inner = sole_producer(right, "webnn.mul", "webnn.div")
    if not inner or not (scaled := scaling(inner)):
        return None
    queries = _scaled(left, ops.constant(scaled[1], left.dtype), None)
    return queries and queries @ scaled[0]


@rewrite("webnn.batchNormalization")
def batch_normalization(node: Node) -> Value | None:
    """A batch normalization is a scale, which goes into the layer before it, and a shift."""
    x, mean, variance = node.operands[:3]
    gain, bias = (*node.inputs, None, None)[3:5]
    options = options_of(node)
    if not all(map(_is_own_weight, node.operands[1:])):
        return None
    factor = (gain or 1) / ops.sqrt(variance + options["epsilon"])
    if not _can_absorb(mean, factor) or not (scaled := _scaled(x, factor, options["axis"])):
        return None
    shift = (bias or 0) - mean * factor
    return scaled + ops.along(shift, options["axis"], x.rank)


@rewrite("webnn.add")
def bias(node: Node) -> Value | None:
    """A vector that is added to a layer's channels becomes its bias."""
    if not (found := _per_channel(node)):
        return None
    x, vector, axis = found
    layer = sole_producer(x, "webnn.conv2d", "webnn.convTranspose2d", "webnn.gemm")
    if not layer or axis != _channel_axes(layer)[0] or layer.attrs.get("beta", 1) != 1:
        return None
    source, weight, *old = layer.operands
    if not old:
        return rebuilt(layer, [source, weight, vector])[0]
    # In float16 the sum of two biases would lose the smaller one's digits.
    if x.dtype != "float32" or not _is_own_weight(old[0]):
        return None
    total = old[0] + vector
    if not total.content or not _magnitudes(total)[1] <= LARGEST_WEIGHT:
        return None
    return rebuilt(layer, [source, weight, total])[0]


@rewrite("webnn.conv2d")
def zero_padding(node: Node) -> Value | None:
    """Zeros padded around an image become the convolution's own padding."""
    pad = producer(node.operands[0], "webnn.pad")
    if not pad or pad.attrs.keys() & {"mode", "value"}:
        return None
    options = options_of(node)
    ends = zip(pad.attrs["beginningPadding"], pad.attrs["endingPadding"], strict=True)
    amounts = dict(zip(options["inputLayout"], ends, strict=True))
    added = (*amounts["h"], *amounts["w"])
    is_spatial = amounts["n"] == amounts["c"] == (0, 0)
    if not is_spatial or not all(isinstance(x, int) for x in added):
        return None
    padding = [a + b for a, b in zip(added, options["padding"] or [0] * 4, strict=True)]
    return rebuilt(node, [pad.operands[0], *node.inputs[1:]], padding=padding)[0]


@rewrite("webnn.matmul")
def transposed_weight(node: Node) -> Value | None:
    """`x @ transpose(w)` as a `gemm` that reads `w` as it lies, so a tied weight is stored once."""
    x, transposed = node.operands
    weight = swaps_last_axes(transposed)
    if not weight or weight.rank != 2 or not weight.is_constant or _is_own_weight(weight):
        return None
    rows = ops.gemm(ops.flatten(x, 0, -1), weight, bTranspose=True)
    return ops.reshape(rows, node.output.shape)
