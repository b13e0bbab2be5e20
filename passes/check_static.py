"""Finds everything that stops a graph from being lowered, and says what would fix each."""

from collections.abc import Iterator, Mapping

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Error, Remedy, UnknownType
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.host.dimensions import needed_by
from webnn_graph.ir.onnx.application import apply_rule, is_onnx
from webnn_graph.ir.onnx.host_rules import HOST_RULES, Host, hosted_by
from webnn_graph.ir.onnx.rules import RULES, Unresolved
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.sizes import Dimension, dimensions_of, override_advice, simplify, upper_bound
from webnn_graph.ir.sizes.ratio import numerators
from webnn_graph.ir.walks import reachable
from webnn_graph.passes.base import Context, Pass, Settings, register_pass

CUT_NAMES = 8  # the most that a suggested cut lists
EXAMPLES = 3  # of the inputs that share a dimension
BINDABLE = 8  # elements of an input that may be a mere setting
UNTYPED = "its type is unknown."
STAGES = Remedy(
    "One graph cannot hold host steps. Write a .js module, or add {} for a graph per stage.",
    "stages",
    True,
)
# What each host step is there for, and how many of its operands decide whether it is needed.
HOST_WORK = {
    "host.branch": ("which branch runs is not known, and they cannot be merged", 1),
    "host.loop": ("it cannot be unrolled", 2),
    "host.nonMaxSuppression": ("the number of boxes depends on data", 0),
    "host.nonZero": ("the number of results depends on data", 0),
    "host.random": ("WebNN has no random numbers", 0),
    "host.sizes": ("a size depends on data", 1),
    "host.stepCount": ("a size depends on data", 2),
    "host.topIndices": ("it sorts", 0),
    "host.uniqueRows": ("the number of results depends on data", 0),
}


class Blocked(Error):
    """The model cannot be converted as it stands."""

    def __init__(
        self,
        blockers: list[Error],
        dimensions: Mapping[str, tuple[int, str]],
        cut: list[str],
        *remedies: Remedy,
    ) -> None:
        count = "1 blocker" if len(blockers) == 1 else f"{len(blockers)} blockers"
        lines = [f"The model cannot be converted ({count}):", *(f"  - {x}" for x in blockers)]
        sizes = [f"{name}={n} ({by})" for name, (n, by) in dimensions.items() if by != "unresolved"]
        if sizes:
            lines.append(f"Sizes and bounds: {', '.join(sizes)}")
        if cut:
            remedies += (Remedy("A cut before these: {}", "outputs", cut[:CUT_NAMES]),)
        super().__init__("\n".join(lines), *remedies, nodes=(n for x in blockers for n in x.nodes))
        self._blockers = blockers

    @property
    def blockers(self) -> list[Error]:
        """One refusal for each dimension without a value, and for each reason that blocks nodes."""
        return self._blockers


@register_pass("check-static")
class CheckStatic(Pass):
    """Refuse, with every reason at once, a graph whose shapes or arguments are unresolved."""

    requires = ("shapes",)
    provides = ("resolved",)
    whole_model = True

    def run(self, graph: Graph, context: Context) -> None:
        blockers = list(_unresolved_dimensions(graph, context.settings))
        alike: dict[str, tuple[Error, list[Node]]] = {}  # nodes with one reason share a line
        for node in filter(lacks_a_type, graph):
            if reason := reason_blocked(node, graph):
                alike.setdefault(str(reason), (reason, []))[1].append(node)
        steps = [] if context.settings.stages else list(filter(_needs_the_host, graph))
        listed = {x for _, nodes in alike.values() for x in nodes}
        for node in (x for x in steps if x not in listed and x.op != "host.stage"):
            reason = _why_on_host(node, graph)
            alike.setdefault(str(reason), (reason, []))[1].append(node)
        for reason, nodes in alike.values():
            reason.blame(*nodes)
            blockers.append(reason)
        if blockers:
            options = {x.option.keyword for error in blockers for x in error.remedies if x.option}
            cut = _frontier(graph, steps) if steps or "outputs" in options else []
            remedies = [STAGES] if steps else []
            raise Blocked(blockers, context.dimensions, cut, *remedies)


def lacks_a_type(node: Node) -> bool:
    """Whether a result of it is read, and has no type."""
    return any(x.type is None and x.users for x in node.outputs)


def _needs_the_host(node: Node) -> bool:
    """Also if it is still an ONNX node, since it waits for one that is blocked."""
    is_waiting = lacks_a_type(node) and node.op not in RULES and node.op in HOST_RULES
    return node.is_host_step or is_waiting


def _frontier(graph: Graph, steps: list[Node]) -> list[str]:
    """The named, computed values at which the part ends that needs none of the host `steps`."""
    beyond = {*steps, *filter(lacks_a_type, graph), graph.end}
    ends: dict[Value, None] = {}
    for node in (*graph, graph.end):
        is_late = any(x.turn for x in needed_by(node))
        if is_late or node in beyond or any(x.producer in beyond for x in node.operands):
            beyond.add(node)
            ends |= dict.fromkeys(x for x in node.operands if x.producer not in beyond)

    def before_unnamed(x: Value) -> list[Value]:
        """What lowering made has no name, so the cut goes before it."""
        return x.producer.operands if x.producer and not x.name else []

    cut = dict.fromkeys(x for end in ends for x in reachable(end, before_unnamed))
    return [x.name for x in cut if x.name and x.type and x.producer and not x.content]


def _why_on_host(node: Node, graph: Graph) -> Error:
    """Says what a host step does, and what the user could fix in its place."""
    cause, deciding = HOST_WORK.get(node.op, ("it needs a host step", 0))
    inputs, dimensions = _sources(node.operands[:deciding], node, graph) or ([], [])
    # An input that is not tiny is what the model is there to compute on.
    if inputs and all(not x.producer and upper_bound(x.count) <= BINDABLE for x in inputs):
        names = dict.fromkeys((x.name for x in inputs), ...)
        return Error(f"{cause}.", Remedy("Add {}.", "bind_inputs", names))
    remedies = [override_advice(dimensions)] if dimensions and not inputs else []
    return Error(f"{cause}.", *remedies)


def _unresolved_dimensions(graph: Graph, settings: Settings) -> Iterator[Error]:
    for dimension in (x for x in graph.dimensions if not (x.turn or settings.dynamic)):
        terms = dimensions_of([simplify(dimension.size)])
        if settings.pad_dims and all(settings.capacities(x.name) for x in terms):
            continue
        inputs = [repr(x.name) for x in graph.inputs if dimension in dimensions_of(x.shape)]
        more = f" and {len(inputs) - EXAMPLES} more" if len(inputs) > EXAMPLES else ""
        yield Error(
            f"the dimension {dimension.name!r} of input {', '.join(inputs[:EXAMPLES])}{more} "
            "has no value.",
            override_advice([dimension]),
            Remedy("Or keep it dynamic, with {}.", "dynamic", True),
        )


def reason_blocked(node: Node, graph: Graph) -> Error | None:
    """Why a node has no type. None where it only waits for one that is blocked itself."""
    if not is_onnx(node):
        return _reason(node, graph)
    with hosted_by(Host(graph, {}, saves_work=False)):
        with_host_steps = _reason(node, graph)
    is_cured = with_host_steps and with_host_steps.cause == UNTYPED
    return _reason(node, graph) if is_cured else with_host_steps


def _reason(node: Node, graph: Graph) -> Error | None:
    try:
        with Builder(None, truth="bool"):
            if is_onnx(node):
                apply_rule(node, graph.opsets)
            else:
                OPERATORS.named(node.op).types(node.inputs, node.attrs)
    except UnknownType:
        return None
    except Unresolved as error:
        return _explained(error, node, graph)
    except Error as error:
        return error
    if all(x.type for x in node.operands):
        return Error(UNTYPED, Remedy("Run propagate-shapes after the pass that added it."))
    return None


def _sources(
    arguments: list[Value], node: Node, graph: Graph
) -> tuple[list[Value], list[Dimension]] | None:
    """The inputs, host steps' results and dimensions that a node's arguments follow from.

    None if it only waits for a node that is blocked.
    """
    inner = {x for body in node.subgraphs for x in body.walk()}  # their results get no types
    inputs, dimensions, seen, pending = [], [], set(arguments), list(arguments)
    while pending:
        value = pending.pop()
        if value.content and value.content.is_symbolic:
            dimensions += dimensions_of(numerators(value.content.array().flat))
        elif value in graph.inputs or (value.producer and value.producer.is_host_step):
            inputs.append(value)
        elif value.producer and not value.content:
            if value.type is None and value.producer not in inner:
                return None
            read = value.producer.reads
            if value.producer.op in ("onnx.Shape", "onnx.Size") and read[0].type:
                dimensions += dimensions_of(read[0].shape)
                continue
            pending += (x for x in read if x not in seen)
            seen.update(read)
    return inputs, list(dict.fromkeys(dimensions))


def _explained(error: Unresolved, node: Node, graph: Graph) -> Error | None:
    """Names the inputs or dimensions that keep an argument from being known."""
    if not (sources := _sources([error.value], node, graph)):
        return None
    inputs, dimensions = [x.name for x in sources[0] if not x.producer], sources[1]
    if inputs:
        return Error(
            f"{error}, but depends on the data of input {', '.join(map(repr, inputs))}.",
            Remedy("Add {}.", "bind_inputs", dict.fromkeys(inputs, ...)),
            Remedy("Or cut the model before it with {}.", "outputs"),
        )
    if dimensions:
        names = ", ".join(x.name for x in dimensions)
        return Error(f"{error}, but depends on {names}.", override_advice(dimensions))
    remedy = Remedy("Bind the inputs that decide it with {}.", "bind_inputs")
    return Error(f"{error}, but depends on data.", remedy)
