"""The fast back ends: ONNX Runtime's CPU and Core ML providers, through the ONNX emitter."""

from webnn_graph.ir.graph import Graph
from webnn_graph.runtime.backends.base import register_backend
from webnn_graph.runtime.executable import CORE_ML, CPU, Executable


@register_backend("onnxruntime")
def on_cpu(graph: Graph) -> Executable:
    """Compile for the CPU."""
    from webnn_graph.runtime.sessions import GraphSession

    return GraphSession(graph, CPU)


@register_backend("coreml")
def on_core_ml(graph: Graph) -> Executable:
    """Compile for Core ML, which needs macOS."""
    from webnn_graph.runtime.sessions import GraphSession

    return GraphSession(graph, CORE_ML)
