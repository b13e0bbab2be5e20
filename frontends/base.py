"""What a frontend is, and how it registers."""

from collections.abc import Callable
from pathlib import Path

from webnn_graph.ir.errors import InvalidGraph
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.registry import Registry

Frontend = Callable[[Path], Graph]

FRONTENDS: Registry[Frontend] = Registry(
    "input suffix", "webnn_graph.frontends", likely=["onnx"], extensible=True
)


def register_frontend(suffix: str) -> Callable[[Frontend], Frontend]:
    """Register the reader of files that end in `suffix`, such as ".onnx"."""
    return lambda read: FRONTENDS.add(suffix, read)


def refuse_lfs_pointer(path: Path, start: bytes) -> None:
    """Refuse the file that begins with `start` if Git has left it in the place of a large one."""
    if start.startswith(b"version https://git-lfs"):
        raise InvalidGraph(f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull`.")
