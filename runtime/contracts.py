"""The one place that checks the tensors of a call against a graph's inputs and outputs."""

import math
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence

from webnn_graph.ir.errors import InvalidGraph, Remedy, suggestion
from webnn_graph.ir.host.dimensions import depends_on_data
from webnn_graph.ir.sizes import Dimension, dimensions_of, evaluate
from webnn_graph.ir.sizes.constraints import constraints_among
from webnn_graph.runtime import errors
from webnn_graph.runtime.descriptors import MLDimension, OperandDescriptor

Declared = Mapping[str, OperandDescriptor | None]
Shapes = Mapping[str, Sequence[int]]


class ShapeContract:
    """What a graph asks of the shapes of its inputs and outputs."""

    def __init__(self, inputs: Declared, outputs: Declared) -> None:
        self.inputs, self.outputs = inputs, outputs
        self.dimensions = dimensions_of(x.size for x in _axes(inputs))
        self.constraints = constraints_among(self.dimensions)
        axes = (x for x in (*_axes(inputs), *_axes(outputs)) if not depends_on_data(x.size))
        named = {x.name: x.size for x in axes if x.name is not None}
        self._free = {x.name: x for x in self.dimensions}
        self._derived = {name: size for name, size in named.items() if name not in self._free}
        shown = {x.name for x in _axes(inputs)}
        for dimension in dimensions_of(named.values()):
            if dimension.name not in shown:
                raise InvalidGraph(f"no input has an axis whose size is {dimension.name!r}")

    def check_inputs(self, shapes: Shapes) -> dict[str, int]:
        """The size of every name, expressions included, that inputs of these shapes imply."""
        sizes: dict[str, int] = {}
        _check_names("input", self.inputs, shapes)
        derived = []
        for name, axis, dimension, size in _dynamic_axes("input", self.inputs, shapes):
            if dimension not in self._free:
                derived.append((name, axis, dimension, size))
            elif dimension not in sizes:
                _check_minimum(name, axis, self._free[dimension], size)
                sizes[dimension] = size
            elif size != sizes[dimension]:
                raise self._mismatch("input", name, axis, dimension, size, sizes)
        sizes |= {name: evaluate(size, sizes) for name, size in self._derived.items()}
        for name, axis, dimension, size in derived:
            if size != sizes[dimension]:
                raise self._mismatch("input", name, axis, dimension, size, sizes)
        for constraint in self.constraints:
            if not constraint.holds(sizes):
                involved = dimensions_of([constraint.excess])
                raise errors.RuntimeConstraintViolated(
                    f"the graph needs {constraint}, but {self._explained(involved, sizes)}.",
                    Remedy(
                        "Give it sizes that meet that. If the model takes these, convert with {}.",
                        "dims",
                        {x.name: sizes[x.name] for x in involved},
                    ),
                )
        return sizes

    def check_outputs(self, shapes: Shapes, sizes: Mapping[str, int]) -> None:
        """`sizes` is what `check_inputs` returned for the same call."""
        _check_names("output", self.outputs, shapes)
        for name, axis, dimension, size in _dynamic_axes("output", self.outputs, shapes):
            if size != sizes.get(dimension, size):  # a program checks those that data decides
                raise self._mismatch("output", name, axis, dimension, size, sizes)

    def output_shapes(self, input_shapes: Shapes) -> dict[str, tuple[int, ...]]:
        """The shapes that the outputs have for inputs of these shapes."""
        sizes, shapes = self.check_inputs(input_shapes), {}
        for name, descriptor in self.outputs.items():
            if descriptor is None:
                raise InvalidGraph(f"the type of {name!r} is unknown; run propagate-shapes first")
            if any(depends_on_data(x.size) for x in descriptor.shape):
                raise errors.ContractError(
                    f"the shape of {name!r} ({descriptor}) depends on data. "
                    "Use `run` for this graph."
                )
            shapes[name] = tuple(
                x.max_size if x.name is None else sizes[x.name] for x in descriptor.shape
            )
        return shapes

    def _mismatch(
        self, kind: str, name: str, axis: int, dimension: str, size: int, sizes: Mapping[str, int]
    ) -> errors.ContractError:
        message = f"axis {axis} of {kind} {name!r} is {dimension} and has size {size}, but "
        if dimension in self._free:
            message += self._explained([self._free[dimension]], sizes)
        else:
            terms = self._explained(dimensions_of([self._derived[dimension]]), sizes)
            message += f"must have size {sizes[dimension]}, as {terms}"
        return errors.RuntimeDynamicDimensionNameMismatch(message)

    def _explained(self, dimensions: Sequence[Dimension], sizes: Mapping[str, int]) -> str:
        first_use: dict[str | None, str] = {}
        for name, descriptor in self.inputs.items():
            for axis, dimension in enumerate(descriptor.shape if descriptor else ()):
                first_use.setdefault(dimension.name, f"axis {axis} of input {name!r}")
        return " and ".join(
            f"{x.name} is {sizes[x.name]} ({first_use[x.name]})" for x in dimensions
        )


def check_data_type(kind: str, name: str, declared: OperandDescriptor | None, actual: str) -> None:
    """Refuse a tensor of another data type than is declared. `kind` is "input" or "output"."""
    if declared and declared.data_type != actual:
        raise errors.RuntimeTensorDataTypeMismatch(
            f"{kind} {name!r} must be {declared.data_type}, but is {actual}"
        )


def check_data_length(name: str, shape: Sequence[int], length: int) -> None:
    """Refuse flat data that does not fill its shape."""
    if length != (count := element_count(shape)):
        raise errors.RuntimeTensorDataLengthMismatch(
            f"input {name!r} has shape {list(shape)}, which is {count} elements, "
            f"but its data has {length}"
        )


def element_count(shape: Sequence[int]) -> int:
    """How many elements a shape has. It refuses one that no array can have."""
    if not all(hasattr(size, "__index__") and size >= 0 for size in shape):
        raise errors.ContractError(f"{list(shape)} is no shape: sizes are whole numbers from 0")
    if (count := math.prod(map(int, shape))) > sys.maxsize:
        raise errors.RuntimeTensorShapeOverflow(f"the shape {list(shape)} has too many elements")
    return count


def _axes(declared: Declared) -> Iterator[MLDimension]:
    return (x for descriptor in declared.values() if descriptor for x in descriptor.shape)


def _check_names(kind: str, declared: Declared, bound: Collection[str]) -> None:
    unexpected = [name for name in bound if name not in declared]
    for name, descriptor in declared.items():
        if name not in bound:
            typed = f" ({descriptor})" if descriptor else ""
            instead = f"; the graph has no {kind} {unexpected[0]!r}" if unexpected else ""
            raise errors.RuntimeTensorMissing(f"{kind} {name!r}{typed} is missing{instead}")
    for name in unexpected:
        raise errors.RuntimeTensorUnexpected(
            f"the graph has no {kind} {name!r}.{suggestion(name, declared)}"
        )


def _dynamic_axes(
    kind: str, declared: Declared, shapes: Shapes
) -> Iterator[tuple[str, int, str, int]]:
    """Check ranks, static sizes and bounds. Yields tensor, axis, dimension name and size."""
    for name, descriptor in declared.items():
        if descriptor is None:
            continue
        shape = shapes[name]
        if len(shape) != len(descriptor.shape):
            raise errors.RuntimeTensorRankMismatch(
                f"{kind} {name!r} must have rank {len(descriptor.shape)} ({descriptor}), "
                f"but has rank {len(shape)} ({list(shape)})"
            )
        for axis, (_, dimension, most) in enumerate(descriptor.shape):
            size = shape[axis]
            if dimension is None:
                if size != most:
                    raise errors.RuntimeStaticDimensionMismatch(
                        f"axis {axis} of {kind} {name!r} must have size {most}, but has size {size}"
                    )
            elif size > most:
                raise errors.RuntimeDynamicDimensionExceeded(
                    f"axis {axis} of {kind} {name!r} has size {size}, "
                    f"but {dimension} is at most {most}.",
                    Remedy(
                        "If the model allows more, convert it with {}.",
                        "max_dims",
                        {dimension: size},
                    ),
                )
            else:
                yield name, axis, dimension, size


def _check_minimum(name: str, axis: int, dimension: Dimension, size: int) -> None:
    if size < dimension.min:
        raise errors.RuntimeDynamicDimensionBelowMinimum(
            f"axis {axis} of input {name!r} has size {size}, "
            f"but {dimension.name} is at least {dimension.min}"
        )
