"""The ONNX rules by operator. It stands outside `ir/onnx`, as patterns check spelling by it."""

from collections.abc import Callable, Sequence

from webnn_graph.ir.graph import Value
from webnn_graph.ir.registry import Registry

Rule = Callable[..., Value | Sequence[Value]]
RULES: Registry[Rule] = Registry(
    "ONNX operator",
    "webnn_graph.ir.onnx.standard",
    "webnn_graph.ir.onnx.microsoft",
    likely=("elementwise", "shapes", "matrix", "indexing", "slicing", "reduction", "normalization"),
    extensible=True,
)
