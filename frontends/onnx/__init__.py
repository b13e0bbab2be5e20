"""Reads ONNX models."""

from pathlib import Path

from webnn_graph.frontends.base import register_frontend
from webnn_graph.frontends.onnx.skimming import skim
from webnn_graph.ir.errors import Error, InvalidGraph
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.onnx.protobuf.importing import import_model
from webnn_graph.ir.onnx.protobuf.messages import messages

LFS_POINTER = b"version https://git-lfs"


@register_frontend(".onnx")
def read_onnx(path: Path) -> Graph:
    from google.protobuf.message import DecodeError

    try:
        with path.open("rb") as file:
            head = file.read(len(LFS_POINTER))
            if not head:
                raise InvalidGraph("the file is empty. Export or download the model again.")
            if head == LFS_POINTER:
                raise InvalidGraph("it is a Git LFS pointer. Fetch the model with `git lfs pull`.")
            proto = messages().ModelProto.FromString(skim(file))
        return import_model(proto, path)
    except DecodeError:
        raise InvalidGraph(f"{path}: it is damaged, or is not an ONNX model") from None
    except Error as error:
        error.add_context(path)
        raise
