"""From ONNX nodes and tensors of the IR back to protobuf."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.graph import Graph, Node
from webnn_graph.ir.tensors import Tensor
from webnn_graph.ir.types import TensorType, numpy_type

if TYPE_CHECKING:
    import onnx


def domain_of(dialect: str) -> str:
    return "" if dialect == "onnx" else dialect


def element_type(dtype: str) -> int:
    from onnx import helper

    return helper.np_dtype_to_tensor_dtype(numpy_type(dtype))


def opsets_to_proto(opsets: Mapping[str, int]) -> list[onnx.OperatorSetIdProto]:
    from onnx import helper

    return [helper.make_opsetid(domain_of(name), version) for name, version in opsets.items()]


def type_to_proto(type: TensorType | None, name: str) -> onnx.ValueInfoProto:
    from onnx import helper

    if type is None:
        return helper.make_empty_tensor_value_info(name)
    shape = [size if isinstance(size, int) else size.name for size in type.shape]
    return helper.make_tensor_value_info(name, element_type(type.dtype), shape)


def tensor_header(tensor: Tensor, name: str) -> onnx.TensorProto:
    """The tensor without its data."""
    import onnx

    return onnx.TensorProto(name=name, dims=tensor.shape, data_type=element_type(tensor.dtype))


def tensor_to_proto(tensor: Tensor, name: str = "") -> onnx.TensorProto:
    from onnx import numpy_helper

    return numpy_helper.from_array(tensor.array(), name)


def schema_of(op: str, opsets: Mapping[str, int]) -> onnx.defs.OpSchema | None:
    """ONNX's definition of an operator such as `onnx.Add`, if it has one."""
    from onnx import defs

    dialect, _, op_type = op.rpartition(".")
    key = op_type, min(opsets.get(dialect, 1), 2**31 - 1), domain_of(dialect)
    return defs.get_schema(*key) if defs.has(*key) else None


def in_opset(
    proto: onnx.NodeProto,
    types: Mapping[str, TensorType | None],
    opsets: Mapping[str, int],
    opset: int,
) -> onnx.GraphProto:
    """A graph that means in `opset` what one node means in `opsets`, by ONNX's converter."""
    from onnx import helper, version_converter

    inputs, outputs = (
        [type_to_proto(types.get(name), name) for name in dict.fromkeys(names) if name]
        for names in (proto.input, proto.output)
    )
    alone = helper.make_graph([proto], "node", inputs, outputs)
    model = helper.make_model(alone, opset_imports=opsets_to_proto(opsets))
    try:
        return version_converter.convert_version(model, opset).graph
    except (RuntimeError, version_converter.ConvertError) as error:
        reason = str(error).rpartition("failed: ")[2]  # after the place in ONNX's C++ source
        raise Unsupported(
            f"ONNX cannot bring it from opset {opsets['onnx']} to {opset}: {reason}"
        ) from None


def node_to_proto(
    node: Node,
    input_names: Sequence[str],
    output_names: Sequence[str],
    opsets: Mapping[str, int],
    export_subgraph: Callable[[Graph], onnx.GraphProto] | None = None,
) -> onnx.NodeProto:
    """An input or output that is left out has the name ""."""
    from onnx import AttributeProto, helper

    dialect, _, op_type = node.op.rpartition(".")
    proto = helper.make_node(op_type, input_names, output_names, domain=domain_of(dialect))
    schema = schema_of(node.op, opsets) if node.attrs else None
    declared: Mapping[str, Any] = schema.attributes if schema else {}

    def exported(value: Any, kind: int | None) -> Any:
        if isinstance(value, list | tuple):
            return [exported(x, kind) for x in value]
        if isinstance(value, Graph):
            if export_subgraph is None:
                raise Unsupported(f"{node} has a subgraph, and cannot be exported alone")
            return export_subgraph(value)
        if kind in (AttributeProto.FLOAT, AttributeProto.FLOATS):
            return float(value)
        return tensor_to_proto(value) if isinstance(value, Tensor) else value

    for name, value in node.attrs.items():
        # Python's values do not tell `1` from `1.0`, nor what an empty list is a list of.
        kind: Any = AttributeProto.INTS if value == [] else None
        kind = int(declared[name].type) if name in declared else kind
        proto.attribute.append(helper.make_attribute(name, exported(value, kind), attr_type=kind))
    return proto
