"""Finds tensors that hold the same, while reading as little of them as it can."""

from collections.abc import Hashable, Iterable
from weakref import WeakKeyDictionary

from webnn_graph.ir.tensors import ComputedTensor, FileTensor, Tensor

SAMPLE = 64  # elements that tell most tensors apart without reading the rest
# A conversion compares its weights several times, and each sample opens a file.
_SAMPLES: WeakKeyDictionary[Tensor, bytes] = WeakKeyDictionary()


def first_equals(tensors: Iterable[Tensor]) -> dict[Tensor, Tensor]:
    """For each tensor, the first that has its type, shape and bytes."""
    places: dict[Hashable, Tensor] = {}
    firsts = {x: places.setdefault(_place(x), x) for x in tensors}
    groups = [list(places.values())]
    for key in _kind, _sample, _digest:  # each reads more, of fewer
        finer: dict[Hashable, list[Tensor]] = {}
        for index, group in enumerate(groups):
            for tensor in group:
                finer.setdefault((index, key(tensor)), []).append(tensor)
        groups = [group for group in finer.values() if len(group) > 1]
    equals = {x: group[0] for group in groups for x in group}
    return {x: equals.get(first, first) for x, first in firsts.items()}


def _place(tensor: Tensor) -> Hashable:
    if isinstance(tensor, FileTensor):
        return tensor.path, tensor.offset, tensor.dtype, tensor.shape
    return tensor


def _kind(tensor: Tensor) -> Hashable:
    is_costly = isinstance(tensor, ComputedTensor) and tensor.count > SAMPLE**2
    return tensor if is_costly else (tensor.dtype, tensor.shape, tensor.is_symbolic)


def _sample(tensor: Tensor) -> Hashable:
    if tensor.is_symbolic:
        return repr(tensor.array().tolist())
    if tensor not in _SAMPLES:
        start = max(tensor.count - SAMPLE, 0) // 2
        _SAMPLES[tensor] = tensor.elements(start, min(start + SAMPLE, tensor.count)).tobytes()
    return _SAMPLES[tensor]


def _digest(tensor: Tensor) -> Hashable:
    if tensor.is_symbolic or tensor.count <= SAMPLE:
        return None
    import hashlib

    digest = hashlib.sha256()
    for block in tensor.byte_blocks():
        digest.update(block)
    return digest.digest()
