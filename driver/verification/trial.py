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
from webnn_graph.ir.host.noise import drawing_from
from webnn_graph.ir.ports import checkable_outputs, expected_outputs, model_name
from webnn_graph.ir.types import Array, TensorType
from webnn_graph.passes.base import Context
from webnn_graph.pipelines.configuration.options import Debugging, Given
from webnn_graph.pipelines.manager import Observer
from webnn_graph.pipelines.pipeline import Pipeline
from webnn_graph.runtime.browser import Browser
from webnn_graph.runtime.compiled import compiled
from webnn_graph.runtime.interface import Interface
from webnn_graph.sources import Source
from webnn_graph.verification.comparison import Comparison, compare, problems
from webnn_graph.verification.noise import SEED
from webnn_graph.verification.oracle import Arrays, Oracle, Original

Runner = Callable[[Arrays], dict[str, Array]]


class Converted(NamedTuple):
    """A conversion, and a way to run what it wrote."""

    conversion: Conversion
    runners: list[Runner]  # one for each graph that it holds of the whole model
    input_types: dict[str, TensorType]  # of the model's inputs and of added ones, with their sizes

    def compare(
        self, original: Original, inputs: Arrays, expected: Arrays, tolerance: float
    ) -> list[Comparison]:
        """Run the written files, and compare with `expected`, the original's result."""
        graph = self.conversion.graph
        each = (compare_run(graph, x, original, inputs, expected, tolerance) for x in self.runners)
        return max(each, key=lambda comparisons: len(problems(comparisons)))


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
        outputs = runner(inputs_for(graph, inputs))
    except Error as error:
        first = [*shared.values(), *expected][:1]
        return [Comparison(name, np.inf, f"fails: {error}") for name in first]
    actual = {shared[name]: x for name, x in outputs.items() if name in shared}

    def against(result: Arrays) -> list[Comparison]:
        wanted = expected_outputs(graph, inputs, result)
        return compare(actual, {name: wanted[port] for port, name in shared.items()}, tolerance)

    comparisons = against(expected)
    if problems(comparisons):
        alternatives = [*map(against, original.other_results(inputs)), comparisons]
        return min(alternatives, key=lambda x: len(problems(x)))
    return comparisons


def inputs_for(graph: Graph, inputs: Arrays) -> Arrays:
    """Those of the model's inputs that the graph takes, under the graph's names."""
    names = graph.padding.inputs if graph.padding else [x.name for x in graph.inputs]
    return {name: inputs[model_name(graph, name)] for name in names}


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
        types = {model_name(graph, name): x for name, x in graph.true_types()[0].items()}
        return Converted(conversion, self._runners(conversion), types | start.types())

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

    def _runners(self, conversion: Conversion) -> list[Runner]:
        suffix, graph = self.output.suffix.lower(), conversion.graph
        if self.browser:
            return [self._in_browser(self.browser, conversion)]
        if suffix == ".onnx" and not graph.padding:
            return [partial(self.oracle.run_file, self.output)]
        if self.runs_the_file and suffix != ".onnx":
            graph = FRONTENDS[suffix](self.output)
        graphs = [graph, graph.padded]
        if graph.is_program and any(x.padded for x in graph.parts()):
            graphs.append(_with_padded_stages(graph.clone()))
        return [partial(run_poisoned, x) for x in graphs if x]

    def _in_browser(self, browser: Browser, conversion: Conversion) -> Runner:
        interface = Interface(conversion.graph)  # a module has only WebNN's types
        earlier: list[Arrays] = []

        def run_after_others(inputs: Arrays) -> dict[str, Array]:
            # A module builds an exact graph for its first size, and padded ones for the next.
            runs = [*earlier, interface.to_graph(inputs)]
            outputs = browser.run_each(self.output, runs, beside=conversion.files, seed=SEED)[-1]
            earlier[:] = runs[:1] if any(x.padded for x in conversion.graph.parts()) else []
            return interface.to_model(outputs)

        return run_after_others


def run_poisoned(graph: Graph, inputs: Arrays) -> dict[str, Array]:
    """With the worst in any padding, and with the noise that the original gets."""
    with drawing_from(SEED):
        return compiled(graph, poisons=True).compute(inputs)


def _with_padded_stages(program: Graph) -> Graph:
    for node in list(program.walk()):
        node.attrs |= {
            k: x.padded for k, x in node.attrs.items() if isinstance(x, Graph) and x.padded
        }
    return program


class _Start(Observer):
    """Passes resolve the inputs' shapes in place, also of those that they then remove."""

    def started(self, pipeline: Pipeline, graph: Graph, context: Context) -> None:
        self._inputs = {x.name: x for x in graph.inputs}
        self._dtypes = {x.name: x.dtype for x in graph.inputs if x.type} | graph.original_types

    def types(self) -> dict[str, TensorType]:
        return {name: TensorType(self._dtypes[name], x.shape) for name, x in self._inputs.items()}
