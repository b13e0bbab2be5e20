"""Checked by `tasks.py lint`, and never run: strict mypy fails if an `ignore` is not needed."""

from typing import assert_type

from webnn_graph.extend import Value, ops


def calls(x: Value) -> None:
    assert_type(ops.softmax(x, 1), Value)
    assert_type(ops.where(x, ops.max(x, 0), 1.5), Value)
    assert_type(ops.lstm(x, x, x, 1, 2, bias=x), list[Value])
    ops.sofmax(x, axis=1)  # type: ignore[attr-defined]
    ops.reduceSum(x, axis=1)  # type: ignore[call-arg]
    ops.conv2d(x, x, inputLayout="chw")  # type: ignore[arg-type]
