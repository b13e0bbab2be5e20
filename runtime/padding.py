"""Runs a padded graph on inputs of their true sizes."""

from typing import Any

import numpy as np

from webnn_graph.ir.graph import Graph
from webnn_graph.ir.sizes import Size, evaluate, simplify, upper_bound
from webnn_graph.ir.types import Array, Shape, type_name, value_range
from webnn_graph.runtime.executable import Arrays, Executable, Sizes

SLACK = 3  # places beyond the true size, where a poisoned run may choose the capacity


class PaddingExecutable(Executable):
    """Pads the inputs, adds their sizes, and crops the outputs.

    One that `poisons` fills the padding with what is most likely to show a missing mask.
    """

    def __init__(self, graph: Graph, inner: Executable, poisons: bool = False) -> None:
        assert graph.padding
        self._padding, self._inner, self._poisons = graph.padding, inner, poisons
        self._shapes = {x.name: x.shape for x in graph.inputs}
        self._constraints = graph.constraints

    def compute(self, inputs: Arrays, sizes: Sizes) -> dict[str, Array]:
        known = self._with_capacities(sizes, SLACK * self._poisons)
        if not all(x.holds(known) for x in self._constraints):
            known = self._with_capacities(sizes, 0)
        padded = {
            x.input: np.array([sizes[x.dimension.name]], np.int32) for x in self._padding.dimensions
        }
        for name, array in inputs.items():
            padded[name] = array
            if (shape := _at(self._shapes[name], known)) != array.shape:
                padded[name] = (_poison if self._poisons else np.zeros)(shape, array.dtype)
                padded[name][_corner(array.shape)] = array
        outputs = self._inner.compute(padded, known)
        return {
            name: np.array(outputs[name][_corner(_at(shape, sizes))])
            for name, shape in self._padding.outputs.items()
        }

    def _with_capacities(self, sizes: Sizes, slack: int) -> dict[str, int]:
        """The sizes, and the capacities that the graph leaves open."""
        return dict(sizes) | {
            x.capacity.name: min(max(_value(x.extent, sizes) + slack, 1), upper_bound(x.capacity))
            for x in self._padding.dimensions
            if not isinstance(x.capacity, int)
        }


def _poison(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    extremes = value_range(type_name(dtype))
    return np.resize(np.array([*extremes, np.nan if dtype.kind == "f" else 0], dtype), shape)


def _value(size: Size, sizes: Sizes) -> int:
    return evaluate(simplify(size), sizes)


def _at(shape: Shape, sizes: Sizes) -> tuple[int, ...]:
    return tuple(size if isinstance(size, int) else _value(size, sizes) for size in shape)


def _corner(shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(map(slice, shape))
