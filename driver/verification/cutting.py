"""Parts of a model as it is read, and what ONNX Runtime makes of them."""

from collections.abc import Iterable, Mapping

from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.types import Array, TensorType
from webnn_graph.passes.base import Context, Settings
from webnn_graph.passes.select_outputs import SelectOutputs
from webnn_graph.runtime.sessions import GraphSession


def select(graph: Graph, names: Iterable[str]) -> None:
    """Keep only what the values of these names need."""
    SelectOutputs().run(graph, Context(Settings(outputs=list(names))))
    graph.erase_unused()


def keep(graph: Graph, values: Iterable[Value]) -> None:
    """Keep only what these values need. The name of a value in a function may not be unique."""
    outputs: dict[str, Value] = {}
    for value in values:
        outputs[f"{value.name}_{len(outputs)}" if value.name in outputs else value.name] = value
    graph.set_outputs(outputs)
    graph.erase_unused()


def cut(graph: Graph, count: int) -> None:
    """Keep the first `count` nodes. The outputs are what the rest would have read of them."""
    nodes = [*graph, graph.end]
    needed = {x for node in nodes[count:] for x in node.reads}
    keep(graph, [x for node in nodes[:count] for x in node.outputs if x in needed])


def evaluate_as_read(graph: Graph, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Run a graph that no pass has seen. Its inputs get the shapes of these arrays."""
    for value in graph.inputs:
        value.type = TensorType(inputs[value.name].dtype.name, inputs[value.name].shape)
    return GraphSession(graph, optimize=False).compute(inputs, {})
