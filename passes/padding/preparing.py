"""Spells out the operators that move or combine elements along a padded axis in a way of their own.

These are ordinary rewrites on true sizes. They leave gathers, sums and slices from the start,
so that the padding rules stay few.
"""

from collections.abc import Callable

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions import layers, movement
from webnn_graph.ir.decompositions.pooling import pool_by_padding
from webnn_graph.ir.decompositions.quantization import quantization_by_arithmetic
from webnn_graph.ir.decompositions.resampling import resample_by_gathers
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import OPERATORS, Trait, having, named, options_of
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import product
from webnn_graph.ir.webnn.pooling import pool_geometry
from webnn_graph.ir.windows import Window
from webnn_graph.passes.padding.operators.windows import spatial_axes
from webnn_graph.passes.rewriting import Replacement, apply_rewrites, rebuilt, rewrite

IsPadded = Callable[[Size], bool]
Spelling = Callable[[Node, IsPadded], Replacement]
SPELLINGS: dict[str, Spelling] = {}
GLOBAL_POOLS = {"averagePool2d": "reduceMean", "l2Pool2d": "reduceL2", "maxPool2d": "reduceMax"}


def prepare(graph: Graph, is_padded: IsPadded) -> None:
    """Rewrite `graph` so that each of its nodes has a padding rule that takes it as it is."""
    apply_rewrites(graph, [rewrite(*SPELLINGS)(lambda node: SPELLINGS[node.op](node, is_padded))])


def _spells(*names: str) -> Callable[[Spelling], Spelling]:
    def register(spelling: Spelling) -> Spelling:
        SPELLINGS.update(dict.fromkeys(names, spelling))
        return spelling

    return register


@_spells("webnn.slice")
def _slice(node: Node, is_padded: IsPadded) -> Replacement:
    is_gathered = list(map(is_padded, node.attrs["starts"]))
    return movement.slice_by_gathers(node, is_gathered) if any(is_gathered) else None


@_spells("webnn.split")
def _split(node: Node, is_padded: IsPadded) -> Replacement:
    axis = options_of(node)["axis"]
    is_moved = any(is_padded(x.shape[axis]) for x in (*node.operands, *node.outputs))
    return movement.split_by_slices(node) if is_moved else None


@_spells("webnn.pad")
def _pad(node: Node, is_padded: IsPadded) -> Replacement:
    x, options = node.operands[0], options_of(node)
    sizes = options["beginningPadding"] if options["mode"] == "constant" else _changed_sizes(node)
    return movement.pad_axis_by_axis(x, **options) if any(map(is_padded, sizes)) else None


def _changed_sizes(node: Node) -> list[Size]:
    pairs = zip(node.operands[0].shape, node.output.shape, strict=True)
    return [size for old, new in pairs if old != new for size in (old, new)]


@_spells("webnn.tile")
def _tile(node: Node, is_padded: IsPadded) -> Replacement:
    is_moved = any(map(is_padded, _changed_sizes(node)))
    return movement.tile_by_expanding(node.operands[0], **node.attrs) if is_moved else None


@_spells("webnn.reverse")
def _reverse(node: Node, is_padded: IsPadded) -> Replacement:
    x = node.operands[0]
    axes = list(node.attrs.get("axes", range(x.rank)))
    is_moved = any(is_padded(x.shape[i]) for i in axes)
    return movement.reverse_by_gathers(x, axes) if is_moved else None


@_spells("webnn.triangular")
def _triangular(node: Node, is_padded: IsPadded) -> Replacement:
    x, options = node.operands[0], options_of(node)
    is_moved = any(map(is_padded, (*x.shape[-2:], options["diagonal"])))
    return movement.triangular_by_mask(x, **options) if is_moved else None


@_spells("webnn.resample2d")
def _resample(node: Node, is_padded: IsPadded) -> Replacement:
    options = options_of(node)
    repeats = options["mode"] != "linear" and not options["sizes"]
    if repeats and all(scale % 1 == 0 for scale in options["scales"] or ()):
        return None  # wherever the axis ends
    sizes = (x.shape[i] for x in (node.operands[0], node.output) for i in spatial_axes(node))
    return resample_by_gathers(node) if any(map(is_padded, sizes)) else None


@_spells(*having(Trait.QUANTIZATION))
def _quantization(node: Node, is_padded: IsPadded) -> Replacement:
    x, scale, _ = node.operands
    pairs = zip(x.shape, scale.shape, strict=True)
    has_blocks = any(is_padded(size) and blocks not in (1, size) for size, blocks in pairs)
    return quantization_by_arithmetic(node) if has_blocks else None


@_spells("webnn.reduceMean")
def _mean(node: Node, is_padded: IsPadded) -> Replacement:
    x = node.operands[0]
    sizes = [x.shape[i] for i in node.attrs.get("axes", range(x.rank))]
    if not any(map(is_padded, sizes)):
        return None
    total = ops.reduceSum(ops.cast(x, "float32"), **node.attrs)
    return ops.cast(total / ops.cast(ops.constant(product(sizes), "int64"), "float32"), x.dtype)


@_spells(*having(Trait.NORMALIZATION))
def _normalization(node: Node, is_padded: IsPadded) -> Replacement:
    x, options, axes = node.operands[0], options_of(node), layers.parameter_axes(node)
    touched = [*axes, *(spatial_axes(node) if "layout" in options else ())]
    if not any(is_padded(x.shape[i]) for i in touched):
        return None
    required = OPERATORS[node.op].required_operands
    scale, bias = (*node.inputs[required:], None, None)[:2]
    (bare,) = rebuilt(node, node.inputs[:required])
    assert bare.producer
    result = layers.normalization_by_arithmetic(bare.producer)
    bare.producer.erase()
    result = result * layers.laid_along(scale, axes, x.rank) if scale else result
    return result + layers.laid_along(bias, axes, x.rank) if bias else result


@_spells(*named(" ".join(GLOBAL_POOLS)))
def _pool(node: Node, is_padded: IsPadded) -> Replacement:
    x, options, axes = node.operands[0], options_of(node), spatial_axes(node)
    name, layout = OPERATORS[node.op].name, options.pop("layout")
    extents = [x.shape[i] for i in axes]
    if not any(map(is_padded, extents)):
        return None
    windows, counts = pool_geometry(extents, **options)
    if options["windowDimensions"] is None and all(w == Window(w.size) for w in windows):
        reduction = OPERATORS[f"webnn.{GLOBAL_POOLS[name]}"]
        return reduction.results(x, axes=axes, keepDimensions=True)
    if options["outputShapeRounding"] == "ceil" or options["outputSizes"]:
        windows = list(map(Window.fitted, windows, extents, counts))
    elif not any(w.after and is_padded(n) for w, n in zip(windows, extents, strict=True)):
        return None
    return pool_by_padding(name, x, windows, layout)


@_spells("webnn.gru", "webnn.lstm")
def _recurrent_layer(node: Node, is_padded: IsPadded) -> Replacement:
    """A forward layer for each direction, whose last state is read from its sequence."""
    x, *parameters = node.inputs
    assert x
    direction = options_of(node)["direction"]
    if not is_padded(x.shape[0]) or (direction == "forward" and not node.output.users):
        return None
    directions: list[list[Value]] = []
    for i, way in enumerate(["forward", "backward"] if direction == "both" else [direction]):
        turned = [0] if way == "backward" else []
        own = [y and ops.narrow(y, 0, i, 1) for y in parameters]
        steps = movement.reverse_by_gathers(x, turned)
        _, *cell, sequence = rebuilt(node, [steps, *own], direction="forward", returnSequence=True)
        last = ops.select(sequence, 0, x.shape[0] - 1)
        directions.append([last, *cell, movement.reverse_by_gathers(sequence, turned)])
    results = [ops.concat(parts, -3) for parts in zip(*directions, strict=True)]
    # What nothing reads is left out, so that it does not count as read.
    return [new if old.users else old for old, new in zip(node.outputs, results, strict=False)]
