"""What an emitter is, and how it registers."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from webnn_graph.emitters.staging import Staging
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.registry import Registry
from webnn_graph.ir.target import Target


class Output(NamedTuple):
    """Where a graph goes. Write through `files`, so that all of it appears or none."""

    path: Path
    weights: Path
    manifest: Path
    inline_weights: bool
    target: Target
    files: Staging
    shard_bytes: int | None = None  # the most that one file of a module's weights may hold
    fallback: bool = False  # whether a module also gets its graphs as ONNX


Emit = Callable[[Graph, Output], None]


class Emitter(NamedTuple):
    """A writer, and the target that its files are for unless the user names another."""

    emit: Emit
    default_target: str


EMITTERS: Registry[Emitter] = Registry(
    "output suffix", "webnn_graph.emitters", likely=["webnn"], extensible=True
)


def register_emitter(suffix: str, default_target: str = "webnn") -> Callable[[Emit], Emit]:
    """Register the writer of files that end in `suffix`, such as ".webnn"."""
    return lambda emit: EMITTERS.add(suffix, Emitter(emit, default_target)).emit
