"""Assignment under a mask, `y[m] = f(x[m])`, without the list of the chosen places."""

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.host.dimensions import defined_by, depends_on_data, drop_needless_steps
from webnn_graph.ir.operator import Trait, has_trait, options_of
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.sizes import Size, dimensions_of, equal
from webnn_graph.ir.types import is_float
from webnn_graph.passes.base import Context, Pass, register_pass
from webnn_graph.passes.rewriting import apply_rewrites, rebuilt, rewrite

MAX_DEPTH = 150  # of the operators between the reading and the assignment
SHAPE_OPTIONS = ("newShape", "sizes")


@register_pass("rewrite-masks")
class RewriteMasks(Pass):
    """Compute an assignment under a mask at every place, and choose by the mask.

    Before:  rows = host.nonZero(m);  z = scatterND(y, rows, exp(gatherND(x, rows)))
    After:   z = where(m, exp(x), y)
    """

    requires = ("shapes",)

    def run(self, graph: Graph, context: Context) -> None:
        if any(node.op == "host.nonZero" for node in graph):
            apply_rewrites(graph, [_column_assignment, _whole_rows, _assignment])
            drop_needless_steps(graph)


class _NotRowByRow(Exception):
    """A value's rows do not each follow from the same row of the masked inputs."""


@rewrite("webnn.scatterND")
def _column_assignment(node: Node) -> Value | None:
    """`x[..., k] = y` as a `where`. Exporters spell out the index of each element."""
    target, indices, updates = node.operands
    joined, axis = producer(indices, "webnn.concat"), indices.rank - 2
    if not (joined and joined.attrs["axis"] == axis + 1):
        return None
    *ranges, column = joined.operands
    if indices.shape != (*target.shape[:axis], 1, axis + 1) or len(ranges) != axis:
        return None
    if not all(x.shape[i] == 1 or _counts_along(x, i) for i, x in enumerate(ranges)):
        return None
    column = ops.reshape(column, [*target.shape[:axis], *[1] * (target.rank - axis)])
    places = ops.positions(target.shape, axis, column.dtype)
    is_meant = ops.equal(column, places) | ops.equal(column, places - target.shape[axis])
    return ops.where(is_meant, updates, target)


def _counts_along(value: Value, axis: int) -> bool:
    """Whether each element is its own position on `axis`."""
    if value.content and not value.content.is_symbolic:
        array = value.content.array()
        return bool((array == np.indices(array.shape, sparse=True)[axis]).all())
    node = value.producer
    if not node or node.op not in ("webnn.expand", "webnn.reshape"):
        return bool(node and node.op == "core.iota")
    source = node.operands[0]
    if node.op == "webnn.expand":
        axis -= value.rank - source.rank
        return axis >= 0 and source.shape[axis] != 1 and _counts_along(source, axis)
    before, after = ([i for i, n in enumerate(x.shape) if n != 1] for x in (source, value))
    is_same = [source.shape[i] for i in before] == [value.shape[i] for i in after]
    return is_same and _counts_along(source, before[after.index(axis)])


@rewrite("webnn.scatterND")
def _whole_rows(node: Node) -> Value | None:
    """Exporters expand a mask of rows to one of elements, and flatten the rows. Undo that."""
    target, indices, updates = node.operands
    step = _non_zero_behind(indices)
    expanding = step and producer(step.operands[0], "webnn.expand")
    widening = expanding and producer(expanding.operands[0], "webnn.reshape")
    if not (step and widening):
        return None
    mask = widening.operands[0]
    rows = next((x.output for x in mask.users if x.op == "host.nonZero"), None)
    is_trailing = widening.output.shape == (*mask.shape, *[1] * (target.rank - mask.rank))
    if not (rows and is_trailing and step.operands[0].shape == target.shape):
        return None
    shape = (rows.shape[0], *target.shape[mask.rank :])
    while updates.shape != shape and (source := updates.producer):
        if source.op != "webnn.reshape" and not _is_head(source):
            break
        updates = source.operands[0]
    if updates.shape != shape or mask.shape != target.shape[: mask.rank]:
        return None
    for dimension in defined_by(step):
        if dimension.solution == updates.count:
            dimension.solution = None  # it is proved, so no run need check it
    return ops.scatterND(target, rows, updates)


@rewrite("webnn.scatterND")
def _assignment(node: Node) -> Value | None:
    target, indices, updates = node.operands
    if not (step := _non_zero_behind(indices)):
        return None
    mask, depth = step.operands[0], step.operands[0].rank
    if not all(map(equal, mask.shape, target.shape)):
        return None
    chosen = ops.cast(mask, "bool")
    try:
        everywhere = _Spreading(step, chosen).of(updates, MAX_DEPTH)
    except _NotRowByRow:
        return None
    condition = ops.reshape(chosen, [*mask.shape, *[1] * (target.rank - depth)])
    return ops.where(condition, ops.reshape(everywhere, target.shape), target)


def _non_zero_behind(indices: Value) -> Node | None:
    """The step whose rows these are. Exporters transpose them, and split and rejoin them."""
    columns = _columns(indices, axis=1) if indices.rank == 2 else None
    step = columns[0][0] if columns else None
    is_whole = step and columns == [(step, i) for i in range(step.operands[0].rank)]
    return step if is_whole else None


def _columns(value: Value, axis: int | None) -> list[tuple[Node, int]] | None:
    """Which coordinates of which step lie along `axis`. With no axis, `value` holds just one."""
    node = value.producer
    if not node or not node.operands:
        return None
    source = node.operands[0]
    if node.op == "host.nonZero":
        is_meant = axis == 1 or (axis is None and source.rank == 1)
        return [(node, i) for i in range(source.rank)] if is_meant else None
    if axis is not None and value.shape[axis] == 1:
        axis = None
    if node.op in ("webnn.identity", "webnn.cast") and value.dtype in ("int32", "int64"):
        return _columns(source, axis)
    if node.op == "webnn.transpose" and "permutation" in node.attrs:
        return _columns(source, None if axis is None else node.attrs["permutation"][axis])
    if node.op == "webnn.reshape" and axis is None:
        return _columns(source, None)
    if node.op == "webnn.concat" and node.attrs["axis"] == axis:
        parts = [_columns(x, axis) for x in node.operands]
        return [x for part in parts for x in part or ()] if all(parts) else None
    if node.op == "webnn.split" and axis is None and set(node.attrs["splits"]) == {1}:
        whole = _columns(source, node.attrs.get("axis", 0))
        return whole and [whole[node.outputs.index(value)]]
    return None


class _Spreading:
    """Rebuilds a value that has a row for each chosen place with a row for every place."""

    def __init__(self, step: Node, chosen: Value) -> None:
        self._step, self._chosen = step, chosen
        self._count, self._places = step.output.shape[0], chosen.count
        self._done: dict[Value, Value] = {}

    def of(self, value: Value, depth: int) -> Value:
        if value not in self._done:
            if not (depth and self._has_rows(value)):
                raise _NotRowByRow
            self._done[value] = self._spread(value, depth - 1)
        return self._done[value]

    def _has_rows(self, value: Value) -> bool:
        is_counted = value.rank and equal(value.shape[0], self._count)
        return bool(is_counted) and not any(map(self._is_counted, value.shape[1:]))

    def _is_counted(self, size: Size) -> bool:
        return not set(dimensions_of([size])).isdisjoint(dimensions_of([self._count]))

    def _spread(self, value: Value, depth: int) -> Value:
        node = value.producer
        if not (node and node.is_webnn and node.operands):
            raise _NotRowByRow
        source, shape = node.operands[0], (self._places, *value.shape[1:])
        if node.op == "webnn.gatherND" and _non_zero_behind(node.operands[1]) is self._step:
            if not all(map(equal, self._chosen.shape, source.shape)):
                raise _NotRowByRow
            return ops.reshape(source, shape)
        if _is_head(node) and not any(map(depends_on_data, source.shape)):
            return self._dealt_out(source)
        rows = [self._has_rows(x) for x in node.operands]
        if not (_is_row_by_row(node, rows) and len(node.inputs) == len(rows)):
            raise _NotRowByRow
        operands = [
            self.of(x, depth) if has else x for x, has in zip(node.operands, rows, strict=True)
        ]
        if has_trait(node, Trait.INDEXING) and rows[1]:  # the other places may hold any index
            extent = operands[0].shape[options_of(node)["axis"]]
            operands[1] = ops.max(ops.min(operands[1], extent - 1), -extent)
        options = {k: [self._places, *node.attrs[k][1:]] for k in SHAPE_OPTIONS if k in node.attrs}
        return rebuilt(node, operands, **options)[node.outputs.index(value)]

    def _dealt_out(self, rows: Value) -> Value:
        """The first rows of a tensor, one to each chosen place."""
        is_chosen = ops.cast(ops.flatten(self._chosen), "int32")
        spare = ops.pad(rows, [0] * rows.rank, [1, *[0] * (rows.rank - 1)])  # for the places after
        return ops.take(spare, ops.cumulativeSum(is_chosen, axis=0, exclusive=True))


def _is_head(node: Node) -> bool:
    """Whether it takes the first rows of its operand, whole."""
    return (
        node.op == "webnn.slice"
        and all(x == 0 for x in node.attrs["starts"])
        and "strides" not in node.attrs
        and node.operands[0].shape[1:] == node.output.shape[1:]
    )


def _is_row_by_row(node: Node, rows: list[bool]) -> bool:
    """Whether each row of its results follows from that row of the operands that have `rows`."""
    name, options = node.op.removeprefix("webnn."), options_of(node)
    if name == "expand" or has_trait(node, Trait.ELEMENTWISE):
        rank = node.output.rank
        # The other places may hold a divisor of 0, on which integers fail.
        is_safe = name not in ("div", "pow") or is_float(node.output.dtype) or not rows[1]
        return is_safe and all(
            x.rank == rank if has else x.rank < rank or x.shape[0] == 1
            for x, has in zip(node.operands, rows, strict=True)
        )
    if name == "gather":
        return rows == ([True, False] if options["axis"] else [False, True])
    if name in ("matmul", "gemm"):
        is_plain = node.operands[1].rank == 2 and not options.get("aTranspose")
        return is_plain and rows[0] and not any(rows[1:])
    if not all(rows):
        return False
    match name:
        case "reshape":
            return True
        case "slice":
            return bool(options["starts"][0] == 0 and (options["strides"] or [1])[0] == 1)
        case "pad":
            return bool(options["beginningPadding"][0] == options["endingPadding"][0] == 0)
        case "transpose":
            return bool((options["permutation"] or [None])[0] == 0)
    if has_trait(node, Trait.REDUCTION):
        return 0 not in (options["axes"] or [0])
    return bool(options.get("axis")) and not has_trait(node, Trait.NORMALIZATION)
