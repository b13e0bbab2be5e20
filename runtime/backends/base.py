"""What a back end is, and how it registers."""

from collections.abc import Callable

from webnn_graph.ir.graph import Graph
from webnn_graph.ir.registry import Registry
from webnn_graph.runtime.executable import Executable

Backend = Callable[[Graph], Executable]

BACKENDS: Registry[Backend] = Registry("back end", "webnn_graph.runtime.backends")
DEFAULT_BACKEND = "onnxruntime"


def register_backend(name: str) -> Callable[[Backend], Backend]:
    """Register a function that compiles a graph, under the name that `backend=` takes."""
    return lambda backend: BACKENDS.add(name, backend)
