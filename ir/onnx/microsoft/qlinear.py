"""ONNX Runtime's QLinear operators: a float operator between dequantizing and quantizing."""

from collections.abc import Callable, Sequence
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.microsoft.fused import embed_layer_normalization
from webnn_graph.ir.onnx.rules import MICROSOFT, rule
from webnn_graph.ir.onnx.standard.pooling import average_pool, global_average_pool
from webnn_graph.ir.onnx.standard.quantization import dequantize, quantize


def _quantized_like(x: Value, y: Value, scale: Value, zero: Value | None) -> Value:
    return quantize(y, scale, zero or ops.constant(0, x.dtype))


def _unary(op_type: str, function: Callable[..., Value]) -> None:
    @rule(op_type, domain=MICROSOFT)
    def apply(
        x: Value,
        x_scale: Value,
        x_zero: Value | None,
        y_scale: Value,
        y_zero: Value | None = None,
        **attributes: Any,
    ) -> Value:
        y = function(dequantize(x, x_scale, x_zero), **attributes)
        return _quantized_like(x, y, y_scale, y_zero)


def _binary(op_type: str, function: Callable[[Value, Value], Value]) -> None:
    @rule(op_type, domain=MICROSOFT)
    def apply(
        a: Value,
        a_scale: Value,
        a_zero: Value | None,
        b: Value,
        b_scale: Value,
        b_zero: Value | None,
        y_scale: Value,
        y_zero: Value | None = None,
    ) -> Value:
        y = function(dequantize(a, a_scale, a_zero), dequantize(b, b_scale, b_zero))
        return _quantized_like(a, y, y_scale, y_zero)


def _in_either_layout(pool: Callable[..., Value]) -> Callable[..., Value]:
    def apply(x: Value, *, channels_last: int = 0, **attributes: Any) -> Value:
        channels = -1 if channels_last else 1
        return ops.move_axis(pool(ops.move_axis(x, channels, 1), **attributes), 1, channels)

    return apply


def _softmax(x: Value, *, opset: int, axis: int = -1) -> Value:
    axis = ops.axis_of(axis, x.rank)
    return ops.reshape(ops.softmax(x if opset >= 13 else ops.flatten(x, axis), axis=axis), x.shape)


def _mean(x: Value, *, axes: Sequence[int], keepdims: int) -> Value:
    return ops.reduceMean(x, axes=ops.axes_of(axes, x.rank), keepDimensions=bool(keepdims))


_binary("QLinearAdd", ops.add)
_binary("QLinearMul", ops.mul)
_unary("QLinearAveragePool", _in_either_layout(average_pool))
_unary("QLinearGlobalAveragePool", _in_either_layout(global_average_pool))
_unary("QLinearLeakyRelu", ops.leakyRelu)
_unary("QLinearReduceMean", _mean)
_unary("QLinearSigmoid", ops.sigmoid)
_unary("QLinearSoftmax", _softmax)


@rule("QLinearConcat", domain=MICROSOFT)
def qlinear_concat(y_scale: Value, y_zero: Value, *inputs: Value, axis: int) -> Value:
    parts = [dequantize(*inputs[i : i + 3]) for i in range(0, len(inputs), 3)]
    return quantize(ops.concat(parts, axis), y_scale, y_zero)


@rule("QLinearWhere", domain=MICROSOFT)
def qlinear_where(condition: Value, *inputs: Value) -> Value:
    chosen = ops.where(condition, dequantize(*inputs[:3]), dequantize(*inputs[3:6]))
    return quantize(chosen, *inputs[6:])


@rule("QEmbedLayerNormalization", domain=MICROSOFT)
def quantized_embedding(
    ids: Value, segment_ids: Value | None, *inputs: Value, epsilon: float = 1e-12
) -> list[Value]:
    tables, mask, scales, zeros = inputs[:5], inputs[5], inputs[6:11], inputs[11:]
    words, places, segments, gamma, beta = (
        table and dequantize(table, scale, zero)
        for table, scale, zero in zip(tables, scales, zeros, strict=True)
    )
    return embed_layer_normalization(
        ids, segment_ids, words, places, segments, gamma, beta, mask, epsilon=epsilon
    )
