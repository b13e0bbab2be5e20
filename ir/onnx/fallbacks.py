"""What ONNX itself offers for an operator with no rule: a function body, or a reference."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from webnn_graph.ir.builder import constant
from webnn_graph.ir.errors import InvalidGraph
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.onnx.protobuf.exporting import node_to_proto, schema_of, type_to_proto
from webnn_graph.ir.onnx.protobuf.importing import attribute_value, import_function
from webnn_graph.ir.onnx.rules import known

if TYPE_CHECKING:
    import onnx


def has_function_body(node: Node, opsets: Mapping[str, int]) -> bool:
    """Whether ONNX defines the operator in terms of others, none of them random."""
    schema = schema_of(node.op, opsets)
    if schema is None or _is_random(schema):
        return False
    return bool(schema.has_function or schema.has_context_dependent_function)  # type: ignore[attr-defined]


def function_body(
    node: Node, inputs: Sequence[Value | None], opsets: Mapping[str, int]
) -> Graph | None:
    """ONNX's definition of the node in terms of other operators, if it has one."""
    import onnx

    schema = schema_of(node.op, opsets)
    if schema is None or not has_function_body(node, opsets):
        return None
    if unknown := set(node.attrs) - set(schema.attributes):
        raise InvalidGraph(f"it has no attribute {min(unknown)!r}")
    if schema.has_function:  # type: ignore[attr-defined]
        body = schema.function_body
    else:
        version = max(schema.context_dependent_function_opset_versions)  # type: ignore[attr-defined]
        types = [_type_proto(x).SerializeToString() for x in inputs]
        build = schema.get_context_dependent_function_with_opset_version  # type: ignore[attr-defined]
        built = build(version, lone_proto(node, opsets).SerializeToString(), types)
        if not built:
            return None
        body = onnx.FunctionProto.FromString(built)
    defaults = {
        name: attribute_value(attribute.default_value)
        for name, attribute in schema.attributes.items()
        if attribute.default_value.type
    }
    return import_function(body, node, defaults)


def assumes_float32(body: Graph) -> bool:
    """Whether a function body computes with float32 constants that it never casts."""
    return any(
        user.op not in ("onnx.Cast", "onnx.CastLike")
        for node in body
        if node.op == "onnx.Constant" and "value" in node.attrs
        if node.attrs["value"].dtype == "float32"
        for user in node.output.users
    )


def evaluate_by_reference(
    node: Node, inputs: Sequence[Value | None], opsets: Mapping[str, int]
) -> list[Value] | None:
    """The results for constant inputs, if ONNX's reference implementation can compute them."""
    from onnx.reference import ReferenceEvaluator

    schema = schema_of(node.op, opsets)
    if schema is None or _is_random(schema) or node.subgraphs:
        return None
    proto = lone_proto(node, opsets)
    feed = {name: known(x) for name, x in zip(proto.input, inputs, strict=True) if x is not None}
    try:
        results = ReferenceEvaluator(proto, {schema.domain: schema.since_version}).run(None, feed)
    except Exception:  # the reference is partial, and fails in ways of its own
        return None
    is_numeric = all(isinstance(x, np.ndarray) and x.dtype.kind in "biuf" for x in results)
    return [constant(x) for x in results] if is_numeric else None


def fault_by_schema(
    node: Node, inputs: Sequence[Value | None], opsets: Mapping[str, int]
) -> str | None:
    """What ONNX's own checks of inputs, attributes and shapes find wrong with a node."""
    import onnx

    schema = schema_of(node.op, opsets)
    if schema is None or node.subgraphs or any(x and x.dtype == "sequence" for x in inputs):
        return None
    faults = onnx.checker.ValidationError, onnx.shape_inference.InferenceError
    try:
        proto = lone_proto(node, opsets)
        types = {name: _type_proto(x) for name, x in zip(proto.input, inputs, strict=True) if x}
        onnx.shape_inference.infer_node_outputs(schema, proto, types)
    except (*faults, TypeError, ValueError) as fault:  # or an attribute is not of its type
        return str(fault).strip().partition("\n")[0]
    return None


def _is_random(schema: onnx.defs.OpSchema) -> bool:
    return "seed" in schema.attributes


def lone_proto(node: Node, opsets: Mapping[str, int]) -> onnx.NodeProto:
    """The node as a message, with its inputs and outputs named by their positions."""
    inputs = ["" if x is None else f"input{i}" for i, x in enumerate(node.inputs)]
    outputs = [x.name and f"output{i}" for i, x in enumerate(node.outputs)]
    return node_to_proto(node, inputs, outputs, opsets)


def _type_proto(value: Value | None) -> onnx.TypeProto:
    return type_to_proto(value.known_type if value else None, "").type
