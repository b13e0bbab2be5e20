"""Det, by Gaussian elimination with partial pivoting, unrolled."""

from webnn_graph.ir import ops
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import rule
from webnn_graph.ir.sizes import assume_equal


@rule("Det")
def det(x: Value) -> Value:
    require(x.rank >= 2, "the input must have at least rank 2")
    size = int(assume_equal(x.shape[-1], x.shape[-2], "the sides of the matrices"))
    matrices = ops.flatten(x, 0, x.rank - 2)
    result = ops.full((matrices.shape[0], 1, 1), 1, x.dtype)
    for rest in range(size - 1, 0, -1):
        best = ops.argMax(ops.abs(ops.narrow(matrices, 2, 0, 1)), axis=1, keepDimensions=True)
        is_best = ops.equal(ops.positions(matrices.shape, 1, "int32"), best)
        pivot_row = ops.reduceSum(ops.where(is_best, matrices, 0), axes=[1], keepDimensions=True)
        swapped = ops.where(is_best, ops.narrow(matrices, 1, 0, 1), matrices)
        pivot, beside = ops.split(pivot_row, [1, rest], 2)
        below, others = ops.split(ops.narrow(swapped, 1, 1, rest), [1, rest], 2)
        result *= ops.where(best > 0, -pivot, pivot)
        matrices = others - below / ops.where(ops.equal(pivot, 0), 1, pivot) * beside
    return ops.reshape(result * matrices if size else result, x.shape[:-2])
