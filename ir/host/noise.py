"""Random numbers. A module's `random.js` has the same generator, so a seed means the same there."""

import math
import os
from collections import Counter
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
    draws: Counter[str]


_SOURCE: ContextVar[_Source | None] = ContextVar("noise", default=None)


@contextmanager
def drawing_from(seed: int | None = None, noise: Noise | None = None) -> Iterator[None]:
    """The random steps in the block take `noise`, or else numbers that follow from `seed`."""
    token = _SOURCE.set(_Source(seed, noise or {}, Counter()))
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
    run_seed, noise, draws = _SOURCE.get() or _Source(None, {}, Counter())
    draws[name] += 1
    count = math.prod(shape)
    given = noise(name, distribution, tuple(shape)) if callable(noise) else noise.get(name)
    if given is not None:
        if np.size(given) != count:
            raise ValueError(f"the noise {name!r} has {np.size(given)} numbers, not {count}")
        return np.reshape(given, shape)
    seed = next(x for x in (run_seed, seed, int.from_bytes(os.urandom(4))) if x is not None)
    return generated(seed, name, draws[name] - 1, distribution, shape)


def generated(
    seed: int, name: str, draw: int, distribution: Distribution, shape: Sequence[int]
) -> Array:
    """Each number is a hash of the seed, the value's name, its earlier draws, and its place."""
    key = np.array([seed % 2**32], np.uint32)
    for part in (*name.encode(), draw):
        key = _mixed(key) + np.uint32(part)
    count = math.prod(shape) * (2 if distribution == "normal" else 1)
    numbers = (_mixed(_mixed(np.arange(count, dtype=np.uint32)) ^ _mixed(key)) >> 8) / 2**24
    if distribution == "normal":  # by Box and Muller's method
        numbers = np.sqrt(-2 * np.log(1 - numbers[::2])) * np.cos(2 * np.pi * numbers[1::2])
    return np.asarray(numbers, np.float32).reshape(shape)


def _mixed(x: Array) -> Array:
    """MurmurHash3's finalizer, after an offset that keeps 0 from staying 0."""
    x = x + np.uint32(0x9E3779B9)
    x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
    return np.asarray(x ^ x >> 16)
