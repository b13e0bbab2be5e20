"""Computes sizes as tensors, with no operator that reads a shape."""

from collections.abc import Callable
from functools import reduce
from operator import add, mul

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Expr, Size, lower_bound, simplify, upper_bound
from webnn_graph.ir.sizes.expression import Atom, Call
from webnn_graph.ir.sizes.ratio import Number, Ratio
from webnn_graph.ir.tensors import Tensor

Measure = Callable[[Atom], Value]  # gives a dimension as an int64 vector of one element


def ramp(length: Size, dtype: str) -> Value:
    """0, 1, ... length - 1."""
    counter = "int64" if dtype == "int64" or upper_bound(length) >= 2**31 else "int32"
    ones = ops.full([length], 1, counter)
    return ops.cast(ops.cumulativeSum(ones, axis=0, exclusive=True), dtype)


def _counted(dimension: Atom) -> Value:
    return ops.reduceSum(ops.full([dimension.size], 1, "int64"), keepDimensions=True)


def tensor_of_sizes(content: Tensor, measure: Measure = _counted) -> Value:
    """What a symbolic constant holds."""
    elements = [_element(x, content.dtype, measure) for x in content.array().flat]
    return ops.reshape(ops.concat(elements, 0), content.shape)


def _element(number: Number, dtype: str, measure: Measure) -> Value:
    if isinstance(number, Ratio):
        return _element(number.numerator, dtype, measure) / number.denominator
    if isinstance(number, Expr):
        return ops.cast(size_as_vector(simplify(number), measure), dtype)
    return ops.constant([number], dtype)


def size_as_vector(size: Size, measure: Measure) -> Value:
    """An int64 vector of one element."""
    if isinstance(size, int):
        return ops.constant([size], "int64")
    terms = []
    for monomial, factor in size.terms.items():
        scale = [ops.constant([factor], "int64")] if factor != 1 or not monomial else []
        terms.append(reduce(mul, [*(_atom(x, measure) for x in monomial), *scale]))
    total: Value = reduce(add, terms)
    return total


def _atom(atom: Atom, measure: Measure) -> Value:
    if not isinstance(atom, Call):
        return measure(atom)
    left, right = size_as_vector(atom.left, measure), size_as_vector(atom.right, measure)
    if atom.function != "//":
        return ops.min(left, right) if atom.function == "min" else ops.max(left, right)
    if lower_bound(atom.left) >= 0 and lower_bound(atom.right) >= 1:
        return left / right
    is_zero = ops.equal(right, 0)  # the size algebra makes such a quotient 0
    divisor = ops.where(is_zero, 1, right)
    truncated = left / divisor
    was_rounded_up = (left - truncated * divisor) * ops.sign(divisor) < 0
    return ops.where(is_zero, 0, truncated - ops.cast(was_rounded_up, "int64"))
