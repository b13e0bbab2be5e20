"""Relates a size to those that a graph's inputs declare."""

from collections.abc import Iterable

from webnn_graph.ir.sizes.expression import (
    Dimension,
    Expr,
    Size,
    dimensions_of,
    equal,
    simplify,
    tied_dimensions,
)


class DeclaredSizes:
    """The dynamic sizes in the inputs' shapes, indexed so that a look-up need not try them all."""

    def __init__(self, sizes: Iterable[Size]) -> None:
        self.sizes = list(dict.fromkeys(x for x in sizes if isinstance(x, Expr)))
        self._places: dict[Dimension, list[int]] = {}
        self._by_form: dict[Size, list[Expr]] = {}
        for place, size in enumerate(self.sizes):
            self._by_form.setdefault(_varying_part(size), []).append(size)
            for dimension in dimensions_of([size, simplify(size)]):
                self._places.setdefault(dimension, []).append(place)
        self._bound = {x for x in self.sizes if not _is_free(x)}
        self._pinned = [x for x in self._places if x.min == x.max]

    def related(self, size: Size) -> list[Expr]:
        """Those that `size` may have something to do with, in order."""
        dimensions = [*tied_dimensions(dimensions_of([size])), *self._pinned]
        places = {place for x in dimensions for place in self._places.get(x, ())}
        return [self.sizes[place] for place in sorted(places)]

    def offset(self, size: Size) -> tuple[Expr, int] | None:
        """`size` as a declared size plus a number, which is 0 if it can be."""
        candidates = self.related(size)
        if _is_free(size):  # then only its form can make it equal to another such size
            alike = self._by_form.get(_varying_part(size), ())
            candidates = [x for x in candidates if x in alike or x in self._bound]
        for candidate in candidates:
            if equal(size, candidate):
                return candidate, 0
        for candidate in candidates:
            if isinstance(offset := simplify(size - candidate), int):
                return candidate, offset
        return None


def _varying_part(size: Size) -> Size:
    return size - size.terms.get((), 0) if isinstance(size, Expr) else 0


def _is_free(size: Size) -> bool:
    """Whether it is a polynomial in dimensions that can each vary by themselves."""
    return isinstance(size, Expr) and all(
        isinstance(x, Dimension) and x.min < x.max and not x.constraints and x.solution is None
        for monomial in size.terms
        for x in monomial
    )
