"""Loop and Scan where they cannot be unrolled, or would unroll into a huge graph."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Graph, Items, Value
from webnn_graph.ir.host import control
from webnn_graph.ir.host.closing import Closure
from webnn_graph.ir.onnx.application import run_subgraph
from webnn_graph.ir.onnx.host import bodies
from webnn_graph.ir.onnx.host_rules import host, host_rule
from webnn_graph.ir.onnx.rules import APPLICATION, is_known, opset, scalar, sizes
from webnn_graph.ir.onnx.standard import control_flow, shapes
from webnn_graph.ir.sizes import Size, assume_equal, maximum, simplify, upper_bound
from webnn_graph.ir.types import TensorType

MOST_UNROLLED = 2000  # nodes of the model, over all trips
FOREVER = 2**31 - 1
Axes = set[tuple[int, int]]  # each is the index of a carried value, and an axis of it
# From the trip's number and the carried values, what a Loop's body gives.
Trip = Callable[[Value, Sequence[Value]], Sequence[Value]]


def _loop(
    trips: Value, going: Value, state: Sequence[Value], run_trip: Trip, count: Size | None
) -> list[Value]:
    """`count` is the number of trips, where that is a size."""
    body, closure, changing, stacked = _body(state, run_trip)
    made: bodies.Made = {}
    types = [_carried_type(x, i, changing, made) for i, x in enumerate(state)]
    for dtype, shape in stacked:
        if count is None:
            count = made[()] = host().dimension("trips")
        types.append(TensorType(dtype, (count, *bodies.common_shape([shape], made))))
    captured = list(closure.operands)[2 + len(state) :]
    return control.loop(
        *(trips, going, *state, *captured),
        **closure.options(types),
        defines=list(made.values()),
        carried=len(state),
        body=body,
    )


def _body(state: Sequence[Value], run_trip: Trip) -> tuple[Graph, Closure, Axes, list[TensorType]]:
    """Builds a trip, and again with a dimension for each axis that it turns out to change."""
    changing: Axes = set()
    while True:
        with bodies.apart() as scratch:
            trip = Value(TensorType("int64", ()), "trip")
            carried = [
                Value(_carried_type(x, i, changing, {}), x.name) for i, x in enumerate(state)
            ]
            going, *results = run_trip(trip, carried)
            if changed := set(_changed_axes(carried, results)) - changing:
                changing |= changed
                continue
            closure = Closure()
            for value in trip, Value(name="going"), *carried:
                closure.take(value)
            body = bodies.closed("body", scratch, [going, *results], closure)
            return body, closure, changing, [x.known_type for x in results[len(state) :]]


def _carried_type(first: Value, index: int, changing: Axes, made: bodies.Made) -> TensorType:
    shape = list(first.shape)
    for axis in range(first.rank):
        if (index, axis) in changing:
            shape[axis] = made[index, axis] = host().dimension("size")
    return TensorType(first.dtype, tuple(shape))


def _changed_axes(before: Sequence[Value], after: Sequence[Value]) -> Iterator[tuple[int, int]]:
    require(len(after) >= len(before), "its body has too few outputs")
    for index, (old, new) in enumerate(zip(before, after, strict=False)):
        bodies.require_alike(old.known_type, new.known_type, "it carries")
        for axis in range(old.rank):
            if simplify(old.shape[axis]) != simplify(new.shape[axis]):
                yield index, axis


def _is_long(trips: Size, body: Graph) -> bool:
    return host().saves_work and upper_bound(trips) * bodies.node_count(body) > MOST_UNROLLED


@host_rule("Loop")
def loop(
    M: Value | None = None, cond: Value | None = None, *state: Value, body: Graph
) -> list[Value] | None:
    if any(isinstance(x.content, Items) for x in state):
        return None
    limit = sizes(M)[0] if M and M.content else None
    is_counted = cond is None or (_is_true(cond) and _keeps_condition(body))
    is_long = is_counted and limit is not None and _is_long(limit, body)
    if not is_long and bodies.fits_one_graph(
        partial(control_flow.loop, M, cond, *state, body=body)
    ):
        return None
    yes = ops.constant(True)

    def run_trip(trip: Value, carried: Sequence[Value]) -> list[Value]:
        going, *results = run_subgraph(body, [trip, yes, *carried])
        return [yes if is_counted else going, *results]

    count = maximum(limit, 0) if is_counted and limit is not None else None
    return _loop(M or ops.constant(FOREVER, "int64"), cond or yes, state, run_trip, count)


def _is_true(condition: Value) -> bool:
    return is_known(condition) and bool(scalar(condition))


def _keeps_condition(body: Graph) -> bool:
    going = body.end.operands[0]
    while going.producer and going.producer.op in ("onnx.Identity", "onnx.Cast"):
        going = going.producer.operands[0]
    if going.producer and going.producer.op == "onnx.Constant":
        going = shapes.constant(**going.producer.attrs)
    return going is body.inputs[1] or _is_true(going)


@host_rule("Scan")
def scan(
    *inputs: Value,
    body: Graph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
    **_: Any,
) -> list[Value] | None:
    if opset() < 9:
        return None
    state, scanned = inputs[:-num_scan_inputs], inputs[-num_scan_inputs:]
    sources = control_flow.with_layout(scanned, scan_input_axes, scan_input_directions)
    length = sources[0][0].shape[sources[0][1]]
    unroll = partial(control_flow.scan, *inputs, **APPLICATION.get().node.attrs)
    if not _is_long(length, body) and bodies.fits_one_graph(unroll):
        return None
    for x, axis, _back in sources:
        assume_equal(x.shape[axis], length, "the scanned axes")
    yes = ops.constant(True)

    def run_trip(trip: Value, carried: Sequence[Value]) -> list[Value]:
        places = trip, ops.sub(length - 1, trip)
        rows = [ops.take(x, places[bool(back)], axis) for x, axis, back in sources]
        return [yes, *run_subgraph(body, [*carried, *rows])]

    results = _loop(ops.constant(length, "int64"), yes, state, run_trip, length)
    last, stacks = results[: len(state)], results[len(state) :]
    return last + [
        ops.move_axis(ops.reverse(x, axes=[0]) if back else x, 0, axis)
        for x, axis, back in control_flow.with_layout(
            stacks, scan_output_axes, scan_output_directions
        )
    ]
