"""Operators that work element by element."""

from functools import partial
from typing import Any

import numpy as np

from webnn_graph.emitters.onnx.translation import Site, translates
from webnn_graph.emitters.onnx.writer import Term
from webnn_graph.ir.decompositions import integers
from webnn_graph.ir.types import FOUR_BIT_TYPES, is_float, numpy_type, value_range
from webnn_graph.ir.webnn import elementwise

NAMESAKES = (
    *("abs", "add", "ceil", "cos", "elu", "equal", "erf", "exp", "floor", "gelu", "greater"),
    *("greaterOrEqual", "hardSigmoid", "hardSwish", "isNaN", "leakyRelu", "log", "max", "min"),
    *("mul", "neg", "reciprocal", "sigmoid", "sign", "sin", "softplus", "softsign"),
    *("sqrt", "sub", "tan", "tanh"),
)
OP_TYPES = {name: name[0].upper() + name[1:] for name in NAMESAKES} | {
    "isInfinite": "IsInf",
    "lesser": "Less",
    "lesserOrEqual": "LessOrEqual",
    "roundEven": "Round",
}


def _direct(op_type: str, site: Site, *operands: Term, **options: float) -> Term:
    return site.op(op_type, *operands, **{name: float(x) for name, x in options.items()})


for _name, _op_type in OP_TYPES.items():
    translates(_name)(partial(_direct, _op_type))
for _op_type in "And", "Or", "Xor", "Not":
    translates(f"logical{_op_type}", truth_operands=2)(partial(_direct, _op_type))
translates("where", truth_operands=1)(partial(_direct, "Where"))


@translates("identity")
@translates("cast")
def _unchanged(site: Site, x: Term, **_: Any) -> Term:
    return x


@translates("notEqual")
def _not_equal(site: Site, a: Term, b: Term) -> Term:
    return site.op("Not", site.op("Equal", a, b))


@translates("div")
def _div(site: Site, a: Term, b: Term) -> Term:
    if is_float(a.dtype) or (b.content and all(x.all() for x in b.content.blocks())):
        return site.op("Div", a, b)
    # An integer division by 0 would end the run, even where a later `where` discards it.
    is_zero = site.op("Equal", b, 0)
    return site.op("Where", is_zero, 0, site.op("Div", a, site.op("Where", is_zero, 1, b)))


@translates("pow")
def _pow(site: Site, a: Term, b: Term) -> Term:
    if is_float(a.dtype):
        return site.op("Pow", a, b)
    # ONNX Runtime raises integers in float64, which rounds.
    wide = [site.cast(x, "int8") if x.dtype in FOUR_BIT_TYPES else x for x in (a, b)]
    return site.inline(lambda *operands: [integers.power(*operands)], wide)[0]


@translates("relu")
def _relu(site: Site, x: Term) -> Term:
    return site.op("Relu", x) if is_float(x.dtype) else site.op("Max", x, 0)


@translates("prelu")
def _prelu(site: Site, x: Term, slope: Term) -> Term:
    if is_float(x.dtype) and x.shape == site.result_shape:
        return site.op("PRelu", x, slope)
    return site.op("Where", site.op("Less", x, 0), site.op("Mul", x, slope), x)


@translates("linear")
def _linear(site: Site, x: Term, *, alpha: float, beta: float) -> Term:
    scaled = x if alpha == 1 else site.op("Mul", x, alpha)
    return scaled if beta == 0 else site.op("Add", scaled, beta)


@translates("clamp")
def _clamp(site: Site, x: Term, **bounds: float) -> Term:
    extremes = np.array(value_range(x.dtype), numpy_type(x.dtype))
    (clamped,) = elementwise.clamp.evaluate([extremes], bounds, [x.dtype])
    return site.op("Clip", x, *clamped)
