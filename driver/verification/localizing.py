"""Finds the first ONNX node whose value is wrong, and the pass that makes it so.

The model is cut after a node, converted and compared, and the place of the cut is bisected. A cut
exposes only values that other nodes read anyway, so the passes treat what is before it as they did.
"""

import bisect
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.types import Array
from webnn_graph.passes.base import Context
from webnn_graph.pipelines.configuration.loading import pipeline_of
from webnn_graph.pipelines.manager import Observer, run_pipeline
from webnn_graph.pipelines.pipeline import Step
from webnn_graph.runtime.interface import Interface
from webnn_graph.runtime.sessions import GraphSession
from webnn_graph.verification.comparison import Comparison, problems
from webnn_graph.verification.oracle import Arrays, Original
from webnn_graph.verification.trial import Trial, compare_run, run_poisoned


class Culprit(NamedTuple):
    """Where a conversion first goes wrong."""

    node: str
    difference: Comparison
    pass_name: str | None  # None if the graph is right until it is written and run
    part: Graph  # the model up to the wrong value


class Search(NamedTuple):
    """A trial, and inputs for which it is wrong."""

    trial: Trial
    inputs: Arrays
    tolerance: float

    def culprit(self, output: str) -> Culprit | None:
        """None if the wrong `output` is right when it is converted alone."""
        model = self.trial.source.graph
        whole = model.extract(model.inputs, [output])

        @cache
        def differences_after(count: int) -> list[Comparison]:
            return self.differences(_first_nodes(whole, count))

        counts = range(1, len(whole) + 1)
        count = 1 + bisect.bisect(counts, False, key=lambda x: bool(differences_after(x)))
        if count not in counts:
            return None
        part, difference = _first_nodes(whole, count), differences_after(count)[0]
        wrong = part.outputs[difference.name]
        ending = part.extract(part.inputs, {difference.name: wrong})
        return Culprit(repr(wrong.producer), difference, self._first_wrong_pass(part), ending)

    def differences(self, part: Graph) -> list[Comparison]:
        """How the conversion of a part of the model differs from that part."""
        original = Original(self.trial.oracle, part)
        try:
            converted = self.trial.of_part(part).convert()
            expected = original.run(self.inputs)
        except Error:
            return []  # not every value can be an output: a sequence cannot
        found = problems(converted.compare(original, self.inputs, expected, self.tolerance))
        return [x for x in found if x.name in part.output_names]

    def _first_wrong_pass(self, part: Graph) -> str | None:
        original = Original(self.trial.oracle, part)
        expected = original.run(self.inputs)

        def is_right(graph: Graph) -> bool:
            if any(node.is_host_step for node in graph):
                if graph.opsets:
                    return True  # nothing runs host steps beside ONNX's types
                graph = graph.clone()
                run_pipeline(pipeline_of("split-stages"), graph, Context())

            def run(inputs: Arrays) -> dict[str, Array]:
                if graph.opsets:  # it still has ONNX operators, perhaps a plugin's
                    return Original(self.trial.oracle, graph).run(inputs)
                if graph.padding or graph.is_program:
                    return run_poisoned(graph, inputs)
                interface, session = Interface(graph), GraphSession(graph, optimize=False)
                return interface.to_model(session.compute(interface.to_graph(inputs), {}))

            return not problems(
                compare_run(graph, run, original, self.inputs, expected, self.tolerance)
            )

        watcher = _Watcher(is_right)
        self.trial.of_part(part).convert([watcher])
        return watcher.first_wrong


def _first_nodes(graph: Graph, count: int) -> Graph:
    """Its outputs are what the other nodes would have read of them."""
    nodes = [*graph, graph.end]
    needed = {x for node in nodes[count:] for x in node.reads}
    outputs = [x for node in nodes[:count] for x in node.outputs if x in needed]
    return graph.extract(graph.inputs, outputs)


class _Watcher(Observer):
    """Tests the IR after each pass, whichever operators it holds then."""

    def __init__(self, is_right: Callable[[Graph], bool]) -> None:
        self._is_right = is_right
        self.first_wrong: str | None = None

    def after_pass(self, step: Step, graph: Graph) -> None:
        if not self.first_wrong and not all(
            map(self._is_right, filter(None, [graph, graph.padded]))
        ):
            self.first_wrong = step.name
