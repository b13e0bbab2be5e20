"""Data types and tensor types. A data type is its numpy name: "float32", "bool", "int4"."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from webnn_graph.ir.sizes import Expr, Size, assume_equal, equal
from webnn_graph.ir.sizes.ratio import EXACT_IN_FLOAT32

Array = NDArray[Any]
Shape = tuple[Size, ...]

WEBNN_TYPES = (
    *("float32", "float16", "int32", "uint32", "int64", "uint64"),
    *("int8", "uint8", "int4", "uint4"),
)
MAX_RANK = 32  # of what a file declares
EXACT_INTEGERS = {"float16": 2**11, "float32": EXACT_IN_FLOAT32}
FOUR_BIT_TYPES = ("int4", "uint4")  # one per byte in arrays, two per byte in files
# What lowering turns the types into that WebNN lacks.
STAND_IN_TYPES = {
    "bool": "uint8",
    "float64": "float32",
    "bfloat16": "float32",
    "int16": "int32",
    "uint16": "int32",
}


class TensorType(NamedTuple):
    """A data type and a shape."""

    dtype: str
    shape: Shape

    @property
    def is_static(self) -> bool:
        """Whether every size is a plain number."""
        return Expr not in map(type, self.shape)

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"


@cache
def numpy_type(dtype: str) -> np.dtype[Any]:
    """numpy's type of that name; ml_dtypes supplies those that it lacks."""
    if hasattr(np, dtype):
        return np.dtype(dtype)
    import ml_dtypes

    extended: np.dtype[Any] = np.dtype(getattr(ml_dtypes, dtype))
    return extended


@cache
def type_name(dtype: np.dtype[Any]) -> str:
    """The inverse of `numpy_type`. It is cached, as numpy is slow to tell."""
    return dtype.name


def is_float(dtype: str) -> bool:
    """Whether it is a floating-point type, of any width."""
    return "float" in dtype


def saturated(number: float, dtype: str) -> int:
    """The integer of `dtype` that WebNN makes of an option: the nearest in range, and 0 for NaN.

    A fraction is cut off, as in WebNN's conformance tests.
    """
    least, most = value_range(dtype)
    return 0 if number != number else int(min(max(number, least), most))


def value_range(dtype: str) -> tuple[float, float]:
    """The least and the greatest value of a type; infinite for floating point."""
    if is_float(dtype):
        return -np.inf, np.inf
    if dtype == "bool":
        return 0, 1
    values = 1 << int(dtype.removeprefix("u").removeprefix("int"))
    return (0, values - 1) if dtype.startswith("u") else (-values // 2, values // 2 - 1)


def saturated_float32(array: Array) -> Array:
    """Wider floats as float32. A finite number that is too large becomes the largest finite one."""
    most = np.finfo(np.float32).max
    return np.where(np.isinf(array), array, np.clip(array, -most, most)).astype(np.float32)


def byte_length(dtype: str, count: int) -> int:
    """The room that `count` elements take in a file."""
    return (count + 1) // 2 if dtype in FOUR_BIT_TYPES else count * numpy_type(dtype).itemsize


def product(sizes: Iterable[Size]) -> Size:
    """The product of sizes, such as the number of elements in a shape."""
    number = 1  # kept apart, as multiplying expressions is slow
    rest: Size = 1
    for size in sizes:
        if isinstance(size, int):
            number *= size
        else:
            rest *= size
    return rest * number


def broadcast_shapes(left: Sequence[Size], right: Sequence[Size]) -> Shape:
    """Numpy's rule. Two sizes that may differ are assumed equal, never assumed to be 1."""
    if left == right or not right:
        return tuple(left)
    rank = max(len(left), len(right))
    pairs = zip(pad_rank(left, rank), pad_rank(right, rank), strict=True)
    return tuple(_broadcast(a, b) for a, b in pairs)


def _broadcast(left: Size, right: Size) -> Size:
    if left == right or right == 1:
        return left
    if left == 1 or equal(left, 1):
        return right
    return left if equal(right, 1) else assume_equal(left, right, "broadcast sizes")


def pad_rank(shape: Sequence[Size], rank: int) -> Shape:
    """`shape` with leading 1s."""
    return (1,) * (rank - len(shape)) + tuple(shape)


def with_size(shape: Sequence[Size], axis: int, *sizes: Size) -> Shape:
    """`shape` with `sizes` in the place of one axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def without_common(left: Sequence[Size], right: Sequence[Size]) -> tuple[list[Size], list[Size]]:
    """Both lists of sizes, less those that they share."""
    only_left, only_right = list(left), []
    for size in right:
        if size in only_left:
            only_left.remove(size)
        else:
            only_right.append(size)
    return only_left, only_right


def fits(bounds: tuple[float, float], dtype: str) -> bool:
    """Whether `dtype` holds every integer within `bounds`."""
    exact = EXACT_INTEGERS.get(dtype)
    least, most = (-exact, exact) if exact else value_range(dtype)
    return least <= bounds[0] and bounds[1] <= most
