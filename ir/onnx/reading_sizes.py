"""Turns the elements of a small integer tensor into sizes, reading as few as it can at run time."""

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.host import selection
from webnn_graph.ir.onnx.host_rules import DEFAULT_BOUND, host
from webnn_graph.ir.operator import OPERATORS, SELECTORS, options_of
from webnn_graph.ir.sizes import Dimension, Size, Undecided, dimensions_of
from webnn_graph.ir.types import Array

MAX_DEPTH = 32  # how far back an argument is followed
MAX_TRACED = 64  # elements of a value on the way
MOVES = ("concat", "expand", "gather", "reshape", "slice", "transpose")
ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "neg": np.negative}
SUM_TYPES = [("int64", ()), ("int64", (1,))]


class _Unknown(Dimension):
    """An element that only a run will tell. Unlike a size, it may be negative."""


def terms(value: Value) -> list[Size]:
    """The elements of a small tensor, as formulas over sizes and unknown elements."""
    return list(_terms(value, MAX_DEPTH).ravel().tolist())


def elements(vector: Value) -> list[Value]:
    """Each element as a scalar, which is a constant wherever it is known."""
    vector = ops.flatten(vector)
    return [
        ops.constant(x, vector.dtype) if is_settled(x) else ops.select(vector, 0, i)
        for i, x in enumerate(terms(vector))
    ]


def is_settled(*formulas: Size) -> bool:
    """Whether these results of `terms` have no unknown elements in them."""
    return not any(isinstance(x, _Unknown) for x in dimensions_of(formulas))


def read_sizes(value: Value, stem: str = "size", most: int = DEFAULT_BOUND) -> list[Size]:
    """The elements of `value`, which a run finds to be at least 0, as sizes.

    One host step reads those that are not known, and not read already.
    """
    value = value if value.dtype in ("int32", "int64") else ops.cast(value, "int64")
    read, formulas = host().results, terms(value)
    places = {x: i for i, x in enumerate(formulas) if not is_settled(x) and x not in read}
    if places:
        defines = [host().dimension(stem, most) for _ in places]
        selection.sizes(value, elements=list(places.values()), defines=defines)
        read.update(zip(places, defines, strict=True))
    return [x if is_settled(x) else read[x] for x in formulas]


def as_sizes(value: Value) -> Value:
    """A constant that holds the elements of `value` as sizes."""
    return ops.reshape(ops.constant(read_sizes(value), "int64"), value.shape)


def _terms(value: Value, depth: int) -> Array:
    if value.content:
        return value.content.array().astype(object)
    found = host().results
    if value not in found:
        traced = _traced(value, depth) if depth else None
        if traced is None:
            names = (f"?{len(found)}.{i}" for i in range(int(value.count)))
            traced = np.array([_Unknown(x, 2**63, -(2**63)).size for x in names], object)
        found[value] = np.asarray(traced, object).reshape(tuple(map(int, value.shape)))
    known: Array = found[value]
    return known


def _traced(value: Value, depth: int) -> Array | None:
    node = value.producer
    if node and node.op == "webnn.reduceSum" and value.type in SUM_TYPES:
        return _counted(node.operands[0])
    if not (node and node.is_webnn and all(map(_is_traceable, node.operands))):
        return None
    operator = OPERATORS[node.op]
    is_whole = all(x.dtype in ("int32", "int64") for x in node.operands)
    is_widening = is_whole and operator.name == "cast" and value.dtype == "int64"
    if not (is_widening or operator.name in MOVES or (is_whole and operator.name in ARITHMETIC)):
        return None
    arrays = [_terms(x, depth - 1) for x in node.operands]
    try:
        if operator.name in ARITHMETIC:
            return np.asarray(ARITHMETIC[operator.name](*arrays), object)
        if operator.operands[-1] in SELECTORS:
            arrays[-1] = arrays[-1].astype(np.int64)
        return arrays[0] if is_widening else operator.on_arrays(*arrays, **options_of(node))
    except Undecided:
        return None


def _counted(addends: Value) -> Array | None:
    """The sum of a mask is the number of its coordinates, if a step has found those."""
    found = host().results
    while not (addends.dtype == "bool" and ("nonZero", addends) in found):
        if not addends.producer or addends.producer.op not in ("webnn.cast", "webnn.reshape"):
            return None
        addends = addends.producer.operands[0]
    return np.array(found["nonZero", addends].shape[0], object)


def _is_traceable(value: Value) -> bool:
    return value.known_type.is_static and value.count <= MAX_TRACED
