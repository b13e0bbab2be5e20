"""Computes operators and constants with numpy, once the dimensions have values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from webnn_graph.ir.operator import Operator
from webnn_graph.ir.sizes import Expr, evaluate
from webnn_graph.ir.sizes.ratio import Ratio
from webnn_graph.ir.tensors import Tensor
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
    if not content.is_symbolic:
        return content.array()
    numbers = np.array([substituted(x, sizes) for x in content.array().flat])
    return numbers.astype(numpy_type(content.dtype)).reshape(content.shape)


def substituted(item: Any, sizes: Mapping[str, int]) -> Any:
    """An option or a shape, with numbers for its sizes."""
    if isinstance(item, list | tuple):
        return [substituted(x, sizes) for x in item]
    if isinstance(item, Ratio):
        return evaluate(item.numerator, sizes) / item.denominator
    return evaluate(item, sizes) if isinstance(item, Expr) else item
