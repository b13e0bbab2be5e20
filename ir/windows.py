"""The geometry of a window that slides along one axis, as in convolution and pooling."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from webnn_graph.ir.errors import require
from webnn_graph.ir.sizes import Size, assume_at_least


class Window(NamedTuple):
    """How a convolution's or a pool's window slides along one axis."""

    size: Size
    stride: int = 1
    dilation: int = 1
    before: Size = 0  # padding
    after: Size = 0

    @property
    def reach(self) -> Size:
        """How much of the axis it covers."""
        return (self.size - 1) * self.dilation + 1

    @property
    def has_fixed_padding(self) -> bool:
        """Whether its padding is the same at every size."""
        return isinstance(self.before, int) and isinstance(self.after, int)

    def places(self, extent: Size, round_up: bool = False) -> Size:
        """How many places it takes on an axis; rounding up admits one that overhangs."""
        room = extent + self.before + self.after + (self.stride - 1 if round_up else 0)
        assume_at_least(room, self.reach, "the padded size of an axis that a window slides along")
        return (room - self.reach) // self.stride + 1

    def span(self, count: Size) -> Size:
        """The extent, padding aside, that `count` places cover: the inverse of `places`."""
        return (count - 1) * self.stride + self.reach - self.before - self.after

    def fitted(self, extent: Size, count: Size) -> "Window":
        """With the padding at the end, maybe negative, that gives exactly `count` places."""
        return self._replace(after=self.after + self.span(count) - extent)


def windows_of(
    sizes: Sequence[Size],
    strides: Sequence[int] | None,
    dilations: Sequence[int] | None,
    padding: Sequence[int] | None,
) -> list[Window]:
    """A window per axis. `padding` has the two ends of each axis side by side."""
    rank = len(sizes)
    strides = [1] * rank if strides is None else strides
    dilations = [1] * rank if dilations is None else dilations
    padding = [0] * 2 * rank if padding is None else padding
    require(
        len(strides) == len(dilations) == rank and len(padding) == 2 * rank,
        f"{rank} spatial axes need {rank} strides, {rank} dilations and {2 * rank} paddings",
    )
    require(min([*strides, *dilations], default=1) > 0, "strides and dilations must be positive")
    require(min(padding, default=0) >= 0, "the padding must not be negative")
    for size in sizes:
        assume_at_least(size, 1, "the size of a window")
    axes = zip(sizes, strides, dilations, padding[::2], padding[1::2], strict=True)
    return [Window(*axis) for axis in axes]


def taps(windows: Sequence[Window]) -> Iterator[tuple[int, ...]]:
    """The index of each element of a window, in row-major order."""
    return itertools.product(*(range(window.size) for window in windows))
