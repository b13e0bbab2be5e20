"""Copies sizes onto new dimensions, so that what one graph assumes does not bind its copy."""

from webnn_graph.ir.sizes.expression import (
    Atom,
    Call,
    Constraint,
    Dimension,
    Expr,
    Size,
    dimensions_of,
    tied_dimensions,
)


class SizeCopier:
    """Gives each size the same form over copies of its dimensions, with their assumptions."""

    def __init__(self) -> None:
        self.dimensions: dict[Dimension, Dimension] = {}  # original -> copy
        self._calls: dict[Call, Call] = {}
        self._expressions: dict[Expr, Expr] = {}  # sizes that are one object compare quickly

    def size(self, size: Size) -> Size:
        """The copy of a size."""
        return size if isinstance(size, int) else self._expression(size)

    def dimension(self, original: Dimension) -> Dimension:
        """The copy of a dimension. The first call copies all that are tied to it."""
        if original not in self.dimensions:
            tied = [x for x in tied_dimensions([original]) if x not in self.dimensions]
            self.dimensions |= {x: Dimension(x.name, x.max, x.min) for x in tied}
            for dimension in tied:
                self._copy_assumptions(dimension, self.dimensions[dimension])
        return self.dimensions[original]

    def _copy_assumptions(self, original: Dimension, copy: Dimension) -> None:
        copy.is_cache_length, copy.turn = original.is_cache_length, original.turn
        copy.constraints = tuple(
            Constraint(self._expression(x.excess), x.is_equality) for x in original.constraints
        )
        if original.solution is not None:
            copy.solution = self.size(original.solution)
        for other in dimensions_of([copy.solution, *(x.excess for x in copy.constraints)]):
            copy.tie_to(other)

    def _expression(self, size: Expr) -> Expr:
        if (copy := self._expressions.get(size)) is None:
            terms = {tuple(map(self._atom, atoms)): n for atoms, n in size.terms.items()}
            copy = self._expressions[size] = Expr(terms)
        return copy

    def _atom(self, atom: Atom) -> Atom:
        if isinstance(atom, Dimension):
            return self.dimension(atom)
        assert isinstance(atom, Call)
        if atom not in self._calls:
            self._calls[atom] = Call(atom.function, self.size(atom.left), self.size(atom.right))
        return self._calls[atom]
