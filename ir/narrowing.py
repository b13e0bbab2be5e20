"""When int32 can stand in for wider integers, and no result changes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import Trait, has_trait, having, named, options_of
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.ranges import Range, Ranges, data_operands, hull
from webnn_graph.ir.types import fits, is_float, value_range
from webnn_graph.ir.walks import reachable

WIDE_TYPES = ("int64", "uint64", "uint32")
LEAST_USEFUL_BOUND = 1 << 10  # an input that must be smaller would hardly ever be taken
ROUNDING = 0.01  # a greater share than floating point adds to a magnitude along the way
MOST_FLOATS = 1 << 16  # in a constant that is worth reading for its range
FOLLOWED = (
    *named("abs add cast ceil clamp div floor mul neg pad relu roundEven sub"),
    *having(Trait.SELECTION),
)


class Narrowing(NamedTuple):
    """What it takes to compute a graph in int32."""

    bounds: dict[Value, int]  # the greatest magnitude, for each input that needs less than int32's
    overflow: Node | None  # a node whose values may not fit int32, whatever the bounds


def narrowing(graph: Graph) -> Narrowing:
    """Halve the range of the inputs that feed an overflow, until nothing can overflow.

    A token that is only looked up may be any int32. In `x * x`, `x` may be up to 32768.
    """
    values = [*graph.constants, *(x for node in graph for x in node.outputs)]
    wide = [x for x in values if x.dtype in WIDE_TYPES]
    inputs = [x for x in graph.inputs if x.dtype in ("int32", *WIDE_TYPES)]
    bounds = dict.fromkeys(inputs, 2**31)
    while overflow := first_overflow(wide, {x: _within(x, n) for x, n in bounds.items()}, "int32"):
        causes = [x for x in _sources(overflow) if bounds.get(x, 0) > LEAST_USEFUL_BOUND]
        if not causes:
            return Narrowing({}, overflow.producer or next(iter(overflow.users)))
        widest = max(bounds[x] for x in causes)
        bounds |= {x: widest // 2 for x in causes if bounds[x] == widest}
    return Narrowing({x: bound for x, bound in bounds.items() if bound < 2**31}, None)


def first_overflow(
    values: Sequence[Value], given: Mapping[Value, Range], dtype: str
) -> Value | None:
    """The first of `values` that may not fit `dtype`, if the inputs keep to the `given` ranges."""
    ranges = _DefinedRanges(given)
    return next((x for x in values if not fits(ranges.of(x), dtype)), None)


def _within(x: Value, bound: int) -> Range:
    return max(-bound, value_range(x.dtype)[0]), min(bound, 2**31 - 1)


def _sources(value: Value) -> Iterator[Value]:
    """The values whose elements go into those of `value`."""

    def operands(x: Value) -> list[Value]:
        if not x.producer or has_trait(x.producer, Trait.PREDICATE | Trait.POSITION):
            return []
        return data_operands(x.producer)

    return reachable(value, operands)


class _DefinedRanges(Ranges):
    """Follows integers through floating point too, as in `int(8 * log(distance))`.

    A float's range is that of its finite elements, since casting any other is undefined.
    """

    def derive(self, value: Value, depth: int) -> Range | None:
        node = value.producer
        if not node:
            return _of_floats_held(value) if is_float(value.dtype) else super().derive(value, depth)
        is_from_float = node.op == "webnn.cast" and is_float(node.operands[0].dtype)
        if not (is_float(value.dtype) or is_from_float):
            return super().derive(value, depth)
        found = self._before_rounding(node, depth)
        if not found or not _is_bounded(found):
            return None
        least, most = hull(found, (0, 0))
        if is_float(value.dtype):
            return found if max(-least, most) <= float(np.finfo(value.dtype).max) else None
        return int(least * (1 + ROUNDING)), int(most * (1 + ROUNDING))

    def _before_rounding(self, node: Node, depth: int) -> Range | None:
        if node.op == "webnn.log":
            return -104, 89  # of the least and the greatest float32
        if node.op in named("cos erf sigmoid sign sin softmax tanh"):
            return -1, 1
        if node.op not in FOLLOWED:
            return None
        operands = [self.of(x, depth - 1) for x in data_operands(node)]
        if node.op == "webnn.clamp":
            return _clamped(node, operands[0])
        return _of_float_result(node, operands) if all(map(_is_bounded, operands)) else None


def _of_floats_held(value: Value) -> Range | None:
    content = value.content
    if not content or content.is_symbolic or not 0 < content.count <= MOST_FLOATS:
        return None
    return float(content.array().min()), float(content.array().max())


def _clamped(node: Node, operand: Range) -> Range:
    least, most = options_of(node)["minValue"], options_of(node)["maxValue"]
    # A logarithm's range leaves out its infinities, which a clamp makes finite.
    if any(producer(x, "webnn.log") for x in _sources(node.operands[0])):
        return least, most
    low, high = (min(max(end, least), most) for end in operand)
    return low, high


def _of_float_result(node: Node, operands: list[Range]) -> Range | None:
    least, most = hull(*operands)
    match node.op.removeprefix("webnn."):
        case "add" | "sub":
            magnitude = sum(max(-low, high) for low, high in operands)
        case "mul":
            magnitude = math.prod(max(-low, high) for low, high in operands)
        case "div":
            (low, high), divisor = operands
            if divisor[0] <= 0 <= divisor[1]:
                return None
            magnitude = max(-low, high) / min(map(abs, divisor))
        case "abs" | "neg" | "relu" | "ceil" | "floor" | "roundEven":
            magnitude = max(-least, most) + 1
        case "pad":
            return hull((least, most), (options_of(node)["value"],) * 2)
        case _:
            return least, most
    return -magnitude, magnitude


def _is_bounded(bounds: Range) -> bool:
    return all(map(math.isfinite, bounds))
