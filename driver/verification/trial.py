"""A model and the options it is converted with: the thing that is being verified."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from webnn_graph.conversion import Conversion, convert_model
from webnn_graph.frontends.base import FRONTENDS
from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.types import Array, TensorType
from webnn_graph.passes.base import Context
from webnn_graph.pipelines.configuration.options import Debugging, Given
from webnn_graph.pipelines.manager import Observer
from webnn_graph.pipelines.pipeline import Pipeline
from webnn_graph.runtime import run
from webnn_graph.sources import read_model
from webnn_graph.verification.comparison import Comparison, compare

Arrays = Mapping[str, Array]


class Converted(NamedTuple):
    conversion: Conversion
    reloaded: Graph
    input_types: dict[str, TensorType]  # of all the model's inputs, with the sizes they were given

    def compare(self, inputs: Arrays, expected: Arrays, tolerance: float) -> list[Comparison]:
        removed = self.conversion.graph.removed_inputs
        try:
            actual = run(self.reloaded, {k: x for k, x in inputs.items() if k not in removed})
        except Error as error:
            return [Comparison(name, np.inf, f"fails: {error}") for name in [*expected][:1]]
        return compare(actual, expected, tolerance)


@dataclasses.dataclass(frozen=True)
class Trial:
    model: Path
    options: Given
    output: Path

    def read(self) -> Graph:
        return read_model(self.model)

    def convert(
        self, edit: Callable[[Graph], None] | None = None, observers: Sequence[Observer] = ()
    ) -> Converted:
        """Convert, write and read back. `edit` chooses other outputs before the first pass."""
        if self.output.suffix.lower() not in FRONTENDS:
            raise Error(f"{self.output} could not be read back. Verify a .webnn or .json output.")
        start = _Start(edit)
        watching = [start, *observers]
        options = {**self.options, "observers": watching}
        conversion = convert_model(self.model, self.output, options)
        types = {x.name: TensorType(dtype, x.shape) for x, dtype in start.inputs.items()}
        return Converted(conversion, FRONTENDS[self.output.suffix.lower()](self.output), types)

    def aside(self, folder: Path) -> "Trial":
        """The same, but that it writes into `folder` and nobody watches."""
        quiet = dataclasses.asdict(Debugging())
        options = {**self.options, "weights": None, "manifest": None, **quiet}
        return Trial(self.model, options, folder / f"part{self.output.suffix}")


class _Start(Observer):
    def __init__(self, edit: Callable[[Graph], None] | None) -> None:
        self._edit = edit

    def started(self, pipeline: Pipeline, graph: Graph, context: Context) -> None:
        # Passes resolve these values' shapes in place, also of those that they then remove.
        self.inputs = {x: x.dtype if x.type else graph.original_types[x.name] for x in graph.inputs}
        if self._edit:
            self._edit(graph)
            context.settings.outputs = ()
