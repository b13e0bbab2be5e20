"""The reference back end: each WebNN operator's own numpy evaluation."""

import numpy as np

from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.evaluation import constant_at, results_at
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.types import Array
from webnn_graph.runtime.backends.base import register_backend
from webnn_graph.runtime.errors import BackendError
from webnn_graph.runtime.executable import Arrays, Executable, Sizes


@register_backend("numpy")
class Evaluation(Executable):
    """Constants are read when they are needed, and results dropped after their last use."""

    def __init__(self, graph: Graph) -> None:
        if node := next((x for x in graph if x.op not in OPERATORS), None):
            raise Unsupported(
                f"{node}: the numpy back end runs WebNN operators only. "
                "Lower the graph, or use the onnxruntime back end."
            )
        self._graph = graph = graph.clone()
        self._last_use = {x: node for node in (*graph, graph.end) for x in node.operands}

    def compute(self, inputs: Arrays, sizes: Sizes) -> dict[str, Array]:
        known = dict(sizes)
        live = {x: inputs[x.name] for x in self._graph.inputs}

        def read(value: Value) -> Array:
            return constant_at(value.content, known) if value.content else live[value]

        for node in self._graph:
            try:
                results = self._results(node, [read(x) if x else None for x in node.inputs], known)
            except (ValueError, IndexError, MemoryError) as error:
                raise BackendError(f"{node}: {error}") from error
            live.update(zip(node.outputs, results, strict=True))
            for value in (*node.operands, *node.outputs):
                if self._last_use.get(value, node) is node:
                    live.pop(value, None)
        return {name: np.array(read(x), order="C") for name, x in self._graph.outputs.items()}

    def _results(
        self, node: Node, operands: list[Array | None], sizes: dict[str, int]
    ) -> list[Array]:
        types = (x.known_type for x in node.outputs)
        return results_at(OPERATORS[node.op], operands, node.attrs, types, sizes)
