"""Operators that work along axes, and matrix products."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from webnn_graph.emitters.onnx.translation import Site, translates
from webnn_graph.emitters.onnx.writer import Term
from webnn_graph.ir.decompositions.integers import CONSTRUCTIONS
from webnn_graph.ir.decompositions.sequences import product_by_multiplying, sum_by_running_sums
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import upper_bound
from webnn_graph.ir.types import is_float, product
from webnn_graph.ir.webnn.checks import EXACT_IN_FLOAT64

SHORT_TYPES = ("int8", "uint8", "int32", "uint32")


def _reduce(
    op_type: str, site: Site, x: Term, *, axes: Sequence[int] | None, keepDimensions: bool
) -> Term:
    axes = range(x.rank) if axes is None else axes
    if not axes:  # each element is reduced alone, which ONNX has no plain way to say
        x, axes, keepDimensions = site.op("Unsqueeze", x, site.vector(0)), [0], False
    return site.op(op_type, x, site.vector(*axes), keepdims=int(keepDimensions))


def _arithmetic(
    op_type: str, exactly: Callable[..., Value], site: Site, x: Term, **options: Any
) -> Term:
    """ONNX Runtime reduces integers in float64, which rounds."""
    if is_float(x.dtype):
        return _reduce(op_type, site, x, **options)
    if op_type == "ReduceSum" and x.dtype in SHORT_TYPES and _adds_few(x, options["axes"]):
        return _reduce(op_type, site, site.cast(x, "int64"), **options)
    return site.inline(lambda y: [exactly(y, **options)], [x])[0]


def _adds_few(x: Term, axes: Sequence[int] | None) -> bool:
    sizes = x.shape if axes is None else [x.shape[axis] for axis in axes]
    return upper_bound(product(sizes)) <= EXACT_IN_FLOAT64 // 2**32


def _in_signed_order(site: Site, x: Term) -> Term:
    """uint64 with its top bit flipped, so that it sorts as the int64 it is computed in does."""
    return site.op("Add", x, 2**63) if x.dtype == "uint64" else x


def _extreme(
    op_type: str, site: Site, x: Term, *, axes: Sequence[int] | None, keepDimensions: bool
) -> Term:
    ordered = _in_signed_order(site, x)._replace(shape=x.shape)
    result = _reduce(op_type, site, ordered, axes=axes, keepDimensions=keepDimensions)
    return _in_signed_order(site, result)


def _index_of(
    op_type: str, site: Site, x: Term, *, axis: int, keepDimensions: bool, outputDataType: str
) -> Term:
    return site.op(op_type, _in_signed_order(site, x), axis=axis, keepdims=int(keepDimensions))


EXACT_FORMS: dict[str, tuple[str, Callable[..., Value]]] = {
    "reduceL1": ("ReduceL1", CONSTRUCTIONS["webnn.reduceL1"]),
    "reduceMean": ("ReduceMean", CONSTRUCTIONS["webnn.reduceMean"]),
    "reduceProduct": ("ReduceProd", product_by_multiplying),
    "reduceSum": ("ReduceSum", sum_by_running_sums),
    "reduceSumSquare": ("ReduceSumSquare", CONSTRUCTIONS["webnn.reduceSumSquare"]),
}
for _name, _form in EXACT_FORMS.items():
    translates(_name)(partial(_arithmetic, *_form))
for _name in "L2", "LogSum", "LogSumExp":
    translates(f"reduce{_name}")(partial(_reduce, f"Reduce{_name}"))
for _name in "Max", "Min":
    translates(f"reduce{_name}")(partial(_extreme, f"Reduce{_name}"))
    translates(f"arg{_name}")(partial(_index_of, f"Arg{_name}"))


@translates("cumulativeSum")
def _cumulative_sum(site: Site, x: Term, *, axis: int, exclusive: bool, reversed: bool) -> Term:
    along = site.sizes.scalar(axis)
    return site.op("CumSum", x, along, exclusive=int(exclusive), reverse=int(reversed))


@translates("softmax")
def _softmax(site: Site, x: Term, *, axis: int) -> Term:
    return site.op("Softmax", x, axis=axis)


@translates("matmul")
def _matmul(site: Site, a: Term, b: Term) -> Term:
    return site.op("MatMul", a, b)


@translates("gemm")
def _gemm(
    site: Site, *operands: Term, alpha: float, beta: float, aTranspose: bool, bTranspose: bool
) -> Term:
    transposes = {"transA": int(aTranspose), "transB": int(bTranspose)}
    return site.op("Gemm", *operands, alpha=float(alpha), beta=float(beta), **transposes)
