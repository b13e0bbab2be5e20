"""ONNX's integer layers as float layers. Their own rules are exact, which hides the layer."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.kernels import MIN_WEIGHTS
from webnn_graph.ir.onnx.standard.convolution import conv
from webnn_graph.ir.onnx.standard.matrix import gemm, matmul
from webnn_graph.ir.onnx.standard.quantization import dequantize, quantize
from webnn_graph.ir.patterns import producer
from webnn_graph.passes.rewriting import apply_rewrites, rewrite

QLINEAR_CONVOLUTIONS = "onnx.QLinearConv", "com.microsoft.QLinearConv"
QLINEAR_PRODUCTS = "onnx.QLinearMatMul", "com.microsoft.QGemm"
DYNAMIC = "onnx.DynamicQuantizeLinear"


def unfuse(graph: Graph, static: bool, dynamic: bool) -> None:
    """Rewrite the layers that have fixed scales, and those whose input is quantized as it comes."""
    layers = (x for x in graph if x.op in (*QLINEAR_CONVOLUTIONS, *QLINEAR_PRODUCTS))
    if static and sum(int(x.operands[3].count) for x in layers if _is_fixed(x)) >= MIN_WEIGHTS:
        apply_rewrites(graph, [_qlinear_convolution, _qlinear_product])
    if dynamic:
        apply_rewrites(graph, [_scaled_sums, _fused_dynamic_product])


def _is_fixed(node: Node) -> bool:
    """Whether all but the input is known, and the input has one float32 scale."""
    x, scale, *others = node.operands
    is_known = all(y.content for y in (scale, *others)) and not x.content
    return is_known and scale.count == 1 and scale.dtype == "float32"


@rewrite(*QLINEAR_CONVOLUTIONS)
def _qlinear_convolution(node: Node) -> Value | None:
    if not _is_fixed(node):
        return None
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, *bias = node.operands
    attributes = dict(node.attrs)
    channels = -1 if attributes.pop("channels_last", 0) else 1
    image = ops.move_axis(dequantize(x, x_scale, x_zero), channels, 1)
    shift = dequantize(bias[0], x_scale * w_scale, axis=0) if bias else None
    y = conv(image, dequantize(w, w_scale, w_zero, axis=0), shift, **attributes)
    return quantize(ops.move_axis(y, 1, channels), y_scale, y_zero)


@rewrite(*QLINEAR_PRODUCTS)
def _qlinear_product(node: Node) -> Value | None:
    a, a_scale, a_zero, b, b_scale, b_zero, *rest = (*node.inputs, None, None, None)
    bias, y_scale, y_zero, *_ = (None, *rest) if node.op == "onnx.QLinearMatMul" else rest
    if not (a and a_scale and b and b_scale and y_scale) or not _is_fixed(node) or b.rank != 2:
        return None
    x = dequantize(a, a_scale, a_zero)
    weights = dequantize(b, b_scale, b_zero, axis=0 if node.attrs.get("transB") else 1)
    if node.op == "onnx.QLinearMatMul":
        return quantize(matmul(x, weights), y_scale, y_zero)
    shift = bias and ops.cast(bias, "float32") * (a_scale * b_scale * node.attrs.get("alpha", 1))
    return quantize(gemm(x, weights, shift, **node.attrs), y_scale, y_zero)


@rewrite("onnx.Mul")
def _scaled_sums(node: Node) -> Value | None:
    """`Cast(MatMulInteger(codes of x, w)) * (scale of x * scale of w)`, or with ConvInteger."""
    for sums, scales in node.operands, node.operands[::-1]:
        cast, factors = producer(sums, "onnx.Cast"), producer(scales, "onnx.Mul")
        layer = cast and producer(cast.operands[0], "onnx.MatMulInteger", "onnx.ConvInteger")
        if not layer or not factors or sums.dtype != "float32":
            continue
        codes, w, zero, w_zero = (*layer.inputs, None, None)[:4]
        for scale, w_scale in factors.operands, factors.operands[::-1]:
            x = _before_rounding(codes, scale, zero)
            if not (x and w and w.content and w_scale.content):
                continue
            if layer.op == "onnx.ConvInteger" and w_scale.count == 1:
                return conv(x, dequantize(w, w_scale, w_zero), **layer.attrs)
            if layer.op == "onnx.MatMulInteger":
                return _product(x, w, w_scale, w_zero)
    return None


@rewrite("com.microsoft.DynamicQuantizeMatMul", "com.microsoft.MatMulIntegerToFloat")
def _fused_dynamic_product(node: Node) -> Value | None:
    inputs = (*node.inputs, *[None] * 4)
    if node.op == "com.microsoft.DynamicQuantizeMatMul":
        x, w, w_scale, w_zero, bias = inputs[:5]
    else:
        codes, w, scale, w_scale, zero, w_zero, bias = inputs[:7]
        x = _before_rounding(codes, scale, zero)
    y = _product(x, w, w_scale, w_zero) if x and w and w.content and w_scale else None
    return y + bias if y and bias else y


def _before_rounding(*quantized: Value | None) -> Value | None:
    """What a DynamicQuantizeLinear made these codes, scale and zero point of."""
    node = producer(quantized[0], DYNAMIC) if quantized[0] else None
    return node.operands[0] if node and tuple(node.outputs) == quantized else None


def _product(x: Value, w: Value, scale: Value, zero: Value | None) -> Value | None:
    fits = w.rank == 2 and scale.shape in ((), (1,), w.shape[1:]) and scale.dtype == x.dtype
    if not fits or (zero and zero.count != scale.count):
        return None
    return matmul(x, dequantize(w, scale, zero))
