"""Refuses float64 inputs whose rounding to float32 decides a result. Modules have `float64.js`.

Rounding is harmless but at a pole or a step, as in log(1 - x) or floor(x) just below 1. Those lie
at whole numbers and halves, so an element that rounds to one is also tried on its own side of it.
"""

from collections.abc import Callable, Mapping

import numpy as np

from webnn_graph.ir.errors import Remedy
from webnn_graph.ir.host.noise import drawing_from
from webnn_graph.ir.types import Array, is_float, type_name
from webnn_graph.runtime import errors

Arrays = Mapping[str, Array]
# For one step of float32, a smooth result moves by less than this, plus this share of its largest.
ABSOLUTE, RELATIVE = 1e-2, 1e-3


def check_rounding(exact: Arrays, inputs: Arrays, compute: Callable[[Arrays], Arrays]) -> None:
    """`exact` holds the float64 originals of some of the `inputs`."""

    def without_chance(arrays: Arrays) -> Arrays:
        with drawing_from(seed=0):
            return compute(arrays)

    for name, original in exact.items():
        rounded = inputs[name]
        with np.errstate(all="ignore"):
            is_doubtful = (rounded * 2 % 1 == 0) & (rounded != original)
        if not is_doubtful.any():
            continue
        side = np.where(original > rounded, np.inf, -np.inf).astype(np.float32)
        beside = np.where(is_doubtful, np.nextafter(rounded, side), rounded)
        first, second = without_chance(inputs), without_chance({**inputs, name: beside})
        if changed := [key for key in first if not _are_close(first[key], second[key])]:
            raise errors.RuntimeTensorDataTypeMismatch(
                f"input {name!r} has values such as {original[is_doubtful][0]}, which float32 "
                f"rounds to {rounded[is_doubtful][0]}, and that changes {changed[0]!r}. "
                "WebNN has no float64.",
                Remedy("Compute that step outside the model, or give float32 to accept rounding."),
            )


def _are_close(a: Array, b: Array) -> bool:
    if a.shape == b.shape and is_float(type_name(a.dtype)):
        largest = float(np.abs(a[np.isfinite(a)]).max(initial=0))
        return np.allclose(a, b, rtol=0, atol=ABSOLUTE + RELATIVE * largest, equal_nan=True)
    return np.array_equal(a, b)
