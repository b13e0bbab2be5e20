"""Operators that regroup or reframe the pixels of images."""

from collections.abc import Sequence

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.movement import margins
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import rule, sizes
from webnn_graph.ir.sizes import Size, maximum
from webnn_graph.ir.webnn.checks import check_length, check_rank
from webnn_graph.ir.webnn.images import permutation

# The order of the axes once blocks are split off: y and x count within a block.
IN_SPACE = "nchywx"
IN_DEPTH = {"DCR": "nyxchw", "CRD": "ncyxhw"}


def _regrouped(x: Value, source: str, wanted: str, block: int, **extents: Size) -> Value:
    split = ops.reshape(x, [extents.get(letter, block) for letter in source])
    return ops.transpose(split, permutation(source, wanted))


def _check_blocks(x: Value, blocksize: int, mode: str) -> None:
    check_rank(x, 4)
    require(blocksize > 0, "blocksize must be positive")
    require(mode in IN_DEPTH, f"there is no mode {mode!r}")


@rule("DepthToSpace")
def depth_to_space(x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    _check_blocks(x, blocksize, mode)
    n, depth, h, w = x.shape
    c = depth // blocksize**2
    y = _regrouped(x, IN_DEPTH[mode], IN_SPACE, blocksize, n=n, c=c, h=h, w=w)
    return ops.reshape(y, (n, c, h * blocksize, w * blocksize))


@rule("SpaceToDepth")
def space_to_depth(x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    _check_blocks(x, blocksize, mode)
    n, c, height, width = x.shape
    h, w = height // blocksize, width // blocksize
    y = _regrouped(x, IN_SPACE, IN_DEPTH[mode], blocksize, n=n, c=c, h=h, w=w)
    return ops.reshape(y, (n, c * blocksize**2, h, w))


@rule("CenterCropPad")
def center_crop_pad(x: Value, shape: Value, *, axes: Sequence[int] | None = None) -> Value:
    axes = ops.axes_of(axes or range(x.rank), x.rank)
    check_length(sizes(shape), len(axes), "the shape")
    wanted = dict(zip(axes, sizes(shape), strict=True))
    growth = [wanted.get(axis, extent) - extent for axis, extent in enumerate(x.shape)]
    before = [maximum(amount, 0) // 2 - maximum(-amount, 0) // 2 for amount in growth]
    return margins(
        x, before, [amount - first for amount, first in zip(growth, before, strict=True)]
    )
