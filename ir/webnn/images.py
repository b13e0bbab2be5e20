"""What the operators on batches of images share: layouts, and windows over arrays."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import Array, Shape
from webnn_graph.ir.webnn.checks import check_rank
from webnn_graph.ir.windows import Window, taps

Layout = Literal["nchw", "nhwc"]


def permutation(source: str, wanted: str) -> list[int]:
    """The transposition from one layout to another."""
    return [source.index(letter) for letter in wanted]


def rearranged(shape: Sequence[Size], source: str, wanted: str) -> Shape:
    """A shape in the layout `source`, as it is in the layout `wanted`."""
    return tuple(shape[axis] for axis in permutation(source, wanted))


def shape_as(operand: Value, source: str, wanted: str, what: str = "the input") -> Shape:
    """The same for an operand, which must have rank 4."""
    check_rank(operand, 4, what)
    return rearranged(operand.shape, source, wanted)


def array_as(array: Array, source: str, wanted: str) -> Array:
    """In another layout, and wide enough to sum in."""
    wide = array.astype(np.float32) if array.dtype == np.float16 else array
    return wide.transpose(permutation(source, wanted))


def tap_views(padded: Array, windows: Sequence[Window], counts: Sequence[Size]) -> Iterator[Array]:
    """For each element of the window, what it meets at each place on the last two axes."""
    for tap in taps(windows):
        row, column = (i * window.dilation for i, window in zip(tap, windows, strict=True))
        view = padded[..., row :: windows[0].stride, column :: windows[1].stride]
        yield view[..., : int(counts[0]), : int(counts[1])]


def padded_for(x: Array, windows: Sequence[Window], fill: float = 0) -> Array:
    """`x` with the padding of its last two axes, and room for a window that overhangs."""
    widths = [(int(window.before), int(window.after) + window.stride - 1) for window in windows]
    return np.pad(x, [(0, 0)] * (x.ndim - 2) + widths, constant_values=fill)
