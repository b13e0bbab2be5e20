"""Finds everything that stops a graph from being lowered, and says what would fix each."""

from collections.abc import Iterator, Mapping

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Error, Remedy, UnknownType
from webnn_graph.ir.graph import Graph, Node
from webnn_graph.ir.onnx.application import apply_rule, is_onnx
from webnn_graph.ir.onnx.rules import Unresolved
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.sizes import dimensions_of, override_advice
from webnn_graph.ir.sizes.ratio import Ratio
from webnn_graph.passes.base import Context, Pass, register_pass

CUT_NAMES = 8  # the most that a suggested cut lists
EXAMPLES = 3  # of the inputs that share a dimension


class Blocked(Error):
    """The model cannot be converted as it stands."""

    def __init__(
        self, blockers: list[Error], dimensions: Mapping[str, tuple[int, str]], cut: list[str]
    ) -> None:
        count = f"{len(blockers)} blocker{'s' * (len(blockers) > 1)}"
        lines = [f"The model cannot be converted ({count}):", *(f"  - {x}" for x in blockers)]
        sizes = [f"{name}={n} ({by})" for name, (n, by) in dimensions.items() if by != "unresolved"]
        if sizes:
            lines.append(f"Sizes and bounds: {', '.join(sizes)}")
        remedies = [Remedy("A cut before these: {}", "outputs", cut[:CUT_NAMES])] if cut else []
        super().__init__("\n".join(lines), *remedies, nodes=(n for x in blockers for n in x.nodes))
        self._blockers = blockers

    @property
    def blockers(self) -> list[Error]:
        return self._blockers


@register_pass("check-static")
class CheckStatic(Pass):
    """Refuse, with every reason at once, a graph whose shapes or arguments are unresolved."""

    requires = ("shapes",)
    provides = ("resolved",)

    def run(self, graph: Graph, context: Context) -> None:
        blockers = [] if context.settings.dynamic else list(_unresolved_dimensions(graph))
        alike: dict[str, tuple[Error, list[Node]]] = {}  # nodes with one reason share a line
        for node in filter(_lacks_a_type, graph):
            if reason := reason_blocked(node, graph):
                alike.setdefault(str(reason), (reason, []))[1].append(node)
        for reason, nodes in alike.values():
            reason.blame(*nodes)
            blockers.append(reason)
        if blockers:
            options = {x.option.keyword for error in blockers for x in error.remedies if x.option}
            cut = _frontier(graph) if "outputs" in options else []
            raise Blocked(blockers, context.dimensions, cut)


def _lacks_a_type(node: Node) -> bool:
    return any(x.type is None and x.users for x in node.outputs)


def _frontier(graph: Graph) -> list[str]:
    """The computed values at which the part that can be converted ends."""
    read = (
        x
        for node in (*graph, graph.end)
        if node is graph.end or _lacks_a_type(node)
        for x in node.operands
    )
    return [x.name for x in dict.fromkeys(read) if x.type and x.producer and not x.content]


def _unresolved_dimensions(graph: Graph) -> Iterator[Error]:
    for dimension in graph.dimensions:
        inputs = [repr(x.name) for x in graph.inputs if dimension in dimensions_of(x.shape)]
        more = f" and {len(inputs) - EXAMPLES} more" * (len(inputs) > EXAMPLES)
        yield Error(
            f"the dimension {dimension.name!r} of input {', '.join(inputs[:EXAMPLES])}{more} "
            "has no value.",
            override_advice([dimension]),
            Remedy("Or keep it dynamic, with {}.", "dynamic", True),
        )


def reason_blocked(node: Node, graph: Graph) -> Error | None:
    """Why a node has no type. None where it only waits for one that is blocked itself."""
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
        return Error(
            "its type is unknown.", Remedy("Run propagate-shapes after the pass that added it.")
        )
    return None


def _explained(error: Unresolved, node: Node, graph: Graph) -> Error | None:
    """Names the inputs or dimensions that keep an argument from being known."""
    argument = error.value
    inner = {x for body in node.subgraphs for x in body.walk()}  # their results get no types
    inputs, dimensions, seen, pending = [], [], {argument}, [argument]
    while pending:
        value = pending.pop()
        if value.content and value.content.is_symbolic:
            sizes = (x.numerator if isinstance(x, Ratio) else x for x in value.content.array().flat)
            dimensions += dimensions_of(sizes)
        elif value in graph.inputs:
            inputs.append(value.name)
        elif value.producer and not value.content:
            if value.type is None and value.producer not in inner:
                return None
            read = value.producer.reads
            if value.producer.op in ("onnx.Shape", "onnx.Size") and read[0].type:
                dimensions += dimensions_of(read[0].shape)
                continue
            pending += (x for x in read if x not in seen)
            seen.update(read)
    if inputs:
        return Error(
            f"{error}, but depends on the data of input {', '.join(map(repr, inputs))}.",
            Remedy("Add {}.", "bind_inputs", dict.fromkeys(inputs, ...)),
            Remedy("Or cut the model before it with {}.", "outputs"),
        )
    if dimensions := list(dict.fromkeys(dimensions)):
        names = ", ".join(x.name for x in dimensions)
        return Error(f"{error}, but depends on {names}.", override_advice(dimensions))
    remedy = Remedy("Bind the inputs that decide it with {}.", "bind_inputs")
    return Error(f"{error}, but depends on data.", remedy)
