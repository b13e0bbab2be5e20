"""Finds a legalized graph's constants in the weights file that the graph was read with."""

from bisect import bisect
from collections.abc import Mapping

from webnn_graph.emitters.javascript.calls import Place
from webnn_graph.ir.errors import Remedy, Unsupported
from webnn_graph.ir.formats.weight_files import Entry
from webnn_graph.ir.graph import Value
from webnn_graph.ir.tensors import FileTensor, Tensor

MAX_INLINE_BYTES = 1 << 24


class ExistingWeights:
    """A `Store` that writes nothing. What legalization made anew goes into the module."""

    def __init__(self, entries: Mapping[str, Entry], absent: Mapping[Tensor, str]) -> None:
        """`absent` has the keys of tensors whose file is not at hand."""
        self._starts = sorted(
            (x["byteOffset"], key) for key, x in entries.items() if x["byteLength"]
        )
        self._absent = absent
        self._inline_bytes = 0

    def __call__(self, constant: Value, _: str) -> Place | None:
        content = constant.content
        assert content is not None
        if content in self._absent:
            return (self._absent[content],)
        if isinstance(content, FileTensor) and self._starts:
            start, key = self._starts[bisect(self._starts, content.offset, key=lambda x: x[0]) - 1]
            return (key,) if content.offset == start else (key, content.offset - start)
        self._inline_bytes += content.nbytes
        if self._inline_bytes > MAX_INLINE_BYTES:
            raise Unsupported(
                "The module needs weights that no manifest of this graph lists.",
                Remedy("Add {}, which writes them beside it.", "output", "MODULE.js"),
            )
        return None
