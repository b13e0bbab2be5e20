"""The ONNX emitter, for IR from any stage. Its modules import onnx, and so load only on use."""

from webnn_graph.emitters.base import Output, register_emitter
from webnn_graph.ir.graph import Graph


@register_emitter(".onnx")
def emit_onnx(graph: Graph, output: Output) -> None:
    """Write the graph as an ONNX model with the original model's input and output types."""
    from webnn_graph.emitters.onnx.model import build_model
    from webnn_graph.emitters.onnx.saving import save_model

    save_model(build_model(graph, graph.original_types), output.path, output.files)
