"""Rounds a filter so that the errors of its weights cancel on the samples (as GPTQ does).

Neighbouring pixels and early channels are much alike, so the next weight can make up for the last.
"""

import math

import numpy as np

from webnn_graph.ir.graph import Node
from webnn_graph.ir.types import Array
from webnn_graph.passes.compression.codes import INT8_PEAK

MAX_DEPTH = 1152  # weights for one result; the work grows with its cube
PATCHES = 2048  # of one sample
DAMPING = 0.02  # of the mean variance, for the directions that the samples miss


class Patches:
    """The covariance of the patches of an image that a convolution reads."""

    def __init__(self, convolution: Node) -> None:
        _, channels, *self._window = map(int, convolution.operands[1].shape)
        self._dilations = convolution.attrs.get("dilations") or (1, 1)
        self._taps = self._window[0] * self._window[1]
        depth = channels * self._taps
        self.is_kept = depth <= MAX_DEPTH and not convolution.attrs.get("groups")
        self._products = np.zeros((depth, depth) if self.is_kept else (0, 0), np.float32)
        self._sums, self._count = np.zeros(len(self._products)), 0

    def add(self, image: Array) -> None:
        spans = [(n - 1) * step + 1 for n, step in zip(self._window, self._dilations, strict=True)]
        if not self.is_kept or not image.size or np.less(image.shape[2:], spans).any():
            return
        views = np.lib.stride_tricks.sliding_window_view(image, tuple(spans), (2, 3))
        views = np.moveaxis(views[..., :: self._dilations[0], :: self._dilations[1]], 1, 3)
        places = math.prod(views.shape[:3])
        picked = np.linspace(0, places - 1, min(places, PATCHES)).astype(int)
        rows = views[np.unravel_index(picked, views.shape[:3])].reshape(len(picked), -1)
        rows = rows.astype(np.float32, copy=False)
        with np.errstate(all="ignore"):
            self._products += rows.T @ rows
            self._sums += rows.sum(0)
        self._count += len(rows)

    def divide(self, balance: Array) -> None:
        """Follow a division of the image's channels."""
        if self.is_kept:
            divisors = balance.repeat(self._taps)
            self._products /= np.outer(divisors, divisors)
            self._sums /= divisors

    def codes(self, steps: Array) -> Array:
        """The int8 codes of a filter that is given in steps of its scales."""
        covariance = self._products - np.outer(self._sums, self._sums) / max(self._count, 1)
        if self._count <= 2 * len(covariance) or not self.is_kept or not covariance.trace() > 0:
            return np.rint(steps).astype(np.int8)
        covariance += np.eye(len(covariance)) * DAMPING * covariance.diagonal().mean()
        order = np.argsort(-covariance.diagonal())  # the weights that matter most go first
        factor = np.linalg.cholesky(np.linalg.inv(covariance[np.ix_(order, order)]))
        columns = steps.reshape(len(steps), -1).T[order].astype(np.float64)
        errors = np.zeros_like(columns)
        for i, column in enumerate(columns):
            wanted = column - factor[i, :i] @ errors[:i]
            column[:] = np.clip(np.rint(wanted), -INT8_PEAK, INT8_PEAK)
            errors[i] = (wanted - column) / factor[i, i]
        return columns[np.argsort(order)].T.reshape(steps.shape).astype(np.int8, order="C")
