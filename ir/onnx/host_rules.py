"""The registry of rules that may use host steps, and what such rules share.

A host rule is an ONNX rule that returns None for the nodes that the stock rule should have.
"""

import copy
import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from webnn_graph.ir.formats.naming import Identifiers
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.registry import Registry
from webnn_graph.ir.sizes import Dimension, Size
from webnn_graph.ir.sizes.expression import DATA_PREFIX

R = TypeVar("R", bound=Callable[..., Any])
DEFAULT_BOUND = 2**22  # of a size that nothing else bounds
LARGEST_BOUND = 2**31 - 1
HOST_RULES: Registry[Callable[..., Any]] = Registry("host rule", "webnn_graph.ir.onnx.host")


class Host:
    """What the host rules of one graph share.

    With `saves_work` they also take over what WebNN could compute only with a huge graph.
    """

    def __init__(self, graph: Graph, bounds: Mapping[str, int], saves_work: bool) -> None:
        self.saves_work = saves_work
        self.dimensions = graph.dimensions  # all that are known at this point of the graph
        self.results: dict[object, Any] = {}  # of earlier steps, so that none is made twice
        self._bounds = bounds
        self._names = Identifiers(frozenset(x.name for x in self.dimensions))
        self._turns = itertools.count(1 + max((x.turn for x in self.dimensions), default=0))

    def dimension(self, stem: str, most: int = DEFAULT_BOUND) -> Size:
        """A new dimension, for a host step to define."""
        name = self._names.fresh(DATA_PREFIX + stem)
        dimension = Dimension(name, self._bounds.get(name, min(most, LARGEST_BOUND)))
        dimension.turn = next(self._turns)
        self.dimensions.append(dimension)
        return dimension.size

    def nested(self) -> "Host":
        """For a body, whose steps and dimensions nothing outside it can use."""
        inner = copy.copy(self)
        inner.dimensions, inner.results = list(self.dimensions), dict(self.results)
        return inner


_HOST: ContextVar[Host | None] = ContextVar("host", default=None)


@contextmanager
def hosted_by(host: Host | None) -> Iterator[None]:
    """Host rules apply in the block, unless `host` is None."""
    token = _HOST.set(host)
    try:
        yield
    finally:
        _HOST.reset(token)


def host() -> Host:
    """From inside a host rule: what it shares with the others."""
    active = _HOST.get()
    assert active
    return active


def host_rule(*op_types: str, dialect: str = "onnx") -> Callable[[R], R]:
    """Register a translation of ONNX operators that may use host steps."""

    def register(function: R) -> R:
        for op_type in op_types:
            HOST_RULES.add(f"{dialect}.{op_type}", function)
        return function

    return register


def host_rule_for(op: str) -> Callable[..., Any] | None:
    """The host rule of an operator, if it has one and host rules apply."""
    return HOST_RULES.get(op) if _HOST.get() else None


def is_data(*arguments: object) -> bool:
    """Whether any of these arguments is a value whose elements only a run will tell."""
    return any(isinstance(x, Value) and x.content is None and not x.is_empty for x in arguments)
