"""Reads ONNX models."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from webnn_graph.frontends.base import register_frontend
from webnn_graph.frontends.onnx.skimming import skim
from webnn_graph.ir.errors import Error, InvalidGraph
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.onnx.protobuf.importing import import_model
from webnn_graph.ir.onnx.protobuf.messages import messages

LFS_POINTER = b"version https://git-lfs"


@register_frontend(".onnx")
def read_onnx(path: Path) -> Graph:
    with _skimmed(path) as proto:
        return import_model(proto, path)


def external_files(path: Path) -> list[str]:
    """Where the model says that its external data lie, from its folder. They need not exist."""
    locations = set()
    with _skimmed(path) as proto:
        pending = [proto]
        while pending:
            message = pending.pop()
            entries = getattr(message, "external_data", ())
            locations |= {x.value for x in entries if x.key == "location"}
            for field, value in message.ListFields():
                if field.message_type:
                    pending += [value] if hasattr(value, "ListFields") else value
    return sorted(locations)


@contextmanager
def _skimmed(path: Path) -> Iterator[Any]:
    """The model without its large tensors. The block's refusals name the file."""
    from google.protobuf.message import DecodeError

    try:
        with path.open("rb") as file:
            head = file.read(len(LFS_POINTER))
            if not head:
                raise InvalidGraph("the file is empty. Export or download the model again.")
            if head == LFS_POINTER:
                raise InvalidGraph("it is a Git LFS pointer. Fetch the model with `git lfs pull`.")
            proto = messages().ModelProto.FromString(skim(file))
        yield proto
    except DecodeError:
        raise InvalidGraph(f"{path}: it is damaged, or is not an ONNX model") from None
    except Error as error:
        error.add_context(path)
        raise
