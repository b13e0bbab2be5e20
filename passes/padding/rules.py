"""How a padding rule registers. A rule builds one node anew, on operands that are padded."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.registry import Registry
from webnn_graph.ir.sizes import Size
from webnn_graph.passes.padding.capacities import Capacities
from webnn_graph.passes.padding.layouts import Axis, Padded, computed, padded_factors, plain_axis
from webnn_graph.passes.rewriting import rebuilt

# Takes the capacities, the node and its operands, of which those left out are None.
Build = Callable[..., Padded | list[Padded]]
B = TypeVar("B", bound=Build)


class Rule(NamedTuple):
    build: Build
    exact_sizes: Callable[[Node], Iterable[Size]]  # those that it cannot pad
    keeps_copies: bool


RULES: Registry[Rule] = Registry("padding rule", "webnn_graph.passes.padding.operators")


def pads(
    *ops: str,
    exact_sizes: Callable[[Node], Iterable[Size]] = lambda _: (),
    keeps_copies: bool = True,
) -> Callable[[B], B]:
    """Register a rule. It `keeps_copies` if copies in its operands' padding give it copies."""

    def register(build: B) -> B:
        for op in ops:
            RULES.add(op, Rule(build, exact_sizes, keeps_copies))
        return build

    return register


def again(node: Node, *operands: Padded | None, **options: object) -> list[Value]:
    """The node's operator on padded operands."""
    return rebuilt(node, [x and x.value for x in operands], **options)


def beside_padding(capacities: Capacities, x: Padded, values: Sequence[Value]) -> list[Padded]:
    """The results of an operator that changes only axes of `x` that have no padding."""

    def layout(axis: Axis, size: Size) -> Axis:
        return computed(axis) if padded_factors(axis) else plain_axis(capacities, size)

    return [Padded(value, tuple(map(layout, x.axes, value.shape))) for value in values]
