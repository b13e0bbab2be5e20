"""What calibration keeps of the values that it sees."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from typing import Any

import numpy as np

from webnn_graph.ir.graph import Value
from webnn_graph.ir.types import Array

BATCH_BYTES = 1 << 27


class Channels:
    """The range and the moments of each column of all the rows that were added."""

    def __init__(self) -> None:
        self.rows = 0
        self.least: Any = np.inf
        self.most: Any = -np.inf
        self._sum: Any = 0
        self._squares: Any = 0

    def add(self, rows: Array) -> None:
        if len(rows):
            self.rows += len(rows)
            self.least = np.minimum(self.least, rows.min(0))
            self.most = np.maximum(self.most, rows.max(0))
            with np.errstate(all="ignore"):
                rows = rows.astype(np.float32, copy=False)
                self._sum += rows.sum(0).astype(np.float64)
                self._squares += np.einsum("ij,ij->j", rows, rows).astype(np.float64)

    def divided(self, divisors: Array) -> "Channels":
        """Those of the same rows, with each column divided by a positive number."""
        result = copy(self)
        result.least, result.most = self.least / divisors, self.most / divisors
        result._sum, result._squares = self._sum / divisors, self._squares / divisors**2
        return result

    @property
    def is_usable(self) -> bool:
        """Whether there were rows, and all were finite."""
        return self.rows > 0 and bool(np.isfinite(self._squares).all())

    @property
    def peak(self) -> Any:
        return np.maximum(-self.least, self.most)

    @property
    def mean(self) -> Any:
        return self._sum / self.rows

    @property
    def offset(self) -> Any:
        """The mean of a column that keeps near it, and about 0 for one that varies widely."""
        return self.mean**3 * self.rows / np.maximum(self._squares, np.finfo("float64").tiny)

    @property
    def root_mean_square(self) -> Any:
        return np.sqrt(self._squares / self.rows)


def in_batches(observed: Iterable[Mapping[Value, Array]]) -> Iterator[dict[Value, Array]]:
    """Each value as float32 rows, for as many samples at a time as fit in `BATCH_BYTES`."""
    pending: list[Mapping[Value, Array]] = []
    for arrays in observed:
        pending.append(arrays)
        if sum(x.nbytes for sample in pending for x in sample.values()) > BATCH_BYTES:
            yield _joined(pending)
            pending = []
    if pending:
        yield _joined(pending)


def _joined(samples: list[Mapping[Value, Array]]) -> dict[Value, Array]:
    return {
        value: np.concatenate([x[value].reshape(-1, first.shape[-1]) for x in samples], dtype="f4")
        for value, first in samples[0].items()
    }
