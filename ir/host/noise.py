"""Random numbers. A module's `noise.js` has the same generator, so a seed means the same there."""

import itertools
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple

import numpy as np

from webnn_graph.ir.operator import operator
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import Array, TensorType

Distribution = Literal["normal", "uniform"]
# The numbers by the name of the model's random value, or a function of name, distribution and
# shape. What it leaves out, or gives None for, is generated.
Noise = Mapping[str, Any] | Callable[[str, Distribution, tuple[int, ...]], Any]


class _Source(NamedTuple):
    seed: int | None
    noise: Noise
    draws: Iterator[int]


_SOURCE: ContextVar[_Source | None] = ContextVar("noise", default=None)


@contextmanager
def drawing_from(seed: int | None = None, noise: Noise | None = None) -> Iterator[None]:
    """The random steps in the block take `noise`, or else numbers that follow from `seed`."""
    token = _SOURCE.set(_Source(seed, noise or {}, itertools.count()))
    try:
        yield
    finally:
        _SOURCE.reset(token)


@operator(dialect="host")
def random(
    *, name: str, distribution: Distribution, shape: Sequence[Size], seed: int | None = None
) -> TensorType:
    """Standard normal numbers, or uniform ones from 0 to below 1. A run's seed beats `seed`."""
    return TensorType("float32", tuple(shape))


@random.evaluator
def _random(name: str, distribution: Distribution, shape: list[int], seed: int | None) -> Array:
    run_seed, noise, draws = _SOURCE.get() or _Source(None, {}, itertools.count())
    draw, count = next(draws), math.prod(shape)
    given = noise(name, distribution, tuple(shape)) if callable(noise) else noise.get(name)
    if given is not None:
        if np.size(given) != count:
            raise ValueError(f"the noise {name!r} has {np.size(given)} numbers, not {count}")
        return np.reshape(given, shape)
    seed = next(x for x in (run_seed, seed, int.from_bytes(os.urandom(4))) if x is not None)
    if distribution == "uniform":
        return uniform(seed, draw, count).reshape(shape)
    radius, angle = uniform(seed, draw, 2 * count).reshape(-1, 2).T  # Box and Muller's method
    return np.reshape(np.sqrt(-2 * np.log(1 - radius)) * np.cos(2 * np.pi * angle), shape)


def uniform(seed: int, draw: int, count: int) -> Array:
    """Numbers of 24 bits from 0 to below 1, each a hash of the seed, the draw and its place."""
    key = _mixed(_mixed(np.array([seed % 2**32], np.uint32)) + np.uint32(draw))
    return (_mixed(_mixed(np.arange(count, dtype=np.uint32)) ^ key) >> 8) / 2**24


def _mixed(x: Array) -> Array:
    """MurmurHash3's finalizer, after an offset that keeps 0 from staying 0."""
    x = x + np.uint32(0x9E3779B9)
    x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
    return np.asarray(x ^ x >> 16)
