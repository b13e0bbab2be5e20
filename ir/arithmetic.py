"""Python's operators on values. They build WebNN nodes with the builder that is active."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

V = TypeVar("V", bound="Arithmetic")


class Building(Protocol):
    """What values and operators need of a `Builder`, which itself needs them."""

    origin: tuple[str, ...]

    def call(self, name: str, *operands: Any) -> Any: ...

    def build(self, operator: Any, operands: Any, options: Any) -> list[Any]: ...


ACTIVE_BUILDER: ContextVar[Building] = ContextVar("builder")


def active_builder() -> Building:
    """The builder of the innermost rule, rewrite or `with Builder(...)` block."""
    try:
        return ACTIVE_BUILDER.get()
    except LookupError:
        raise RuntimeError(
            "No builder is active, so there is nowhere to put the new node. Build inside a "
            "@rewrite or @rule function, or under `with Builder(node):`, which inserts before "
            "`node`; `Builder(graph.end)` appends."
        ) from None


def _unary(name: str) -> Callable[[V], V]:
    return lambda self: active_builder().call(name, self)


def _binary(name: str, reflected: bool = False) -> Callable[[V, Any], V]:
    def method(self: Any, other: Any) -> Any:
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
    __neg__, __invert__ = _unary("neg"), _unary("logicalNot")
