"""Picks the form of a matrix product that reads its weights as they are stored."""

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.layers import gemm_by_matmul
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.target import Target
from webnn_graph.passes.legalize.base import quirk


@quirk("slow-matrix-products", "webnn.gemm", "webnn.matmul")
def avoid_transposing_weights(node: Node, target: Target) -> Value | None:
    """`gemm(x, w)` becomes `x @ w`, and `x @ transpose(w)` becomes `gemm(x, w, bTranspose)`.

    In the other forms Chromium transposes the weights in every run.
    """
    return _gemm_as_matmul(node) if node.op == "webnn.gemm" else _matmul_as_gemm(node)


def _gemm_as_matmul(node: Node) -> Value | None:
    options = options_of(node)
    would_widen_weights = node.output.dtype == "float16" and options["alpha"] != 1
    return None if options["bTranspose"] or would_widen_weights else gemm_by_matmul(node)


def _matmul_as_gemm(node: Node) -> Value | None:
    a, b = node.operands
    transposition = producer(b, "webnn.transpose")
    if not transposition or b.rank != 2 or transposition.attrs.get("permutation") == [0, 1]:
        return None
    rows = ops.gemm(ops.flatten(a, 0, -1), transposition.operands[0], bTranspose=True)
    return ops.reshape(rows, node.output.shape)
