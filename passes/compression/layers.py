"""Finds a graph's weights, and the layers that read them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import Trait, has_trait, options_of
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.tensors import Tensor
from webnn_graph.ir.types import is_float
from webnn_graph.passes.optimize.layout import permutation_of

PRODUCTS = ("webnn.gemm", "webnn.matmul")
VIEWS = ("webnn.transpose", "webnn.cast", "webnn.identity")


@dataclass
class Layer:
    """A weight and all that reads it. A tied weight is one layer."""

    weight: Value
    output_axis: int  # of the weight: its channels, or a table's rows
    inner_axis: int  # the one that is summed over, or runs along a table's row
    readers: list[Node] = field(default_factory=list)
    is_uniform: bool = True  # whether all readers agree on the axes

    @property
    def tensor(self) -> Tensor:
        assert self.weight.content
        return self.weight.content

    @property
    def name(self) -> str:
        return next((name for x in self.readers for name in x.origin), self.weight.name)

    def is_named(self, patterns: Sequence[str]) -> bool:
        """Whether the name of the weight or of a reader matches one of the patterns."""
        is_own = any(fnmatchcase(self.weight.name, x) for x in patterns)
        return is_own or any(is_named(node, patterns) for node in self.readers)


# Compresses a layer. It holds no node, so it serves the same layer in any copy of the graph.
Edit = Callable[[Layer], None]


def is_named(node: Node, patterns: Sequence[str]) -> bool:
    """Whether the node is from an ONNX node whose name matches one of the patterns."""
    return any(fnmatchcase(name, pattern) for name in node.origin for pattern in patterns)


def find_layers(graph: Graph) -> list[Layer]:
    """The layers whose weights are known floats, in the order of their first readers."""
    layers: dict[Value, Layer] = {}
    for node in graph:
        for operand, *axes in _weights_of(node):
            if not is_float(operand.dtype) or operand.rank < 2 or operand.is_empty:
                continue
            weight, (output, inner) = behind_views(operand, [x % operand.rank for x in axes])
            if weight.content and not weight.content.is_symbolic:
                layer = layers.setdefault(weight, Layer(weight, output, inner))
                layer.readers.append(node)
                layer.is_uniform &= (output, inner) == (layer.output_axis, layer.inner_axis)
    return list(layers.values())


def behind_views(value: Value, axes: Sequence[int]) -> tuple[Value, Sequence[int]]:
    """What `value` is a transpose or a float cast of, and where `axes` are in that."""
    while (node := producer(value, *VIEWS)) and is_float(node.operands[0].dtype):
        if node.op == "webnn.transpose":
            axes = [permutation_of(node)[axis] for axis in axes]
        value = node.operands[0]
    return value, axes


def weight_axes(node: Node) -> tuple[int, int]:
    """The output axis and the inner axis of a product's or a convolution's second operand."""
    options, rank = options_of(node), node.operands[1].rank
    if layout := options.get("filterLayout"):
        return layout.index("o"), layout.index("i")
    return (0, 1) if options.get("bTranspose") else (rank - 1, rank - 2)


def _weights_of(node: Node) -> list[tuple[Value, int, int]]:
    """The operands that may be weights, each with its output axis and its inner axis."""
    operands = node.operands
    if node.op in PRODUCTS and not operands[1].content:
        return [(operands[0], -1, -2) if node.attrs.get("aTranspose") else (operands[0], -2, -1)]
    if node.op in (*PRODUCTS, "webnn.conv2d", "webnn.convTranspose2d"):
        return [(operands[1], *weight_axes(node))]
    if node.op == "webnn.gather" and not node.attrs.get("axis"):
        return [(operands[0], 0, -1)]
    if has_trait(node, Trait.RECURRENT):
        return [(x, -2, -1) for x in operands[1:3]]
    return []
