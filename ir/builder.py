"""Builds WebNN nodes: infers their types, and evaluates those whose operands are known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from webnn_graph.ir.arithmetic import ACTIVE_BUILDER
from webnn_graph.ir.errors import InvalidGraph, Unsupported
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import OPERATORS, Operator
from webnn_graph.ir.sizes import Expr, Undecided
from webnn_graph.ir.sizes.ratio import Ratio
from webnn_graph.ir.tensors import CACHED_BYTES, WHOLE_BYTES, ArrayTensor, ComputedTensor, Tensor
from webnn_graph.ir.types import FOUR_BIT_TYPES, Array, TensorType, numpy_type

LISTED = tuple, range  # options of these types become lists
SMALL = 256  # results of up to this many elements are evaluated as they are built
MAX_PENDING_DEPTH = 48  # larger ones wait until they are read, in chains of up to this length
MAX_BUILT = 200_000  # operators in the place of one node
MAX_SIZES = 16  # in one result, since a graph that uses them as data computes each by itself


class Builder:
    """Inside `with Builder(node):`, operators insert their nodes before `node`.

    With no node they only work out types and contents. `truth` is the type of a comparison:
    ONNX rules see "bool". A builder that does not `fold` builds exactly the nodes it is given.
    """

    def __init__(self, before: Node | None, truth: str = "uint8", fold: bool = True) -> None:
        self.truth, self.fold = truth, fold
        self.move_before(before)

    def move_before(self, node: Node | None) -> None:
        """From now on build before `node`, and with its origin."""
        self.before, self.origin, self.room = node, node.origin if node else (), MAX_BUILT

    def __enter__(self) -> Builder:
        self._token = ACTIVE_BUILDER.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        ACTIVE_BUILDER.reset(self._token)

    def call(self, name: str, *operands: Any) -> Value:
        """Build the WebNN operator `name`, which has no options and one result."""
        return self.build(OPERATORS[f"webnn.{name}"], operands, {})[0]

    def build(
        self, operator: Operator, operands: Sequence[Any], options: Mapping[str, Any]
    ) -> list[Value]:
        """The operator's results: constants if they can be folded, or else those of a new node."""
        self.room -= 1
        if self.room < 0:
            raise Unsupported(f"it takes over {MAX_BUILT} operators. Use smaller sizes or bounds.")
        inputs = _as_values(operands)
        defaults = operator.defaults
        attrs: dict[str, Any] = {}
        for name, x in options.items():
            if name not in defaults or (x is not None and x != defaults[name]):
                attrs[name] = list(x) if isinstance(x, LISTED) else x
        operator.cast_options(inputs, attrs)
        types = operator.types(inputs, attrs)
        if operator.is_predicate:
            types = [TensorType(self.truth, types[0].shape)]
        outputs = list(map(Value, types))
        is_pure = not operator.op.startswith("host.")
        if self.fold and is_pure and _fill_in_contents(operator, inputs, attrs, outputs):
            return outputs
        if self.before:
            Node(operator.op, inputs, outputs, attrs, self.origin).move_before(self.before)
        return outputs


def constant(data: Any, dtype: str | None = None) -> Value:
    """A constant from an array, or from (lists of) numbers and sizes.

    A floating-point `dtype` rounds them. An integer one must hold them exactly.
    """
    array = np.asarray(data)
    if array.dtype.hasobject:
        return Value.holding(_tensor_of_sizes(array, dtype or "int64"))
    if dtype and array.dtype != numpy_type(dtype):
        array = _converted(array, dtype)
    return Value.holding(ArrayTensor(array, dtype))


def _converted(array: Array, dtype: str) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        result = array.astype(numpy_type(dtype))
    if "int" in dtype:
        changed = array != (result.astype(np.int8) if dtype in FOUR_BIT_TYPES else result)
        if changed.any():
            raise InvalidGraph(
                f"{dtype} cannot hold {array[changed][0]}. Cast the value beside it to a type that "
                "can, or round and clip the number."
            )
    return result


def _as_values(operands: Sequence[Any]) -> list[Value | None]:
    values = list(operands)
    while values and values[-1] is None:
        values.pop()
    for index, operand in enumerate(values):
        if operand is not None and not isinstance(operand, Value):
            # The last one, because the first operand of `where` is its condition.
            sibling = [x for x in operands if isinstance(x, Value)][-1]
            values[index] = constant(operand, sibling.dtype)
    return values


def _fill_in_contents(
    operator: Operator, inputs: list[Value | None], attrs: dict[str, Any], outputs: list[Value]
) -> bool:
    """Give the outputs what contents are known. True if they are constants, and need no node."""
    is_empty = all(x.is_empty for x in outputs)
    for x in inputs:
        if x and _content(x) is None and not is_empty:
            return False
    sources = [x and _content(x) for x in inputs]
    known = [x for x in sources if isinstance(x, Tensor)]
    if not all(x.known_type.is_static for x in outputs):
        return False
    dtypes = [x.dtype for x in outputs]
    is_small = all(x.count <= SMALL for x in outputs)

    def arrays() -> list[Array | None]:
        return [x.array() if isinstance(x, Tensor) else None for x in sources]

    def compute(index: int) -> Array:
        return operator.evaluate(arrays(), attrs, dtypes)[index]

    contents: Sequence[Tensor] = []
    if is_empty:
        contents = [_empty(x) for x in outputs]
    elif any(map(_has_sizes, attrs.values())):
        pass
    elif any(x.is_symbolic for x in known):
        if all(x.count <= MAX_SIZES for x in outputs) and all(map(_is_at_hand, known)):
            contents = _evaluate_on_sizes(operator, arrays(), attrs, dtypes)
    elif is_small and operator.folds and all(map(_is_at_hand, known)):
        contents = list(map(ArrayTensor, operator.evaluate(arrays(), attrs, dtypes), dtypes))
    elif all(x.depth < MAX_PENDING_DEPTH for x in known):
        for index, output in enumerate(outputs):
            shape = [int(size) for size in output.shape]
            output.content = ComputedTensor(output.dtype, shape, partial(compute, index), known)
    for output, content in zip(outputs, contents, strict=False):
        output.content = content
    return bool(contents)


def _content(value: Value) -> Tensor | None:
    if value.content is None and value.is_empty and value.known_type.is_static:
        return _empty(value)
    return value.content


def _empty(value: Value) -> Tensor:
    return ArrayTensor(np.empty(tuple(map(int, value.shape)), numpy_type(value.dtype)))


def _is_at_hand(tensor: Tensor) -> bool:
    """Cheap to read, and not the expansion of something compact such as quantized weights."""
    if isinstance(tensor, ArrayTensor):
        return True
    is_compact = tensor.nbytes <= min(CACHED_BYTES, tensor.source_bytes)
    return is_compact and tensor.peak_bytes <= WHOLE_BYTES


def _has_sizes(option: object) -> bool:
    return isinstance(option, Expr) or (isinstance(option, list) and any(map(_has_sizes, option)))


def _evaluate_on_sizes(
    operator: Operator, arrays: list[Array | None], attrs: dict[str, Any], dtypes: list[str]
) -> list[Tensor]:
    """Nothing where the bounds leave the result open: then the graph computes it as data."""
    if operator.on_sizes is None:
        return []
    options = operator.defaults | attrs
    if operator.on_sizes is not operator.on_arrays:
        options["dtype"] = dtypes[0]
    try:
        result = operator.on_sizes(*arrays, **options)
    except Undecided:
        return []
    results = result if isinstance(result, list) else [result]
    return [
        _tensor_of_sizes(np.asarray(x, object), dtype)
        for x, dtype in zip(results, dtypes, strict=True)
    ]


def _tensor_of_sizes(array: Array, dtype: str) -> Tensor:
    if not {Expr, Ratio}.isdisjoint(map(type, array.flat)):
        return ArrayTensor(array, dtype)
    return ArrayTensor(np.array(array.tolist()).astype(numpy_type(dtype)), dtype)
