"""Relates each true size to the room that it gets, and gives it to the graph as data."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from math import prod
from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.sizes import tensor_of_sizes
from webnn_graph.ir.graph import Value
from webnn_graph.ir.padding import PaddedDimension
from webnn_graph.ir.sizes import (
    Dimension,
    Expr,
    Size,
    dimensions_of,
    lower_bound,
    maximum,
    minimum,
    simplify,
    substitute,
    upper_bound,
)
from webnn_graph.ir.sizes.expression import FUNCTIONS, Atom, Call
from webnn_graph.ir.tensors import Tensor
from webnn_graph.ir.types import TensorType


class Span(NamedTuple):
    """The least and the most that a size can be, for given capacities."""

    least: Size
    most: Size


class Capacities:
    """The padded dimensions of one graph, and the small tensors that follow from their sizes."""

    def __init__(self, padded: Iterable[PaddedDimension]) -> None:
        self.padded = {x.dimension: x for x in padded}
        self.inputs = {
            x.dimension: Value(TensorType("int32", (1,)), x.input) for x in self.padded.values()
        }
        self._most: dict[Atom, Size] = {x.dimension: x.capacity for x in self.padded.values()}
        # A cache's capacity bounds its length after a run, so its sizes are put in terms of that.
        self._by_total: dict[Dimension, Size] = {}
        for x in self.padded.values():
            if x.extent != x.dimension.size:
                total = Dimension(f"{x.dimension.name} after the run", upper_bound(x.extent))
                self._most[total] = x.capacity
                self._by_total[x.dimension] = total.size - x.extent + x.dimension.size
        self._rooms: dict[Size, Size] = {x.size: self._most[x] for x in self.padded}
        self._is_padded: dict[Expr, bool] = {}
        self._plainest: dict[Size, Size] = {}
        self._built: dict[Hashable, Value] = {}

    def is_padded(self, size: Size) -> bool:
        if not isinstance(size, Expr):
            return False
        if (answer := self._is_padded.get(size)) is None:
            answer = self._is_padded[size] = any(x in self.padded for x in dimensions_of([size]))
        return answer

    def plainest(self, size: Size) -> Size:
        """A size simplified, and a number if it is padded and its bounds meet."""
        if size not in self._plainest:
            plain = simplify(size)
            is_fixed = self.is_padded(plain) and lower_bound(plain) == upper_bound(plain)
            self._plainest[size] = lower_bound(plain) if is_fixed else plain
        return self._plainest[size]

    def of(self, size: Size) -> Size:
        """The capacity of an axis: at least its true size, whatever sizes arrive."""
        if isinstance(size, int):
            return size
        if size not in self._rooms:
            self._rooms[size] = self._room_for(simplify(size))
        return self._rooms[size]

    def _room_for(self, size: Size) -> Size:
        if not self.is_padded(size):
            return size
        most = self._span(substitute(size, lambda x: self._by_total.get(x, x.size))).most
        # Never 0, as WebNN has no empty operands.
        return maximum(most if _only_grows(size) else minimum(most, upper_bound(size)), 1)

    def _span(self, size: Size) -> Span:
        if isinstance(size, int):
            return Span(size, size)
        least: Size = 0
        most: Size = 0
        for atoms, factor in size.terms.items():
            if len(atoms) == 1 or all(x.interval()[0] >= 0 for x in atoms):
                spans = list(map(self._atom_span, atoms))
                low, high = prod(x.least for x in spans), prod(x.most for x in spans)
            else:
                low, high = _bounds(Expr({atoms: 1}))
            least += factor * (low if factor > 0 else high)
            most += factor * (high if factor > 0 else low)
        return Span(least, most)

    def _atom_span(self, atom: Atom) -> Span:
        if atom in self._most:
            return Span(atom.interval()[0], self._most[atom])
        if not isinstance(atom, Call) or not any(x in self._most for x in atom.dimensions):
            return Span(atom.size, atom.size)
        left, right = self._span(atom.left), self._span(atom.right)
        if atom.function != "//":
            return Span(*map(FUNCTIONS[atom.function], left, right))
        if isinstance(atom.right, int):
            return Span(left.least // atom.right, left.most // atom.right)
        if min(lower_bound(atom.left), lower_bound(atom.right)) >= 0:
            return Span(0, left.most // maximum(right.least, 1))
        return _bounds(atom.size)

    def once(self, key: Hashable, build: Callable[[], Value]) -> Value:
        """What `build` gave when this key was first asked for, so that all layers share it."""
        if key not in self._built:
            self._built[key] = build()
        return self._built[key]

    def as_data(self, sizes: Tensor) -> Value:
        """A constant that holds sizes, computed from the size inputs."""
        return tensor_of_sizes(sizes, self._dimension_as_data)

    def _dimension_as_data(self, dimension: Atom) -> Value:
        if not isinstance(dimension, Dimension) or dimension not in self.padded:
            return ops.constant([dimension.size], "int64")

        def clamped() -> Value:
            # The bounds let legalization prove that arithmetic on sizes fits narrower types.
            size = ops.max(ops.min(self.inputs[dimension], dimension.max), dimension.min)
            return ops.cast(size, "int64")

        return self.once(dimension, clamped)

    def value(self, size: Size, dtype: str = "int32") -> Value:
        """A true size as a vector of one element."""
        content = ops.constant([size], "int64").content
        assert content
        return self.once(("size", size, dtype), lambda: ops.cast(self.as_data(content), dtype))

    def is_valid(self, size: Size) -> Value:
        """For each place of an axis, whether it lies within the true size."""
        places = self.of(size)
        return self.once(("valid", size), lambda: ops.arange(places, "int32") < self.value(size))

    def positions(self, size: Size) -> Value:
        """0, 1, ... size - 1, and then that last position again up to the capacity."""
        if not self.is_padded(size):
            return ops.arange(size, "int32")

        def clamped() -> Value:
            return ops.min(ops.arange(self.of(size), "int32"), self.value(maximum(size - 1, 0)))

        return self.once(("positions", size), clamped)


def _bounds(size: Size) -> Span:
    return Span(lower_bound(size), upper_bound(size))


def _only_grows(size: Size) -> bool:
    """Whether it plainly never shrinks when a dimension grows."""
    terms: Mapping[tuple[Atom, ...], int] = {} if isinstance(size, int) else size.terms
    calls = [x for atoms in terms for x in atoms if isinstance(x, Call)]
    return all(factor > 0 for atoms, factor in terms.items() if atoms) and all(
        _only_grows(x.left) and isinstance(x.right, int) for x in calls
    )
