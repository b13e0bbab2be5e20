"""Values from files, checked against the annotations of options."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import pytest

from webnn_graph.ir.annotations import conforms, describe
from webnn_graph.ir.sizes import Dimension, Size

N = Dimension("n", 8).size


@pytest.mark.parametrize(
    ("annotation", "right", "wrong", "words"),
    [
        (float, 1, True, "float"),
        (Sequence[int] | None, None, [N], "list of int"),
        (Sequence[Size], [2, N + 1], [2, "n"], "list of int or Expr"),
        (Literal["nchw", "nhwc"], "nhwc", "hw", "'nchw' or 'nhwc'"),
        (Mapping[str, int], {"n": 1}, {"n": 1.5}, "mapping to int"),
        (str | Path, "a", 1, "str or Path"),
        (list[int] | list[str], ["a"], ["a", 1], "list of int or list of str"),
    ],
)
def test_a_type_is_checked_and_named(annotation, right, wrong, words):
    assert conforms(right, annotation)
    assert not conforms(wrong, annotation)
    assert describe(annotation) == words
