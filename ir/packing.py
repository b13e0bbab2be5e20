"""Codes narrower than a byte, the lowest bits first: views of stored ones, and their unpacking."""

from collections.abc import Iterator, Sequence

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.tensors import DerivedTensor, Tensor, pack_nibbles, unpack_nibbles
from webnn_graph.ir.types import Array

SIGN_BITS = np.uint8(0x88)  # flipping them subtracts 8 from both halves of a byte


class NibbleTensor(Tensor):
    """The halves of a uint8 tensor's bytes. Writing it copies them without unpacking."""

    def __init__(self, dtype: str, shape: Sequence[int], packed: Tensor) -> None:
        super().__init__(dtype, shape)
        self.packed = packed

    def elements(self, start: int, stop: int) -> Array:
        nibbles = unpack_nibbles(self.packed.elements(start // 2, (stop + 1) // 2), self.dtype)
        return nibbles[start % 2 :][: stop - start]

    def byte_blocks(self) -> Iterator[memoryview]:
        return self.packed.byte_blocks()


def bytes_of(nibbles: Tensor) -> Tensor:
    """The uint8 vector that stores a 4-bit tensor."""
    if isinstance(nibbles, NibbleTensor):
        return nibbles.packed.reshaped([nibbles.nbytes])

    def read(start: int, stop: int) -> Array:
        return pack_nibbles(nibbles.elements(2 * start, min(2 * stop, nibbles.count)))

    return DerivedTensor("uint8", [nibbles.nbytes], read)


def as_float(codes: Value, dtype: str = "float32") -> Value:
    """Integers of any width as numbers. Unlike a cast, it marks weights as quantized."""
    ones = [1] * codes.rank
    scale, zero = ops.constant(1, dtype), ops.constant(0, codes.dtype)
    return ops.dequantizeLinear(codes, ops.reshape(scale, ones), ops.reshape(zero, ones))


def unpacked(packed: Value, bits: int, signed: bool = False, dtype: str = "float32") -> Value:
    """The codes in the bytes along the last axis, looked up in a table of all bytes."""
    codes = (np.arange(256)[:, None] >> np.arange(0, 8, bits)) % 2**bits
    is_negative = signed & (codes >= 2 ** (bits - 1))
    return looked_up(packed, ops.constant(codes - is_negative * 2**bits, dtype))


def looked_up(packed: Value, table: Value) -> Value:
    """Each byte along the last axis, replaced by its row of the table."""
    return ops.flatten(ops.take(table, ops.cast(packed, "int32")), -2)
