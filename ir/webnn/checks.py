"""Checks that the type rules share."""

from collections.abc import Sequence

from webnn_graph.ir.errors import InvalidGraph
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Expr, Size, Undecided, assume_at_least, assume_equal, equal
from webnn_graph.ir.types import is_float, value_range

EXACT_IN_FLOAT64 = 2**53
PLAUSIBLE_FACTOR = 2**20  # the most that a shape multiplies a dimension by


def common_type(first: Value, *others: Value | None) -> str:
    """The data type that all operands must share."""
    dtype = first.dtype
    for other in others:
        if other is not None and other.dtype != dtype:
            raise InvalidGraph(f"operands must have one type, but have {dtype} and {other.dtype}")
    return dtype


def float_type(first: Value, *others: Value | None) -> str:
    """The same, where it must be floating point."""
    if not is_float(first.dtype):
        raise InvalidGraph(f"the operand must be floating point, but is {first.dtype}")
    return common_type(first, *others)


def check_truth(*operands: Value) -> None:
    """The operands must be truth values."""
    for operand in operands:
        if operand.dtype not in ("uint8", "bool"):
            raise InvalidGraph(f"a truth value must be uint8, but is {operand.dtype}")


def check_rank(operand: Value, rank: int, what: str = "the input") -> None:
    """The operand, which messages call `what`, must have this rank."""
    if operand.rank != rank:
        raise InvalidGraph(f"{what} must have rank {rank}, but is {operand.type}")


def check_axes(operand: Value, *axes: int) -> None:
    """These must be different axes of the operand, counted from the start."""
    if not all(0 <= axis < operand.rank for axis in axes) or len(set(axes)) != len(axes):
        raise InvalidGraph(f"{list(axes)} are not distinct axes of {operand.type}")


def check_length(values: Sequence[object], length: int, what: str) -> None:
    """The option `what` must have this many entries."""
    if len(values) != length:
        raise InvalidGraph(f"{what} must have {length} entries, but has {len(values)}")


def check_shape(operand: Value | None, shape: Sequence[Size], what: str) -> None:
    """The operand, if given, must have this shape. Sizes that may differ are assumed equal."""
    if operand is not None:
        check_rank(operand, len(shape), what)
        for actual, expected in zip(operand.shape, shape, strict=True):
            assume_equal(actual, expected, f"the size of {what} and the size it needs")


def check_broadcasts_to(operand: Value, shape: Sequence[Size]) -> None:
    """The operand must broadcast to `shape` without enlarging it."""
    if operand.rank > len(shape):
        raise InvalidGraph(f"{operand.type} does not broadcast to {list(shape)}")
    for actual, wanted in zip(reversed(operand.shape), reversed(shape), strict=False):
        if actual != wanted and not equal(actual, 1):
            assume_equal(actual, wanted, "broadcast sizes")


def fitting(size: Size, dtype: str) -> Size:
    """`size` as an element of an integer type. Types wrap around, and the size algebra does not.

    Arithmetic on real shapes is assumed to fit. Anything else that may overflow, such as a hash,
    is `Undecided`, and so is computed as data.
    """
    least, most = map(int, value_range(dtype))
    if isinstance(size, Expr):
        least, most = max(least, -EXACT_IN_FLOAT64), min(most, EXACT_IN_FLOAT64)  # as in JavaScript
        if dtype in ("int32", "int64") and max(map(abs, size.terms.values())) <= PLAUSIBLE_FACTOR:
            assume_at_least(size, least, f"a size held in {dtype}")
            assume_at_least(most, size, f"the greatest {dtype}")
            return size
    if not least <= size <= most:
        raise Undecided(size)
    return size
