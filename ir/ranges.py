"""Sound bounds on the elements of integer tensors."""

import itertools
import operator
from collections.abc import Callable, Mapping

from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import OPERATORS, SELECTORS, Trait, has_trait
from webnn_graph.ir.sizes import lower_bound, upper_bound
from webnn_graph.ir.tensors import Tensor
from webnn_graph.ir.types import fits, is_float, value_range

Range = tuple[float, float]
MAX_DEPTH = 40  # how far back one question looks
AT_CORNERS: dict[str, Callable[..., float]] = {
    "webnn.add": operator.add,
    "webnn.sub": operator.sub,
    "webnn.mul": operator.mul,
    "webnn.neg": operator.neg,
    "webnn.min": min,
    "webnn.max": max,
    "webnn.cast": lambda x: x,
    "webnn.relu": lambda x: max(x, 0),
}


class Ranges:
    """Answers from the operators that made a value, and remembers."""

    def __init__(self, given: Mapping[Value, Range] | None = None) -> None:
        self._known = dict(given or {})

    def of(self, value: Value, depth: int = MAX_DEPTH) -> Range:
        """The least and the greatest element that `value` can hold."""
        if value not in self._known:
            found = self.derive(value, depth) if depth else None
            # What overflows wraps around, to anywhere.
            is_sound = found and (is_float(value.dtype) or fits(found, value.dtype))
            self._known[value] = found if found and is_sound else value_range(value.dtype)
        return self._known[value]

    def derive(self, value: Value, depth: int) -> Range | None:
        """The range that follows from the operands', before any overflow."""
        if is_float(value.dtype):
            return None
        if not (node := value.producer):
            return _of_content(value.content) if value.content and value.content.count else None
        if OPERATORS[node.op].is_predicate:
            return 0, 1
        return _of_result(node, [self.of(x, depth - 1) for x in data_operands(node)])


def data_operands(node: Node) -> list[Value]:
    """A node's operands, but for indices and conditions."""
    named = zip(OPERATORS[node.op].operands, node.inputs, strict=False)
    selectors = [i for i, (role, _) in enumerate(named) if role in SELECTORS]
    return [x for i, x in enumerate(node.inputs) if x and i not in selectors]


def _of_content(content: Tensor) -> Range:
    if content.is_symbolic:
        sizes = content.array().ravel().tolist()
        return min(map(lower_bound, sizes)), max(map(upper_bound, sizes))
    return hull(*((int(block.min()), int(block.max())) for block in content.blocks()))


def _of_result(node: Node, operands: list[Range]) -> Range | None:
    if node.op in AT_CORNERS:
        corners = [AT_CORNERS[node.op](*x) for x in itertools.product(*operands)]
        return min(corners), max(corners)
    if has_trait(node, Trait.SELECTION):
        return hull(*operands)
    if node.op == "core.iota":
        return 0, upper_bound(node.output.count)
    low, high = operands[0]
    magnitude = max(-low, high)
    match node.op.removeprefix("webnn."):
        case "argMax" | "argMin":
            return 0, upper_bound(node.operands[0].shape[node.attrs["axis"]])
        case "abs":
            return 0, magnitude
        case "sign":
            return -1, 1
        case "div":
            return hull((low, high), (0, 0)) if operands[1][0] >= 0 else (-magnitude, magnitude)
        case "clamp":
            least, most = node.attrs.get("minValue", low), node.attrs.get("maxValue", high)
            return min(max(low, least), most), max(min(high, most), least)
        case "pad" | "triangular":
            return hull((low, high), (node.attrs.get("value", 0),) * 2)
        case "reduceSum" | "cumulativeSum":
            shape = node.operands[0].shape
            axes = [node.attrs["axis"]] if "axis" in node.attrs else node.attrs.get("axes")
            for axis in range(len(shape)) if axes is None else axes:
                low, high = low * upper_bound(shape[axis]), high * upper_bound(shape[axis])
            return hull((low, high), (0, 0))
    return None


def hull(*ranges: Range) -> Range:
    """The least range that holds all of `ranges`."""
    return min(low for low, _ in ranges), max(high for _, high in ranges)
