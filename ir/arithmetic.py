"""Python's operators on values. They build WebNN nodes with the builder that is active."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from webnn_graph.ir.builder import Builder
    from webnn_graph.ir.graph import Value

ACTIVE_BUILDER: ContextVar[Builder] = ContextVar("builder")


def active_builder() -> Builder:
    """The builder of the innermost rule, rewrite or `with Builder(...)` block."""
    try:
        return ACTIVE_BUILDER.get()
    except LookupError:
        raise RuntimeError(
            "No builder is active, so there is nowhere to put the new node. Build inside a "
            "@rewrite or @rule function, or under `with Builder(node):`, which inserts before "
            "`node`; `Builder(graph.end)` appends."
        ) from None


def _binary(name: str, reflected: bool = False) -> Callable[[Any, Any], Value]:
    def method(self: Any, other: Any) -> Value:
        operands = (other, self) if reflected else (self, other)
        return active_builder().call(name, *operands)

    return method


class Arithmetic:
    """`==` stays identity; compare elements with `ops.equal`. Integer `/` truncates."""

    __slots__ = ()
    __array_ufunc__ = None  # so that `array * value` comes here

    __add__, __radd__ = _binary("add"), _binary("add", reflected=True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", reflected=True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", reflected=True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", reflected=True)
    __pow__, __matmul__ = _binary("pow"), _binary("matmul")
    __lt__, __le__ = _binary("lesser"), _binary("lesserOrEqual")
    __gt__, __ge__ = _binary("greater"), _binary("greaterOrEqual")
    __and__, __or__, __xor__ = _binary("logicalAnd"), _binary("logicalOr"), _binary("logicalXor")

    def __neg__(self) -> Value:
        return active_builder().call("neg", self)

    def __invert__(self) -> Value:
        return active_builder().call("logicalNot", self)
