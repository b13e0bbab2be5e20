"""If, Loop and Scan. WebNN has no control flow, so each is decided, merged or unrolled."""

from collections.abc import Sequence
from typing import TypeVar

from webnn_graph.ir import ops
from webnn_graph.ir.errors import InvalidGraph, Remedy, UnknownType, Unsupported
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.onnx.application import run_subgraph
from webnn_graph.ir.onnx.rules import APPLICATION, Unresolved, is_known, known, opset, rule, scalar
from webnn_graph.ir.sizes import dimensions_of
from webnn_graph.ir.sizes.constraints import tentatively

FOREVER = 2**31
T = TypeVar("T")


def chosen_branch(node: Node) -> Graph | None:
    """The branch that an If takes, if its condition is known."""
    if len(node.operands) != 1 or not is_known(condition := node.operands[0]):
        return None
    branch = node.attrs.get("then_branch" if known(condition).all() else "else_branch")
    is_sound = isinstance(branch, Graph) and len(branch.output_names) == len(node.outputs)
    return branch if is_sound else None


@rule("If")
def if_(cond: Value, *, then_branch: Graph, else_branch: Graph) -> list[Value]:
    if is_known(cond):
        return run_subgraph(then_branch if scalar(cond) else else_branch, [])
    # Both branches run, so neither may hold the other's sizes to anything.
    node, _, scope, *_ = APPLICATION.get()
    captured = [scope.get(x, x) for x in node.captures]
    dimensions = dimensions_of(n for x in captured if x.type for n in x.shape)
    with tentatively(dimensions) as has_assumed:
        try:
            results = [run_subgraph(x, [], may_be_unused=True) for x in (then_branch, else_branch)]
            pairs = list(zip(*results, strict=True))
        except UnknownType:
            raise
        except InvalidGraph:
            pairs = []
        if not pairs or has_assumed() or any(a.type != b.type for a, b in pairs):
            raise Unresolved(cond)
    return [ops.where(ops.reshape(cond, []), a, b) for a, b in pairs]


@rule("Loop")
def loop(
    M: Value | None = None, cond: Value | None = None, *state: Value, body: Graph
) -> list[Value]:
    trips = FOREVER if M is None else scalar(M)
    going = ops.constant(True) if cond is None else cond
    carried, steps = list(state), []
    for trip in range(trips):
        if cond is not None and not is_known(going):
            raise Unresolved(cond) if going is cond else _data_dependent_exit(body)
        if cond is not None and not scalar(going):
            break
        going, *results = run_subgraph(body, [ops.constant(trip, "int64"), going, *carried])
        carried = results[: len(state)]
        steps.append(results[len(state) :])
    if not steps and len(body.output_names) > 1 + len(state):
        first = run_subgraph(body, [ops.constant(0, "int64"), going, *carried])[1 + len(state) :]
        return [*carried, *(ops.full([0, *x.shape], 0, x.dtype) for x in first)]
    return [*carried, *(ops.stack(parts, 0) for parts in zip(*steps, strict=True))]


def _data_dependent_exit(body: Graph) -> Unsupported:
    return Unsupported(
        f"its condition {body.end.operands[0].name!r} depends on data, so the number of trips is "
        "unknown.",
        Remedy("Bind the inputs that decide it with {}, or export the body alone.", "bind_inputs"),
    )


@rule("Scan")
def scan(
    *inputs: Value,
    body: Graph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
    directions: Sequence[int] = (),
) -> list[Value]:
    def run(inputs: Sequence[Value]) -> list[Value]:
        carried, scanned = list(inputs[:-num_scan_inputs]), inputs[-num_scan_inputs:]
        sources = with_layout(scanned, scan_input_axes, scan_input_directions or directions)
        length = int(sources[0][0].shape[sources[0][1]])
        steps = []
        for step in range(length):
            slices = [
                ops.select(x, axis, length - 1 - step if back else step)
                for x, axis, back in sources
            ]
            results = run_subgraph(body, [*carried, *slices])
            carried = results[: len(carried)]
            steps.append(results[len(carried) :])
        columns = with_layout(
            list(zip(*steps, strict=True)), scan_output_axes, scan_output_directions
        )
        return [*carried, *(ops.stack(x[::-1] if back else x, axis) for x, axis, back in columns)]

    if opset() >= 9:
        return run(inputs)
    lengths, *batched = inputs  # opset 8 has a batch axis
    if lengths is not None:
        raise Unsupported("sequence_lens is not supported. Upgrade the model to opset 9.")
    rows = [run([ops.select(x, 0, i) for x in batched]) for i in range(batched[0].shape[0])]
    return [ops.stack(parts, 0) for parts in zip(*rows, strict=True)]


def with_layout(
    items: Sequence[T], axes: Sequence[int], directions: Sequence[int]
) -> list[tuple[T, int, int]]:
    """Each of a Scan's inputs or outputs, with its axis and its direction."""
    zeros = [0] * len(items)
    return list(zip(items, axes or zeros, directions or zeros, strict=True))
