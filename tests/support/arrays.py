"""Seeded arrays. The same arguments give the same values, whichever tests ran before."""

import numpy as np


def floats(*shape, dtype="float32"):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def normal(*shape, scale=1.0, seed=0):
    """For weights of some scale, or for several arrays of one shape."""
    return (np.random.default_rng([seed, *shape]).standard_normal(shape) * scale).astype("float32")


def integers(least, most, *shape, dtype="int32"):
    return np.random.default_rng(shape).integers(least, most + 1, shape).astype(dtype)
