"""Integer kernels: `dequantizeLinear -> gemm or conv2d -> quantizeLinear`, run as one 8-bit step.

WebNN has no integer products, but Chromium fuses this chain if it has exactly the form that
`is_integer_layer` tests for. Passes build that form; legalization and the module leave it whole.
"""

from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import Trait, has_trait, options_of
from webnn_graph.ir.patterns import producer, uniform_value
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import Array, value_range

QUANTIZE, DEQUANTIZE = "webnn.quantizeLinear", "webnn.dequantizeLinear"
BYTES = ("int8", "uint8")
MAX_GAIN = 255  # what a kernel can multiply its integer sums by
MIN_WEIGHTS = 4096  # in a graph; with fewer, exact float arithmetic costs nothing


class Grid(NamedTuple):
    """The 256 numbers `(code - zero) * scale` that a quantized tensor can hold."""

    scale: float
    zero: int
    dtype: str = "int8"

    @property
    def bounds(self) -> tuple[float, float]:
        least, most = value_range(self.dtype)
        return (least - self.zero) * self.scale, (most - self.zero) * self.scale

    def as_type(self, dtype: str) -> "Grid":
        """The same numbers, with codes of the other 8-bit type."""
        shift = value_range(dtype)[0] - value_range(self.dtype)[0]
        return Grid(self.scale, self.zero + int(shift), dtype)


def grid_of(node: Node | None) -> Grid | None:
    """The grid of a `quantizeLinear` or `dequantizeLinear` that has one known scale."""
    if not node or node.op not in (QUANTIZE, DEQUANTIZE):
        return None
    _, scale, zero = node.operands
    if scale.count != 1 or scale.dtype != "float32" or zero.dtype not in BYTES:
        return None
    step, offset = uniform_value(scale), uniform_value(zero)
    is_known = step is not None and offset is not None
    return Grid(step, int(offset or 0), zero.dtype) if is_known and step and step > 0 else None


def rounded(x: Value, grid: Grid) -> Value:
    """`dequantizeLinear(quantizeLinear(x))`: each element becomes the nearest on the grid."""
    scale = ops.with_rank(ops.constant(grid.scale, "float32"), x.rank)
    zero = ops.with_rank(ops.constant(grid.zero, grid.dtype), x.rank)
    return ops.dequantizeLinear(ops.quantizeLinear(x, scale, zero), scale, zero)


def rounding_grid(node: Node | None) -> Grid | None:
    """The grid of a `quantizeLinear` whose codes are only ever turned back into its numbers."""
    if not node or node.op != QUANTIZE or not (grid := grid_of(node)):
        return None
    is_undone = all(x.op == DEQUANTIZE and grid_of(x) == grid for x in node.output.users)
    return grid if is_undone else None


def rounded_to(value: Value) -> Grid | None:
    """The grid, if `value` is the result of `rounded`."""
    node = producer(value, DEQUANTIZE)
    return rounding_grid(node.operands[0].producer) if node else None


def sole_user(value: Value) -> Node | None:
    """The node that reads `value`, if there is just one."""
    return next(iter(value.users)) if len(value.users) == 1 else None


def activated(layer: Node) -> Value:
    """A layer's result, after the relu or relu6 that a convolution's kernel takes in."""
    user = sole_user(layer.output)
    if layer.op != "webnn.conv2d" or not user:
        return layer.output
    is_relu6 = user.op == "webnn.clamp" and user.attrs == {"minValue": 0, "maxValue": 6}
    return user.output if is_relu6 or user.op == "webnn.relu" else layer.output


def is_integer_layer(node: Node) -> bool:
    """Whether Chromium runs this `gemm` or `conv2d` as an integer kernel."""
    if node.op == "webnn.conv2d":
        has_form = options_of(node)["inputLayout"] == "nhwc" and len(node.operands) == 3
    else:
        has_form = node.op == "webnn.gemm" and node.attrs == {"bTranspose": True}
    if not has_form:
        return False
    before, after = rounded_to(node.operands[0]), rounding_grid(sole_user(activated(node)))
    weights, *bias = (producer(x, DEQUANTIZE) for x in node.operands[1:])
    if not (before and after and weights):
        return False
    if not all(x and all(y.is_constant for y in x.operands) for x in (weights, *bias)):
        return False
    codes, scales, zeros = weights.operands
    if codes.dtype == "uint8":
        has_form = scales.count == 1
    else:
        is_per_channel = scales.count == max(map(int, scales.shape)) == node.output.shape[-1]
        has_form = not _numbers(zeros).any() and (scales.count == 1 or is_per_channel)
    if not has_form or not before.dtype == codes.dtype == after.dtype:
        return False
    unit = before.scale * _numbers(scales)
    is_in_range = unit.min() > 0 and unit.max() <= MAX_GAIN * after.scale
    return is_in_range and all(x and _counts_in(unit, x) for x in bias)


def _counts_in(unit: Array, bias: Node) -> bool:
    """A kernel adds the bias's codes to its sums as they are, whatever scale they claim."""
    codes, scales, zeros = bias.operands
    if codes.dtype != "int32" or _numbers(zeros).any() or scales.count != unit.size:
        return False
    return bool((abs(_numbers(scales) - unit) <= 1e-5 * unit).all())


def _numbers(constant: Value) -> Array:
    assert constant.content
    return constant.content.array().ravel()


def is_kernel_weight(node: Node) -> bool:
    """Whether this is the `dequantizeLinear` of weights or a bias that only kernels read."""
    is_weight = node.op == DEQUANTIZE and node.operands[0].is_constant
    return is_weight and all(map(is_integer_layer, node.output.users))


def is_expanded_at_load(node: Node, target: Target) -> bool:
    """Whether this turns stored weights into floats, which the module does once as it builds."""
    is_widening = node.op == "webnn.cast" and node.operands[0].dtype == "float16"
    return (
        (node.op == DEQUANTIZE or (is_widening and node.output.dtype == "float32"))
        and "slow-quantized-weights" in target.quirks
        and all(x.is_constant for x in node.operands)
        and not is_kernel_weight(node)
    )


def integer_roundings(graph: Graph) -> list[Node]:
    """Each `quantizeLinear` that stays one, so that the graph's integer kernels can form."""
    if sum(int(x.operands[1].count) for x in graph if is_integer_layer(x)) < MIN_WEIGHTS:
        return []

    def is_compared(codes: Value) -> bool:  # Chromium would compare the codes, and not exactly
        return any(has_trait(y, Trait.COMPARISON) for x in codes.users for y in x.output.users)

    return [node for node in graph if rounding_grid(node) and not is_compared(node.output)]


def prevent_fusion(node: Node) -> None:
    """Multiply the node's first operand by 1, which keeps the two out of one kernel."""
    with Builder(node):
        node.set_inputs([node.operands[0] * 1, *node.inputs[1:]])
