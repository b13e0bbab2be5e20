"""Computes a node at a lower rank, by merging the axes that it treats alike."""

from collections.abc import Callable, Sequence
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import Trait, has_trait, having, named, options_of
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import Shape, pad_rank, product, with_size
from webnn_graph.passes.legalize.general.limits import Fault, allows_rank
from webnn_graph.passes.legalize.nodes import around, as_results, view
from webnn_graph.passes.rewriting import Replacement, rebuilt

Fold = Callable[[Node, int], Sequence[Value] | None]  # is told the greatest rank allowed
FOLDS: dict[str, Fold] = {}
FOLDED_RANK = 3  # what comes before an axis, the axis, and what comes after


def in_allowed_rank(node: Node, fault: Fault) -> Replacement:
    """The node's results, computed at a rank within the limit; None if there is no way."""
    if node.op not in FOLDS or not allows_rank(fault.limit, FOLDED_RANK):
        return None
    results = FOLDS[node.op](node, fault.limit["rankRange"].get("max", FOLDED_RANK))
    return results and as_results(node, results)


def _folds(*names: str) -> Callable[[Fold], None]:
    return lambda fold: FOLDS.update(dict.fromkeys(names, fold))


def _around(x: Value, axis: int) -> Value:
    return view(x, around(x.shape, axis))


def _merged(shapes: Sequence[Shape], whole: Shape) -> list[Shape]:
    """Shapes that broadcast to `whole`, with neighbouring axes merged where each does alike."""
    columns: list[tuple[Size, ...]] = []
    previous = None
    for extent, *sizes in zip(whole, *(pad_rank(x, len(whole)) for x in shapes), strict=True):
        if extent == 1:
            continue
        pattern = [size == 1 for size in sizes]
        has_blocks = any(isinstance(size, int) and size not in (1, extent) for size in sizes)
        if pattern == previous and not has_blocks:
            sizes = [size * outer for size, outer in zip(sizes, columns.pop(), strict=True)]
        columns.append(tuple(sizes))
        previous = None if has_blocks else pattern
    return list(zip(*columns, strict=True)) or [(1,)] * len(shapes)


@_folds(*having(Trait.ELEMENTWISE | Trait.QUANTIZATION))
def _elementwise(node: Node, most: int) -> list[Value] | None:
    whole, operands = node.output.shape, node.operands
    shapes = _merged([x.shape for x in operands], whole)
    if len(shapes[0]) > most:
        if has_trait(node, Trait.QUANTIZATION):
            return None
        operands = [x if x.count == 1 else ops.expand(x, whole) for x in operands]
        shapes = [(x.count,) for x in operands]
    if shapes == [x.shape for x in node.operands]:
        return None
    return rebuilt(node, list(map(view, operands, shapes)))


@_folds("webnn.matmul")
def _matmul(node: Node, most: int) -> list[Value]:
    batch, operands = node.output.shape[:-2], node.operands
    shapes = _merged([x.shape[:-2] for x in operands], batch)
    if len(shapes[0]) + 2 > most:
        operands = [ops.expand(x, batch + x.shape[-2:]) for x in operands]
        shapes = [(product(batch),)] * 2
    return rebuilt(node, [view(x, s + x.shape[-2:]) for x, s in zip(operands, shapes, strict=True)])


@_folds("webnn.triangular")
def _triangular(node: Node, _: int) -> list[Value]:
    x = node.operands[0]
    return rebuilt(node, [view(x, (product(x.shape[:-2]), *x.shape[-2:]))])


@_folds(*having(Trait.ALONG_AXIS))
def _along_axis(node: Node, _: int) -> list[Value]:
    axis = options_of(node)["axis"]
    return rebuilt(node, [_around(x, axis) for x in node.operands], axis=1)


@_folds("webnn.batchNormalization")
def _batch_normalization(node: Node, _: int) -> list[Value]:
    x = _around(node.operands[0], options_of(node)["axis"])
    return rebuilt(node, [x, *node.inputs[1:]], axis=1)


@_folds("webnn.gather")
def _gather(node: Node, _: int) -> list[Value]:
    x, indices = node.operands
    axis = options_of(node)["axis"]
    if x.rank == 1:
        return rebuilt(node, [x, view(indices, [indices.count])])
    return rebuilt(node, [_around(x, axis), view(indices, [indices.count])], axis=1)


@_folds("webnn.gatherND", "webnn.scatterND")
def _by_coordinates(node: Node, most: int) -> list[Value] | None:
    x, indices, *updates = node.operands
    rows, depth = product(indices.shape[:-1]), int(indices.shape[-1])
    width = [product(x.shape[depth:])] if depth < x.rank else []
    if depth + len(width) > most:
        return None
    operands = [view(x, (*x.shape[:depth], *width)), view(indices, (rows, depth))]
    return rebuilt(node, operands + [view(y, (rows, *width)) for y in updates])


def _as_rows(x: Value, axes: Sequence[int]) -> tuple[Value, list[int]]:
    """A matrix whose rows hold `axes`, and the order that the axes of `x` have in it."""
    kept = [axis for axis in range(x.rank) if axis not in axes]
    shape = [product(x.shape[axis] for axis in group) for group in (kept, axes)]
    return view(ops.transpose(x, [*kept, *axes]), shape), [*kept, *axes]


@_folds(*having(Trait.REDUCTION))
def _reduction(node: Node, _: int) -> list[Value]:
    x, axes = node.operands[0], node.attrs.get("axes")
    return rebuilt(node, [_as_rows(x, range(x.rank) if axes is None else axes)[0]], axes=[1])


@_folds("webnn.layerNormalization")
def _layer_normalization(node: Node, _: int) -> list[Value]:
    x = node.operands[0]
    rows, order = _as_rows(x, node.attrs.get("axes", range(1, x.rank)))
    parameters = [y and view(y, [y.count]) for y in node.inputs[1:]]
    result = view(rebuilt(node, [rows, *parameters], axes=[1])[0], [x.shape[i] for i in order])
    return [ops.transpose(result, map(order.index, range(x.rank)))]


@_folds("webnn.transpose")
def _transpose(node: Node, most: int) -> list[Value]:
    x = node.operands[0]
    order = [i for i in node.attrs.get("permutation", range(x.rank)[::-1]) if x.shape[i] != 1]
    before = sorted(order)
    runs: list[list[int]] = []  # axes that stay neighbours
    for axis in order:
        if runs and before.index(axis) == before.index(runs[-1][-1]) + 1:
            runs[-1].append(axis)
        else:
            runs.append([axis])
    current = sorted(runs)
    sizes = {run[0]: product(x.shape[axis] for axis in run) for run in runs}
    if len(runs) <= most:
        x = view(x, [sizes[run[0]] for run in current])
        return [ops.transpose(x, map(current.index, runs))]
    for run in runs:  # each in turn goes to the end
        shape, place = [sizes[other[0]] for other in current], current.index(run)
        x = ops.transpose(view(x, around(shape, place)), [0, 2, 1])
        current.append(current.pop(place))
    return [x]


def _axis_options(node: Node, axis: int, x: Value) -> dict[str, Any]:
    """The options that do the node's work on one axis only, the middle one of `x`."""
    if node.op == "webnn.reverse":
        return {"axes": [1] if axis in node.attrs.get("axes", [axis]) else []}
    neutral: dict[str, Sequence[Size]] = {
        **dict.fromkeys(("starts", "beginningPadding", "endingPadding"), (0, 0, 0)),
        **dict.fromkeys(("strides", "repetitions"), (1, 1, 1)),
        **dict.fromkeys(("sizes", "newShape"), x.shape),
    }
    return {
        key: with_size(neutral[key], 1, node.attrs[key][axis])
        for key in neutral.keys() & node.attrs
    }


@_folds(*named("expand pad reverse slice tile"))
def _axis_by_axis(node: Node, _: int) -> list[Value]:
    x, wanted = node.operands[0], node.output.shape
    shape = pad_rank(x.shape, len(wanted))
    for axis, size in enumerate(wanted):
        if size != shape[axis] or node.op == "webnn.reverse":
            x = view(x, (product(wanted[:axis]), shape[axis], product(shape[axis + 1 :])))
            x = rebuilt(node, [x], **_axis_options(node, axis, x))[0]
    return [x]
