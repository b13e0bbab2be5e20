"""A computed tensor is computed once, however it is streamed, and does not stay in memory."""

import weakref

import numpy as np
import pytest

from webnn_graph.ir.tensors import BLOCK, MAX_PARTLY_READ, ComputedTensor, DerivedTensor

DATA = np.arange(4 * BLOCK, dtype=np.float32).reshape(4, BLOCK) % 1000


def computed():
    """The tensor, and a weak reference to each result that is computed for it."""
    results = []

    def compute():
        results.append(weakref.ref(result := DATA.copy()))
        return result

    return ComputedTensor("float32", DATA.shape, compute, []), results


def written(*tensors):
    return b"".join(block for tensor in tensors for block in tensor.byte_blocks())


@pytest.mark.parametrize(
    ("views", "expected"),
    [
        (lambda x: [x], DATA),
        (lambda x: [x.astype("float16")], DATA.astype("float16")),
        (lambda x: [x.reshaped([BLOCK, 4]).astype("int32").astype("float32")], DATA),
        (lambda x: [x.rows(0, 1), x.reshaped(x.shape).rows(1, 4)], DATA),
    ],
    ids=["whole", "float16", "nested", "rows"],
)
def test_streaming_computes_once(views, expected):
    tensor, results = computed()
    assert written(*views(tensor)) == expected.tobytes()
    assert [x() for x in results] == [None]


def test_two_streams_may_take_turns():
    (a, of_a), (b, of_b) = computed(), computed()
    total = DerivedTensor("float32", DATA.shape, lambda *run: a.elements(*run) + b.elements(*run))
    assert written(total) == (DATA * 2).tobytes()
    assert len(of_a) == len(of_b) == 1


def test_a_glance_at_many_keeps_few():
    tensors = [computed() for _ in range(MAX_PARTLY_READ + 3)]
    for tensor, _ in tensors:
        tensor.elements(0, 1)
    assert sum(results[0]() is not None for _, results in tensors) == MAX_PARTLY_READ
