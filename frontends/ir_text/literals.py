"""From the syntax of names, sizes, types and tensors to the things themselves."""

import ast
import math
from pathlib import Path
from typing import Any

import numpy as np
from lark import Token, Tree

from webnn_graph.ir.errors import InvalidGraph, require, suggestion
from webnn_graph.ir.sizes import MAX_SIZE, Dimension, Expr, Size, checked_size
from webnn_graph.ir.sizes.expression import FUNCTIONS, Call
from webnn_graph.ir.sizes.ratio import Ratio
from webnn_graph.ir.tensors import ArrayTensor, DerivedTensor, FileTensor, Tensor
from webnn_graph.ir.types import (
    MAX_RANK,
    STAND_IN_TYPES,
    WEBNN_TYPES,
    Array,
    TensorType,
    is_float,
    numpy_type,
    value_range,
)

DATA_TYPES = (*WEBNN_TYPES, *STAND_IN_TYPES, "sequence")
MAX_LISTED_SIZES = 1000


def text_of(token: str) -> str:
    """What a word or a quoted string says."""
    if token[0] not in "'\"":
        return str(token)
    try:
        return str(ast.literal_eval(token) if "\\" in token else token[1:-1])
    except (SyntaxError, ValueError):
        raise InvalidGraph(f"{token!r:.60} has a malformed escape") from None


class Sizes:
    """Reads sizes. A dimension that no `dim` declares may take any value."""

    def __init__(self) -> None:
        self.dimensions: dict[str, Dimension] = {}

    def dimension(self, token: Token) -> Dimension:
        name = text_of(token)
        return self.dimensions.setdefault(name, Dimension(name, MAX_SIZE))

    def type(self, syntax: Any) -> TensorType:
        dtype, *sizes = syntax.children
        if dtype not in DATA_TYPES:
            raise InvalidGraph(f"there is no data type '{dtype}'.{suggestion(dtype, DATA_TYPES)}")
        require(len(sizes) <= MAX_RANK, f"a type has over {MAX_RANK} axes")
        shape = (
            x if isinstance(x, Expr) else checked_size(x, "a size") for x in map(self.size, sizes)
        )
        return TensorType(str(dtype), tuple(shape))

    def size(self, syntax: Any) -> Size:
        match syntax:
            case Token("INT"):
                return int(syntax)
            case Token("WORD" | "STRING"):
                return self.dimension(syntax).size
            case Tree("group", [inner]):
                return self.size(inner)
            case Tree("negative", [inner]):
                return -self.size(inner)
            case Tree("call", ["min" | "max" as function, *operands]):
                return _apply(str(function), *sorted(map(self.size, operands), key=str))
            case Tree("sum" | "product", [first, *rest]):
                size = self.size(first)
                for symbol, operand in zip(rest[::2], rest[1::2], strict=True):
                    size = _apply(str(symbol), size, self.size(operand))
                return size
        raise InvalidGraph("a size is made of whole numbers, dimensions, + - * //, min and max")


def _apply(function: str, left: Size, right: Size) -> Size:
    """Takes calls as written: bounds that tightened since they were made must not reword them."""
    if function in ("+", "-"):
        return left + right if function == "+" else left - right
    if function == "*":
        return left * right
    require(function != "//" or right != 0, "a size is divided by 0")
    if isinstance(left, int) and isinstance(right, int):
        return FUNCTIONS[function](left, right)
    return Call(function, left, right).size


def listed_tensor(type: TensorType, elements: list[Any]) -> Tensor:
    """One element stands for all."""
    shape = _constant_shape(type)
    count = math.prod(shape)
    if len(elements) not in (1, count):
        raise InvalidGraph(f"{type} has {count} elements, but {len(elements)} are given")
    array = _array(elements, type.dtype)
    if array.dtype.hasobject or count <= MAX_LISTED_SIZES or count == len(elements):
        require(count <= max(MAX_LISTED_SIZES, len(elements)), f"{type} is too large to hold sizes")
        return ArrayTensor(np.resize(array, shape), type.dtype)
    return DerivedTensor(type.dtype, shape, lambda start, stop: array.repeat(stop - start))


def _array(elements: list[Any], dtype: str) -> Array:
    least, most = value_range(dtype)
    for element in elements:
        is_whole = isinstance(element, int) and least <= element <= most
        is_real = isinstance(element, float | Ratio) and is_float(dtype)
        if not (is_whole or is_real or isinstance(element, Expr)):
            raise InvalidGraph(f"{dtype} cannot hold {element!r:.60}")
    if any(isinstance(x, Expr | Ratio) for x in elements):
        return np.fromiter(elements, object)
    wide = np.array(elements, np.float64 if is_float(dtype) else np.int64 if least else np.uint64)
    with np.errstate(over="ignore"):
        return wide.astype(numpy_type(dtype))


def stored_tensor(type: TensorType, path: Path, offset: int) -> Tensor:
    """The tensor at `offset` in a file, where it stays until it is read."""
    tensor = FileTensor(type.dtype, _constant_shape(type), path.absolute(), offset)
    if not path.is_file():
        raise InvalidGraph(f"{str(path)!r} is missing. Restore it, or correct the path")
    if path.stat().st_size < offset + tensor.nbytes:
        raise InvalidGraph(f"{str(path)!r} is too short for {type} at {offset}. Dump the IR again")
    return tensor


def _constant_shape(type: TensorType) -> tuple[int, ...]:
    require(type.is_static and type.dtype != "sequence", f"a constant cannot be {type}")
    shape = tuple(map(int, type.shape))
    require(math.prod(x or 1 for x in shape) < 2**48, f"{type} is too large")
    return shape
