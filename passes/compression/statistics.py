"""What calibration keeps of the values that it sees."""

from collections.abc import Iterable, Iterator, Mapping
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
                self._sum += rows.sum(0, np.float64)
                self._squares += np.einsum("ij,ij->j", rows, rows, dtype=np.float64)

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
