"""Removes what no output needs."""

from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.sizes import Expr, dimensions_of
from webnn_graph.passes.base import Context, Pass, register_pass


@register_pass("eliminate-dead-code")
class EliminateDeadCode(Pass):
    """Remove unused nodes and, if `inputs`, unused inputs that no dynamic size depends on."""

    preserves = ("legal",)

    inputs: bool = True

    def run(self, graph: Graph, context: Context) -> None:
        graph.erase_unused()
        if self.inputs and not (graph.padding or graph.padded):  # padding lists the inputs
            _remove_inputs(graph)


def _remove_inputs(graph: Graph) -> None:
    kept = {x for x in graph.inputs if x.users or x.type is None}
    bound = {size for x in kept if x.type for size in x.shape}
    # Plain names first, since an input whose size is `past + new` binds neither.
    for value in sorted(graph.inputs, key=_has_formula):
        if value not in kept and any(d.size not in bound for d in dimensions_of(value.shape)):
            kept.add(value)
            bound.update(value.shape)
    graph.removed_inputs += [x.name for x in graph.inputs if x not in kept]
    graph.inputs = [x for x in graph.inputs if x in kept]


def _has_formula(value: Value) -> bool:
    return bool(value.type) and any(isinstance(x, Expr) and not x.atom for x in value.shape)
