"""When two results count as the same."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from webnn_graph.ir.graph import Graph
from webnn_graph.ir.types import Array, is_float

TOLERANCE = 1e-3
COARSE_TOLERANCE = 2e-2
LEAST_SCALE = 1e-3  # below it, an output is the noise of a cancellation


class Comparison(NamedTuple):
    """`error` is the largest difference, as a share of the largest finite expected value."""

    name: str
    error: float
    problem: str | None = None
    elements: int = 0  # that were found to match


def default_tolerance(graph: Graph) -> float:
    """float16 rounds coarsely, and quantizing turns the least difference into a whole step."""
    is_coarse = any(
        node.op == "webnn.quantizeLinear" or any(x.dtype == "float16" for x in node.operands)
        for node in (*graph.walk(), graph.end)
    )
    return COARSE_TOLERANCE if is_coarse else TOLERANCE


def compare(
    actual: Mapping[str, Array], expected: Mapping[str, Array], tolerance: float
) -> list[Comparison]:
    """One comparison for each expected output."""
    return [_compare(name, actual.get(name), x, tolerance) for name, x in expected.items()]


def problems(comparisons: list[Comparison]) -> list[Comparison]:
    """The comparisons that found a difference."""
    return [x for x in comparisons if x.problem]


def _compare(name: str, actual: Array | None, expected: Array, tolerance: float) -> Comparison:
    if actual is None:
        return Comparison(name, np.inf, "is missing")
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        types = (f"{x.dtype}{list(x.shape)}" for x in (actual, expected))
        return Comparison(name, np.inf, "is {}, but should be {}".format(*types))
    with np.errstate(all="ignore"):
        wide = np.float32 if expected.dtype in (np.float16, np.float32) else np.float64
        got, wanted = actual.astype(wide, copy=False), expected.astype(wide, copy=False)
        scale = np.abs(wanted).max(where=np.isfinite(wanted), initial=LEAST_SCALE)
        is_same = (actual == expected) | (np.isnan(got) & np.isnan(wanted))
        distances = np.nan_to_num(np.abs(np.subtract(got, wanted)), nan=np.inf, posinf=np.inf)
        errors = np.where(is_same, 0, distances)
    error = float(errors.max(initial=0)) / float(scale)
    is_wrong = errors > tolerance * scale if is_float(expected.dtype.name) else ~is_same
    if not is_wrong.any():
        return Comparison(name, error, elements=expected.size)
    worst = np.unravel_index(np.where(is_wrong, errors, -1).argmax(), expected.shape)
    return Comparison(
        name,
        error,
        f"differs in {is_wrong.sum()} of {expected.size} elements; at {[*map(int, worst)]} "
        f"it is {actual[worst]!s}, but should be {expected[worst]!s}",
    )
