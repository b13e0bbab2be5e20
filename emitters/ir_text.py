"""Writes the printed IR. Large constants that no file holds yet go to NAME.ir.weights."""

from contextlib import closing

from webnn_graph.emitters.base import Output, register_emitter
from webnn_graph.ir.formats.printer import print_graph
from webnn_graph.ir.formats.spill import Spill
from webnn_graph.ir.graph import Graph


@register_emitter(".ir")
def emit_ir(graph: Graph, output: Output) -> None:
    """Write the graph as text that the `.ir` frontend reads back."""
    side_file = output.path.with_name(f"{output.path.name}.weights")
    with closing(Spill(side_file, output.files.open)) as spill:
        text = print_graph(graph, None if output.inline_weights else spill)
    output.files.write_text(output.path, text)
