"""Sizes that a model computes in floating point, such as `floor(height * 0.8)`.

The size algebra has no rounding. So the arithmetic is carried out at every value that the size can
take, and an integer formula stands for it only if it agrees at all of them.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from webnn_graph.ir.builder import MAX_SIZES
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Expr, Size, assume_at_least, lower_bound, simplify, upper_bound
from webnn_graph.ir.sizes.ratio import Number, Ratio
from webnn_graph.ir.types import Array

MAX_VALUES = 2**22  # of a size, for trying each
MAX_DEPTH = 8  # operators between the sizes and the result
DENOMINATORS = [2**bits for bits in range(15)]  # the limits within which slopes are tried
# By the name of the operator, ONNX's or WebNN's, in lower case.
ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide},
    **{"max": np.maximum, "min": np.minimum, "sqrt": np.sqrt, "reciprocal": np.reciprocal},
    "cast": lambda x: x,
}
KEEP_ORDER = ("identity", "reshape", "squeeze", "unsqueeze")


class Table(NamedTuple):
    """One element of a tensor: its `values` as `base` goes from its least to its greatest."""

    base: Size  # 0 for a constant, which has one value
    values: Array

    @property
    def constant(self) -> float | None:
        """The value, if it is always the same."""
        return float(self.values[0]) if (self.values == self.values[0]).all() else None


def tables_of(value: Value, depth: int = MAX_DEPTH) -> list[Table] | None:
    """A table for each element of a short float vector that depends on sizes alone."""
    is_short = value.rank <= 1 and isinstance(value.count, int) and value.count <= MAX_SIZES
    if not is_short or value.dtype not in ("float32", "float64"):
        return None
    if value.content:
        return _all([table_of(x, value.dtype) for x in value.content.array().ravel().tolist()])
    if not (node := value.producer) or not depth:
        return None
    name = node.op.rpartition(".")[2].lower()
    if name in KEEP_ORDER:
        return tables_of(node.operands[0], depth - 1)
    if name != "concat" and (name not in ARITHMETIC or len(node.operands) > 2):
        return None
    operands = [tables for x in node.operands if (tables := tables_of(x, depth - 1))]
    if len(operands) < len(node.operands):
        return None
    if name == "concat":
        return [table for tables in operands for table in tables]
    elements = ([x[i % len(x)] for x in operands] for i in range(int(value.count)))
    return _all([combined(ARITHMETIC[name], value.dtype, *tables) for tables in elements])


def _all(tables: list[Table | None]) -> list[Table] | None:
    found = [x for x in tables if x]
    return found if len(found) == len(tables) else None


def table_of(number: Number, dtype: str) -> Table | None:
    """A number, a size or a ratio, as it is in a float type."""
    if not isinstance(number, Expr | Ratio):
        return Table(0, np.array([number], dtype))
    numerator, denominator = Ratio.of(number)
    base, factor, offset = _as_linear(simplify(numerator))
    if upper_bound(base) - lower_bound(base) > MAX_VALUES:
        return None
    exact = np.arange(lower_bound(base), upper_bound(base) + 1) * factor + offset
    return Table(base, (exact / denominator).astype(dtype))


def _as_linear(size: Size) -> tuple[Size, int, int]:
    """`size` as `base * factor + offset`, so that `h` and `2 * h + 1` share a base."""
    if isinstance(size, int):
        return 0, 0, size
    offset = size.terms.get((), 0)
    factor = math.gcd(*(x for monomial, x in size.terms.items() if monomial))
    return (size - offset) // factor, factor, offset


def combined(function: Callable[..., Any], dtype: str, *tables: Table | None) -> Table | None:
    """`function` of tables that share a base."""
    given = _all(list(tables))
    bases = {x.base for x in given or ()} - {0}
    if not given or len(bases) > 1:
        return None
    with np.errstate(all="ignore"):
        return Table(
            bases.pop() if bases else 0, function(*(x.values for x in given)).astype(dtype)
        )


def whole_size(table: Table | None, rounding: Callable[[Array], Array]) -> Size | None:
    """The rounded values as `(base * p + q) // d`, if there are such whole numbers."""
    if not table:
        return None
    values, first = table.values, lower_bound(table.base)
    divides_by_zero = first == 0 and len(values) > 1 and not np.isfinite(values[0])
    if divides_by_zero:
        values, first = values[1:], 1
    if not (np.abs(values) < 2**31).all():
        return None
    whole, bases = rounding(values).astype(np.int64), np.arange(first, first + len(values))
    slope = Fraction(float(values[-1]) - float(values[0])) / max(len(values) - 1, 1)
    for guess in dict.fromkeys(map(slope.limit_denominator, DENOMINATORS)):
        gaps = whole * guess.denominator - bases * guess.numerator
        if np.ptp(gaps) < guess.denominator:
            if divides_by_zero:
                assume_at_least(table.base, 1)
            return (table.base * guess.numerator + int(gaps.max())) // guess.denominator
    return None
