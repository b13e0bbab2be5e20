"""Which sizes rustnn can work out: an input's own dimension, give or take a number."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.sizes import Expr, Size, lower_bound, maximum, minimum, simplify, upper_bound
from webnn_graph.ir.sizes.declared import DeclaredSizes
from webnn_graph.ir.sizes.expression import Call
from webnn_graph.ir.types import Shape, with_size


class Piece(NamedTuple):
    """The length of every `stride`-th of `span` elements, `times` over."""

    span: Size
    stride: int = 1
    times: int = 1

    def ones(self, axis: int, rank: int, dtype: str) -> Value:
        line = ops.full(with_size([1] * rank, axis, self.span), 1, dtype)
        line = ops.narrow(line, axis, 0, self.span, self.stride)
        if self.times == 1:
            return line
        return ops.tile(line, repetitions=with_size([1] * rank, axis, self.times))


class Resolver:
    """Answers which of a graph's sizes rustnn can work out, and builds others from those."""

    def __init__(self, graph: Graph) -> None:
        self.declared = DeclaredSizes(size for x in graph.inputs for size in x.shape)
        self._answers: dict[Size, bool] = {}
        self._unresolved: dict[Shape, list[Size]] = {}
        self.lookups: dict[tuple[Shape, Shape], Value] = {}  # that do a reshape, by its shapes

    def resolves(self, size: Size) -> bool:
        """Whether rustnn works out `size` from its name."""
        if isinstance(size, int):
            return True
        if size not in self._answers:
            plain = simplify(size)
            has_name = self.declared.offset(plain) is not None
            self._answers[size] = has_name or isinstance(plain, int)
        return self._answers[size]

    def unresolved(self, value: Value) -> list[Size]:
        """The sizes in a value's shape that rustnn would take at their maximum."""
        if (shape := value.shape) not in self._unresolved:
            self._unresolved[shape] = [size for size in shape if not self.resolves(size)]
        return self._unresolved[shape]

    def factors(self, size: Size) -> list[Size] | None:
        """Sizes that rustnn resolves, whose product is `size`."""
        size = simplify(size)
        if isinstance(size, int) or self.resolves(size):
            return [size]
        for factor in *map(simplify, self.declared.related(size)), math.gcd(*size.terms.values()):
            rest = size // factor
            if factor != 1 and rest * factor == size and (others := self.factors(rest)):
                return [factor, *others]
        return None

    def is_product(self, size: Size) -> bool:
        """Whether rustnn resolves the factors of `size`, but not the size itself."""
        return not self.resolves(size) and self.factors(size) is not None

    def pieces(self, size: Size) -> list[Piece] | None:
        """Pieces whose spans rustnn resolves, and whose lengths add up to `size`."""
        size = simplify(size)
        if isinstance(size, int) or self.resolves(size):
            return [Piece(size)]
        for declared in self.declared.related(size):
            # One row of a cache that may be empty is every `upper_bound`-th row of it.
            if size in (minimum(declared, 1), declared - maximum(declared - 1, 0)):
                return [Piece(declared, stride=upper_bound(declared))]
        pieces = []
        offset = size.terms.get((), 0)
        for monomial, times in size.terms.items():
            if not monomial:
                continue
            if times < 0 or not (piece := self._piece(Expr({monomial: 1}), times)):
                return None
            # It gives up as much of a negative offset as it can spare.
            spare = min(lower_bound(piece.span) // piece.stride, max(0, -(offset // times)))
            pieces.append(piece._replace(span=piece.span - spare * piece.stride))
            offset += spare * times
        return None if offset < 0 else pieces + [Piece(offset)] * bool(offset)

    def _piece(self, term: Expr, times: int) -> Piece | None:
        if self.resolves(term):
            return Piece(term, 1, times)
        call = term.atom
        if isinstance(call, Call) and call.function == "//" and isinstance(call.right, int):
            span = call.left - call.right + 1
            if self.resolves(span) and lower_bound(span) >= 0:
                return Piece(span, call.right, times)
        return None

    def ones(self, shape: Sequence[Size], dtype: str) -> Value | None:
        """A tensor of ones, joined from pieces along the axes whose size has no name."""
        result = None
        for axis, size in enumerate(shape):
            if size == 1:
                continue
            if not (pieces := self.pieces(size)):
                return None
            line = ops.concat([x.ones(axis, len(shape), dtype) for x in pieces], axis)
            result = result * line if result else line
        return result or ops.full(shape, 1, dtype)
