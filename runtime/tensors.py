"""Tensors whose storage outlives a dispatch, and whose shape can change without moving it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from webnn_graph.ir.errors import suggestion
from webnn_graph.ir.types import WEBNN_TYPES, Array, numpy_type
from webnn_graph.runtime import errors
from webnn_graph.runtime.contracts import element_count


class MLTensorDescriptor(NamedTuple):
    """A tensor's type and first shape, and whether callers may read and write it."""

    data_type: str
    shape: Sequence[int]
    readable: bool = False
    writable: bool = False


class MLTensor:
    """Flat storage, of which the active shape uses the start. `MLContext` makes and changes it."""

    def __init__(self, descriptor: MLTensorDescriptor) -> None:
        self.data_type, shape, self.readable, self.writable = descriptor
        if self.data_type not in WEBNN_TYPES:
            hint = suggestion(str(self.data_type), WEBNN_TYPES)
            raise errors.TensorError(f"{self.data_type!r} is not a WebNN data type.{hint}")
        self.storage = self._allocated(element_count(shape))
        self.active = self.storage.reshape(shape)

    @property
    def shape(self) -> tuple[int, ...]:
        """The active shape."""
        return self.active.shape

    @property
    def capacity(self) -> int:
        """How many elements it can hold without allocating."""
        return self.storage.size

    def reserve(self, max_shape: Sequence[int]) -> None:
        """Swap in zeroed storage for `max_shape`."""
        count = element_count(max_shape)
        if count < self.active.size:
            raise errors.TensorCapacityError(
                f"a capacity of {list(max_shape)} is {count} elements, "
                f"but the active shape {list(self.shape)} has {self.active.size}"
            )
        self.storage = self._allocated(count)
        self.resize(self.shape)

    def resize(self, shape: Sequence[int]) -> None:
        """Set the active shape, and grow the storage if it is too small."""
        count = element_count(shape)
        if count > self.capacity:
            # Doubling keeps a tensor that grows step by step from being copied at every step.
            grown = self._allocated(max(count, 2 * self.capacity))
            grown[: self.capacity] = self.storage
            self.storage = grown
        self.active = self.storage[:count].reshape(shape)

    def _allocated(self, count: int) -> Array:
        try:
            return np.zeros(count, numpy_type(self.data_type))
        except (MemoryError, ValueError):
            raise errors.TensorCapacityError(
                f"there is no room for {count} elements of {self.data_type}"
            ) from None

    def __repr__(self) -> str:
        return f"MLTensor({self.data_type}{list(self.shape)})"
