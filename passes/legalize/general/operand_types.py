"""Computes a node in a type that the target has for it, where that changes no result."""

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.integers import CONSTRUCTIONS
from webnn_graph.ir.decompositions.quantization import quantization_by_arithmetic
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import (
    OPERATORS,
    SELECTORS,
    Trait,
    has_trait,
    having,
    named,
    options_of,
)
from webnn_graph.ir.ranges import Ranges
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import fits, is_float, value_range
from webnn_graph.passes.legalize.general.limits import Fault, allows_type, limit_of, roles
from webnn_graph.passes.rewriting import Replacement, rebuilt

INTEGERS = ("int32", "int64", "int8", "uint8")  # in order of preference
# Floating point gives these exactly, on the integers that it holds; casting truncates a quotient.
UNROUNDED = having(Trait.SELECTION | Trait.COMPARISON | Trait.POSITION) + named(
    "abs clamp div pad relu sign triangular"
)


def in_allowed_type(node: Node, fault: Fault, target: Target) -> Replacement:
    """The node's results, computed exactly in another type or by other operators; else None."""
    if fault.role == "indices":
        return _with_other_indices(node, fault)
    if has_trait(node, Trait.POSITION) and fault.role == "output":
        other = "int32" if fault.value.dtype == "int64" else "int64"
        if not allows_type(fault.limit, other):
            return None
        return ops.cast(rebuilt(node, node.inputs, outputDataType=other)[0], fault.value.dtype)
    if has_trait(node, Trait.QUANTIZATION) and not is_float(fault.value.dtype):
        return quantization_by_arithmetic(node)
    if node.op == "webnn.cast":
        return None
    if carrier := _carrier(node, fault.value.dtype, target):
        return _computed_in(node, fault.value.dtype, carrier)
    if node.op in CONSTRUCTIONS and not is_float(fault.value.dtype):
        return CONSTRUCTIONS[node.op](*node.inputs, **options_of(node))
    return None


def _with_other_indices(node: Node, fault: Fault) -> Replacement:
    for dtype in "int32", "int64":
        if allows_type(fault.limit, dtype):
            return rebuilt(node, [node.inputs[0], ops.cast(fault.value, dtype), *node.inputs[2:]])
    return None


def _data(node: Node, dtype: str) -> list[tuple[str, Value]]:
    """The operands and results that change with the type that the node computes in."""
    has_own_result_type = OPERATORS[node.op].is_predicate or has_trait(node, Trait.POSITION)
    fixed = (*SELECTORS, "output") if has_own_result_type else SELECTORS
    return [(role, x) for role, x in roles(node) if x.dtype == dtype and role not in fixed]


def _carrier(node: Node, dtype: str, target: Target) -> str | None:
    name, data = node.op.removeprefix("webnn."), _data(node, dtype)
    floats = ("float32",) if is_float(dtype) or node.op in UNROUNDED else ()
    offered = [
        candidate
        for candidate in (floats if is_float(dtype) else INTEGERS + floats)
        if data
        and all(allows_type(limit_of(target, name, role), candidate) for role, _ in data)
        and allows_type(limit_of(target, "cast", "input"), candidate)
    ]
    for candidate in offered:
        if is_float(dtype) or fits(value_range(dtype), candidate):
            return candidate
        if has_trait(node, Trait.SIGN_BLIND) and dtype == f"u{candidate}":
            return candidate
    ranges = Ranges()
    return next((c for c in offered if all(fits(ranges.of(x), c) for _, x in data)), None)


def _computed_in(node: Node, dtype: str, carrier: str) -> list[Value]:
    operator = OPERATORS[node.op]
    names = ["inputs"] * len(node.inputs) if operator.is_variadic else operator.operands
    operands = [
        ops.cast(x, carrier) if x and x.dtype == dtype and role not in SELECTORS else x
        for role, x in zip(names, node.inputs, strict=False)
    ]
    results = zip(rebuilt(node, operands), node.outputs, strict=True)
    return [ops.cast(new, old.dtype) for new, old in results]
