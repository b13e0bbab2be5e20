"""A compiled graph, and `run`, which compiles a graph once for as long as it stays the same."""

from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any
from weakref import WeakKeyDictionary

from webnn_graph.ir.edits import EditCounter
from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.host.noise import Noise, drawing_from
from webnn_graph.ir.types import Array
from webnn_graph.runtime.backends.base import BACKENDS, DEFAULT_BACKEND
from webnn_graph.runtime.contracts import ShapeContract, Shapes
from webnn_graph.runtime.descriptors import descriptors, true_descriptors
from webnn_graph.runtime.executable import Executable
from webnn_graph.runtime.float64 import check_rounding
from webnn_graph.runtime.interface import Interface
from webnn_graph.runtime.padding import PaddingExecutable
from webnn_graph.runtime.programs import Program


class MLGraph:
    """A graph compiled for one back end, and for all its sizes.

    A padded one takes and gives true sizes. If it `poisons`, it pads with NaN and extremes.
    """

    def __init__(self, graph: Graph, backend: str = DEFAULT_BACKEND, poisons: bool = False) -> None:
        self.input_descriptors, self.output_descriptors = descriptors(graph)
        self.contract = ShapeContract(self.input_descriptors, self.output_descriptors)
        self.interface = Interface(graph)
        self.executable = _executable(graph, backend, poisons)
        self._size_inputs: frozenset[str] = frozenset()
        if graph.padding:
            self._at_capacity = copy(self)
            self._size_inputs = frozenset(x.input for x in graph.padding.dimensions)
            self.input_descriptors, self.output_descriptors = true_descriptors(graph)
            self.contract = ShapeContract(self.input_descriptors, self.output_descriptors)
            self.executable = PaddingExecutable(graph, self.executable, poisons)

    def taking(self, inputs: Iterable[str]) -> "MLGraph":
        """Itself; or, for a caller who gives a padded graph its sizes, that graph as it is."""
        return self if self._size_inputs.isdisjoint(inputs) else self._at_capacity

    def output_shapes(self, input_shapes: Shapes) -> dict[str, tuple[int, ...]]:
        """The shapes that the outputs have for inputs of these shapes."""
        contract = self.taking(input_shapes).contract
        return contract.output_shapes(self.interface.named_inputs(input_shapes))

    def compute(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        """Run on arrays, with the model's names and types."""
        if (built := self.taking(inputs)) is not self:
            return built.compute(inputs)
        arrays = self.interface.to_graph(inputs)
        sizes = self.contract.check_inputs({name: x.shape for name, x in arrays.items()})
        if exact := self.interface.float64_inputs(inputs):
            check_rounding(exact, arrays, lambda trial: self.executable.compute(trial, sizes))
        outputs = self.executable.compute(arrays, sizes)
        self.contract.check_outputs({name: x.shape for name, x in outputs.items()}, sizes)
        return self.interface.to_model(outputs)


def _executable(graph: Graph, backend: str, poisons: bool) -> Executable:
    compile = BACKENDS.named(backend)
    if not any(node.is_host_step for node in graph):
        return compile(graph)
    if not graph.is_program:
        raise Unsupported("This graph has host steps, so run the pass split-stages on it first.")
    return Program(graph, lambda part: MLGraph(part, backend, poisons).compute)


_COMPILED: WeakKeyDictionary[Graph, tuple[EditCounter, dict[tuple[str, bool], MLGraph]]] = (
    WeakKeyDictionary()
)


def compiled(graph: Graph, backend: str = DEFAULT_BACKEND, poisons: bool = False) -> MLGraph:
    """The graph as it is now, compiled. The result is kept for as long as the graph lives."""
    if graph not in _COMPILED or _COMPILED[graph][0].has_edits:
        _COMPILED[graph] = EditCounter(graph), {}
    by_backend = _COMPILED[graph][1]
    if (backend, poisons) not in by_backend:
        by_backend[backend, poisons] = MLGraph(graph, backend, poisons)
    return by_backend[backend, poisons]


def run(
    graph: Graph,
    inputs: Mapping[str, Any],
    backend: str = DEFAULT_BACKEND,
    *,
    seed: int | None = None,
    noise: Noise | None = None,
) -> dict[str, Array]:
    """Compute a graph's outputs, under the model's names and in the model's types.

    Inputs go by the model's names or the file's; those that conversion removed are ignored.
    Random operators take `noise`, or else numbers that follow from `seed`.
    """
    with drawing_from(seed, noise):
        return compiled(graph, backend).compute(inputs)
