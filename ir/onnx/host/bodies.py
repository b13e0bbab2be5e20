"""What the rules share that build a graph for the host to run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from webnn_graph.ir.arithmetic import active_builder
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Error, Remedy, UnknownType, Unsupported
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.host.closing import Closure
from webnn_graph.ir.host.dimensions import drop_needless_steps
from webnn_graph.ir.onnx.host_rules import host, hosted_by
from webnn_graph.ir.sizes import Size, dimensions_of, upper_bound
from webnn_graph.ir.sizes.constraints import tentatively
from webnn_graph.ir.types import Shape, TensorType

# The dimensions that a step will define, by the sizes that each may be, or by its place.
Made = dict[tuple[Size, ...], Size]


def fits_one_graph(translate: Callable[[], object]) -> bool:
    """Whether a translation works without host steps. Trying it leaves no trace."""
    with Builder(None, truth="bool"), tentatively(host().dimensions), hosted_by(None):
        try:
            translate()
        except UnknownType:
            raise
        except Error:
            return False
    return True


def node_count(*graphs: Graph) -> int:
    """Of these graphs and their subgraphs."""
    return sum(1 for graph in graphs for _ in graph.walk())


@contextmanager
def apart() -> Iterator[Graph]:
    """The block builds into a scratch graph, and what it assumes of sizes is then forgotten."""
    scratch = Graph()
    builder = Builder(scratch.end, truth="bool")
    builder.origin = active_builder().origin
    with tentatively(host().dimensions), hosted_by(host().nested()), builder:
        try:
            yield scratch
        finally:
            for node in scratch:
                node.erase()


def closed(name: str, scratch: Graph, results: Sequence[Value], closure: Closure) -> Graph:
    """From inside `apart`: what was built there as a closed graph, with its assumptions."""
    if any(x.dtype == "sequence" for x in results):
        raise Unsupported("there is no rule yet for a sequence that leaves a body run by the host.")
    body = closure.graph(name, scratch, results)
    drop_needless_steps(body)
    return body


def common_shape(shapes: Sequence[Shape], made: Made) -> Shape:
    """The shape of a result that has one of these, with a new dimension where that is open."""
    known = set(host().dimensions)
    common = []
    for sizes in zip(*shapes, strict=True):
        is_settled = len(set(sizes)) == 1 and known.issuperset(dimensions_of(sizes))
        if not is_settled and sizes not in made:
            made[sizes] = host().dimension("size", max(map(upper_bound, sizes)))
        common.append(sizes[0] if is_settled else made[sizes])
    return tuple(common)


def require_alike(first: TensorType, second: TensorType, what: str) -> None:
    """Refuse a value that has one type or the other, unless they differ only in sizes."""
    if first.dtype != second.dtype or len(first.shape) != len(second.shape):
        remedies = [Remedy("Bind the inputs that decide it with {}.", "bind_inputs")]
        if given := [x for x in dimensions_of([*first.shape, *second.shape]) if not x.turn]:
            remedies.append(Remedy("Or add {}.", "dims", {x.name: ... for x in given}))
        raise Unsupported(f"{what} {first} or {second}, but a value has one rank.", *remedies)
