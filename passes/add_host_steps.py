"""Lowers a graph in which a size, a branch or a number of trips depends on data."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.caches import has_length_from_data
from webnn_graph.ir.errors import Error
from webnn_graph.ir.formats.naming import Identifiers
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.host.dimensions import defined_by, drop_needless_steps
from webnn_graph.ir.onnx.application import apply_rule, is_onnx
from webnn_graph.ir.onnx.host_rules import Host, hosted_by
from webnn_graph.ir.operator import Operator
from webnn_graph.ir.sizes import Dimension, dimensions_of, substitute
from webnn_graph.ir.sizes.constraints import tentatively
from webnn_graph.ir.types import TensorType
from webnn_graph.passes.base import Context, Pass, register_pass
from webnn_graph.passes.check_static import lacks_a_type

MAY_BE_HUGE = ("onnx.If", "onnx.Loop", "onnx.Scan", "onnx.TopK")


@register_pass("add-host-steps")
class AddHostSteps(Pass):
    """Where shapes depend on data, lower the graph now, with host steps that define dimensions.

    Before:  y = onnx.Gather(x, onnx.NonZero(mask))
    After:   rows: int64[count, 1] = host.nonZero(mask, defines=[count])
             y = gather(x, transpose(rows))

    A node that still cannot be lowered stays, for `check-static` to explain.
    """

    requires = ("shapes",)
    whole_model = True

    def run(self, graph: Graph, context: Context) -> None:
        saves_work = bool(context.settings.stages)
        if not any(lacks_a_type(x) or (saves_work and _is_better_hosted(x, graph)) for x in graph):
            return
        for node in graph if context.settings.dynamic else ():
            if node.op == "onnx.If" and lacks_a_type(node):
                _untie_branches(node, graph)
        with hosted_by(Host(graph, context.settings.max_dims, saves_work)):
            for node in filter(is_onnx, graph):
                _lower(node, graph)
        graph.inner_dimensions = [x for node in graph for x in defined_by(node)]
        drop_needless_steps(graph)


def _untie_branches(node: Node, graph: Graph) -> None:
    """Split a dimension whose inputs are each read by one branch of this If, and nowhere else.

    No run reads both kinds, and callers give the branch that does not run inputs of any size.
    """
    branches = [{*body.walk(), body.end} for body in node.subgraphs]
    for dimension in graph.dimensions if len(branches) == 2 else ():
        showing = [x for x in graph.inputs if dimension in dimensions_of(x.shape)]
        first, second = ([x for x in showing if own.issuperset(x.users)] for own in branches)
        is_shown_by_both = all(any(dimension.size in x.shape for x in xs) for xs in (first, second))
        if is_shown_by_both and len(first) + len(second) == len(showing):
            names = Identifiers(frozenset(x.name for x in graph.dimensions))
            _replace(first, dimension, Dimension(names.fresh(dimension.name), dimension.max))


def _replace(inputs: list[Value], old: Dimension, new: Dimension) -> None:
    for x in inputs:
        shape = (substitute(n, lambda d: (new if d == old else d).size) for n in x.shape)
        x.type = TensorType(x.dtype, tuple(shape))


def _is_better_hosted(node: Node, graph: Graph) -> bool:
    """Whether one graph could compute it only if it were huge, or only for some inputs."""
    if node.op not in MAY_BE_HUGE:
        return has_length_from_data(node)
    finder, host = _StepFinder(None, truth="bool"), Host(graph, {}, saves_work=True)
    with tentatively(graph.dimensions), hosted_by(host), finder, suppress(Error):
        apply_rule(node, graph.opsets)
    return finder.has_found


class _StepFinder(Builder):
    """Builds nothing, and notes whether it was asked for a host step."""

    has_found = False

    def build(
        self, operator: Operator, operands: Sequence[Any], options: Mapping[str, Any]
    ) -> list[Value]:
        self.has_found |= operator.op.startswith("host.")
        return super().build(operator, operands, options)


def _lower(node: Node, graph: Graph) -> None:
    try:
        with Builder(node, truth="bool"):
            node.replace_with(apply_rule(node, graph.opsets))
    except Error:
        for output in node.outputs:  # its readers must not be lowered either
            output.type = output.content = None
