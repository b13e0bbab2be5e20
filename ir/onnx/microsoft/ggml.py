"""DequantizePacked, for the GGML formats whose blocks hold 32 weights. They stay packed."""

from collections.abc import Callable, Sequence

from webnn_graph.ir import ops
from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.protobuf.tensor_import import element_type
from webnn_graph.ir.onnx.rules import rule
from webnn_graph.ir.onnx.standard.bits import float_from_bits
from webnn_graph.ir.packing import unpacked
from webnn_graph.ir.types import product

BLOCK_WEIGHTS = 32
NONLINEAR_LEVELS = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113]
DOUBLED_FLOAT4 = [sign * size for sign in (1, -1) for size in (0, 1, 2, 3, 4, 6, 8, 12)]
HALVED_POWERS = [2.0 ** (byte - 128) for byte in range(256)]


def _half(field: Value) -> Value:
    low, high = ops.split(ops.cast(field, "int32"), 2, 1)
    return float_from_bits(high * 256 + low, "float16")


def _nibbles(field: Value) -> Value:
    """All low halves come before all high halves."""
    return ops.flatten(ops.move_axis(unpacked(ops.unsqueeze(field, 2), 4), 2, 1), 1)


def _five_bits(top: Value, low: Value) -> Value:
    return unpacked(top, 1) * 16 + _nibbles(low)


def _signed(field: Value) -> Value:
    return unpacked(field, 8, signed=True)


def _look_up(table: Sequence[float], codes: Value) -> Value:
    return ops.take(ops.constant(table, "float32"), ops.cast(codes, "int32"))


# The bytes in each field of a block, and the weights from these fields.
FORMATS: dict[str, tuple[list[int], Callable[..., Value]]] = {
    "gguf:q4_0": ([2, 16], lambda d, q: _half(d) * (_nibbles(q) - 8)),
    "gguf:q4_1": ([2, 2, 16], lambda d, m, q: _half(d) * _nibbles(q) + _half(m)),
    "gguf:q5_0": ([2, 4, 16], lambda d, h, q: _half(d) * (_five_bits(h, q) - 16)),
    "gguf:q5_1": ([2, 2, 4, 16], lambda d, m, h, q: _half(d) * _five_bits(h, q) + _half(m)),
    "gguf:q8_0": ([2, 32], lambda d, q: _half(d) * _signed(q)),
    "gguf:q8_1": ([2, 2, 32], lambda d, _, q: _half(d) * _signed(q)),
    "gguf:iq4_nl": ([2, 16], lambda d, q: _half(d) * _look_up(NONLINEAR_LEVELS, _nibbles(q))),
    "gguf:mxfp4": (
        [1, 16],
        lambda e, q: _look_up(HALVED_POWERS, e) * _look_up(DOUBLED_FLOAT4, _nibbles(q)),
    ),
}


@rule("DequantizePacked")
def dequantize_packed(
    x: Value, *, format: str, shape: Sequence[int], output_dtype: int = 1
) -> Value:
    if format not in FORMATS:
        raise Unsupported(
            f"the format {format!r} is not supported. Use one of {', '.join(FORMATS)}."
        )
    widths, decode = FORMATS[format]
    blocks = ops.reshape(x, [product(shape) // BLOCK_WEIGHTS, sum(widths)])
    weights = decode(*ops.split(blocks, widths, 1))
    return ops.cast(ops.reshape(weights, shape), element_type(output_dtype))
