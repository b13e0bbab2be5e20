"""Idioms for ONNX Runtime's own operators. They serve the runtime, and stay out of files."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from webnn_graph.emitters.onnx.idioms import (
    INTEGER_SUMS,
    Idiom,
    exactly,
    integer_idioms,
    integer_operands,
    match,
)
from webnn_graph.emitters.onnx.translation import Site
from webnn_graph.emitters.onnx.writer import Term
from webnn_graph.ir.decompositions.layers import GELU_CUBIC, GELU_SLOPE
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import MICROSOFT, is_known, known
from webnn_graph.ir.packing import bytes_of
from webnn_graph.ir.patterns import Pattern
from webnn_graph.ir.tensors import pack_nibbles

SCALED_SUMS = "mul", ("cast", INTEGER_SUMS, {"dataType": "float32"}), ("mul", "a_scale", "b_scale")
BLOCKS = "dequantizeLinear", "b", "scales", "zeros"
BLOCK_SIZES = 16, 32, 64, 128, 256
MIDDLE_CODE = 8
GELU_FACTOR = "add", ("mul", ("mul", "x", "x"), 2 * GELU_SLOPE * GELU_CUBIC), 2 * GELU_SLOPE
TANH_GELU = "mul", "x", ("sigmoid", ("mul", "x", GELU_FACTOR))


def _scaled_product(site: Site, value: Value, unsigned: bool) -> Term | None:
    if not (found := match(value, ("add", SCALED_SUMS, "bias"), SCALED_SUMS)):
        return None
    a, b, a_scale, b_scale = (found[name] for name in ("a", "b", "a_scale", "b_scale"))
    bias, columns = found.get("bias"), b.shape[1:]
    fits = b.rank == 2 and a.rank == value.rank and (not bias or bias.shape == columns)
    if not fits or a_scale.shape or b_scale.shape not in ((), columns):
        return None
    if not (operands := integer_operands(site, found, unsigned)):
        return None
    inputs = *operands[:2], site.read(a_scale), site.read(b_scale), *operands[2:]
    return _microsoft(site, "MatMulIntegerToFloat", *inputs, site.read(bias) if bias else None)


def _four_bit_product(site: Site, value: Value) -> Term | None:
    product = "matmul", "x", ("transpose", BLOCKS, {"permutation": [1, 0]})
    if not (found := match(value, product, ("gemm", "x", BLOCKS, {"bTranspose": True}))):
        return None
    x, codes, scales, zeros = (found[name] for name in ("x", "b", "scales", "zeros"))
    if (x.dtype, codes.dtype) != ("float32", "uint4") or not (codes.content and is_known(zeros)):
        return None
    (rows, depth), blocks = codes.content.shape, int(scales.shape[-1])
    if scales.shape != (rows, blocks) or (size := depth // blocks) not in BLOCK_SIZES:
        return None
    packed = bytes_of(codes.content).reshaped([rows, blocks, size // 2])
    inputs = [site.read(x), site.writer.initializer(packed, codes.name), site.read(scales)]
    if ((points := known(zeros).astype(np.uint8)) != MIDDLE_CODE).any():
        in_whole_bytes = pack_nibbles(np.pad(points, [(0, 0), (0, blocks % 2)]))
        inputs.append(site.writer.literal(in_whole_bytes.reshape(rows, -1), "uint8"))
    return _microsoft(site, "MatMulNBits", *inputs, K=depth, N=rows, bits=4, block_size=size)


def _rms_patterns(rank: int) -> Iterator[Pattern]:
    for square in ("mul", "x", "x"), ("pow", "x", exactly(2)):
        mean = "reduceMean", square, {"axes": [rank - 1], "keepDimensions": True}
        root = "sqrt", ("add", mean, "epsilon")
        yield "mul", ("div", "x", root), "gain"
        yield "mul", ("mul", "x", ("div", exactly(1), root)), "gain"


def _rms_normalization(site: Site, value: Value) -> Term | None:
    if not (found := match(value, *_rms_patterns(value.rank))):
        return None
    x, gain, epsilon = found["x"], found["gain"], found["epsilon"]
    fits = x.dtype == "float32" and x.shape == value.shape and gain.shape == x.shape[-1:]
    if not (fits and gain.content and is_known(epsilon) and epsilon.count == 1):
        return None
    inputs, options = [site.read(x), site.read(gain)], {"epsilon": known(epsilon).item()}
    return site.writer.node("SimplifiedLayerNormalization", inputs, [x.dtype], **options)[0]


def _tanh_gelu(site: Site, value: Value) -> Term | None:
    found = match(value, TANH_GELU)
    if not found or value.dtype != "float32" or found["x"].shape != value.shape:
        return None
    return site.op("Gelu", site.read(found["x"]), approximate="tanh")


def _microsoft(site: Site, op_type: str, *inputs: Term | None, **attributes: int) -> Term:
    return site.writer.node(op_type, inputs, ["float32"], domain=MICROSOFT, **attributes)[0]


def runtime_idioms(unsigned: bool) -> list[Idiom]:
    """All idioms that ONNX Runtime can run. `integer_idioms` explains `unsigned`."""
    return [
        *integer_idioms(unsigned),
        Idiom(("webnn.add", "webnn.mul"), partial(_scaled_product, unsigned=unsigned)),
        Idiom(("webnn.gemm", "webnn.matmul"), _four_bit_product),
        Idiom(("webnn.mul",), _rms_normalization),
        Idiom(("webnn.mul",), _tanh_gelu),
    ]
