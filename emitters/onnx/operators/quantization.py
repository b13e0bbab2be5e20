"""Linear quantization. What ONNX's operators cannot say is spelled out in arithmetic."""

from webnn_graph.emitters.onnx.translation import Site, translates
from webnn_graph.emitters.onnx.writer import Term
from webnn_graph.ir.decompositions.quantization import dequantized, quantized
from webnn_graph.ir.types import Shape

NATIVE_TYPES = ("int4", "uint4", "int8", "uint8")


def _native(site: Site, op_type: str, dtype: str, x: Term, scale: Term, zero: Term) -> Term | None:
    """ONNX has one scale in all, one for each position of an axis, or blocks along one axis."""
    varying = [axis for axis, size in enumerate(scale.shape) if size != 1]
    blocked = [axis for axis, size in enumerate(scale.shape) if size != x.shape[axis]]
    if zero.dtype not in NATIVE_TYPES:
        return None
    if not varying:
        shape, attributes = Shape(), {}
    elif len(varying) == 1 and varying[0] not in blocked:
        shape, attributes = (x.shape[varying[0]],), {"axis": varying[0]}
    elif len(blocked) == 1 and isinstance(x.shape[blocked[0]], int):
        block = int(x.shape[blocked[0]] // scale.shape[blocked[0]])
        shape, attributes = scale.shape, {"axis": blocked[0], "block_size": block}
    else:
        return None
    operands = [x, *(p if p.shape == shape else site.reshape(p, shape) for p in (scale, zero))]
    return site.writer.node(op_type, operands, [dtype], **attributes)[0]


@translates("quantizeLinear")
def _quantize(site: Site, x: Term, scale: Term, zero: Term) -> Term:
    native = _native(site, "QuantizeLinear", zero.dtype, x, scale, zero)
    return native or site.inline(lambda *values: [quantized(*values)], [x, scale, zero])[0]


@translates("dequantizeLinear")
def _dequantize(site: Site, x: Term, scale: Term, zero: Term) -> Term:
    native = _native(site, "DequantizeLinear", scale.dtype, x, scale, zero)
    return native or site.inline(lambda *values: [dequantized(*values)], [x, scale, zero])[0]
