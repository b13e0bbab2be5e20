"""If where one graph cannot hold both branches, or should not; and an axis that is data."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.host import control
from webnn_graph.ir.host.closing import Closure
from webnn_graph.ir.onnx.application import run_subgraph
from webnn_graph.ir.onnx.host import bodies
from webnn_graph.ir.onnx.host_rules import host, host_rule, is_data
from webnn_graph.ir.onnx.rules import RULES, is_known
from webnn_graph.ir.onnx.standard import control_flow
from webnn_graph.ir.onnx.standard.reduction import REDUCTIONS
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import TensorType

MOST_RUN_IN_VAIN = 100  # nodes of the model, in the two branches together
BROADCASTING = (
    *("Add", "Sub", "Mul", "Div", "Pow", "Mod", "Max", "Min", "Sum", "Mean", "Where"),
    *("And", "Or", "Xor", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"),
)
Build = Callable[[], Sequence[Value]]


def _choices() -> dict[Size, set[Size]]:
    """The sizes that each dimension which a branch defines can have. Bodies share it."""
    found: dict[Size, set[Size]] = host().results.setdefault("choices", {})
    return found


def _branch(condition: Value, then: Build, otherwise: Build) -> list[Value]:
    closure, choices = Closure(), _choices()
    closure.take(condition)
    graphs, types = [], []
    for name, build in ("then", then), ("else", otherwise):
        with bodies.apart() as scratch:
            results = build()
            types.append([x.known_type for x in results])
            graphs.append(bodies.closed(name, scratch, results, closure))
    made: bodies.Made = {}
    common = []
    for first, second in zip(*types, strict=True):
        bodies.require_alike(first, second, "it gives")
        shape = bodies.common_shape([first.shape, second.shape], made)
        common.append(TensorType(first.dtype, shape))
    for sizes, dimension in made.items():
        choices[dimension] = {x for size in sizes for x in choices.get(size, [size])}
    return control.branch(
        *closure.operands,
        **closure.options(common),
        defines=list(made.values()),
        body=graphs[0],
        otherwise=graphs[1],
    )


@host_rule("If")
def if_(cond: Value, *, then_branch: Graph, else_branch: Graph) -> list[Value] | None:
    if is_known(cond):
        return None
    is_costly = host().saves_work and bodies.node_count(then_branch, else_branch) > MOST_RUN_IN_VAIN
    merge = partial(control_flow.if_, cond, then_branch=then_branch, else_branch=else_branch)
    if not is_costly and bodies.fits_one_graph(merge):
        return None
    return _branch(cond, *(partial(run_subgraph, x, []) for x in (then_branch, else_branch)))


def _broadcasting(op_type: str, *inputs: Value, **attributes: Any) -> Any:
    """A size that is 1 in one branch, and that of another operand in the other, broadcasts."""
    operands = list(inputs)
    for index, x in enumerate(inputs):
        for axis in range(-x.rank, 0):
            own = x.shape[axis]
            for size in {y.shape[axis] for y in inputs if y.rank >= -axis}:
                if size != 1 and _choices().get(own) == {1, size}:
                    places = ops.min(ops.arange(size, "int32"), own - 1)
                    operands[index] = ops.take(operands[index], places, axis)
    is_changed = any(x is not y for x, y in zip(inputs, operands, strict=True))
    return RULES[f"onnx.{op_type}"](*operands, **attributes) if is_changed else None


def _along_any_axis(op_type: str, x: Value, *others: Value | None, **attributes: Any) -> Any:
    """One axis that is data chooses among a branch for each axis."""
    axis = next(iter(others), None)
    if not (axis and is_data(axis) and axis.count == 1 and x.rank):
        return None

    def along(chosen: int) -> list[Any]:
        return [RULES[f"onnx.{op_type}"](x, ops.constant([chosen]), **attributes)]

    def from_on(first: int) -> list[Value]:
        if first == x.rank - 1:
            return along(first)
        is_meant = ops.equal(axis, first) | ops.equal(axis, first - x.rank)
        return _branch(is_meant, partial(along, first), partial(from_on, first + 1))

    return from_on(0)


for _op_type in (*REDUCTIONS, "CumSum", "CumProd"):
    host_rule(_op_type)(partial(_along_any_axis, _op_type))
for _op_type in BROADCASTING:
    host_rule(_op_type)(partial(_broadcasting, _op_type))
