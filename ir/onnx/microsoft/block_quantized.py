"""ONNX Runtime's operators on weights of 2, 4 or 8 bits that are quantized in blocks."""

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.constants import filled
from webnn_graph.ir.decompositions.quantization import dequantized, repeated
from webnn_graph.ir.errors import Unsupported, require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import MICROSOFT, rule
from webnn_graph.ir.onnx.standard.matrix import matmul
from webnn_graph.ir.packing import NibbleTensor, as_float, bytes_of, looked_up, unpacked
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import FOUR_BIT_TYPES, is_float

# What the 16 codes of bitsandbytes stand for, by `quant_type`: FP4, then NF4.
BNB4_LEVELS = [
    [sign * size / 12 for sign in (1, -1) for size in (0, 0.0625, 8, 12, 4, 6, 2, 3)],
    [
        *(-1, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.091050036, 0),
        *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1),
    ],
]


def check_bits(bits: int) -> None:
    """Refuses codes that do not fill their bytes evenly."""
    if bits not in (2, 4, 8):
        raise Unsupported(f"weights of {bits} bits are not supported. Quantize to 2, 4 or 8 bits.")


def in_rows(x: Value, rows: Size) -> Value:
    """`x` as a matrix with this many rows."""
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


def dequantized_rows(
    packed: Value,
    scales: Value,
    zeros: Value | None,
    bits: int,
    block_size: int,
    groups: Value | None = None,
) -> Value:
    """Dequantizes rows of whole blocks. `groups` names each column's block, if out of order."""
    blocks = scales.shape[1]
    codes = _stored_codes(packed, bits, blocks * block_size)
    if codes and not groups and not (zeros and is_float(zeros.dtype)):
        middle = filled(scales.shape, 2 ** (bits - 1), codes.dtype)
        if zero := _stored_codes(zeros, bits, blocks) if zeros else middle:
            return ops.dequantizeLinear(codes, scales, zero)
    numbers = as_float(codes) if codes else unpacked(packed, bits)
    return _scaled(numbers, scales, zeros, bits, 1, block_size, groups)


def _scaled(
    codes: Value,
    scales: Value,
    zeros: Value | None,
    bits: int,
    axis: int,
    block_size: int,
    groups: Value | None = None,
) -> Value:
    """Dequantizes codes that are floats already. The zero points are floats or packed bytes."""

    def spread(parameter: Value) -> Value:
        parameter = ops.cast(parameter, "float32")
        if groups:
            return ops.take(parameter, groups, axis)
        return repeated(parameter, axis, block_size, codes.shape[axis])

    if groups:
        codes = ops.narrow(codes, axis, 0, groups.count)
    if zeros and not is_float(zeros.dtype):
        zeros = ops.narrow(unpacked(zeros, bits), -1, 0, scales.shape[-1])
    zero = spread(zeros) if zeros else ops.constant(2 ** (bits - 1), "float32")
    return ops.cast(dequantized(codes, spread(scales), zero), scales.dtype)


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
    check_bits(bits)
    if weight_prepacked:
        raise Unsupported("its weights are laid out for one GPU. Export without weight_prepacked.")
    if b.is_empty:
        y = ops.full([*a.shape[:-1], N], 0, a.dtype)
    else:
        blocks = -(-K // block_size)
        packed = ops.reshape(b, [N, blocks * block_size * bits // 8])
        scales = ops.reshape(scales, [N, blocks])
        weights = dequantized_rows(
            packed, scales, zeros and in_rows(zeros, N), bits, block_size, g_idx
        )
        y = matmul(a, ops.transpose(ops.narrow(weights, 1, 0, K), [1, 0]))
    return y + bias if bias else y


@rule("MatMulBnb4", domain=MICROSOFT)
def matmul_bnb4(
    a: Value,
    b: Value,
    absmax: Value,
    *,
    K: int,
    N: int,
    block_size: int,
    quant_type: int,
    transB: int = 1,
    training_mode: int = 0,
) -> Value:
    """Blocks run over the flattened weights, and a byte's high half comes first."""
    if not transB:
        raise Unsupported("transB=0 is for training, and is not supported. Export for inference.")
    require(quant_type in (0, 1), f"there is no quant_type {quant_type}")
    require(block_size > 0 and block_size % 2 == 0, "block_size must be positive and even")
    levels = BNB4_LEVELS[quant_type]
    pairs = ops.constant([[high, low] for high in levels for low in levels], a.dtype)
    filled_up = ops.pad(ops.flatten(b), [0], [absmax.count * block_size // 2 - b.count])
    blocks = looked_up(in_rows(filled_up, absmax.count), pairs) * ops.along(absmax, 0, 2)
    weights = ops.reshape(ops.narrow(ops.flatten(blocks), 0, 0, N * K), [N, K])
    return matmul(a, ops.transpose(weights, [1, 0]))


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
    check_bits(bits)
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
    zero: Value | None
    if data.dtype in FOUR_BIT_TYPES:
        numbers = codes(data)
        zero = codes(zeros) if zeros else ops.full(rows(scales).shape, 0, "float32")
    else:
        numbers, zero = unpacked(rows(data), bits), zeros and rows(zeros)
    y = _scaled(numbers, rows(scales), zero, bits, along, block_size)
    y = ops.take(y, indices, axis) if axis == blocked else y
    is_inside = (indices >= -extent) & (indices < extent)
    trailing = [1] * (data.rank - axis - 1)
    return ops.where(ops.reshape(is_inside, [*indices.shape, *trailing]), y, 0)
