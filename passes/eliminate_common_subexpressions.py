"""Computes, and stores, each thing once."""

from collections.abc import Hashable

from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.onnx.application import is_onnx
from webnn_graph.ir.onnx.rules import RULES
from webnn_graph.ir.tensors import ComputedTensor, Tensor
from webnn_graph.passes.base import Context, Pass, register_pass

SAMPLE = 64  # elements that tell most constants apart without reading the rest


@register_pass("eliminate-common-subexpressions")
class EliminateCommonSubexpressions(Pass):
    """Merge constants with equal bytes, then nodes with the same operator, operands and options."""

    def run(self, graph: Graph, context: Context) -> None:
        _merge_constants(graph.constants)
        seen: dict[Hashable, Node] = {}
        for node in graph:
            key = _node_key(node)
            first = seen.setdefault(key, node) if key else node
            if first is not node:
                node.replace_with(first.outputs)


def _merge_constants(constants: list[Value]) -> None:
    groups = [constants]
    for key in _kind, _sample, _digest:  # each reads more, of fewer
        finer: dict[Hashable, list[Value]] = {}
        for index, group in enumerate(groups):
            for value in group:
                assert value.content
                finer.setdefault((index, key(value.content)), []).append(value)
        groups = [group for group in finer.values() if len(group) > 1]
    for first, *others in groups:
        for other in others:
            other.replace_with(first)


def _kind(tensor: Tensor) -> Hashable:
    is_costly = isinstance(tensor, ComputedTensor) and tensor.count > SAMPLE**2
    return tensor if is_costly else (tensor.dtype, tensor.shape, tensor.is_symbolic)


def _sample(tensor: Tensor) -> Hashable:
    if tensor.is_symbolic:
        return repr(tensor.array().tolist())
    start = max(tensor.count - SAMPLE, 0) // 2
    return tensor.elements(start, min(start + SAMPLE, tensor.count)).tobytes()


def _digest(tensor: Tensor) -> Hashable:
    if tensor.is_symbolic or tensor.count <= SAMPLE:
        return None
    import hashlib

    digest = hashlib.sha256()
    for block in tensor.byte_blocks():
        digest.update(block)
    return digest.digest()


def _node_key(node: Node) -> Hashable:
    if is_onnx(node) and (node.subgraphs or node.op not in RULES):  # it may be random
        return None
    # By their text, since 0.0 == -0.0; a tensor's text is its identity.
    attrs = repr(sorted(node.attrs.items())) if node.attrs else ""
    return node.op, node.inputs, attrs, tuple(bool(x.name or x.type) for x in node.outputs)
