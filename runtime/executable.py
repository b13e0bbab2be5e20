"""What a back end makes of a graph."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from webnn_graph.ir.types import Array

CPU, CORE_ML = "CPUExecutionProvider", "CoreMLExecutionProvider"  # ONNX Runtime's names
Arrays = Mapping[str, Array]
Sizes = Mapping[str, int]


class Executable(ABC):
    """A compiled graph, for all its sizes. Callers have checked the arrays against the graph.

    It keeps no reference to the `Graph`, and later edits of that do not reach it.
    """

    @abstractmethod
    def compute(self, inputs: Arrays, sizes: Sizes) -> dict[str, Array]:
        """Fresh arrays for the outputs. `sizes` has the value of each dimension."""

    def compute_into(self, inputs: Arrays, outputs: Arrays, sizes: Sizes) -> None:
        """Compute into arrays that have the right shapes and types already."""
        for name, result in self.compute(inputs, sizes).items():
            np.copyto(outputs[name], result)
