"""ONNX Runtime's operators on weights of 2, 4 or 8 bits that are quantized in blocks."""

from webnn_graph.ir import ops
from webnn_graph.ir.errors import Unsupported, require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import MICROSOFT, rule
from webnn_graph.ir.onnx.standard.matrix import matmul
from webnn_graph.ir.onnx.standard.quantization import filled, per_element
from webnn_graph.ir.packing import NibbleTensor, as_float, bytes_of, unpacked
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import FOUR_BIT_TYPES, is_float


def _check_bits(bits: int) -> None:
    if bits not in (2, 4, 8):
        raise Unsupported(f"weights of {bits} bits are not supported. Quantize to 2, 4 or 8 bits.")


def _rows(x: Value, rows: Size) -> Value:
    return ops.reshape(x, [rows, x.count // rows])


def _stored_codes(packed: Value, bits: int, columns: Size) -> Value | None:
    """The first codes in each row of bytes, as a constant of a type that WebNN has."""
    if bits == 8:
        return packed
    if bits != 4 or packed.content is None:
        return None
    rows, width = packed.content.shape
    nibbles = Value.holding(NibbleTensor("uint4", [rows, width * 2], packed.content), packed.name)
    trimmed = ops.narrow(nibbles, 1, 0, columns).content
    return Value.holding(trimmed, packed.name) if trimmed else None


def _weights(
    packed: Value, scales: Value, zeros: Value | None, bits: int, block_size: int
) -> Value:
    """Dequantizes rows of whole blocks."""
    blocks = scales.shape[1]
    codes = _stored_codes(packed, bits, blocks * block_size)
    if codes and not zeros:
        return ops.dequantizeLinear(
            codes, scales, filled(scales.shape, 2 ** (bits - 1), codes.dtype)
        )
    if (
        codes
        and zeros
        and not is_float(zeros.dtype)
        and (zero := _stored_codes(zeros, bits, blocks))
    ):
        return ops.dequantizeLinear(codes, scales, zero)
    return _scaled(
        as_float(codes) if codes else unpacked(packed, bits), scales, zeros, bits, 1, block_size
    )


def _scaled(
    codes: Value, scales: Value, zeros: Value | None, bits: int, axis: int, block_size: int
) -> Value:
    """Dequantizes codes that are floats already. The zero points are floats or packed bytes."""

    def spread(parameter: Value) -> Value:
        return per_element(ops.cast(parameter, "float32"), axis, block_size, codes.shape[axis])

    if zeros and not is_float(zeros.dtype):
        zeros = ops.narrow(unpacked(zeros, bits), -1, 0, scales.shape[-1])
    steps = codes - (spread(zeros) if zeros else 2 ** (bits - 1))
    return ops.cast(steps * spread(scales), scales.dtype)


@rule("MatMulNBits", domain=MICROSOFT)
def matmul_n_bits(
    a: Value,
    b: Value,
    scales: Value,
    zeros: Value | None = None,
    g_idx: Value | None = None,
    bias: Value | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
    weight_prepacked: int = 0,
) -> Value:
    _check_bits(bits)
    if g_idx or weight_prepacked:
        raise Unsupported("its weights are reordered. Export without g_idx and weight_prepacked.")
    if b.is_empty:
        y = ops.full([*a.shape[:-1], N], 0, a.dtype)
    else:
        blocks = -(-K // block_size)
        packed = ops.reshape(b, [N, blocks * block_size * bits // 8])
        scales = ops.reshape(scales, [N, blocks])
        weights = _weights(packed, scales, zeros and _rows(zeros, N), bits, block_size)
        y = matmul(a, ops.transpose(ops.narrow(weights, 1, 0, K), [1, 0]))
    return y + bias if bias else y


@rule("GatherBlockQuantized", domain=MICROSOFT)
def gather_block_quantized(
    data: Value,
    indices: Value,
    scales: Value,
    zeros: Value | None = None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Value:
    _check_bits(bits)
    require(block_size > 0, "block_size must be positive")
    axis, blocked = ops.axes_of([gather_axis, quantize_axis], data.rank)
    extent = data.shape[axis]
    # With the indices' axes in the place of one, the blocked axis may have moved.
    moved = blocked + (indices.rank - 1 if blocked > axis else 0)

    def rows(table: Value) -> Value:
        return table if axis == blocked else ops.take(table, indices, axis)

    def codes(table: Value) -> Value:
        """WebNN cannot gather 4-bit elements, but it can gather their bytes."""
        *leading, last = table.shape
        if table.content is None or last % 2 or axis == table.rank - 1:
            return rows(as_float(table))
        packed = bytes_of(table.content).reshaped([*map(int, leading), int(last) // 2])
        return unpacked(rows(Value.holding(packed, table.name)), 4, signed=table.dtype == "int4")

    along = blocked if axis == blocked else moved
    if data.dtype in FOUR_BIT_TYPES:
        zero = codes(zeros) if zeros else ops.full(rows(scales).shape, 0, "float32")
        y = _scaled(codes(data), rows(scales), zero, bits, along, block_size)
    else:
        y = _scaled(
            unpacked(rows(data), bits), rows(scales), zeros and rows(zeros), bits, along, block_size
        )
    y = ops.take(y, indices, axis) if axis == blocked else y
    is_inside = (indices >= -extent) & (indices < extent)
    trailing = [1] * (data.rank - axis - 1)
    return ops.where(ops.reshape(is_inside, [*indices.shape, *trailing]), y, 0)
