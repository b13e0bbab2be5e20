"""Reads an ONNX file without its weights, which become references to where they lie."""

import os
from collections.abc import Iterator
from typing import BinaryIO

from webnn_graph.ir.errors import InvalidGraph
from webnn_graph.ir.onnx.protobuf.tensor_import import IN_MODEL_FILE

# The fields, by number, through which a message can hold a tensor.
NESTED = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph"},
    "tensor": {},
}
PLAIN_BYTES = (4, 9, 10)  # a tensor's float_data, raw_data and double_data
EXTERNAL_DATA = 13
VARINT, LENGTH_DELIMITED = 0, 2
FIXED_LENGTHS = {1: 8, 5: 4}
LARGE = 1024
MAX_DEPTH = 100  # protobuf's own limit
CUT_SHORT = "it is cut short, or is not an ONNX model. Download it again."


def skim(file: BinaryIO) -> bytes:
    """The serialized model, with each large tensor's bytes left in the file."""
    return _skim(file, 0, file.seek(0, os.SEEK_END), "model", 0)


def _skim(file: BinaryIO, start: int, stop: int, kind: str, depth: int) -> bytes:
    if depth > MAX_DEPTH:
        raise InvalidGraph("its subgraphs are nested too deeply")
    parts: list[bytes] = []
    copied = start
    for number, header, payload, end in _large_fields(file, start, stop):
        if number in NESTED[kind]:
            slim = _field(number, _skim(file, payload, end, NESTED[kind][number], depth + 1))
        elif kind == "tensor" and number in PLAIN_BYTES:
            slim = _reference({IN_MODEL_FILE: "", "offset": payload, "length": end - payload})
        else:
            continue
        parts += _read(file, copied, header), slim
        copied = end
    return b"".join([*parts, _read(file, copied, stop)])


def _large_fields(file: BinaryIO, position: int, stop: int) -> Iterator[tuple[int, int, int, int]]:
    """Each one's number, and the offsets of its header, its payload and its end."""
    while position < stop:
        head = _read(file, position, position + 20)
        tag, used = _varint(head, 0)
        wire_type, length = tag & 7, 0
        if wire_type == LENGTH_DELIMITED:
            length, used = _varint(head, used)
        elif wire_type == VARINT:
            used = _varint(head, used)[1]
        elif wire_type in FIXED_LENGTHS:
            used += FIXED_LENGTHS[wire_type]
        if tag < 8 or wire_type not in (VARINT, LENGTH_DELIMITED, *FIXED_LENGTHS):
            raise InvalidGraph(f"it is not an ONNX model: byte {position} is not valid protobuf")
        end = position + used + length
        if end > stop:
            raise InvalidGraph(CUT_SHORT)
        if length > LARGE:
            yield tag >> 3, position, position + used, end
        position = end


def _read(file: BinaryIO, start: int, stop: int) -> bytes:
    file.seek(start)
    return file.read(stop - start)


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[position : position + 10]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, position + index + 1
    raise InvalidGraph(CUT_SHORT)


def _encoded(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _encoded(value >> 7)


def _field(number: int, payload: bytes) -> bytes:
    return _encoded(number << 3 | LENGTH_DELIMITED) + _encoded(len(payload)) + payload


def _reference(entries: dict[str, object]) -> bytes:
    return b"".join(
        _field(EXTERNAL_DATA, _field(1, key.encode()) + _field(2, str(value).encode()))
        for key, value in entries.items()
    )
