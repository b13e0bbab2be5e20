"""How Resize changes an axis: its new size, and where its new elements lie among the old.

Both are worked out in float32, in the order of ONNX's formulas, so that they round as they do in
ONNX Runtime.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.standard.interpolation import ramp
from webnn_graph.ir.sizes import Size, Undecided, at_least, lower_bound, maximum, upper_bound
from webnn_graph.ir.sizes.ratio import EXACT_IN_FLOAT32
from webnn_graph.ir.webnn.checks import check_length


class Stretch(NamedTuple):
    axis: int
    old: Size
    new: Size
    given_scale: float | None = None

    @property
    def scale(self) -> Value:
        fixed = self.given_scale or self.factor
        return _real(float(fixed)) if fixed else _real(self.new) / self.old

    @property
    def factor(self) -> Fraction | None:
        """`new / old`, if it is the same at every size and is the scale."""
        guess = Fraction(
            self.given_scale or Fraction(upper_bound(self.new), upper_bound(self.old) or 1)
        )
        return guess if self.new * guess.denominator == self.old * guess.numerator else None


def _real(number: Size | float) -> Value:
    return ops.constant(number, "float32")


def by_scales(x: Value, axes: Sequence[int], scales: Sequence[float]) -> list[Stretch]:
    check_length(scales, len(axes), "scales")
    require(all(0 < scale < math.inf for scale in scales), "scales must be positive and finite")
    pairs = zip(axes, scales, strict=True)
    return [Stretch(i, x.shape[i], _scaled(x.shape[i], scale), scale) for i, scale in pairs]


def _scaled(extent: Size, scale: float) -> Size:
    """The floor of the product in float32: for a symbolic extent, by a fraction that agrees."""
    if isinstance(extent, int):
        return int(np.float32(extent) * np.float32(scale))
    fraction = Fraction(scale).limit_denominator(1 << 12)
    if fraction != scale:
        every = np.arange(lower_bound(extent), min(upper_bound(extent), EXACT_IN_FLOAT32) + 1)
        floors = np.floor(every.astype(np.float32) * np.float32(scale))
        if (floors != every * fraction.numerator // fraction.denominator).any():
            raise Undecided(extent)
    return extent * fraction.numerator // fraction.denominator


def by_sizes(x: Value, axes: Sequence[int], sizes: Sequence[Size], policy: str) -> list[Stretch]:
    check_length(sizes, len(axes), "sizes")
    stretches = [Stretch(i, x.shape[i], size) for i, size in zip(axes, sizes, strict=True)]
    if policy == "stretch":
        return stretches
    require(policy in ("not_larger", "not_smaller"), f"there is no policy {policy!r}")
    choose = min if policy == "not_larger" else max
    scale = choose(np.float32(int(s.new)) / np.float32(int(s.old)) for s in stretches)
    return [
        s._replace(new=int(scale * int(s.old) + 0.5), given_scale=float(scale)) for s in stretches
    ]


def coordinates(stretch: Stretch, transformation: str) -> Value:
    """Where in the input each element of the output lies."""
    _, old, new, _ = stretch
    index = ramp(new)
    if transformation == "asymmetric":
        return index / stretch.scale
    if transformation == "align_corners":
        return index * (old - 1) / maximum(new - 1, 1)
    centres = (index + 0.5) / stretch.scale
    if transformation == "tf_half_pixel_for_nn":
        return centres
    if transformation == "pytorch_half_pixel":
        return centres - 0.5 if at_least(new, 2) else ops.where(_real(new) > 1, centres - 0.5, 0)
    if transformation == "half_pixel_symmetric" and stretch.given_scale:
        return _real(old) / 2 * (1 - _real(new) / (stretch.scale * old)) + centres - 0.5
    is_known = transformation in ("half_pixel", "half_pixel_symmetric")
    require(is_known, f"{transformation!r} is unknown, or lacks its roi")
    return centres - 0.5


def cropped_coordinates(stretch: Stretch, start: Value, end: Value) -> Value:
    """Spread from `start` to `end`, which are fractions of the axis."""
    _, old, new, _ = stretch
    spread = start * (old - 1) + ramp(new) * (end - start) * (old - 1) / maximum(new - 1, 1)
    return ops.where(_real(new) > 1, spread, (start + end) * 0.5 * (old - 1))
