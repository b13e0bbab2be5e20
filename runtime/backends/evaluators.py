"""The reference back end: each WebNN operator's own numpy evaluation."""

from typing import Any, NamedTuple

import numpy as np

from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.evaluation import constant_at, results_at
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import OPERATORS, Operator
from webnn_graph.ir.types import Array, TensorType
from webnn_graph.runtime.backends.base import register_backend
from webnn_graph.runtime.errors import BackendError
from webnn_graph.runtime.executable import Arrays, Executable, Sizes


class Step(NamedTuple):
    label: str
    operator: Operator
    inputs: tuple[Value | None, ...]
    options: dict[str, Any]
    results: dict[Value, TensorType]


@register_backend("numpy")
class Evaluation(Executable):
    """Constants are read when they are needed, and results dropped after their last use."""

    def __init__(self, graph: Graph) -> None:
        self._steps = [_step(node) for node in graph]
        self._inputs = {x.name: x for x in graph.inputs}
        self._outputs = graph.outputs
        self._constants = {x: x.content for x in graph.constants if x.content}
        self._last_use = {x: i for i, node in enumerate((*graph, graph.end)) for x in node.operands}

    def compute(self, inputs: Arrays, sizes: Sizes) -> dict[str, Array]:
        live = {value: inputs[name] for name, value in self._inputs.items()}

        def read(value: Value) -> Array:
            return live[value] if value in live else constant_at(self._constants[value], sizes)

        for index, step in enumerate(self._steps):
            results = _evaluate(step, [read(x) if x else None for x in step.inputs], sizes)
            live.update(zip(step.results, results, strict=True))
            for value in (*step.inputs, *step.results):
                if value and self._last_use.get(value, index) == index:
                    live.pop(value, None)
        return {name: np.array(read(value), order="C") for name, value in self._outputs.items()}


def _step(node: Node) -> Step:
    if node.op not in OPERATORS:
        raise Unsupported(
            f"{node}: the numpy back end runs WebNN operators only. "
            "Lower the graph, or use the onnxruntime back end."
        )
    results = {x: x.known_type for x in node.outputs}
    return Step(repr(node), OPERATORS[node.op], node.inputs, dict(node.attrs), results)


def _evaluate(step: Step, operands: list[Array | None], sizes: Sizes) -> list[Array]:
    try:
        return results_at(step.operator, operands, step.options, step.results.values(), sizes)
    except (ValueError, IndexError, MemoryError) as error:
        raise BackendError(f"{step.label}: {error}") from error
