"""Writes an ONNX model, streaming its weights into it or, if they are too large, beside it."""

from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import onnx

from webnn_graph.emitters.onnx.model import Model
from webnn_graph.emitters.staging import Staging
from webnn_graph.ir.onnx.protobuf.exporting import tensor_header
from webnn_graph.ir.tensors import Tensor

MAX_PROTOBUF_BYTES = 2**31 - 1
ALIGNMENT = 64


def save_model(model: Model, path: Path, files: Staging) -> None:
    """Write a model as one file or, beyond protobuf's limit, with its weights in a second."""
    proto, weights = model
    heads = {name: _initializer_head(name, x) for name, x in weights.items()}
    weight_bytes = sum(len(heads[name]) + x.nbytes for name, x in weights.items())
    if proto.ByteSize() + weight_bytes > MAX_PROTOBUF_BYTES:
        data_path = path.with_name(f"{path.name}.data")
        with files.open(data_path) as file:
            proto.graph.initializer.extend(_write_external(weights, file, data_path.name))
        weights, weight_bytes = {}, 0
    graph = proto.graph.SerializeToString()
    proto.ClearField("graph")
    with files.open(path) as file:
        file.write(proto.SerializeToString())
        file.write(_field_head(onnx.ModelProto.GRAPH_FIELD_NUMBER, len(graph) + weight_bytes))
        file.write(graph)
        for name, tensor in weights.items():
            file.write(heads[name])
            file.writelines(tensor.byte_blocks())


def external_tensor(name: str, tensor: Tensor, location: str, offset: int) -> onnx.TensorProto:
    """An initializer that points into another file."""
    proto = tensor_header(tensor, name)
    proto.data_location = onnx.TensorProto.EXTERNAL
    for key, value in ("location", location), ("offset", offset), ("length", tensor.nbytes):
        proto.external_data.add(key=key, value=str(value))
    return proto


def _write_external(
    weights: Mapping[str, Tensor], file: BinaryIO, location: str
) -> list[onnx.TensorProto]:
    references = []
    for name, tensor in weights.items():
        file.write(bytes(-file.tell() % ALIGNMENT))
        references.append(external_tensor(name, tensor, location, file.tell()))
        file.writelines(tensor.byte_blocks())
    return references


def _initializer_head(name: str, tensor: Tensor) -> bytes:
    """An `initializer` field of a graph, up to where the bytes of its data begin."""
    head = tensor_header(tensor, name).SerializeToString()
    head += _field_head(onnx.TensorProto.RAW_DATA_FIELD_NUMBER, tensor.nbytes)
    return _field_head(onnx.GraphProto.INITIALIZER_FIELD_NUMBER, len(head) + tensor.nbytes) + head


def _field_head(number: int, length: int) -> bytes:
    """The tag and the length of a length-delimited protobuf field."""
    head = [number << 3 | 2]
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes([*head, length])
