"""What a padded graph tells its callers: the true shapes of its ports, and how sizes reach it."""

from collections.abc import Iterable
from dataclasses import dataclass

from webnn_graph.ir.errors import Remedy
from webnn_graph.ir.sizes import Dimension, Size
from webnn_graph.ir.types import Shape


@dataclass(frozen=True)
class PaddedDimension:
    """A dimension whose true size arrives as data, in the int32[1] input named `input`."""

    dimension: Dimension
    input: str
    extent: Size  # what must fit: the size, and for a cache's length also what a run adds
    capacity: Size  # a number, or a dimension of the padded graph for a module to choose
    choices: tuple[int, ...] = ()  # the capacities that a module is held to


@dataclass(frozen=True)
class Padding:
    """Each axis of a port has its true elements first. What lies beyond them is arbitrary."""

    dimensions: list[PaddedDimension]
    inputs: dict[str, Shape]  # the true shapes
    outputs: dict[str, Shape]
    caches: dict[str, str]  # each input that an output can be fed back to as it is -> that output


def padding_advice(dimensions: Iterable[Dimension]) -> Remedy:
    """The remedy for dynamic sizes that a target cannot follow."""
    advice = "Or add {}, for a static graph that takes every size up to N."
    return Remedy(advice, "pad_dims", {x.name: ... for x in dimensions})
