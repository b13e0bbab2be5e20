"""A side file for the constants of IR dumps that no other file holds."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO
from weakref import WeakKeyDictionary

from webnn_graph.ir.tensors import FileTensor, Tensor


class Spill:
    """A `Store` for `print_graph` that writes each tensor once, however many dumps show it."""

    def __init__(self, path: Path, open_file: Callable[[Path], BinaryIO]) -> None:
        self._path, self._open_file = path, open_file
        self._file: BinaryIO | None = None  # opened by the first tensor
        self._places: WeakKeyDictionary[Tensor, FileTensor] = WeakKeyDictionary()

    def __call__(self, tensor: Tensor) -> FileTensor:
        if tensor not in self._places:
            self._file = self._file or self._open_file(self._path)
            offset = self._file.tell()
            self._file.writelines(tensor.byte_blocks())
            self._file.flush()
            self._places[tensor] = FileTensor(tensor.dtype, tensor.shape, self._path, offset)
        return self._places[tensor]

    def close(self) -> None:
        """Close the side file, if a tensor has opened it."""
        if self._file:
            self._file.close()
        self._file = None
