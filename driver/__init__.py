"""A compiler from ONNX to WebNN."""

from typing import TYPE_CHECKING, Any

from webnn_graph.ir.errors import Error, Option
from webnn_graph.spelling import spell

if TYPE_CHECKING:
    from webnn_graph.api import convert, generate, load, run, verify

__all__ = ["Error", "convert", "generate", "load", "run", "verify"]

Option.spelling = spell


def __getattr__(name: str) -> Any:
    """Imports the compiler on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import webnn_graph.api

    return getattr(webnn_graph.api, name)
