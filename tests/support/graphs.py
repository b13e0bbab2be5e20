"""Small WebNN graphs, built from a function over `ops`."""

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.types import TensorType


def graph_of(build, **inputs):
    """Each input is a data type and a shape. The outputs are `y`, or the keys of a mapping."""
    graph = Graph()
    graph.inputs = [Value(TensorType(t, tuple(shape)), name) for name, (t, shape) in inputs.items()]
    with Builder(graph.end):
        results = build(*graph.inputs)
    if isinstance(results, list):
        results = {f"y{i}": x for i, x in enumerate(results)}
    graph.set_outputs(results if isinstance(results, dict) else {"y": results})
    return graph


def operators_of(graph):
    return [node.op.removeprefix("webnn.") for node in graph]
