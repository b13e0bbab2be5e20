"""Replaces the types that WebNN lacks, and refuses what their stand-ins would get wrong."""

from collections.abc import Iterable

import numpy as np

from webnn_graph.ir.builder import SMALL, Builder
from webnn_graph.ir.decompositions.integers import SIXTEEN_BIT_TYPES, wrapped
from webnn_graph.ir.errors import Remedy, Unsupported
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import Trait, has_trait, named
from webnn_graph.ir.ranges import Ranges
from webnn_graph.ir.sizes import MAX_SIZE
from webnn_graph.ir.tensors import ArrayTensor, DerivedTensor, Tensor
from webnn_graph.ir.types import (
    STAND_IN_TYPES,
    WEBNN_TYPES,
    TensorType,
    fits,
    is_float,
    saturated_float32,
)
from webnn_graph.passes.base import Context
from webnn_graph.passes.rewriting import rebuilt

FLOAT32 = np.finfo(np.float32)
OVERFLOWING = named("abs add cumulativeSum mul neg pow reduceProduct reduceSum sub")
SCALING = named("conv2d div gemm matmul mul pow")
NUMBER_OPTIONS = ("value", "minValue", "maxValue")


def report_stand_in_types(values: Iterable[Value], context: Context) -> None:
    """Warn once of each type among `values` that lowering replaces."""
    for dtype in sorted({x.dtype for x in values} & STAND_IN_TYPES.keys() - {"bool"}):
        message = f"WebNN has no {dtype}: it becomes {STAND_IN_TYPES[dtype]}."
        if message not in context.warnings:
            context.warnings.append(message)


def use_stand_in_types(graph: Graph, context: Context) -> None:
    """Give each value of a lowered graph a type that WebNN has."""
    ports = [*((x.name, x) for x in graph.inputs), *graph.outputs.items()]
    graph.original_types |= {name: x.dtype for name, x in ports if x.dtype in STAND_IN_TYPES}
    values = [*graph.inputs, *graph.constants, *(x for node in graph for x in node.outputs)]
    report_stand_in_types(values, context)
    if any(x.dtype == "float64" for x in values):
        _narrow_float64(graph)
    short = {x: x.dtype for x in values if x.dtype in SIXTEEN_BIT_TYPES}
    for value in values:
        if value.dtype in STAND_IN_TYPES:
            value.type = TensorType(STAND_IN_TYPES[value.dtype], value.shape)
            value.content = value.content and value.content.astype(value.dtype)
        _check_representable(value)
    for node in graph:
        if "dataType" in node.attrs:
            node.attrs["dataType"] = node.output.dtype
        if "dataTypes" in node.attrs:
            node.attrs["dataTypes"] = [x.dtype for x in node.outputs]
        if node.op == "webnn.cast" and node.operands[0].dtype == node.output.dtype:
            node.replace_with(node.operands)
    for value, dtype in short.items():
        if (maker := value.producer) and maker.op in OVERFLOWING:
            _wrap_around(maker, dtype)


def _wrap_around(node: Node, dtype: str) -> None:
    with Builder(node):
        unwrapped = rebuilt(node, node.inputs)[0]
        node.replace_with([wrapped(unwrapped, dtype)])


def _narrow_float64(graph: Graph) -> None:
    """Finite numbers stay finite, so that a mask of the lowest float64 still masks."""
    _check_integers_survive(graph)
    for value in graph.constants:
        if value.dtype == "float64" and value.content and not value.content.is_symbolic:
            value.content = _narrowed(value, value.content)
    for node in graph:
        if node.output.dtype == "float64":
            for key in node.attrs.keys() & NUMBER_OPTIONS:
                node.attrs[key] = saturated_float32(np.array(node.attrs[key])).item()


def _narrowed(value: Value, content: Tensor) -> Tensor:
    if content.count > SMALL:
        return DerivedTensor(
            "float32", content.shape, lambda *run: saturated_float32(content.elements(*run))
        )
    array = content.array()
    finite = array[np.isfinite(array)]
    is_tiny = 0 < np.abs(finite).max(initial=0) < FLOAT32.tiny
    for user in value.users:
        hides = user.op == "webnn.mul" and (finite <= 0).all()  # as in (1 - mask) * lowest
        is_huge = (np.abs(finite) > FLOAT32.max).any() and not hides
        if user.op in SCALING and (is_tiny or is_huge):
            raise Unsupported(
                f"{user}: it scales by a float64 beyond the range of float32, which stands in.",
                Remedy("Export the model in float32."),
                nodes=[user],
            )
    if is_tiny:  # it keeps a divisor or a logarithm from 0
        array = np.sign(array) * np.maximum(np.abs(array), float(FLOAT32.tiny))
    return ArrayTensor(saturated_float32(array))


def _check_integers_survive(graph: Graph) -> None:
    """Refuse integers that are computed from integers in float64, as in `int(length * 0.7)`."""
    ranges = Ranges()
    integral = {x for x in graph.constants if x.content and x.content.is_symbolic}
    rounded: set[Value] = set()  # those that float32 may not hold
    for node in graph:
        variables = {x for x in node.operands if x in integral or not x.is_constant}
        is_cast = node.op == "webnn.cast"
        if is_cast and "int" in node.output.dtype and variables & rounded:
            raise Unsupported(
                f"{node}: integers pass through float64, and float32, which stands in, would "
                "round them.",
                Remedy("Use integer operators in the model."),
                nodes=[node],
            )
        if node.output.dtype != "float64":
            continue
        if is_cast and not is_float(node.operands[0].dtype):
            integral.add(node.output)
            if not fits(ranges.of(node.operands[0]), "float32"):
                rounded.add(node.output)
        elif variables and variables <= integral:
            integral.update(node.outputs)
            if variables & rounded or not has_trait(node, Trait.SELECTION):
                rounded.update(node.outputs)


def _check_representable(value: Value) -> None:
    if value.dtype not in WEBNN_TYPES:
        raise Unsupported(f"{value.name!r} is a {value.dtype}, which WebNN does not have.")
    if any(isinstance(size, int) and size > MAX_SIZE for size in value.shape):
        raise Unsupported(
            f"{value.producer or value.name} is {value.type}; WebNN's sizes have 32 bits."
        )
