"""The ONNX emitter, for IR from any stage. Its modules import onnx, and so load only on use."""

from webnn_graph.emitters.base import Output, register_emitter
from webnn_graph.ir.errors import Remedy, Unsupported
from webnn_graph.ir.graph import Graph


@register_emitter(".onnx")
def emit_onnx(graph: Graph, output: Output) -> None:
    """Write the graph as an ONNX model with the original model's input and output types."""
    from webnn_graph.emitters.onnx.model import build_model
    from webnn_graph.emitters.onnx.saving import save_model

    if steps := [node for node in graph if node.is_host_step]:
        remedy = Remedy("Write a .js module, or .webnn or .json files.")
        raise Unsupported("An ONNX file cannot hold host steps.", remedy, nodes=steps)
    save_model(build_model(graph, graph.original_types), output.path, output.files)
