"""A model and the options it is converted with: the thing that is being verified."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from webnn_graph.conversion import Conversion, convert_model
from webnn_graph.frontends.base import FRONTENDS
from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.ports import checkable_outputs, expected_outputs, model_name
from webnn_graph.ir.types import Array, TensorType
from webnn_graph.passes.base import Context
from webnn_graph.pipelines.configuration.options import Debugging, Given
from webnn_graph.pipelines.manager import Observer
from webnn_graph.pipelines.pipeline import Pipeline
from webnn_graph.runtime import run
from webnn_graph.runtime.browser import Browser
from webnn_graph.runtime.interface import Interface
from webnn_graph.sources import Source
from webnn_graph.verification.comparison import Comparison, compare, problems
from webnn_graph.verification.oracle import Arrays, Oracle, Original

Runner = Callable[[Arrays], dict[str, Array]]
MODULES = (".js", ".mjs")


class Converted(NamedTuple):
    """A conversion, and a way to run what it wrote."""

    conversion: Conversion
    runner: Runner
    input_types: dict[str, TensorType]  # of the model's inputs and of added ones, with their sizes

    def compare(
        self, original: Original, inputs: Arrays, expected: Arrays, tolerance: float
    ) -> list[Comparison]:
        """Run the written files, and compare with `expected`, the original's result."""
        graph = self.conversion.graph
        return compare_run(graph, self.runner, original, inputs, expected, tolerance)


def compare_run(
    graph: Graph,
    runner: Runner,
    original: Original,
    inputs: Arrays,
    expected: Arrays,
    tolerance: float,
) -> list[Comparison]:
    """Compare the outputs that `graph` shares with the original. Arrays go by the model's names."""
    shared = shared_outputs(graph, original.graph)
    try:
        outputs = runner({x.name: inputs[model_name(graph, x.name)] for x in graph.inputs})
    except Error as error:
        return [Comparison(name, np.inf, f"fails: {error}") for name in [*expected][:1]]
    actual = {shared[name]: x for name, x in outputs.items() if name in shared}

    def against(result: Arrays) -> list[Comparison]:
        wanted = expected_outputs(graph, inputs, result)
        return compare(actual, {name: wanted[port] for port, name in shared.items()}, tolerance)

    comparisons = against(expected)
    if problems(comparisons):
        alternatives = [*map(against, original.other_results(inputs)), comparisons]
        return min(alternatives, key=lambda x: len(problems(x)))
    return comparisons


def shared_outputs(graph: Graph, model: Graph) -> dict[str, str]:
    """The model's name for each output of the graph whose right value follows from the model."""
    ports = checkable_outputs(graph, [x.name for x in model.inputs], model.output_names)
    return {port: model_name(graph, port) for port in ports}


@dataclass(frozen=True)
class Trial:
    """A conversion that can be repeated, of the whole model or of a part."""

    source: Source
    options: Given
    output: Path
    oracle: Oracle
    browser: Browser | None = None

    def convert(self, observers: Sequence[Observer] = ()) -> Converted:
        """Convert and write."""
        start = _Start()
        watching = [start, *self.options.get("observers", ()), *observers]
        conversion = convert_model(
            self.source, self.output, {**self.options, "observers": watching}
        )
        graph = conversion.graph
        types = {model_name(graph, x.name): x.known_type for x in graph.inputs} | start.types()
        return Converted(conversion, self._runner(conversion), types)

    @property
    def runs_the_file(self) -> bool:
        """Otherwise nothing here can read the file, and the graph that it came from is run."""
        return bool(self.browser) or self.output.suffix.lower() in FRONTENDS

    def of_part(self, part: Graph) -> "Trial":
        """The same for a part of the model. It writes only scratch files, and nobody watches."""
        options = {**self.options, **asdict(Debugging()), "outputs": ()}
        options |= {"weights": None, "manifest": None}
        output = self.oracle.folder / f"part{self.output.suffix}"
        return replace(
            self, source=self.source._replace(graph=part), options=options, output=output
        )

    def _runner(self, conversion: Conversion) -> Runner:
        suffix, graph = self.output.suffix.lower(), conversion.graph
        if self.browser:
            module = partial(self.browser.run, self.output, beside=conversion.files)
            interface = Interface(graph)  # a module has only WebNN's types: a bool is a uint8
            return lambda inputs: interface.to_model(module(interface.to_graph(inputs)))
        if suffix == ".onnx":
            return partial(self.oracle.run_file, self.output)
        return partial(run, FRONTENDS[suffix](self.output) if self.runs_the_file else graph)


class _Start(Observer):
    """Passes resolve the inputs' shapes in place, also of those that they then remove."""

    def started(self, pipeline: Pipeline, graph: Graph, context: Context) -> None:
        self._inputs = {x.name: x for x in graph.inputs}
        self._dtypes = {x.name: x.dtype for x in graph.inputs if x.type} | graph.original_types

    def types(self) -> dict[str, TensorType]:
        return {name: TensorType(self._dtypes[name], x.shape) for name, x in self._inputs.items()}
