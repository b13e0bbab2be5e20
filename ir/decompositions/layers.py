"""Normalizations and `gemm` as arithmetic."""

import math

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import options_of

GELU_SLOPE, GELU_CUBIC = math.sqrt(2 / math.pi), 0.044715


def tanh_gelu(x: Value) -> Value:
    """`x * (1 + tanh(u)) / 2` for gelu's cubic `u`, as `x * sigmoid(2 * u)`."""
    return x * ops.sigmoid(x * (x * x * (2 * GELU_SLOPE * GELU_CUBIC) + 2 * GELU_SLOPE))


def parameter_axes(node: Node) -> list[int]:
    """The axes of a normalization's input that its scale and bias run along."""
    options = options_of(node)
    if node.op == "webnn.layerNormalization":
        return list(node.attrs.get("axes", range(1, node.output.rank)))
    return [options["axis"] if "axis" in options else options["layout"].index("c")]


def laid_along(parameter: Value, axes: list[int], rank: int) -> Value:
    """A parameter whose axes are `axes` of the input, ready to broadcast."""
    ordered = ops.transpose(parameter, map(axes.index, sorted(axes)))
    first = min(axes, default=rank)
    return ops.unsqueeze(ordered, *(i - first for i in range(first, rank) if i not in axes))


def normalization_by_arithmetic(node: Node) -> Value:
    """A normalization without scale and bias as `(x - mean) / sqrt(variance + epsilon)`."""
    x, *statistics = (ops.cast(operand, "float32") for operand in node.operands)
    axes, options = parameter_axes(node), options_of(node)
    if statistics:
        mean, variance = (laid_along(y, axes, x.rank) for y in statistics)
        centred = x - mean
    else:
        axes = [options["layout"].index(side) for side in "hw"] if "layout" in options else axes
        centred = x - ops.reduceMean(x, axes=axes, keepDimensions=True)
        variance = ops.reduceMean(centred * centred, axes=axes, keepDimensions=True)
    return ops.cast(centred / ops.sqrt(variance + options["epsilon"]), node.output.dtype)


def gemm_by_matmul(node: Node) -> Value:
    """A `gemm` as transposes, a `matmul` and arithmetic."""
    options, dtype = options_of(node), node.output.dtype
    a, b = (
        ops.transpose(x, [1, 0]) if options[flag] else x
        for x, flag in zip(node.operands, ("aTranspose", "bTranspose"), strict=False)
    )
    if options["alpha"] == 1:
        return plus_addend(a @ b, node)
    # float16 may hold neither the factor nor the product before it.
    scaled = ops.cast(a, "float32") @ ops.cast(b, "float32") * options["alpha"]
    return plus_addend(ops.cast(scaled, dtype), node)


def plus_addend(product: Value, gemm: Node) -> Value:
    """`product + beta * c`, if the `gemm` has a `c`."""
    if len(gemm.operands) < 3:
        return product
    c, beta = gemm.operands[2], options_of(gemm)["beta"]
    return product + (c if beta == 1 else ops.cast(ops.cast(c, "float32") * beta, c.dtype))
