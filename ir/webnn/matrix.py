"""Matrix products."""

from typing import Any

import numpy as np

from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import Trait, operator
from webnn_graph.ir.sizes import assume_equal
from webnn_graph.ir.types import Array, TensorType, broadcast_shapes
from webnn_graph.ir.webnn.checks import check_broadcasts_to, check_rank, float_type


@operator(Trait.SHAPE_BLIND)
def matmul(a: Value, b: Value) -> TensorType:
    """The product of the matrices in the last two axes. The other axes broadcast."""
    require(a.rank >= 2 and b.rank >= 2, "both operands must have at least rank 2")
    assume_equal(a.shape[-1], b.shape[-2], "the inner sizes")
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return TensorType(float_type(a, b), (*batch, a.shape[-2], b.shape[-1]))


@matmul.evaluator
def _matmul(a: Array, b: Array) -> Any:
    return np.matmul(a, b, dtype=np.result_type(a, np.float32))


@operator()
def gemm(
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    aTranspose: bool = False,
    bTranspose: bool = False,
) -> TensorType:
    """`alpha * a @ b + beta * c`, for matrices."""
    check_rank(a, 2, "a")
    check_rank(b, 2, "b")
    rows, inner = a.shape[::-1] if aTranspose else a.shape
    other_inner, columns = b.shape[::-1] if bTranspose else b.shape
    assume_equal(inner, other_inner, "the inner sizes")
    if c is not None:
        check_broadcasts_to(c, (rows, columns))
    return TensorType(float_type(a, b, c), (rows, columns))


@gemm.evaluator
def _gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    alpha: float,
    beta: float,
    aTranspose: bool,
    bTranspose: bool,
) -> Any:
    result = alpha * _matmul(a.T if aTranspose else a, b.T if bTranspose else b)
    return result if c is None else result + beta * c
