"""The contents of a file's constants."""

import math
from collections.abc import Sequence

import numpy as np

from webnn_graph.ir.errors import require
from webnn_graph.ir.formats.document import BytesInit, ScalarInit
from webnn_graph.ir.tensors import (
    ArrayTensor,
    ComputedTensor,
    DerivedTensor,
    FileTensor,
    Tensor,
    tensor_from_bytes,
)
from webnn_graph.ir.types import FOUR_BIT_TYPES, byte_length, is_float, numpy_type, value_range


def inline_tensor(dtype: str, shape: Sequence[int], init: ScalarInit | BytesInit) -> Tensor:
    """The content of a `@scalar` or `@bytes` constant. No bytes mean zeros."""
    if init["kind"] == "scalar":
        return _filled(dtype, shape, init["value"])
    data = init["bytes"]
    return stored_tensor(dtype, shape, data) if data.count else _filled(dtype, shape, 0)


def stored_tensor(dtype: str, shape: Sequence[int], data: Tensor) -> Tensor:
    """The tensor whose bytes are the elements of `data`. A file's stay in the file."""
    count = math.prod(shape)
    length = byte_length(dtype, count)
    if dtype in FOUR_BIT_TYPES and data.count == count != length:  # older tools do not pack
        return DerivedTensor(
            dtype, shape, lambda *run: (data.elements(*run) & 15).view(numpy_type(dtype))
        )
    require(data.count == length, f"{dtype}{list(shape)} takes {length} bytes, not {data.count}")
    if isinstance(data, FileTensor):
        return data.part(dtype, shape)
    if isinstance(data, ArrayTensor):
        return tensor_from_bytes(dtype, shape, data.array().tobytes())
    return DerivedTensor(dtype, shape, data.elements)


def _filled(dtype: str, shape: Sequence[int], value: float) -> Tensor:
    least, most = (-1e308, 1e308) if is_float(dtype) else value_range(dtype)
    fits = least <= value <= most and (is_float(dtype) or value == int(value))
    require(fits, f"{dtype} cannot hold {value}")
    with np.errstate(over="ignore"):
        element = np.array(float(value) if is_float(dtype) else int(value), numpy_type(dtype))
    if math.prod(shape) <= 1:
        return ArrayTensor(np.full(shape, element))
    return ComputedTensor(dtype, shape, lambda: np.full(shape, element), [ArrayTensor(element)])
