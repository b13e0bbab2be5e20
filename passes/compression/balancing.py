"""Evens out the channels of an activation, at the cost of less even weights (SmoothQuant)."""

from collections.abc import Iterable

import numpy as np

from webnn_graph.ir.types import Array

TINY = 1e-20  # keeps zeros from dividing


def balance_of(spread: Array, readers: Iterable[Array], strength: float) -> Array:
    """What to divide each channel by, and to multiply the weights that read it by.

    `spread` is how far each channel reaches. Each of `readers` is a weight whose first axis runs
    over its outputs, and whose second over the channels. With none, evening out costs nothing.
    """
    loads = [_load(weights) for weights in readers]
    balance = _floored(spread)
    if loads:
        balance = balance**strength / _floored(np.max(loads, 0)) ** (1 - strength)
    centred: Array = (balance / np.median(balance)).astype(np.float32)
    return centred


def _load(weights: Array) -> Array:
    """How much of the range of their codes the weights of each channel take up."""
    taps = weights.reshape(*weights.shape[:2], -1)
    peaks = np.maximum(taps.max((1, 2)), -taps.min((1, 2)))[:, None, None]
    shares = taps / np.maximum(peaks, TINY)
    load: Array = np.sqrt(np.einsum("oit,oit->i", shares, shares) / (shares.size / taps.shape[1]))
    return load


def _floored(sizes: Array) -> Array:
    """A channel that is quiet on the samples need not be so on other inputs."""
    floored: Array = np.maximum(sizes, max(np.median(sizes) / 4, sizes.max() / 1e4) or 1)
    return floored
