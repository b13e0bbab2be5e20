"""ONNX Runtime's matrix products of 8-bit integers."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import MICROSOFT, rule
from webnn_graph.ir.onnx.standard.integer_products import (
    combined_scale,
    integer_matmul,
    requantized,
)
from webnn_graph.ir.onnx.standard.quantization import dynamic_quantize


@rule("QGemm", domain=MICROSOFT)
def quantized_gemm(
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    c: Value | None = None,
    y_scale: Value | None = None,
    y_zero: Value | None = None,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    sums = integer_matmul(ops.move_axis(a, 0, transA), a_zero, b, b_zero, transB)
    sums = sums + ops.cast(c, sums.dtype) if c else sums
    scale = combined_scale(sums, a_scale * alpha, b_scale)
    if y_scale is None:
        return ops.cast(sums, "float32") * scale
    return requantized(sums, scale, y_scale, y_zero)


@rule("MatMulIntegerToFloat", domain=MICROSOFT)
def matmul_integer_to_float(
    a: Value,
    b: Value,
    a_scale: Value,
    b_scale: Value,
    a_zero: Value | None = None,
    b_zero: Value | None = None,
    bias: Value | None = None,
) -> Value:
    sums = ops.cast(integer_matmul(a, a_zero, b, b_zero), "float32")
    scale = combined_scale(sums, ops.cast(a_scale, "float32"), ops.cast(b_scale, "float32"))
    y = ops.cast(sums * scale, a_scale.dtype)
    return y + bias if bias else y


@rule("DynamicQuantizeMatMul", domain=MICROSOFT)
def dynamic_quantize_matmul(
    a: Value, b: Value, b_scale: Value, b_zero: Value | None = None, bias: Value | None = None
) -> Value:
    codes, a_scale, a_zero = dynamic_quantize(a)
    return matmul_integer_to_float(codes, b, a_scale, b_scale, a_zero, b_zero, bias)
