"""What an operator gives at sizes where an operand is empty and its result is not.

In the module a call with an empty operand gives `undefined`, so this is what follows its `??`.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from webnn_graph.emitters.javascript.syntax import listed
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import OPERATORS, options_of
from webnn_graph.ir.sizes import Size, at_least
from webnn_graph.ir.types import Shape, numpy_type

NEED_NO_FALLBACK = ("webnn.concat", "webnn.reshape", "webnn.split")


def fallback(node: Node, variable: Callable[[Value], str]) -> str:
    result = node.output
    sizes = {size for x in node.operands if x.shape != result.shape for size in x.shape}
    if node.op in NEED_NO_FALLBACK or all(map(partial(_is_harmless, result.shape), sizes)):
        return ""
    name, options = OPERATORS[node.op].name, options_of(node)

    def full(value: object) -> str:
        return f"builder.full({listed((result.dtype, result.shape, value))})"

    if name.startswith("reduce"):
        nothing = np.empty(0, numpy_type(result.dtype))
        (neutral,) = OPERATORS[node.op].evaluate([nothing], {}, [result.dtype])
        return f" ?? {full(neutral.item())}"
    if name.startswith("scatter"):
        return f" ?? {variable(node.operands[0])}"
    if name == "gemm" and len(node.operands) == 3:
        scaled = f"builder.mul({variable(node.operands[2])}, {full(options['beta'])})"
        return f" ?? {scaled}"
    if name in ("matmul", "gemm", "pad"):
        return f" ?? {full(options.get('value', 0))}"
    return f" ?? builder.empty({listed((result.shape, name))})"


def _is_harmless(result: Shape, size: Size) -> bool:
    """Whether `size` is never 0, or else only when the result is empty too."""
    if isinstance(size, int):
        return size > 0 or 0 in result
    return size in result or any(at_least(size, least) for least in (1, *result))
