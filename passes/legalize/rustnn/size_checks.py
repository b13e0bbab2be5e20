"""Makes a graph check the sizes of its inputs, since pywebnn does not."""

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.decompositions.sizes import size_as_vector
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.sizes import MAX_SIZE, Expr, Size, dimensions_of, lower_bound, upper_bound
from webnn_graph.ir.sizes.expression import Atom
from webnn_graph.ir.target import Target
from webnn_graph.ir.webnn import movement
from webnn_graph.ir.webnn.movement import SIZE_CHECK
from webnn_graph.passes.legalize.base import graph_quirk


@graph_quirk("unchecked-sizes")
def add_size_check(graph: Graph, target: Target) -> None:
    """Fail the run where a size breaks its bounds, a constraint, or the name that it shares.

    The number of broken conditions indexes a scatter into one element, which rustnn does not
    clamp. That element is 1, and multiplies the smallest input or output, so the check stays alive.
    """
    dynamic = [x for x in graph.inputs if not x.known_type.is_static]
    ports = [x for x in (*graph.inputs, *graph.end.operands) if x.users and not x.is_empty]
    if not dynamic or not ports:
        return
    carrier = min(ports, key=lambda x: upper_bound(x.count))
    users = list(carrier.users)
    with Builder((carrier.producer or graph.end).next) as builder:
        builder.origin = SIZE_CHECK
        broken = ops.cast(~_conditions(graph, dynamic), "int32")
        one = ops.constant([1], "float32")
        verdict = ops.scatterElements(one, ops.reduceSum(broken, keepDimensions=True), one)
        checked = carrier * ops.cast(ops.reshape(verdict, []), carrier.dtype)
    for user in users:
        user.set_inputs([checked if x is carrier else x for x in user.inputs])


def _conditions(graph: Graph, inputs: list[Value]) -> Value:
    """A truth value for each axis of the inputs, and for each constraint."""
    actual = ops.concat([movement.shape(x) for x in inputs], 0)
    declared = [size for x in inputs for size in x.shape]

    def measure(dimension: Atom) -> Value:
        return ops.take(actual, [declared.index(dimension.size)])

    def is_measurable(size: Size) -> bool:
        return all(x.size in declared for x in dimensions_of([size]))

    def computed(size: Size) -> Value:
        if is_measurable(size):
            return size_as_vector(size, measure)
        return ops.take(actual, [declared.index(size)])  # such as `2 * n`, where no axis is `n`

    axes = [i for i, size in enumerate(declared) if isinstance(size, Expr)]
    distinct = list(dict.fromkeys(declared[axis] for axis in axes))
    sizes = ops.concat(list(map(computed, distinct)), 0)
    least, most = zip(*map(_bounds, distinct), strict=True)
    expected = ops.take(sizes, [distinct.index(declared[axis]) for axis in axes])
    conditions = [
        ops.equal(ops.take(actual, axes), expected),
        sizes >= ops.constant(least, "int64"),
        sizes <= ops.constant(most, "int64"),
    ]
    for constraint in graph.constraints:
        if is_measurable(constraint.excess):
            excess = size_as_vector(constraint.excess, measure)
            conditions.append(ops.equal(excess, 0) if constraint.is_equality else excess >= 0)
    return ops.concat(conditions, 0)


def _bounds(size: Size) -> tuple[int, int]:
    return lower_bound(size), min(upper_bound(size), MAX_SIZE)


def remove_size_check(graph: Graph) -> None:
    """Take the check out of a graph that was legalized for rustnn before."""
    products = [node for node in graph if node.origin == SIZE_CHECK and node.op == "webnn.mul"]
    if products:
        products[-1].replace_with(products[-1].operands[:1])
        graph.erase_unused()
