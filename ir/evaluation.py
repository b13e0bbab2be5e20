"""Puts values in the place of dimensions, and then computes operators and constants with numpy."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from webnn_graph.ir.builder import constant
from webnn_graph.ir.operator import Operator
from webnn_graph.ir.sizes import Expr, Size, evaluate
from webnn_graph.ir.sizes.ratio import Ratio
from webnn_graph.ir.tensors import ArrayTensor, Tensor
from webnn_graph.ir.types import Array, TensorType, numpy_type


def results_at(
    operator: Operator,
    operands: Sequence[Array | None],
    options: Mapping[str, Any],
    types: Iterable[TensorType],
    sizes: Mapping[str, int],
) -> list[Array]:
    """An operator's results, which have these `types`. Types and options may hold sizes."""
    results = [(x.dtype, substituted(x.shape, sizes)) for x in types]
    if all(0 in shape for _, shape in results):
        return [np.empty(shape, numpy_type(dtype)) for dtype, shape in results]
    options = {name: substituted(x, sizes) for name, x in options.items()}
    return operator.evaluate(operands, options, [dtype for dtype, _ in results])


def constant_at(content: Tensor, sizes: Mapping[str, int]) -> Array:
    """A constant's elements, of which some may be sizes."""
    tensor: Tensor = substituted(content, sizes)
    return tensor.array()


def substituted(held: Any, sizes: Mapping[str, int]) -> Any:
    """An option, a shape or a content, with numbers for its sizes."""
    return map_sizes(held, lambda size: evaluate(size, sizes))


def map_sizes(held: Any, change: Callable[[Size], Size]) -> Any:
    """An option, a type or a content, with `change` applied to each dynamic size in it."""
    match held:
        case int():  # by far the most common
            return held
        case Expr():
            return change(held)
        case Ratio(numerator, denominator):
            changed = change(numerator)
            if isinstance(changed, int):
                return changed / denominator
            return Ratio(changed, denominator)
        case TensorType():
            return TensorType(held.dtype, map_sizes(held.shape, change))
        case list() | tuple():
            return type(held)([map_sizes(x, change) for x in held])
        case ArrayTensor() if held.is_symbolic:
            elements = np.array([map_sizes(x, change) for x in held.array().flat], object)
            return constant(elements.reshape(held.shape), held.dtype).content
    return held
