"""The size algebra: polynomials over dimensions, floor divisions, minima and maxima.

Bounds are here too: simplifying asks for them, and finding them builds new sizes.
"""

from __future__ import annotations

import keyword
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from webnn_graph.ir.errors import Error, Remedy

Interval = tuple[int, int]
CASE_SPLITS = 4  # each one can double the work
# Limits on one size, which repeated arithmetic could otherwise double at each step.
MAX_CALL_LENGTH, MAX_TERMS, MAX_DEGREE = 4000, 1000, 32
DATA_PREFIX = "data_"  # of the names of the dimensions that host steps define
TOO_LONG = "a size has too many terms in"


class Undecided(Error):
    """A question about sizes that their bounds do not answer."""

    def __init__(self, *sizes: Size, problem: str = "it needs a fixed value for") -> None:
        self.dimensions = dimensions_of(sizes)
        names = ", ".join(dimension.name for dimension in self.dimensions)
        super().__init__(f"{problem} {names}.", override_advice(self.dimensions))


def override_advice(dimensions: Iterable[Dimension]) -> Remedy:
    """The remedy of giving these dimensions fixed values."""
    wanted = {x.name: ... for x in dimensions if not (x.turn or x.name.startswith(DATA_PREFIX))}
    if not wanted:
        return Remedy("That depends on data, so cut the model before it with {}.", "outputs")
    return Remedy("Add {}.", "dims", wanted)


class Atom:
    """A factor that is no polynomial itself. Its text is its identity and its sort key."""

    text: str

    def interval(self) -> Interval:
        """The least and the most that it can be."""
        raise NotImplementedError

    def simplified(self) -> Size:
        """What it comes to, given all that has been assumed."""
        raise NotImplementedError

    @property
    def size(self) -> Expr:
        """This atom as a size, ready for arithmetic."""
        return Expr({(self,): 1})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self.text == other.text

    def __lt__(self, other: Atom) -> bool:
        return self.text < other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return self.text


class History:
    """Counts the edits to dimensions that are tied together, so that derived facts can expire."""

    def __init__(self, dimension: Dimension) -> None:
        self.dimensions, self.edits = [dimension], 0


class Dimension(Atom):
    """A free size of one graph, with everything that has been assumed about it."""

    def __init__(self, name: str, max: int, min: int = 0) -> None:
        self.history = History(self)
        self.name, self.min, self.max = name, min, max
        is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
        self.text = name if is_plain else repr(name)
        self.constraints: tuple[Constraint, ...] = ()
        self.solution: Size | None = None  # what an assumed equality makes it
        self.is_cache_length = False  # if so, nothing may presume that it is above 0
        self.turn = 0  # above 0 if a host step defines it, and the higher the later

    def __setattr__(self, name: str, value: object) -> None:
        is_edit = getattr(self, name, value) != value
        super().__setattr__(name, value)
        self.history.edits += is_edit

    def tie_to(self, other: Dimension) -> None:
        """From now on, what is assumed of one may say something of the other."""
        small, large = sorted((self.history, other.history), key=lambda x: len(x.dimensions))
        if small is not large:
            large.dimensions += small.dimensions
            large.edits += small.edits
            for dimension in small.dimensions:
                dimension.history = large

    def interval(self) -> Interval:
        return self.min, self.max

    def simplified(self) -> Size:
        last = self  # a chain of equal dimensions may be too long to recurse over
        while isinstance(last.solution, Expr) and isinstance(last.solution.atom, Dimension):
            last = last.solution.atom
        return last.size if last.solution is None else simplify(last.solution)


class Call(Atom):
    """`left // right`, `min(left, right)` or `max(left, right)`."""

    def __init__(self, function: str, left: Size, right: Size) -> None:
        self.function, self.left, self.right = function, left, right
        if function == "//":
            self.text = f"({_grouped(left)} // {_grouped(right)})"
        else:
            self.text = f"{function}({left}, {right})"
        if len(self.text) > MAX_CALL_LENGTH:
            raise Undecided(left, right, problem=TOO_LONG)
        self.dimensions: list[Dimension] = dimensions_of((left, right))
        # Calls nest and recur, so deriving these anew each time would take exponential time.
        self._interval: tuple[int, Interval] = -1, (0, 0)
        self._simplified: tuple[int, Size] = -1, 0

    def interval(self) -> Interval:
        if self._interval[0] != (now := self._edits()):
            self._interval = now, call_interval(self)
        return self._interval[1]

    def simplified(self) -> Size:
        if self._simplified[0] != (now := self._edits()):
            operands = simplify(self.left), simplify(self.right)
            result = FUNCTIONS[self.function](*operands)
            # Where nothing changed this object stays, and with it what it remembers.
            self._simplified = now, self.size if result == self.size else result
        return self._simplified[1]

    def _edits(self) -> int:
        return sum(x.history.edits for x in self.dimensions)


Monomial = tuple[Atom, ...]


# As a dataclass it may stand in the unions that `conforms` checks, such as `Size`.
@dataclass(eq=False, repr=False, slots=True)
class Expr:
    """A size that is not constant: a sum of integer multiples of products of atoms."""

    terms: dict[Monomial, int]
    _hash: int = 0

    @property
    def atom(self) -> Atom | None:
        """The atom that this is, if it is nothing more."""
        (monomial, factor), *others = self.terms.items()
        return monomial[0] if factor == 1 and len(monomial) == 1 and not others else None

    @property
    def name(self) -> str:
        """What files call this size: a dimension's own name, or else the expression."""
        return self.atom.name if isinstance(self.atom, Dimension) else str(self)

    def outermost_call(self) -> tuple[int, Call, Size] | None:
        """This size as `factor * call + rest`."""
        calls = [m[0] for m in self.terms if len(m) == 1 and isinstance(m[0], Call)]
        if not calls:
            return None
        call = max(calls, key=lambda call: len(call.text))
        factor = self.terms[call,]
        return factor, call, self - factor * call.size

    def __add__(self, other: Size) -> Size:
        if not isinstance(other, Size):
            return NotImplemented
        return self if other == 0 else _collect([*self.terms.items(), *_terms(other).items()])

    def __mul__(self, other: Size) -> Size:
        if isinstance(other, int):
            if other == 1:
                return self
            return Expr({m: factor * other for m, factor in self.terms.items()}) if other else 0
        if not isinstance(other, Expr):
            return NotImplemented
        degree = max(map(len, self.terms)) + max(map(len, other.terms))
        if degree > MAX_DEGREE or len(self.terms) * len(other.terms) > MAX_TERMS:
            raise Undecided(self, other, problem=TOO_LONG)
        return _collect(
            (tuple(sorted(left + right)), x * y)
            for left, x in self.terms.items()
            for right, y in other.terms.items()
        )

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        return _floor_divide(self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return _floor_divide(other, self)

    def __mod__(self, other: Size) -> Size:
        return self - self // other * other

    def __rmod__(self, other: Size) -> Size:
        return other - other // self * self

    def __ge__(self, other: Size) -> bool:
        return _decided(at_least(self, other), self, other)

    def __le__(self, other: Size) -> bool:
        return _decided(at_least(other, self), self, other)

    def __gt__(self, other: Size) -> bool:
        return not self <= other

    def __lt__(self, other: Size) -> bool:
        return not self >= other

    def __bool__(self) -> bool:
        return not _decided(equal(self, 0), self)

    def __index__(self) -> int:
        if isinstance(value := simplify(self), int):
            return value
        raise Undecided(self)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Expr) and self.terms == other.terms)

    def __hash__(self) -> int:
        self._hash = self._hash or hash(frozenset(self.terms.items()))
        return self._hash

    def __repr__(self) -> str:
        if isinstance(call := self.atom, Call) and call.function == "//":
            return call.text[1:-1]
        text = ""
        for monomial in sorted(self.terms, key=lambda m: (not m, self.terms[m] < 0, m)):
            factor = self.terms[monomial]
            factors = [atom.text for atom in monomial]
            if abs(factor) != 1 or not factors:
                factors.append(str(abs(factor)))
            text += (" - " if factor < 0 else " + ") + " * ".join(factors)
        return text[3:] if text[1] == "+" else f"-{text[3:]}"


Size = int | Expr


class Constraint(NamedTuple):
    """`excess == 0` or `excess >= 0`: what a graph assumes and its runtime checks."""

    excess: Expr
    is_equality: bool

    def holds(self, values: Mapping[str, int]) -> bool:
        """Whether it is met by these values of the dimensions."""
        excess = evaluate(self.excess, values)
        return excess == 0 if self.is_equality else excess >= 0

    def __str__(self) -> str:
        left = _collect(term for term in self.excess.terms.items() if term[1] > 0)
        return f"{left} {'==' if self.is_equality else '>='} {left - self.excess}"


def at_least(left: Size, right: Size) -> bool | None:
    """Whether `left >= right`: yes, no, or None for unknown."""
    # The common cases, which are far cheaper than the rest.
    if isinstance(right, int) and interval(left)[0] >= right:
        return True
    excess = left - right
    if isinstance(excess, int):
        return excess >= 0
    if interval(excess)[0] >= 0:
        return True
    excess = simplify(excess)
    if _is_nonnegative(excess):
        return True
    return False if _is_nonnegative(-excess - 1) else None


def equal(left: Size, right: Size) -> bool | None:
    """Whether `left == right`: yes, no, or None for unknown."""
    if left == right:
        return True
    answers = at_least(left, right), at_least(right, left)
    return False if False in answers else None if None in answers else True


def minimum(left: Size, right: Size) -> Size:
    """The smaller size: one of the two if the bounds decide, or else a `min` expression."""
    if at_least(right, left):
        return left
    return right if at_least(left, right) else Call("min", *sorted((left, right), key=str)).size


def maximum(left: Size, right: Size) -> Size:
    """The larger size: one of the two if the bounds decide, or else a `max` expression."""
    if at_least(left, right):
        return left
    return right if at_least(right, left) else Call("max", *sorted((left, right), key=str)).size


def substitute(size: Size, replace: Callable[[Dimension], Size]) -> Size:
    """The size with `replace(dimension)` in the place of each dimension."""
    if isinstance(size, int):
        return size

    def rebuilt(atom: Atom) -> Size:
        if isinstance(atom, Dimension):
            return replace(atom)
        assert isinstance(atom, Call)
        left, right = substitute(atom.left, replace), substitute(atom.right, replace)
        return FUNCTIONS[atom.function](left, right)

    return _with_atoms(size, rebuilt)


def _with_atoms(size: Expr, replace: Callable[[Atom], Size]) -> Size:
    total: Size = 0
    for monomial, factor in size.terms.items():
        product: Size = factor
        for atom in monomial:
            product *= replace(atom)
        total += product
    return total


def evaluate(size: Size, values: Mapping[str, int]) -> int:
    """The number that a size is for these values of the dimensions, by name."""
    return int(substitute(size, lambda dimension: values[dimension.name]))


def simplify(size: Size) -> Size:
    """The same size, in the light of what has been assumed since it was made."""
    if isinstance(size, int) or _has_only_free_dimensions(size):
        return size
    size = _with_atoms(size, lambda atom: atom.simplified())
    # An equality such as `(h // 16) * (w // 16) == 196` solves for no dimension, but pins this.
    equalities = (x for d in dimensions_of([size]) for x in d.constraints if x.is_equality)
    pinned = (size - sign * x.excess for x in equalities for sign in (1, -1))
    return next((x for x in pinned if isinstance(x, int)), size)


def _has_only_free_dimensions(size: Expr) -> bool:
    for monomial in size.terms:
        for atom in monomial:
            if not isinstance(atom, Dimension) or atom.solution is not None:
                return False
    return True


def dimensions_of(sizes: Iterable[object]) -> list[Dimension]:
    """The dimensions that occur in `sizes`, in order. What is no size is passed over."""
    found: dict[Dimension, None] = {}
    for size in sizes:
        for monomial in size.terms if isinstance(size, Expr) else ():
            for atom in monomial:
                if isinstance(atom, Call):
                    found |= dict.fromkeys(atom.dimensions)
                elif isinstance(atom, Dimension):
                    found[atom] = None
    return list(found)


def tied_dimensions(dimensions: Iterable[Dimension]) -> list[Dimension]:
    """These dimensions, and all that constraints and solutions tie to them."""
    found: dict[Dimension, None] = {}
    pending = list(dimensions)
    while pending:
        if (dimension := pending.pop()) not in found:
            found[dimension] = None
            excesses = (x.excess for x in dimension.constraints)
            pending += dimensions_of([dimension.solution, *excesses])
    return list(found)


def _is_nonnegative(size: Size) -> bool:
    if lower_bound(size) >= 0:
        return True
    return any(
        lower_bound(size - sign * constraint.excess) >= 0
        for dimension in dimensions_of([size])
        for constraint in dimension.constraints
        for sign in ((1, -1) if constraint.is_equality else (1,))
    )


def _floor_divide(dividend: Size, divisor: Size) -> Size:
    if divisor == 0:
        return 0  # only an empty tensor divides by its own size, and it stays empty
    if isinstance(divisor, Expr):
        exact = _exact_quotient(dividend, divisor)
        return Call("//", dividend, divisor).size if exact is None else exact
    if isinstance(dividend, int):
        return dividend // divisor
    if divisor < 0:
        return _floor_divide(-dividend, -divisor)
    if divisor == 1:
        return dividend
    inexact = [factor for m, factor in dividend.terms.items() if m and factor % divisor]
    if max(inexact, default=0) < 0:
        # Rounding up has one form, so that `n + -n % 4` is `((n + 3) // 4) * 4`.
        return -_floor_divide(divisor - 1 - dividend, divisor)
    whole = _collect((m, factor // divisor) for m, factor in dividend.terms.items())
    rest = dividend - whole * divisor
    low, high = interval(rest)
    if isinstance(rest, int) or low // divisor == high // divisor:
        return whole + low // divisor
    if term := rest.outermost_call():
        factor, inner, offset = term
        if factor == 1 and inner.function == "//" and isinstance(inner.right, int):
            return whole + (inner.left + offset * inner.right) // (inner.right * divisor)
    common = math.gcd(divisor, *(factor for m, factor in rest.terms.items() if m))
    rest = _collect((m, factor // common) for m, factor in rest.terms.items())
    return whole + Call("//", rest, divisor // common).size


def _exact_quotient(dividend: Size, divisor: Expr) -> Size | None:
    """Long division of polynomials; None if something remains."""

    def leading(size: Size) -> tuple[Monomial, int]:
        return max(_terms(size).items(), key=lambda term: (len(term[0]), term[0][::-1]))

    atoms, factor = leading(divisor)
    quotient: Size = 0
    while dividend != 0:
        monomial, multiple = leading(dividend)
        if multiple % factor or any(monomial.count(x) < atoms.count(x) for x in atoms):
            return None
        remaining = list(monomial)
        for atom in atoms:
            remaining.remove(atom)
        step = _collect([(tuple(remaining), multiple // factor)])
        quotient, dividend = quotient + step, dividend - step * divisor
    return quotient


FUNCTIONS: dict[str, Callable[[Size, Size], Size]] = {
    "//": _floor_divide,
    "min": minimum,
    "max": maximum,
}


def _terms(size: Size) -> dict[Monomial, int]:
    return {(): size} if isinstance(size, int) else size.terms


def _collect(terms: Iterable[tuple[Monomial, int]]) -> Size:
    sums: dict[Monomial, int] = {}
    for monomial, factor in terms:
        sums[monomial] = sums.get(monomial, 0) + factor
    if not all(sums.values()):
        sums = {monomial: factor for monomial, factor in sums.items() if factor}
    return Expr(sums) if any(sums) else sums.get((), 0)


def _grouped(size: Size) -> str:
    if isinstance(size, int):
        return str(size)
    return size.atom.text if size.atom else f"({size})"


def _decided(answer: bool | None, *sizes: Size) -> bool:
    if answer is None:
        raise Undecided(*sizes)
    return answer


def lower_bound(size: Size, splits: int = CASE_SPLITS) -> int:
    """A static size itself, or the least that a dynamic one can be."""
    if isinstance(size, int):
        return size
    bound = interval(size)[0]
    if not splits or not (term := size.outermost_call()):
        return bound
    # Intervals forget that `n` and `n // 2` move together, so open the call up as well.
    factor, call, rest = term
    if call.function != "//":
        cases = [lower_bound(rest + factor * x, splits - 1) for x in (call.left, call.right)]
        either_bounds_it = (call.function == "max") == (factor > 0)
        return max(bound, max(cases) if either_bounds_it else min(cases))
    if isinstance(divisor := call.right, int):
        dividend = call.left - (divisor - 1) if factor > 0 else call.left
        scaled = lower_bound(rest * divisor + factor * dividend, splits - 1)
        rounded_up = (scaled + divisor - 1) // divisor
        return max(bound, rounded_up)
    return bound


def upper_bound(size: Size) -> int:
    """A static size itself, or the most that a dynamic one can be."""
    return -lower_bound(-size)


def interval(size: Size) -> Interval:
    """Quick bounds, which take each term by itself."""
    if isinstance(size, int):
        return size, size
    low = high = 0
    for monomial, factor in size.terms.items():
        least = most = factor
        for atom in monomial:
            first, last = atom.interval()
            if least >= 0 and first >= 0:  # the common case
                least, most = least * first, most * last
            else:
                corners = least * first, least * last, most * first, most * last
                least, most = min(corners), max(corners)
        low, high = low + least, high + most
    return low, high


def call_interval(call: Call) -> Interval:
    """Bounds on a quotient, minimum or maximum, from those of its two sides."""
    left, right = interval(call.left), interval(call.right)
    if call.function == "min":
        return min(left[0], right[0]), min(left[1], right[1])
    if call.function == "max":
        return max(left[0], right[0]), max(left[1], right[1])
    divisors = [x for x in (*right, -1, 1) if x and right[0] <= x <= right[1]] or [1]
    corners = [x // y for x in left for y in divisors]
    return min(corners), max(corners)
