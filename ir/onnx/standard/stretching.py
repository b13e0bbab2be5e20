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
from webnn_graph.ir.onnx.float_sizes import Table, combined, table_of, tables_of, whole_size
from webnn_graph.ir.onnx.rules import known
from webnn_graph.ir.onnx.standard.interpolation import ramp
from webnn_graph.ir.sizes import Expr, Size, Undecided, at_least, maximum, upper_bound
from webnn_graph.ir.webnn.checks import check_length

EXACT_DENOMINATOR = 2**12  # scales such as 2 and 1.5, whose products with a size do not round


class Stretch(NamedTuple):
    """One axis of a Resize, with its size before and after."""

    axis: int
    old: Size
    new: Size
    given_scale: float | None = None
    computed_scale: Value | None = None  # a given scale that varies with the sizes, or is data

    @property
    def has_own_scale(self) -> bool:
        """Whether the model gave a scale, which need not be `new / old`."""
        return bool(self.given_scale or self.computed_scale)

    @property
    def scale(self) -> Value:
        if self.computed_scale:
            return self.computed_scale
        fixed = self.given_scale or self.factor
        return _real(float(fixed)) if fixed else _real(self.new) / self.old

    @property
    def factor(self) -> Fraction | None:
        """`new / old`, if it is the same at every size and is the scale."""
        if self.computed_scale:
            return None
        guess = Fraction(
            self.given_scale or Fraction(upper_bound(self.new), upper_bound(self.old) or 1)
        )
        return guess if self.new * guess.denominator == self.old * guess.numerator else None


def _real(number: Size | float) -> Value:
    return ops.constant(number, "float32")


Scales = Value | list[Stretch]  # a host rule works out the stretches itself


def by_scales(x: Value, axes: Sequence[int], scales: Scales) -> list[Stretch]:
    """The stretches for scales that are numbers, or floating-point arithmetic on sizes."""
    if isinstance(scales, list):
        return scales
    if not (tables := tables_of(scales)):
        known(scales)  # says what it depends on
    check_length(tables or (), len(axes), "scales")
    stretches = []
    for index, (axis, table) in enumerate(zip(axes, tables or (), strict=True)):
        old, fixed = x.shape[axis], table.constant
        require(fixed is None or 0 < fixed < math.inf, "scales must be positive and finite")
        new = _scaled(old, table)
        computed = None if fixed else ops.narrow(scales, 0, index, 1)
        stretches.append(Stretch(axis, old, new, fixed, computed))
    return stretches


def _scaled(extent: Size, scale: Table) -> Size:
    """The floor of the product in float32."""
    if scale.constant and isinstance(extent, Expr):
        fraction = Fraction(scale.constant)
        if fraction.denominator <= EXACT_DENOMINATOR:
            return extent * fraction.numerator // fraction.denominator
    size = whole_size(
        combined(np.multiply, "float32", table_of(extent, "float32"), scale), np.floor
    )
    if size is None:
        raise Undecided(extent, scale.base)
    return size


def by_sizes(x: Value, axes: Sequence[int], sizes: Sequence[Size], policy: str) -> list[Stretch]:
    """The stretches for given sizes. A `policy` may keep the aspect ratio."""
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
    old, new = stretch.old, stretch.new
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
    if transformation == "half_pixel_symmetric" and stretch.has_own_scale:
        return _real(old) / 2 * (1 - _real(new) / (stretch.scale * old)) + centres - 0.5
    is_known = transformation in ("half_pixel", "half_pixel_symmetric")
    require(is_known, f"{transformation!r} is unknown, or lacks its roi")
    return centres - 0.5


def cropped_coordinates(stretch: Stretch, start: Value, end: Value) -> Value:
    """Spread from `start` to `end`, which are fractions of the axis."""
    old, new = stretch.old, stretch.new
    spread = start * (old - 1) + ramp(new) * (end - start) * (old - 1) / maximum(new - 1, 1)
    return ops.where(_real(new) > 1, spread, (start + end) * 0.5 * (old - 1))
