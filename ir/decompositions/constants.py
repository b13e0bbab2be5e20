"""Constants for the places where runtimes want one."""

from collections.abc import Sequence

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import numpy_type


def precomputed(x: Value) -> Value:
    """A constant in place of `x`, if its content is known."""
    return Value.holding(x.content) if x.content and not x.is_constant else x


def filled(shape: Sequence[Size], fill: float, dtype: str) -> Value:
    """A scale or zero point that is the same everywhere. Runtimes want these to be constants."""
    if all(isinstance(size, int) for size in shape):
        element = np.array(fill).astype(numpy_type(dtype))
        return ops.constant(np.broadcast_to(element, [int(size) for size in shape]))
    return ops.full(shape, fill, dtype)
