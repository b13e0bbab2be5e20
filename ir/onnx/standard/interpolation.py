"""Interpolation between the elements of an axis, for resizing and sampling. It is in float32."""

from collections.abc import Callable
from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.sizes import Size

CUBIC_COEFFICIENT = -0.75


class Kernel(NamedTuple):
    radius: int
    weigh: Callable[[Value], Value]  # takes a distance


LINEAR = Kernel(1, lambda distance: ops.relu(1 - distance))


def cubic(a: float = CUBIC_COEFFICIENT) -> Kernel:
    """The cubic convolution kernel with the given coefficient."""

    def weigh(distance: Value) -> Value:
        d = ops.min(distance, 2)
        near = (d * (a + 2) - (a + 3)) * d * d + 1
        far = (d - 1) * (d - 2) * (d - 2) * a
        return ops.where(d < 1, near, far)

    return Kernel(2, weigh)


def neighbours(coordinates: Value, radius: Size) -> Value:
    """The `radius` whole positions on each side of each coordinate, along a new first axis."""
    offsets = ops.along(ramp(2 * radius) - (radius - 1), 0, coordinates.rank + 1)
    return ops.floor(coordinates) + offsets


def ramp(length: Size) -> Value:
    """0, 1, 2 ... as float32."""
    return ops.arange(length, "float32")


def clamped(positions: Value, extent: Size) -> Value:
    """Positions moved onto the nearest element of an axis."""
    return ops.min(ops.relu(positions), extent - 1)


def is_inside(positions: Value, extent: Size) -> Value:
    """Whether each position lies on the axis."""
    return (positions >= 0) & (positions <= extent - 1)
