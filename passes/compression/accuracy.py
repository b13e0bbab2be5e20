"""How far a compressed graph's outputs are from the original's."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from webnn_graph.ir.types import Array, is_float


@dataclass
class Deviation:
    """The comparison of one output over any number of samples. A row runs along the last axis."""

    squared_error: float = 0
    squared_size: float = 0
    rows: int = 0
    cosines: float = 0  # their sum
    same_top: int = 0

    def add(self, actual: Array, expected: Array) -> None:
        """Take one more sample into account."""
        if actual.shape != expected.shape or not is_float(expected.dtype.name):
            differing = (actual != expected).sum() if actual.shape == expected.shape else None
            self.squared_size += max(expected.size, 1)
            self.squared_error += max(expected.size, 1) if differing is None else int(differing)
        elif expected.size:
            width = expected.shape[-1] if expected.ndim else 1
            self._add_rows(actual.reshape(-1, width), expected.reshape(-1, width))

    def _add_rows(self, actual: Array, expected: Array) -> None:
        finite = np.isfinite(expected)
        lost = np.where(finite, ~np.isfinite(actual), (actual != expected) & ~np.isnan(expected))
        a, b = (np.where(finite & ~lost, x, 0).astype(np.float64) for x in (actual, expected))
        self.squared_error += math.inf if lost.any() else float(np.square(a - b).sum())
        self.squared_size += float(np.square(b).sum())
        lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
        equal = (a == b).all(1).astype(np.float64)
        self.cosines += np.divide((a * b).sum(1), lengths, out=equal, where=lengths > 0).sum()
        self.same_top += int((actual.argmax(1) == expected.argmax(1)).sum())
        self.rows += len(b)

    @property
    def error(self) -> float:
        """The length of the error over that of the output; for integers, the share that differ."""
        if not self.squared_size:
            return math.inf if self.squared_error else 0
        share = self.squared_error / self.squared_size
        return math.sqrt(share) if self.rows else share

    def __str__(self) -> str:
        if not self.rows:
            return f"{self.error:.2%} of the elements differ"
        return (
            f"error {self.error:.2g}, cosine similarity {self.cosines / self.rows:.5f}, "
            f"top-1 agreement {self.same_top / self.rows:.1%}"
        )


def deviations(
    actual: Iterable[Mapping[str, Array]], expected: Iterable[Mapping[str, Array]]
) -> dict[str, Deviation]:
    """Each output's deviation over all samples, the worst first."""
    found: dict[str, Deviation] = defaultdict(Deviation)
    for ours, theirs in zip(actual, expected, strict=False):
        for name, wanted in theirs.items():
            found[name].add(ours[name], wanted)
    return worst_first(found)


def worst_first(found: Mapping[str, Deviation]) -> dict[str, Deviation]:
    """The same outputs, by falling error."""
    return dict(sorted(found.items(), key=lambda item: -item[1].error))


def worst_error(found: Mapping[str, Deviation]) -> float:
    """The greatest error of any output."""
    return max((x.error for x in found.values()), default=0)


def described(found: Mapping[str, Deviation]) -> list[str]:
    """A line for each of the worst outputs."""
    lines = [f"{name}: {deviation}" for name, deviation in found.items()]
    return lines if len(lines) <= 4 else [*lines[:3], f"{len(lines) - 3} other outputs are nearer"]
