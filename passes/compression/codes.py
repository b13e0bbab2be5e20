"""Turns weights into 8-bit or 4-bit codes, a band of rows at a time."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.tensors import ArrayTensor, Tensor
from webnn_graph.ir.types import Array, numpy_type

BAND = 1 << 17  # elements at a time, which stay in the processor's cache
INT8_PEAK = 127


class Quantized(NamedTuple):
    """The operands of a weight's `dequantizeLinear`."""

    codes: Tensor
    scales: Array
    zeros: Array

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + self.scales.nbytes + ArrayTensor(self.zeros).nbytes

    def dequantized(self, name: str) -> Value:
        """Build the `dequantizeLinear`."""
        return ops.dequantizeLinear(
            Value.holding(self.codes, name), ops.constant(self.scales), ops.constant(self.zeros)
        )


class Blocks:
    """A weight cut into blocks of one shape, each of which gets a scale."""

    def __init__(self, weight: Tensor, block: Sequence[int]) -> None:
        self.weight, self.block = weight, tuple(block)
        self.counts = tuple(size // span for size, span in zip(weight.shape, block, strict=True))
        self.row = math.prod(weight.shape[1:])
        # A band holds whole blocks, unless they span all rows. Its 4-bit codes fill whole bytes.
        self.unit = 1 if self.counts[0] == 1 else self.block[0]
        step = self.unit if self.unit * self.row % 2 == 0 else 2 * self.unit
        self.height = max(BAND // (step * self.row), 1) * step

    def spans(self) -> Iterator[tuple[int, int]]:
        """The first row of each band, and the one after its last."""
        rows = self.weight.shape[0]
        return ((start, min(start + self.height, rows)) for start in range(0, rows, self.height))

    def band(self, start: int, stop: int) -> Array:
        """Rows in float32, with each axis split in two: the block, and the place in the block."""
        data = self.weight.elements(start * self.row, stop * self.row)
        first = (1, -1) if self.counts[0] == 1 else (-1, self.block[0])
        rest = [size for pair in zip(self.counts[1:], self.block[1:], strict=True) for size in pair]
        return data.astype(np.float32, copy=False).reshape(*first, *rest)

    def beside_band(self, parameter: Array, start: int, stop: int) -> Array:
        """A number for each block, ready to broadcast against the band."""
        if self.counts[0] > 1:
            parameter = parameter[start // self.unit : stop // self.unit]
        return parameter.reshape([size for count in parameter.shape for size in (count, 1)])

    def extremes(self) -> tuple[Array, Array]:
        """Each block's least and greatest element, counting 0 as one. NaN spreads."""
        least, most = np.zeros((2, *self.counts), np.float32)
        within = tuple(range(1, 2 * len(self.block), 2))
        for start, stop in self.spans():
            band = self.band(start, stop)
            for combine, found in (np.minimum, least), (np.maximum, most):
                own = self.beside_band(found, start, stop)
                combine(own, combine.reduce(band, within, keepdims=True), out=own)
        return least, most


class _Codes(Tensor):
    """Computed as they are read, so that no weight is ever whole in memory."""

    def __init__(self, blocks: Blocks, scales: Array, zeros: Array) -> None:
        super().__init__(zeros.dtype.name, blocks.weight.shape)
        self._blocks, self._scales, self._zeros = blocks, scales, zeros

    def elements(self, start: int, stop: int) -> Array:
        unit, row = self._blocks.unit, self._blocks.row
        first, last = start // (unit * row) * unit, -(-stop // (unit * row)) * unit
        return self._of_rows(first, last)[start - first * row : stop - first * row]

    def blocks(self) -> Iterator[Array]:
        return (self._of_rows(*span) for span in self._blocks.spans())

    def _of_rows(self, start: int, stop: int) -> Array:
        beside = self._blocks.beside_band
        steps = self._blocks.band(start, stop) / beside(self._scales, start, stop)
        np.rint(steps, out=steps)
        codes: Array = steps.astype(np.int8)
        if self.dtype == "int4":
            codes += beside(self._zeros, start, stop).astype(np.int8)
            codes = np.clip(codes, -8, 7).view(np.uint8) & np.uint8(15)
        return codes.reshape(-1).view(numpy_type(self.dtype))


def in_int8(weight: Tensor, axis: int) -> Quantized:
    """Symmetric codes, with a scale for each position of `axis`."""
    blocks = Blocks(weight, [1 if i == axis else size for i, size in enumerate(weight.shape)])
    least, most = blocks.extremes()
    scales = _usable(np.maximum(-least, most) / INT8_PEAK, weight.dtype)
    zeros = np.zeros(scales.shape, np.int8)
    return Quantized(_Codes(blocks, scales, zeros), scales, zeros)


def in_int4(weight: Tensor, axis: int, block_size: int) -> Quantized:
    """Codes with a scale and a zero point for each run of `block_size` along `axis`."""
    blocks = Blocks(weight, [block_size if i == axis else 1 for i in range(len(weight.shape))])
    least, most = blocks.extremes()
    scales = _usable(most / 15 - least / 15, weight.dtype)
    with np.errstate(invalid="ignore"):  # the caller finds such weights by their scales
        zeros = (np.rint(-least / scales) - 8).astype(np.int8).astype(numpy_type("int4"))
    return Quantized(_Codes(blocks, scales, zeros), scales, zeros)


def _usable(scales: Array, dtype: str) -> Array:
    """Scales in the weight's type: never 0, and rounded up so that every code stays in range."""
    narrow = np.maximum(scales, np.finfo("float32").tiny).astype(dtype)
    usable = np.where(narrow < scales, np.nextafter(narrow, narrow.dtype.type("inf")), narrow)
    return np.where(usable == 0, 1, usable)
