"""Reads ONNX models."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from webnn_graph.frontends.base import refuse_lfs_pointer, register_frontend
from webnn_graph.frontends.onnx.skimming import skim
from webnn_graph.ir.errors import Error, InvalidGraph, require
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.onnx.protobuf.importing import import_model
from webnn_graph.ir.onnx.protobuf.messages import messages


@register_frontend(".onnx")
def read_onnx(path: Path) -> Graph:
    """The model as a graph of `onnx.*` nodes. Its large tensors stay in their files."""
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

    with path.open("rb") as file:
        refuse_lfs_pointer(path, start := file.read(100))
        try:
            require(start, "the file is empty. Export or download the model again.")
            yield messages().ModelProto.FromString(skim(file))
        except DecodeError:
            raise InvalidGraph(f"{path}: it is damaged, or is not an ONNX model") from None
        except Error as error:
            error.add_context(path)
            raise
