"""Computes on `[batch, length, ...]` what a model computes on `[batch * length, ...]`.

Each rewritten node ends in a reshape to its old shape, which its users look through in turn,
until a reshape back cancels it.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.layers import gemm_by_matmul
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import Trait, has_trait, options_of
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import pad_rank
from webnn_graph.passes.legalize.nodes import as_results, view
from webnn_graph.passes.legalize.rustnn.regrouping import coordinates
from webnn_graph.passes.legalize.rustnn.resolvable import Resolver
from webnn_graph.passes.rewriting import rebuilt

PER_AXIS_OPTIONS = {"starts", "strides", "beginningPadding", "endingPadding", "repetitions"}


class _Factoring:
    """The factors of each axis of one shape."""

    def __init__(self, shape: Sequence[Size], resolver: Resolver) -> None:
        self.groups = [resolver.factors(size) or [size] for size in shape]
        self.whole = shape
        self.starts = list(accumulate(map(len, self.groups), initial=0))

    def is_split(self, axis: int) -> bool:
        return len(self.groups[axis]) > 1

    def axes(self, axes: Sequence[int]) -> list[int]:
        return [i for axis in axes for i in range(self.starts[axis], self.starts[axis + 1])]

    def shape(self, shape: Sequence[Size]) -> list[Size]:
        """For a shape that differs from the whole only in 1s, and in axes that are not split."""
        result: list[Size] = []
        for size, group in zip(pad_rank(shape, len(self.groups)), self.groups, strict=True):
            result += [size] if len(group) == 1 else [1] * len(group) if size == 1 else group
        return result

    def view(self, x: Value) -> Value:
        return view(x, self.shape(x.shape))


def on_factored_axes(node: Node, resolver: Resolver) -> list[Value] | None:
    """The node's results, computed with each product of sizes as separate axes; else None."""
    results = _rebuilt_on_factors(node, resolver)
    return results and as_results(node, results)


def _rebuilt_on_factors(node: Node, resolver: Resolver) -> list[Value] | None:
    x, options = node.operands[0], options_of(node)
    if has_trait(node, Trait.ELEMENTWISE | Trait.QUANTIZATION) or node.op == "webnn.expand":
        split = _Factoring(node.output.shape, resolver)
        # An operand's product may only be assumed to equal a size of the result.
        if not any(map(resolver.is_product, node.output.shape)):
            return None
        shape = {"newShape": split.shape(node.output.shape)} if "newShape" in options else {}
        return rebuilt(node, list(map(split.view, node.operands)), **shape)
    if node.op == "webnn.gemm":
        return [gemm_by_matmul(node)]
    if node.op == "webnn.matmul":
        return _matmul(node, resolver)
    split = _Factoring(x.shape, resolver)
    if node.op == "webnn.gather":
        return [_gather(split, x, node.operands[1], options["axis"], resolver)]
    changed = _options(node, split)
    return None if changed is None else rebuilt(node, [*map(split.view, node.operands)], **changed)


def _options(node: Node, split: _Factoring) -> dict[str, Any] | None:
    """The node's options for the split operand. None if it works across a split axis."""
    options, axes = options_of(node), range(len(split.groups))
    if node.op == "webnn.transpose":
        return {"permutation": split.axes(options["permutation"] or axes[::-1])}
    if has_trait(node, Trait.REDUCTION) or node.op == "webnn.reverse":
        return {"axes": split.axes(node.attrs.get("axes", axes))}
    if node.op == "webnn.layerNormalization" and len(node.inputs) == 1:
        return {"axes": split.axes(node.attrs.get("axes", axes[1:]))}
    if has_trait(node, Trait.ALONG_AXIS) and node.op != "webnn.split":
        return None if split.is_split(options["axis"]) else {"axis": split.starts[options["axis"]]}
    if node.op not in ("webnn.pad", "webnn.slice", "webnn.tile"):
        return None
    if any(split.is_split(i) and node.output.shape[i] != split.whole[i] for i in axes):
        return None
    changed = {
        key: [amount for i, amount in enumerate(node.attrs[key]) for _ in split.groups[i]]
        for key in PER_AXIS_OPTIONS & node.attrs.keys()
    }
    return changed | ({"sizes": split.shape(options["sizes"])} if "sizes" in options else {})


def _matmul(node: Node, resolver: Resolver) -> list[Value] | None:
    a, b = node.operands
    if any(map(resolver.is_product, b.shape[-2:])):
        return None
    split = _Factoring(node.output.shape[:-1], resolver)
    batch = split.shape((*b.shape[:-2], 1))[:-1] if b.rank > 2 else []
    return [view(a, (*split.shape(a.shape[:-1]), a.shape[-1])) @ view(b, (*batch, *b.shape[-2:]))]


def _gather(split: _Factoring, x: Value, indices: Value, axis: int, resolver: Resolver) -> Value:
    indices = _Factoring(indices.shape, resolver).view(indices)
    factored, start = split.view(x), split.starts[axis]
    if not split.is_split(axis):
        return ops.take(factored, indices, start)
    flat = ops.unsqueeze(ops.cast(indices, "int64"), -1)
    places = coordinates(ops.where(flat < 0, flat + x.shape[axis], flat), split.groups[axis])
    moved = split.axes([axis])
    others = [i for i in range(factored.rank) if i not in moved]
    picked = ops.gatherND(ops.transpose(factored, moved + others), places)
    order, count = list(range(picked.rank)), indices.rank
    order[: count + start] = order[count : count + start] + order[:count]
    return ops.transpose(picked, order)
