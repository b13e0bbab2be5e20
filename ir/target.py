"""What a runtime can take, as data. Lowering knows nothing of it; `legalize` obeys it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Target:
    """A runtime that graphs are written for. `pipelines/targets` reads one from YAML."""

    name: str
    # In the form of `opSupportLimits()`: {operator: {operand: {dataTypes, rankRange}}}.
    limits: Mapping[str, Any] = field(default_factory=dict)
    # Named faults and restrictions, each of which switches a rewrite on; in order.
    quirks: tuple[str, ...] = ()
    max_constant_bytes: int | None = None
    max_weight_bytes: int | None = None  # of all the constants of one graph, once it is built
    integer_kernels: bool = False  # whether it fuses quantized layers; see `kernels.py`
