"""MatMul and Gemm."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import rule
from webnn_graph.ir.onnx.standard.elementwise import on_constant_integers
from webnn_graph.ir.types import broadcast_shapes, is_float


@rule("MatMul")
def matmul(A: Value, B: Value) -> Value:
    if A.rank == 1:
        return ops.squeeze(matmul(ops.unsqueeze(A, 0), B), -1 if B.rank == 1 else -2)
    if B.rank == 1:
        return ops.squeeze(matmul(A, ops.unsqueeze(B, 1)), -1)
    if A.shape[-1] == 0 == B.shape[-2]:
        batch = broadcast_shapes(A.shape[:-2], B.shape[:-2])
        return ops.full([*batch, A.shape[-2], B.shape[-1]], 0, A.dtype)
    if is_float(A.dtype):
        return A @ B
    products = ops.unsqueeze(A, -1) * ops.unsqueeze(B, -3)  # WebNN's matmul takes no integers
    return ops.reduceSum(products, axes=[products.rank - 2])


@rule("Gemm")
def gemm(
    A: Value,
    B: Value,
    C: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    C = C if beta else None
    if is_float(A.dtype) and A.rank == 2 and not A.is_empty:
        options = {"aTranspose": bool(transA), "bTranspose": bool(transB)}
        return ops.gemm(A, B, C, alpha=alpha, beta=beta if C else 1.0, **options)
    left = ops.move_axis(A, -1, -2) if transA and A.rank > 1 else A
    result = _scaled(matmul(left, ops.move_axis(B, 0, 1) if transB else B), alpha)
    return result if C is None else result + _scaled(C, beta)


def _scaled(x: Value, factor: float) -> Value:
    if factor == 1:
        return x
    is_exact = is_float(x.dtype) or factor % 1 == 0
    return x * factor if is_exact else on_constant_integers(lambda y: y * factor, x)
