"""Constants for the places where runtimes want one."""

from webnn_graph.ir.graph import Value


def precomputed(x: Value) -> Value:
    """A constant in place of `x`, if its content is known."""
    return Value.holding(x.content) if x.content and not x.is_constant else x
