"""The reference back end: each WebNN operator's own numpy evaluation."""

from typing import Any, NamedTuple

import numpy as np

from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import OPERATORS, Operator
from webnn_graph.ir.sizes import Expr, evaluate
from webnn_graph.ir.sizes.ratio import Ratio
from webnn_graph.ir.tensors import Tensor
from webnn_graph.ir.types import Array, TensorType, numpy_type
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
    types = [(x.dtype, substituted(x.shape, sizes)) for x in step.results.values()]
    if all(0 in shape for _, shape in types):
        return [np.empty(shape, numpy_type(dtype)) for dtype, shape in types]
    options = {name: substituted(x, sizes) for name, x in step.options.items()}
    try:
        return step.operator.evaluate(operands, options, [dtype for dtype, _ in types])
    except (ValueError, IndexError, MemoryError) as error:
        raise BackendError(f"{step.label}: {error}") from error


def constant_at(content: Tensor, sizes: Sizes) -> Array:
    """A constant's elements, of which some may be sizes."""
    if not content.is_symbolic:
        return content.array()
    numbers = np.array([substituted(x, sizes) for x in content.array().flat])
    return numbers.astype(numpy_type(content.dtype)).reshape(content.shape)


def substituted(item: Any, sizes: Sizes) -> Any:
    """An option or a shape, with numbers for its sizes."""
    if isinstance(item, list | tuple):
        return [substituted(x, sizes) for x in item]
    if isinstance(item, Ratio):
        return evaluate(item.numerator, sizes) / item.denominator
    return evaluate(item, sizes) if isinstance(item, Expr) else item
