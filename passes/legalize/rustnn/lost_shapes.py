"""Tells rustnn's loader the types and shapes that it fails to infer. It takes those for scalars.

These cures add nodes that compute nothing, so they come last.
"""

from collections.abc import Sequence

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import Trait, has_trait, having, named
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import is_float, value_range
from webnn_graph.ir.webnn import elementwise, movement
from webnn_graph.ir.webnn.indexing import indexed_axes
from webnn_graph.passes.legalize.base import graph_quirk
from webnn_graph.passes.legalize.rustnn.resolvable import Resolver

INFERRED = having(Trait.COMPARISON | Trait.REDUCTION | Trait.QUANTIZATION) + named(
    "abs add cast ceil cos cumulativeSum div erf exp expand floor gelu gemm identity "
    "isInfinite isNaN linear log matmul max min mul neg pow reciprocal relu reshape reverse "
    "sigmoid sign sin softmax softplus softsign sqrt sub tan tanh transpose"
)
INFERRED_IF_STATIC = named("averagePool2d concat maxPool2d slice tile")
TYPELESS = named("l2Pool2d resample2d roundEven scatterElements scatterND split triangular")
NEED_RANK = (*having(Trait.INDEXING), *named("concat cumulativeSum tile"))


@graph_quirk("lost-shapes")
def restate_shapes(graph: Graph, target: Target) -> None:
    """Follow each node whose shape rustnn loses by a reshape to that shape."""
    resolver = Resolver(graph)
    for node in (*graph, graph.end):
        has_unnamed_size = bool(resolver.declared.sizes) and any(
            map(resolver.unresolved, node.operands)
        )
        if has_unnamed_size and (node.op in (*NEED_RANK, "webnn.reshape") or node is graph.end):
            _restate_operands(node, resolver)
        if node.op != "webnn.reshape" and (has_unnamed_size or not _is_inferred(node)):
            for value in node.outputs:
                _restate_result(node, value, resolver)


def _is_inferred(node: Node) -> bool:
    if node.op in INFERRED_IF_STATIC:
        is_strided = node.op == "webnn.slice" and "strides" in node.attrs
        return not is_strided and all(x.known_type.is_static for x in (*node.operands, node.output))
    if node.op == "webnn.gather":  # it drops the axes before the gathered one
        return "axis" not in node.attrs
    if node.op == "webnn.where":  # it does not broadcast against the condition
        return node.output.shape in (x.shape for x in node.operands[1:])
    if node.op == "core.shape":
        return True
    return node.op in INFERRED and node.attrs.get("axes") != []


def _restate_result(node: Node, value: Value, resolver: Resolver) -> None:
    users, restated = list(value.users), value
    with Builder(node.next, fold=False) as builder:
        builder.origin = node.origin
        if node.op in (*TYPELESS, "core.check") and value.dtype != "float32":
            restated = elementwise.cast(restated, dataType=value.dtype)
        if not resolver.unresolved(value) and any(x.op != "webnn.reshape" for x in users):
            restated = movement.reshape(restated, newShape=value.shape)
    for user in users:
        user.set_inputs([restated if x is value else x for x in user.inputs])


def _restate_operands(node: Node, resolver: Resolver) -> None:
    """No reshape can state a size without a name, but broadcasting can state what matters."""
    operands = node.operands
    with Builder(node):
        for index, x in enumerate(node.operands):
            if resolver.unresolved(x):
                operands[index] = _forgotten(x)
                ones = node.op in NEED_RANK and resolver.ones(_needed_shape(node, index), x.dtype)
                if ones:
                    operands[index] *= ones
    node.set_inputs(operands)


def _needed_shape(node: Node, index: int) -> list[Size]:
    """The shape of one operand, with 1 for each size that rustnn does not look at."""
    shape = node.operands[index].shape
    needed: Sequence[int] = ()
    if has_trait(node, Trait.INDEXING) and index == 0:
        needed = indexed_axes(node)
    elif node.op.endswith("ND") and index == 1:
        needed = [len(shape) - 1]
    return [size if axis in needed else 1 for axis, size in enumerate(shape)]


def _forgotten(x: Value) -> Value:
    """`x`, without whatever wrong shape the loader has come to believe in."""
    if is_float(x.dtype):
        return ops.leakyRelu(x, alpha=1.0)
    return ops.clamp(x, minValue=value_range(x.dtype)[0])
