"""What a frontend is, and how it registers."""

from collections.abc import Callable
from pathlib import Path

from webnn_graph.ir.graph import Graph
from webnn_graph.ir.registry import Registry

Frontend = Callable[[Path], Graph]

FRONTENDS: Registry[Frontend] = Registry(
    "input suffix", "webnn_graph.frontends", likely=["onnx"], extensible=True
)


def register_frontend(suffix: str) -> Callable[[Frontend], Frontend]:
    """Register the reader of files that end in `suffix`, such as ".onnx"."""
    return lambda read: FRONTENDS.add(suffix, read)
