"""Checks that a graph can be run, and describes it for the executors."""

from typing import NamedTuple

from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.sizes import lower_bound
from webnn_graph.ir.types import byte_length
from webnn_graph.ir.verifier import verify
from webnn_graph.runtime import errors
from webnn_graph.runtime.contracts import ShapeContract
from webnn_graph.runtime.descriptors import Descriptors, descriptors

TENSOR_BYTE_LENGTH_LIMIT = 256 << 20


class ValidationArtifacts(NamedTuple):
    """What validation learns of a graph, under rustnn's names."""

    input_names_to_descriptors: Descriptors
    output_names_to_descriptors: Descriptors
    operand_to_dependent_operations: dict[Value, list[Node]]
    operand_to_producing_operation: dict[Value, Node]


def validate(
    graph: Graph,
    *,
    dynamic_inputs: bool = True,
    tensor_byte_length_limit: int = TENSOR_BYTE_LENGTH_LIMIT,
) -> ValidationArtifacts:
    """A dynamic operand meets the limit at its smallest: a generous bound alone is no fault."""
    if not graph.output_names:
        raise errors.EmptyGraph(f"the graph {graph.name!r} has no outputs")
    if graph.dimensions and not dynamic_inputs:
        names = ", ".join(x.name for x in graph.dimensions)
        raise errors.DynamicInputsFeatureDisabled(
            f"the graph has dynamic dimensions ({names}). "
            "Pass dynamic_inputs=True, or convert the model with fixed sizes."
        )
    for constant in graph.constants:  # before the verifier, whose error has no class of its own
        _check_content(constant)
    verify(graph)
    producers = {x: node for node in graph for x in node.outputs}
    for value in (*graph.inputs, *graph.constants, *producers):
        _check_length(value, tensor_byte_length_limit)
    dependents: dict[Value, list[Node]] = {}
    for node in graph:
        for value in dict.fromkeys(node.operands):
            dependents.setdefault(value, []).append(node)
    contract = ShapeContract(*descriptors(graph))
    return ValidationArtifacts(dict(contract.inputs), dict(contract.outputs), dependents, producers)


def _check_content(value: Value) -> None:
    if value.content and value.content.count != value.count:
        raise errors.ConstantLengthMismatch(
            f"the constant {value} needs {value.count} elements, but has {value.content.count}"
        )


def _check_length(value: Value, limit: int) -> None:
    if (length := byte_length(value.dtype, lower_bound(value.count))) > limit:
        raise errors.TensorLimit(
            f"{value} takes {length} bytes, above the limit of {limit}. "
            "Raise tensor_byte_length_limit."
        )
