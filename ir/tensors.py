"""The contents of constants. Bytes stay in their file, and results uncomputed, until read."""

from __future__ import annotations

import copy
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from webnn_graph.ir.errors import Error, Unsupported
from webnn_graph.ir.types import FOUR_BIT_TYPES, Array, byte_length, numpy_type, type_name

BLOCK = 1 << 19  # elements that streaming holds at a time
COPIED_BYTES = 1 << 20  # at a time, from file to file
CACHED_BYTES = 1 << 20
WHOLE_BYTES = 1 << 25  # the most that folding holds of one tensor, by default
MAX_COMPUTED_BYTES = 1 << 31
MAX_PARTLY_READ = 4  # large results that are kept for the rest of their runs to be read


class Tensor(ABC):
    """What a constant holds. Its type and shape are known without reading an element."""

    is_symbolic = False  # whether some elements are sizes, in an array of objects
    depth = 0  # how many pending computations stand between this and stored data
    peak_bytes = 0  # the largest of their results

    def __init__(self, dtype: str, shape: Sequence[int]) -> None:
        self.dtype, self.shape = dtype, tuple(shape)
        self.count = math.prod(shape)

    @property
    def nbytes(self) -> int:
        """The room that it takes in a file."""
        return byte_length(self.dtype, self.count)

    @property
    def source_bytes(self) -> int:
        """The size of the stored data that this derives from."""
        return self.nbytes

    @abstractmethod
    def elements(self, start: int, stop: int) -> Array:
        """A flat run of elements. Do not write to it."""

    def array(self) -> Array:
        """All elements, read-only. To change a constant, replace it with a new one."""
        return _read_only(self.elements(0, self.count).reshape(self.shape))

    def blocks(self) -> Iterator[Array]:
        """All elements in flat runs, in bounded memory."""
        for start in range(0, self.count, BLOCK):
            yield self.elements(start, min(start + BLOCK, self.count))

    def byte_blocks(self) -> Iterator[memoryview]:
        """The bytes as files hold them."""
        for block in self.blocks():
            packed = pack_nibbles(block) if self.dtype in FOUR_BIT_TYPES else block
            yield np.ascontiguousarray(packed).view(np.uint8).data

    def reshaped(self, shape: Sequence[int]) -> Tensor:
        """The same elements in another shape."""
        view = copy.copy(self)
        view.shape = tuple(shape)
        return view

    def astype(self, dtype: str) -> Tensor:
        """The elements in another data type, converted as they are read."""
        return DerivedTensor(
            dtype, self.shape, lambda *run: self.elements(*run).astype(numpy_type(dtype))
        )

    def rows(self, start: int, stop: int) -> Tensor:
        """A slice of the first axis."""
        skipped = start * math.prod(self.shape[1:])
        return DerivedTensor(
            self.dtype,
            (stop - start, *self.shape[1:]),
            lambda first, last: self.elements(skipped + first, skipped + last),
        )


def _read_only(array: Array) -> Array:
    """A write would be lost, or would reach every graph that shares the tensor."""
    view = array.view()
    view.flags.writeable = False
    return view


class ArrayTensor(Tensor):
    """Elements in memory. An array of objects holds sizes, and needs its `dtype` given."""

    def __init__(self, array: Array, dtype: str | None = None) -> None:
        self.dtype = dtype or type_name(array.dtype)
        self.shape, self.count, self._array = array.shape, array.size, _read_only(array)
        self.is_symbolic = array.dtype.hasobject

    def elements(self, start: int, stop: int) -> Array:
        return self._array.reshape(-1)[start:stop]

    def array(self) -> Array:
        return self._array

    def reshaped(self, shape: Sequence[int]) -> Tensor:
        return ArrayTensor(self._array.reshape(shape), self.dtype)

    def astype(self, dtype: str) -> Tensor:
        return ArrayTensor(self._array, dtype) if self.is_symbolic else super().astype(dtype)


class FileTensor(Tensor):
    """Little-endian elements at an offset in a file, as that file is now.

    The file is open only during a read, so it can be replaced or deleted. Reading then fails.
    """

    def __init__(self, dtype: str, shape: Sequence[int], path: Path, offset: int) -> None:
        super().__init__(dtype, shape)
        self.path, self.offset = path.absolute(), offset
        self._version = None
        with suppress(OSError):  # a dump names a file that is yet to appear
            self._version = _version(path.stat())

    def part(self, dtype: str, shape: Sequence[int], skipped_bytes: int = 0) -> FileTensor:
        """Another tensor among these bytes."""
        part = copy.copy(self)
        Tensor.__init__(part, dtype, shape)
        part.offset += skipped_bytes
        return part

    def elements(self, start: int, stop: int) -> Array:
        if self.dtype in FOUR_BIT_TYPES:
            nibbles = unpack_nibbles(self._read(start // 2, (stop + 1) // 2), self.dtype)
            return nibbles[start % 2 :][: stop - start]
        dtype = numpy_type(self.dtype)
        return self._read(start * dtype.itemsize, stop * dtype.itemsize).view(dtype)

    def rows(self, start: int, stop: int) -> Tensor:
        if self.dtype in FOUR_BIT_TYPES:
            return super().rows(start, stop)
        skipped = byte_length(self.dtype, start * math.prod(self.shape[1:]))
        return self.part(self.dtype, (stop - start, *self.shape[1:]), skipped)

    def byte_blocks(self) -> Iterator[memoryview]:
        for start in range(0, self.nbytes, COPIED_BYTES):
            yield self._read(start, min(start + COPIED_BYTES, self.nbytes)).data

    def _read(self, start: int, stop: int) -> Array:
        data = np.empty(stop - start, np.uint8)
        try:
            with self.path.open("rb") as file:
                file.seek(self.offset + start)
                length = file.readinto(data.data)
                version = _version(os.fstat(file.fileno()))
        except OSError as error:
            raise Error(
                f"{self.path} holds the graph's weights, but cannot be read: {error.strerror}. "
                "Restore it, and load or convert the graph again."
            ) from error
        if version != self._version:
            raise Error(
                f"{self.path} has changed since the graph was read, and holds its weights. "
                "Load or convert the graph again."
            )
        if length != data.size:
            raise Error(f"{self.path} ends in the middle of a tensor. Restore the whole file.")
        return data


def _version(status: os.stat_result) -> tuple[int, ...]:
    """Changes when a file is replaced or written to."""
    return status.st_ino, status.st_size, status.st_mtime_ns


class DerivedTensor(Tensor):
    """Elements that `read(start, stop)` makes run by run, so that they can be streamed."""

    def __init__(self, dtype: str, shape: Sequence[int], read: Callable[[int, int], Array]) -> None:
        super().__init__(dtype, shape)
        self._read = read

    def elements(self, start: int, stop: int) -> Array:
        return self._read(start, stop)


class ComputedTensor(Tensor):
    """The result of an operator on `sources`, computed whole when it is read.

    A small result is kept. A large one is kept until its last run has been read, so that streaming
    it, through any view, computes it once and does not leave it in memory.
    """

    def __init__(
        self,
        dtype: str,
        shape: Sequence[int],
        compute: Callable[[], Array],
        sources: Sequence[Tensor],
    ) -> None:
        super().__init__(dtype, shape)
        self._result = _Result(compute)  # shared with reshaped copies
        self.depth = 1 + max((x.depth for x in sources), default=0)
        self.peak_bytes = max([self.nbytes, *(x.peak_bytes for x in sources)])
        self._source_bytes = min(self.nbytes, sum(x.source_bytes for x in sources))

    @property
    def source_bytes(self) -> int:
        return self._source_bytes

    def elements(self, start: int, stop: int) -> Array:
        if self.nbytes > MAX_COMPUTED_BYTES:
            raise Unsupported(f"a constant of {self.nbytes} bytes is too large to compute")
        whole = self._result.whole
        if whole is None:
            whole = self._result.compute().reshape(-1)
        if self.nbytes <= CACHED_BYTES:
            self._result.whole = whole
        elif stop < self.count:
            self._result.keep_for_now(whole)
        else:
            self._result.forget()
        return whole[start:stop]

    def blocks(self) -> Iterator[Array]:
        return ArrayTensor(self.array()).blocks()


class _Result:
    # The least recently read first. Their number is bounded, as some are never read to the end.
    _partly_read: ClassVar[WeakKeyDictionary[_Result, None]] = WeakKeyDictionary()

    def __init__(self, compute: Callable[[], Array]) -> None:
        self.compute = compute
        self.whole: Array | None = None

    def keep_for_now(self, whole: Array) -> None:
        self.forget()
        self.whole, self._partly_read[self] = whole, None
        for result in list(self._partly_read)[:-MAX_PARTLY_READ]:
            result.forget()

    def forget(self) -> None:
        self.whole = None
        self._partly_read.pop(self, None)


def pack_nibbles(values: Array) -> Array:
    """Two 4-bit elements per byte, the low nibble first."""
    nibbles = np.pad(values.reshape(-1).view(np.uint8) & 15, (0, values.size % 2))
    return np.asarray(nibbles[::2] | nibbles[1::2] << 4)


def unpack_nibbles(packed: Array, dtype: str) -> Array:
    """The inverse of `pack_nibbles`, as a vector of two elements for each byte."""
    nibbles: Array = np.stack([packed & 15, packed >> 4], axis=-1).reshape(-1)
    return nibbles.view(numpy_type(dtype))


def tensor_from_bytes(dtype: str, shape: Sequence[int], data: bytes) -> Tensor:
    """A tensor of bytes as files hold them. The caller has checked their number."""
    if dtype in FOUR_BIT_TYPES:
        flat = unpack_nibbles(np.frombuffer(data, np.uint8), dtype)[: math.prod(shape)]
    else:
        flat = np.frombuffer(data, numpy_type(dtype))
    return ArrayTensor(flat.reshape(shape), dtype)
