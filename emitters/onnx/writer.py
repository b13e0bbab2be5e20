"""Collects the nodes and constants of an ONNX graph. This is the vocabulary of translations."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from webnn_graph.emitters.onnx.kernels import kernel_type
from webnn_graph.ir.formats.naming import Identifiers
from webnn_graph.ir.onnx.protobuf.exporting import element_type
from webnn_graph.ir.tensors import ArrayTensor, Tensor
from webnn_graph.ir.types import FOUR_BIT_TYPES, Shape, numpy_type

UNKNOWN = "?"  # the data type of an ONNX node's result before `propagate-shapes`
PREDICATES = ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "IsInf", "IsNaN")
FIXED_RESULTS = dict.fromkeys(PREDICATES, "bool") | {"ArgMax": "int64", "ArgMin": "int64"}


class Term(NamedTuple):
    """A value of the ONNX graph. Only the operands that a translation is given have a `shape`."""

    name: str
    dtype: str
    shape: Shape = ()
    content: Tensor | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)


class Writer:
    """The nodes and initializers of one ONNX graph, in the order in which they are written."""

    def __init__(self, names: Identifiers) -> None:
        self.names = names
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: dict[str, Tensor] = {}
        self._literals: dict[tuple[str, tuple[int, ...], bytes], Term] = {}
        self._shared: dict[tuple[str, ...], list[Term]] = {}

    def nested(self) -> Writer:
        """A writer for a subgraph. Its constants go to the outermost graph."""
        inner = copy.copy(self)
        inner.nodes, inner._shared = [], dict(self._shared)
        return inner

    def initializer(self, content: Tensor, name: str) -> Term:
        name = self.names.fresh(name)
        self.initializers[name] = content
        return Term(name, content.dtype, content.shape, content)

    def literal(self, data: Any, dtype: str = "int64") -> Term:
        with np.errstate(all="ignore"):
            array = np.asarray(data).astype(numpy_type(dtype))
        key = dtype, array.shape, array.tobytes()
        if key not in self._literals:
            self._literals[key] = self.initializer(ArrayTensor(array), "literal")
        return self._literals[key]

    def node(
        self, op_type: str, inputs: Sequence[Term | None], dtypes: Sequence[str], **attributes: Any
    ) -> list[Term]:
        """Exactly this node, with a result of each of `dtypes`."""
        results = [Term(self.names.fresh(op_type), dtype) for dtype in dtypes]
        names = [x.name if x else "" for x in inputs]
        while not names[-1]:
            names.pop()
        proto = onnx.helper.make_node(op_type, names, [x.name for x in results], **attributes)
        self.nodes.append(proto)
        return results

    def shared(self, op_type: str, x: Term, dtypes: Sequence[str], **attributes: Any) -> list[Term]:
        """A node that is written once, however often it is asked for."""
        key = op_type, x.name, *dtypes
        if key not in self._shared:
            self._shared[key] = self.node(op_type, [x], dtypes, **attributes)
        return self._shared[key]

    def results(self, op_type: str, count: int, *inputs: Any, **attributes: Any) -> list[Term]:
        """An operator on the type of its first term, computed in a wider one if it has to be.

        A number among the inputs takes that type.
        """
        data = inputs[1:] if op_type == "Where" else inputs
        dtype = next(x.dtype for x in data if isinstance(x, Term))
        wide = kernel_type(op_type, dtype)

        def widened(x: Any) -> Term | None:
            if isinstance(x, Term):
                return self.cast(x, wide) if x.dtype == dtype else x
            return None if x is None else self.literal(x, wide)

        operands = [*inputs[: len(inputs) - len(data)], *map(widened, data)]
        dtypes = [FIXED_RESULTS.get(op_type, wide)] * count
        results = self.node(op_type, operands, dtypes, **attributes)
        return results if op_type in FIXED_RESULTS else [self.cast(x, dtype) for x in results]

    def op(self, op_type: str, *inputs: Any, **attributes: Any) -> Term:
        return self.results(op_type, 1, *inputs, **attributes)[0]

    def cast(self, x: Term, dtype: str) -> Term:
        if x.dtype == dtype:
            return x
        if dtype in FOUR_BIT_TYPES:  # straight from a float, it would be rounded and not truncated
            x = self.cast(x, "int8")
        return self.shared("Cast", x, [dtype], to=element_type(dtype))[0]._replace(shape=x.shape)

    def transpose(self, x: Term, order: Sequence[int]) -> Term:
        if list(order) == sorted(order):
            return x
        return self.op("Transpose", x, perm=list(order))

    def untranspose(self, x: Term, order: Sequence[int]) -> Term:
        return self.transpose(x, np.argsort(order).tolist())
