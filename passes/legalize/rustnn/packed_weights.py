"""Keeps 4-bit weights packed for a runtime that cannot read them: it gets their bytes."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.packing import bytes_of, unpacked
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import FOUR_BIT_TYPES
from webnn_graph.passes.legalize.base import quirk
from webnn_graph.passes.rewriting import Replacement


@quirk("no-packed-constants", "webnn.dequantizeLinear")
def unpack_with_operators(node: Node, target: Target) -> Replacement:
    """Store 4-bit weights as bytes, and look their halves up in a table."""
    codes, scale, zero = node.operands
    if codes.dtype not in FOUR_BIT_TYPES or not (codes.is_constant and zero.is_constant):
        return None
    return ops.dequantizeLinear(_in_eight_bits(codes), scale, _in_eight_bits(zero))


def _in_eight_bits(constant: Value) -> Value:
    assert constant.content
    packed = Value.holding(bytes_of(constant.content), constant.name)
    codes = unpacked(packed, 4, constant.dtype == "int4", constant.dtype.replace("4", "8"))
    return ops.reshape(ops.narrow(codes, 0, 0, constant.count), constant.shape)
