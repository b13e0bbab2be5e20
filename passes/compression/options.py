"""The options of the pass `compress`, which its parts read."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(eq=False, repr=False)
class Tuning:
    """The pass's docstring explains these."""

    skip: Sequence[str] = ()
    min_elements: int = 4096
    block_size: int = 32
    balance: float = 0.5
    headroom: float = 1.25
