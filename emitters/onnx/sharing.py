"""Makes an ONNX model read its tensors from a weights file that was written for another graph.

Legalization may have stored a tensor in pieces, or 4-bit codes with their sign bits flipped. The
model then puts it together with nodes on constants, which a runtime folds as it loads.
"""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from webnn_graph.emitters.onnx.model import Model
from webnn_graph.emitters.onnx.saving import external_tensor
from webnn_graph.emitters.onnx.writer import Term, Writer
from webnn_graph.ir.formats.naming import Identifiers
from webnn_graph.ir.onnx.protobuf.exporting import tensor_to_proto
from webnn_graph.ir.packing import SIGN_BITS, bytes_of
from webnn_graph.ir.tensors import BLOCK, Tensor
from webnn_graph.ir.types import FOUR_BIT_TYPES, Array, byte_length

HEAD_BYTES = 64  # tell most tensors apart without reading the rest
CODES = ("uint8", "uint4")  # the types in which a model may hold what is stored as int4


class Piece(NamedTuple):
    """A run of a tensor's bytes, and where the file has it, if it does."""

    start: int
    stop: int
    offset: int | None
    is_flipped: bool = False


class SharedFile:
    """A weights file that models call `location`, with the offset of each tensor in it."""

    def __init__(self, location: str, offsets: Mapping[Tensor, int]) -> None:
        self.location, self._offsets = location, offsets
        self._head = cache(partial(_bytes, start=0, stop=HEAD_BYTES))

    def link(self, model: Model) -> Model:
        """The model, with only those weights left that the file lacks."""
        graph = model.proto.graph
        taken = [x.name for x in graph.input] + [x.name for x in graph.initializer]
        taken += [*model.weights, *(x for node in graph.node for x in node.output)]
        writer, left = Writer(Identifiers(frozenset(taken))), {}
        for name, tensor in model.weights.items():
            pieces = list(self._pieces(tensor))
            if (offset := pieces[0].offset) is None:
                left[name] = tensor
            elif len(pieces) == 1 and not pieces[0].is_flipped:
                graph.initializer.append(external_tensor(name, tensor, self.location, offset))
            else:
                terms = [self._read(piece, tensor, writer, model) for piece in pieces]
                whole = writer.op("Concat", *terms, axis=0) if terms[1:] else terms[0]
                writer.op("Reshape", whole, writer.literal(tensor.shape))
                writer.nodes[-1].output[0] = name
        graph.initializer.extend(tensor_to_proto(x, k) for k, x in writer.initializers.items())
        nodes = [*writer.nodes, *graph.node]
        del graph.node[:]
        graph.node.extend(nodes)
        return Model(model.proto, left)

    def _read(self, piece: Piece, tensor: Tensor, writer: Writer, model: Model) -> Term:
        """The piece's elements, as a vector."""
        pair = byte_length(tensor.dtype, 2)
        start, stop = 2 * piece.start // pair, min(2 * piece.stop // pair, tensor.count)
        content = tensor.reshaped([tensor.count]).rows(start, stop)
        if piece.offset is None:
            return writer.initializer(content, "rest")
        if piece.is_flipped and tensor.dtype == "uint4":
            content = content.astype("int4")
        stored = Term(writer.names.fresh("stored"), content.dtype)
        reference = external_tensor(stored.name, content, self.location, piece.offset)
        model.proto.graph.initializer.append(reference)
        if not piece.is_flipped:
            return stored
        if tensor.dtype == "uint8":
            return writer.op("BitwiseXor", stored, SIGN_BITS)
        return writer.cast(writer.op("Add", writer.cast(stored, "int8"), 8), "uint4")

    def _pieces(self, tensor: Tensor) -> Iterator[Piece]:
        start = 0
        while start < tensor.nbytes:
            piece = next(self._matches(tensor, start), Piece(start, tensor.nbytes, None))
            yield piece
            start = piece.stop

    def _matches(self, tensor: Tensor, start: int) -> Iterator[Piece]:
        """The stored tensors that equal the bytes from `start` on, the longest first."""
        if tensor in self._offsets:
            yield Piece(0, tensor.nbytes, self._offsets[tensor])
        head = _bytes(tensor, start, start + HEAD_BYTES)
        for stored in sorted(self._offsets, key=lambda x: -x.nbytes):
            is_flipped = stored.dtype == "int4" and tensor.dtype in CODES
            is_alike = stored.dtype == tensor.dtype or {stored.dtype, tensor.dtype} == {*CODES}
            if not (is_alike or is_flipped) or start + stored.nbytes > tensor.nbytes:
                continue
            mask, own = SIGN_BITS * is_flipped, self._head(stored)
            runs = ((x, min(x + BLOCK, stored.nbytes)) for x in range(0, stored.nbytes, BLOCK))
            if np.array_equal(own ^ mask, head[: own.size]) and all(
                np.array_equal(_bytes(stored, a, b) ^ mask, _bytes(tensor, start + a, start + b))
                for a, b in runs
            ):
                yield Piece(start, start + stored.nbytes, self._offsets[stored], is_flipped)


def _bytes(tensor: Tensor, start: int, stop: int) -> Array:
    """A run of the bytes that a file holds of the tensor. It starts and stops at an element."""
    whole = bytes_of(tensor) if tensor.dtype in FOUR_BIT_TYPES else tensor
    size = byte_length(whole.dtype, 1)
    elements = whole.elements(start // size, min(stop // size, whole.count))
    return np.ascontiguousarray(elements).view(np.uint8)
