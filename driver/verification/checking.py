"""Runs a conversion and its original on the same inputs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from webnn_graph.ir.caches import appends_to_cache
from webnn_graph.ir.errors import Error
from webnn_graph.ir.ports import expected_outputs, model_name
from webnn_graph.ir.sizes import evaluate
from webnn_graph.ir.types import Array, numpy_type
from webnn_graph.runtime.contracts import ShapeContract
from webnn_graph.runtime.descriptors import true_descriptors
from webnn_graph.runtime.errors import BackendError
from webnn_graph.runtime.interface import Interface, as_array, converted
from webnn_graph.verification.comparison import Comparison, default_tolerance, problems
from webnn_graph.verification.inputs import candidate_inputs
from webnn_graph.verification.oracle import Arrays, Original
from webnn_graph.verification.sizes import BROWSER_BUDGET, BUDGET, Sizes, sizes_to_check
from webnn_graph.verification.trial import Trial, shared_outputs


class Check(NamedTuple):
    """One comparison, or why ONNX Runtime could not run the original for it."""

    sizes: Sizes
    inputs: Arrays
    comparisons: list[Comparison]
    skipped: str | None = None

    @property
    def problems(self) -> list[Comparison]:
        """The comparisons that found a difference."""
        return problems(self.comparisons)


class Checker:
    """Converts once, and then compares as often as it is asked."""

    def __init__(self, trial: Trial, tolerance: float | None = None) -> None:
        self.trial, self.converted = trial, trial.convert()
        self._graph = self.converted.conversion.graph
        self._settings = self.converted.conversion.context.settings
        self.tolerance = default_tolerance(self._graph) if tolerance is None else tolerance
        model, file = trial.source.graph, trial.source.onnx_file
        if self._settings.outputs:
            model, file = model.extract(model.inputs, self._settings.outputs), None
        self.original = Original(trial.oracle, model, file)

    def checks(self, given: Arrays | None = None) -> Iterator[Check]:
        """One for the `given` inputs, or else one for each choice of sizes."""
        if given is not None:
            yield self._check_given(given)
            return
        for sizes in sizes_to_check(self._graph, BROWSER_BUDGET if self.trial.browser else BUDGET):
            yield self._check(sizes, self._candidates(sizes))

    def not_compared(self, checks: Iterable[Check]) -> dict[str, str]:
        """The outputs of which these checks compared no element, and why."""
        shared = shared_outputs(self._graph, self.original.graph)
        filled = {x.name for check in checks for x in check.comparisons if x.elements}
        reasons = {x: "a pass added it" for x in self._graph.output_names if x not in shared}
        consumed = {name for x in self._graph.added_outputs.values() for name in x.arguments}
        for name in self.original.graph.output_names:
            if name not in shared.values():
                if name not in consumed:
                    reasons.setdefault(name, "a pass removed it")
            elif name not in filled:
                reasons[name] = "it had no elements"
        return reasons

    def _check_given(self, given: Arrays) -> Check:
        """They go by the model's names or the graph's. Those that it removed are made up."""
        graph, types = self._graph, self.converted.input_types
        ports = {model_name(graph, x.name): x.name for x in graph.inputs}
        arrays = {ports.get(name, name): as_array(x, repr(name)) for name, x in given.items()}
        named = Interface(graph).named_inputs(arrays)
        contract = ShapeContract(*true_descriptors(graph))
        known = contract.check_inputs({name: x.shape for name, x in named.items()})
        sizes = {d.name: known[d.name] for d in contract.dimensions}
        by_model_names = {**given, **{model_name(graph, name): x for name, x in named.items()}}
        inputs = next(self._candidates(sizes)) | {
            name: converted(given.get(name, x), types[name].dtype, f"input {name!r}")
            for name, x in by_model_names.items()
            if name in types and name not in self._settings.bind_inputs
        }
        return self._check(sizes, [inputs])

    def _candidates(self, sizes: Sizes) -> Iterator[dict[str, Array]]:
        types, bound = self.converted.input_types, {}
        for name, data in self._settings.bind_inputs.items():
            shape = [evaluate(size, sizes) for size in types[name].shape]
            bound[name] = np.full(shape, data, numpy_type(types[name].dtype))
        # Fused attention takes a mask's sum for the length of the cache, which padding falsifies.
        pads = not any(map(appends_to_cache, self.original.graph.walk()))
        return (x | bound for x in candidate_inputs(types, self._graph, sizes, pads))

    def _check(self, sizes: Sizes, candidates: Iterable[Arrays]) -> Check:
        """With the first inputs that give no NaN, since NaN hides every difference before it."""
        chosen, failure = None, ""
        for inputs in candidates:
            try:
                expected = self.original.run(inputs)
            except BackendError as error:
                failure = failure or str(error)
                continue
            try:
                expected_outputs(self._graph, inputs, expected)
            except Error as error:  # as a pass's head may, for a sequence with no tokens
                return Check(sizes, {}, [], skipped=str(error))
            has_nan = any(np.any(x != x) for x in expected.values())
            if chosen is None or not has_nan:
                chosen = inputs, expected
            if not has_nan:
                break
        if chosen is None:
            return Check(sizes, {}, [], skipped=failure)
        return Check(
            sizes, chosen[0], self.converted.compare(self.original, *chosen, self.tolerance)
        )
