"""Chains of WebNN nodes that are one of ONNX's integer operators, which run many times faster.

An idiom gives the result of the chain's last node. What it leaves unread is dropped afterwards.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from webnn_graph.emitters.onnx.kernels import BYTES
from webnn_graph.emitters.onnx.translation import Site
from webnn_graph.emitters.onnx.writer import Term
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.patterns import Captures, Pattern, matches, producer
from webnn_graph.ir.sizes import lower_bound, upper_bound
from webnn_graph.ir.tensors import DerivedTensor


def exactly(number: int) -> Pattern:
    """A float32 constant of any length. A bare number would also match what rounds near it."""

    def test(value: Value) -> bool:
        content = value.content
        if content is None or content.is_symbolic or value.dtype != "float32":
            return False
        return all((block == number).all() for block in content.blocks())

    return test


LEAST: Pattern = "min", ("reduceMin", "x", {}), exactly(0)
MOST: Pattern = "max", ("reduceMax", "x", {}), exactly(0)
SCALE = "where", ("equal", LEAST, MOST), exactly(1), ("div", ("sub", MOST, LEAST), exactly(255))
STEPS_TO_ZERO = "clamp", ("div", ("neg", LEAST), SCALE), {"minValue": 0, "maxValue": 255}
ZERO = "cast", ("roundEven", STEPS_TO_ZERO), {"dataType": "uint8"}
DYNAMICALLY_QUANTIZED = ("quantizeLinear", "x", SCALE, ZERO), SCALE, ZERO
PRODUCT = (
    "matmul",
    ("dequantizeLinear", "a", exactly(1), "a0"),
    ("dequantizeLinear", "b", exactly(1), "b0"),
)
INTEGER_SUMS = "cast", PRODUCT, {"dataType": "int32"}
TENSORS = "a", "b", "x"  # the other names stand for parameters
MAX_DEPTH = 2**31 // 255**2  # the longest sum that int32 is sure to hold
NARROW = 64  # the largest weight of which two products with a uint8 still fit int16
SIGN_BIT = np.uint8(128)


class Idiom(NamedTuple):
    """The operators that can end a chain, and what writes the chain if it matches."""

    last_ops: tuple[str, ...]
    write: Callable[[Site, Value], Term | None]


def _dynamic_quantization(site: Site, value: Value) -> Term | None:
    for index, pattern in enumerate(DYNAMICALLY_QUANTIZED):
        if (found := match(value, pattern)) and (x := found["x"]).dtype == "float32":
            dtypes = "uint8", "float32", "uint8"
            result = site.writer.shared("DynamicQuantizeLinear", site.read(x), dtypes)[index]
            return site.reshape(result, value.shape) if index and value.rank else result
    return None


def _integer_product(site: Site, value: Value, unsigned: bool) -> Term | None:
    found = match(value, PRODUCT, INTEGER_SUMS)
    operands = found and integer_operands(site, found, unsigned)
    return site.writer.node("MatMulInteger", operands, ["int32"])[0] if operands else None


def integer_operands(site: Site, found: Captures, unsigned: bool) -> list[Term] | None:
    """The factors and zero points of a `PRODUCT`, if ONNX's integer products take them."""
    a, b, a_zero, b_zero = (found[name] for name in ("a", "b", "a0", "b0"))
    is_per_column = b.rank == 2 and b_zero.shape == (1, b.shape[1])
    if (
        not {a.dtype, b.dtype} <= BYTES
        or a_zero.count != 1
        or not (b_zero.count == 1 or is_per_column)
        or not 0 < lower_bound(b.shape[-2]) <= upper_bound(b.shape[-2]) <= MAX_DEPTH
    ):
        return None
    zeros = [
        site.reshape(x, () if x.shape[-1:] == (1,) else x.shape[1:]) if x.rank else x
        for x in map(site.read, (a_zero, b_zero))
    ]
    operands = [site.read(a), site.read(b), *zeros]
    if unsigned and not (a.dtype == "uint8" and _is_narrow(b)):
        return [_as_unsigned(site, x) for x in operands]
    return operands


def _is_narrow(weights: Value) -> bool:
    content = weights.content
    return content is not None and all(
        x.min() >= -NARROW and x.max() <= NARROW for x in content.blocks()
    )


def _as_unsigned(site: Site, x: Term) -> Term:
    """An int8 plus 128. A factor and its zero point move alike, so their difference stays."""
    if x.dtype == "uint8":
        return x
    if content := x.content:
        shifted = DerivedTensor(
            "uint8", content.shape, lambda *run: content.elements(*run).view(np.uint8) ^ SIGN_BIT
        )
        return site.writer.initializer(shifted, x.name)
    operands = site.cast(x, "uint8"), site.writer.literal(SIGN_BIT, "uint8")
    return site.writer.node("BitwiseXor", operands, ["uint8"])[0]


def integer_idioms(unsigned: bool) -> list[Idiom]:
    """The idioms of standard operators. If `unsigned`, int8 factors become uint8 unless narrow.

    On x86 without VNNI, ONNX Runtime's kernel for uint8 by int8 saturates each pair of products at
    int16. The one for uint8 by uint8 widens first, and is exact.
    """
    return [
        Idiom(("webnn.cast", "webnn.quantizeLinear", "webnn.where"), _dynamic_quantization),
        Idiom(("webnn.cast", "webnn.matmul"), partial(_integer_product, unsigned=unsigned)),
    ]


INTEGER_IDIOMS = integer_idioms(unsigned=False)


def as_idiom(idioms: Sequence[Idiom], site: Site, node: Node) -> Term | None:
    """The node's result from the first idiom that it ends, if any."""
    terms = (write(site, node.output) for ops, write in idioms if node.op in ops)
    return next(filter(None, terms), None)


def match(value: Value, *patterns: Pattern) -> Captures | None:
    """What the names stand for in the first pattern that describes `value`."""
    found = (x for pattern in patterns for x in matches([value], [pattern], {}, _unshaped))
    return next(found, None)


def _unshaped(value: Value, pattern: Pattern) -> Value:
    """The shape of a parameter with one element does not matter."""
    while (
        (node := producer(value, "webnn.reshape")) and value.count == 1 and pattern not in TENSORS
    ):
        value = node.operands[0]
    return value
