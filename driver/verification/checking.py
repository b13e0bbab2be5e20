"""Runs a conversion and its original on the same inputs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from webnn_graph.ir.errors import Error
from webnn_graph.ir.sizes import evaluate
from webnn_graph.ir.types import Array, numpy_type
from webnn_graph.runtime.compiled import compiled
from webnn_graph.runtime.errors import BackendError
from webnn_graph.runtime.interface import converted as converted_array
from webnn_graph.runtime.sessions import ModelSession, session_options
from webnn_graph.verification import cutting
from webnn_graph.verification.comparison import Comparison, default_tolerance, problems
from webnn_graph.verification.inputs import candidate_inputs
from webnn_graph.verification.sizes import Sizes, sizes_to_check
from webnn_graph.verification.trial import Arrays, Trial


class Check(NamedTuple):
    """One comparison, or why ONNX Runtime could not run the original for it."""

    sizes: Sizes
    inputs: Arrays
    comparisons: list[Comparison]
    is_telling: bool = False  # whether any output has elements
    skipped: str | None = None

    @property
    def problems(self) -> list[Comparison]:
        return problems(self.comparisons)


class Checker:
    def __init__(self, trial: Trial, tolerance: float | None = None) -> None:
        self.trial, self.converted = trial, trial.convert()
        self._graph = self.converted.conversion.graph
        self._settings = self.converted.conversion.context.settings
        self.tolerance = default_tolerance(self._graph) if tolerance is None else tolerance
        self._original: ModelSession | None = None
        if not self._settings.outputs:
            self._original = ModelSession(trial.model, options=session_options(optimize=False))

    def checks(self, given: Arrays | None = None) -> Iterator[Check]:
        """One for the `given` inputs, or else one for each choice of sizes."""
        if given is not None:
            yield self._check_given(given)
            return
        for sizes in sizes_to_check(self._graph):
            yield self._check(sizes, self._candidates(sizes))

    def _check_given(self, given: Arrays) -> Check:
        """The original also needs the inputs that conversion removed; those are made up."""
        built, types = compiled(self.converted.reloaded), self.converted.input_types
        shapes = {name: x.shape for name, x in built.interface.named_inputs(given).items()}
        known = built.contract.check_inputs(shapes)
        sizes = {d.name: known[d.name] for d in built.contract.dimensions}
        named = {**given, **built.interface.named_inputs(given)}
        inputs = next(self._candidates(sizes)) | {
            name: converted_array(x, types[name].dtype, f"input {name!r}")
            for name, x in named.items()
            if name in types and name not in self._settings.bind_inputs
        }
        return self._check(sizes, [inputs])

    def _candidates(self, sizes: Sizes) -> Iterator[dict[str, Array]]:
        types, bound = self.converted.input_types, {}
        for name, data in self._settings.bind_inputs.items():
            shape = [evaluate(size, sizes) for size in types[name].shape]
            bound[name] = np.full(shape, data, numpy_type(types[name].dtype))
        return (x | bound for x in candidate_inputs(types, self._graph, sizes))

    def _check(self, sizes: Sizes, candidates: Iterable[Arrays]) -> Check:
        """With the first inputs that give no NaN, since NaN hides every difference before it."""
        runs, failure = [], ""
        for inputs in candidates:
            try:
                expected = self._expected(inputs)
            except BackendError as error:
                failure = failure or str(error)
                continue
            runs.append((inputs, expected))
            if not any((x != x).any() for x in expected.values()):
                del runs[:-1]
                break
        if not runs:
            return Check(sizes, {}, [], skipped=failure)
        inputs, expected = runs[0]
        comparisons = self.converted.compare(inputs, expected, self.tolerance)
        return Check(sizes, inputs, comparisons, any(x.size for x in expected.values()))

    def _expected(self, inputs: Arrays) -> Arrays:
        if self._original:
            outputs = self._original.run(inputs)
        else:
            graph = self.trial.read()
            cutting.select(graph, self._settings.outputs)
            outputs = cutting.evaluate_as_read(graph, inputs)
        if odd := [name for name, x in outputs.items() if not isinstance(x, np.ndarray)]:
            raise Error(f"the output {odd[0]!r} is not a tensor. Leave it out with --outputs.")
        return outputs
