"""From ONNX's tensor messages to lazy tensors."""

from __future__ import annotations

import math
import os
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

import numpy as np

from webnn_graph.ir.errors import InvalidGraph, Unsupported
from webnn_graph.ir.tensors import (
    MAX_COMPUTED_BYTES,
    ArrayTensor,
    FileTensor,
    Tensor,
    tensor_from_bytes,
)
from webnn_graph.ir.types import MAX_RANK, byte_length, numpy_type

if TYPE_CHECKING:
    from onnx import SparseTensorProto, TensorProto

ELEMENT_TYPES = {
    **{1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64"},
    **{9: "bool", 10: "float16", 11: "float64", 12: "uint32", 13: "uint64", 16: "bfloat16"},
    **{21: "uint4", 22: "int4"},
}
TYPED_FIELDS = {"float32": "float_data", "int64": "int64_data", "float64": "double_data"}
IN_MODEL_FILE = "in_model_file"  # the key by which skimming marks the bytes that it left in place


def element_type(code: int) -> str:
    """Our name for one of ONNX's data types."""
    if code not in ELEMENT_TYPES:
        import onnx

        kinds = {number: name for name, number in onnx.TensorProto.DataType.items()}
        raise Unsupported(
            f"WebNN has nothing like the data type {kinds.get(code, code)}. "
            "Export the model with 32- or 16-bit floats, or 8- or 4-bit integers."
        )
    return ELEMENT_TYPES[code]


def import_tensor(proto: TensorProto, model_path: Path | None) -> Tensor:
    """Data that lies in a file is checked to be there, and is not read."""
    dtype, shape = element_type(proto.data_type), tuple(proto.dims)
    if len(shape) > MAX_RANK or any(not 0 <= size < 2**32 for size in shape):
        raise InvalidGraph(f"tensor {proto.name!r} has the impossible shape {list(shape)}")
    length = byte_length(dtype, math.prod(shape))
    if proto.external_data:
        return FileTensor(dtype, shape, *_locate(proto, length, model_path))
    data = proto.raw_data or _typed_data(proto, dtype)
    _check_length(proto, len(data), length)
    return tensor_from_bytes(dtype, shape, data)


def import_sparse_tensor(proto: SparseTensorProto, model_path: Path | None) -> Tensor:
    values = import_tensor(proto.values, model_path)
    indices = import_tensor(proto.indices, model_path).array()
    if byte_length(values.dtype, math.prod(proto.dims)) > MAX_COMPUTED_BYTES:
        raise Unsupported(f"sparse tensor {proto.values.name!r} is too large to make dense")
    try:
        dense = np.zeros(proto.dims, numpy_type(values.dtype))
        flat = indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape)
        dense.flat[flat] = values.array()
    except (IndexError, TypeError, ValueError) as error:
        raise InvalidGraph(f"sparse tensor {proto.values.name!r} is malformed: {error}") from None
    return ArrayTensor(dense)


def _typed_data(proto: TensorProto, dtype: str) -> bytes:
    if dtype in TYPED_FIELDS:
        return np.array(getattr(proto, TYPED_FIELDS[dtype]), dtype).tobytes()
    # The other fields hold bit patterns, one element (or two 4-bit ones) in each entry.
    patterns = proto.uint64_data if dtype in ("uint32", "uint64") else proto.int32_data
    wide = np.array(patterns, np.uint64 if dtype == "uint64" else np.int64)
    return wide.astype(f"<u{byte_length(dtype, 1)}").tobytes()


def _check_length(proto: TensorProto, actual: int, needed: int) -> None:
    if actual != needed:
        raise InvalidGraph(
            f"tensor {proto.name!r} has {actual} bytes, but its shape {list(proto.dims)} "
            f"needs {needed}. Export or download the model again."
        )


def _locate(proto: TensorProto, length: int, model_path: Path | None) -> tuple[Path, int]:
    entries = {entry.key: entry.value for entry in proto.external_data}
    what = f"the data of tensor {proto.name!r}"
    if model_path is None:
        raise InvalidGraph(f"{what} is in an external file. Pass the model's path instead.")
    location = str(entries.get("location", ""))
    path = model_path if IN_MODEL_FILE in entries else _data_file(model_path, location, what)
    numbers = entries.get("offset", "0"), entries.get("length", str(length))
    if not all(x.isdecimal() and len(x) < 20 for x in numbers):
        raise InvalidGraph(f"{what} has the offset and length {numbers}, which are not sizes")
    offset, stated_length = map(int, numbers)
    _check_length(proto, stated_length, length)
    if (size := path.stat().st_size) < offset + length:
        raise InvalidGraph(
            f"{what} ends at byte {offset + length} of {path}, which has only {size}. "
            "Download that file again (with `git lfs pull`, if it is a Git LFS pointer)."
        )
    return path.absolute(), offset


def _data_file(model_path: Path, location: str, what: str) -> Path:
    relative = PureWindowsPath(location)  # knows both kinds of separator
    path = model_path.parent.joinpath(*relative.parts)
    # A download cache links the model and its data into one other folder.
    folders = model_path.parent.resolve(), model_path.resolve().parent
    is_plain = not relative.anchor and ".." not in relative.parts and "\0" not in location
    if not is_plain or not any(map(Path(os.path.realpath(path)).is_relative_to, folders)):
        raise InvalidGraph(f"{what} is at {location!r}, outside the model's folder. Move it there.")
    if not path.is_file():
        raise InvalidGraph(f"{what} is in {path}, which is missing. Put it beside the model.")
    return path
