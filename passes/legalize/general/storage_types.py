"""Replaces, throughout a graph, the types that a target cannot even cast."""

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Remedy, Unsupported
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.narrowing import first_overflow
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import TensorType, fits, is_float, value_range
from webnn_graph.passes.legalize.general.limits import allows_type, faults, limit_of, port_faults

SUBSTITUTES = {
    "int4": ("int8", "int32"),
    "uint4": ("uint8", "int32"),
    "int8": ("int32",),
    "uint32": ("int64", "int32"),
    "uint64": ("int64", "int32"),
    "int64": ("int32",),
    "float16": ("float32",),
}


def substitute_types(graph: Graph, target: Target) -> None:
    """Give every value whose type the target lacks a type that holds it, or refuse."""
    lacking = {dtype for dtype in SUBSTITUTES if not _is_usable(dtype, target)}
    values = [*graph.inputs, *graph.constants, *(x for node in graph for x in node.outputs)]
    if not lacking & {x.dtype for x in values}:
        return
    found = [*port_faults(graph, target), *(x for node in graph for x in faults(node, target))]
    for dtype in sorted(lacking & {fault.value.dtype for fault in found if fault.is_of_type}):
        if substitute := next((x for x in SUBSTITUTES[dtype] if _is_usable(x, target)), None):
            affected = [x for x in values if x.dtype == dtype]
            if not is_float(dtype) and not fits(value_range(dtype), substitute):
                _check_narrowing(graph, affected, substitute, target)
            _substitute(graph, affected, dtype, substitute)


def _is_usable(dtype: str, target: Target) -> bool:
    limits = [target.limits.get(port, {}) for port in ("input", "constant", "output")]
    limits += [limit_of(target, "cast", role) for role in ("input", "output")]
    return all(allows_type(limit, dtype) for limit in limits)


def _check_narrowing(graph: Graph, values: list[Value], substitute: str, target: Target) -> None:
    """Narrowed inputs can only hold what fits. All else must then provably fit too."""
    least, most = value_range(substitute)
    given = {x: (max(least, value_range(x.dtype)[0]), most) for x in graph.inputs if x in values}
    if value := first_overflow(values, given, substitute):
        raise Unsupported(
            f"{value.producer or value}: {target.name} lacks {value.dtype}, and these values "
            f"may not fit {substitute}.",
            Remedy("Use a target that has it, such as {}.", "target", "webnn"),
            nodes=filter(None, [value.producer]),
        )


def _substitute(graph: Graph, values: list[Value], dtype: str, substitute: str) -> None:
    for name, value in [*((x.name, x) for x in graph.inputs), *graph.outputs.items()]:
        if value.dtype == dtype:
            graph.original_types.setdefault(name, dtype)
    for value in values:
        value.type = TensorType(substitute, value.shape)
        value.content = value.content and value.content.astype(substitute)
    for value in values:
        if node := value.producer:
            options = options_of(node)
            node.attrs |= {x: substitute for x in ("dataType", "outputDataType") if x in options}
            if node.op == "webnn.quantizeLinear":
                _saturate(node, dtype)


def _saturate(node: Node, dtype: str) -> None:
    least, most = value_range(dtype)
    with Builder(node):
        levels = ops.quantizeLinear(*node.operands)
        node.replace_with([ops.clamp(levels, minValue=least, maxValue=most)])
