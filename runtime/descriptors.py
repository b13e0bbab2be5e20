"""What the runtime knows of a graph's inputs and outputs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from webnn_graph.ir.graph import Graph
from webnn_graph.ir.sizes import Size, upper_bound
from webnn_graph.ir.types import TensorType


class MLDimension(NamedTuple):
    """One axis of an operand. A dynamic one is named after its dimension or its expression."""

    size: Size
    name: str | None
    max_size: int

    @staticmethod
    def of(size: Size) -> MLDimension:
        """The axis that has this size."""
        return MLDimension(size, None if isinstance(size, int) else size.name, upper_bound(size))

    @property
    def is_dynamic(self) -> bool:
        """Whether its size can differ from run to run."""
        return self.name is not None

    def get_static_or_max_size(self) -> int:
        """Its size, or its bound if it is dynamic."""
        return self.max_size


class OperandDescriptor(NamedTuple):
    """An operand's data type and axes."""

    data_type: str
    shape: tuple[MLDimension, ...]

    @staticmethod
    def of(type: TensorType) -> OperandDescriptor:
        """The descriptor of an operand of this type."""
        return OperandDescriptor(type.dtype, tuple(map(MLDimension.of, type.shape)))

    @property
    def static_or_max_shape(self) -> tuple[int, ...]:
        """The largest shape that it can have."""
        return tuple(dimension.max_size for dimension in self.shape)

    def __str__(self) -> str:
        return str(TensorType(self.data_type, tuple(x.size for x in self.shape)))


# None stands for a type that is unknown, as it can be before `propagate-shapes`.
Descriptors = dict[str, OperandDescriptor | None]


def descriptors(graph: Graph) -> tuple[Descriptors, Descriptors]:
    """Those of the inputs and of the outputs, by name."""
    inputs = _described((x.name, x.type) for x in graph.inputs)
    return inputs, _described((name, x.type) for name, x in graph.outputs.items())


def true_descriptors(graph: Graph) -> tuple[Descriptors, Descriptors]:
    """Those of the inputs and of the outputs as callers see them: without padding."""
    inputs, outputs = graph.true_types()
    return _described(inputs.items()), _described(outputs.items())


def _described(ports: Iterable[tuple[str, TensorType | None]]) -> Descriptors:
    return {name: type and OperandDescriptor.of(type) for name, type in ports}
