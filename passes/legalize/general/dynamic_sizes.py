"""Leaves dynamic sizes only where files have room for them: `newShape`, and a slice's `sizes`."""

from collections.abc import Iterator

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.decompositions.movement import (
    pad_axis_by_axis,
    slice_by_gathers,
    split_by_slices,
    tile_by_expanding,
    triangular_by_mask,
)
from webnn_graph.ir.decompositions.resampling import resample_by_gathers
from webnn_graph.ir.decompositions.sizes import ramp, tensor_of_sizes
from webnn_graph.ir.errors import Remedy, Unsupported
from webnn_graph.ir.formats.document import DYNAMIC_OPTIONS
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.padding import padding_advice
from webnn_graph.ir.sizes import Expr, dimensions_of, override_advice, simplify
from webnn_graph.ir.target import Target
from webnn_graph.passes.legalize.base import graph_quirk
from webnn_graph.passes.rewriting import Replacement, apply_rewrites, rewrite


@graph_quirk("dynamic-sizes")
def express_dynamic_sizes(graph: Graph, _: Target) -> None:
    """Rewrite ranges, sizes used as data and dynamic options onto WebNN's operators."""
    apply_rewrites(graph, [range_by_summing, *([_dynamic_options] if graph.dimensions else [])])
    for value in graph.constants if graph.dimensions else ():
        if value.content and value.content.is_symbolic:
            with Builder(graph.end.next) as builder:
                builder.origin = next(iter(value.users)).origin
                value.replace_with(tensor_of_sizes(value.content))


@rewrite("core.iota")
def range_by_summing(node: Node) -> Value:
    """Replace a range by a running sum of ones."""
    return ramp(node.attrs["length"], node.output.dtype)


def _is_dynamic(size: object) -> bool:
    return isinstance(size, Expr) and isinstance(simplify(size), Expr)


def _unwritable_sizes(node: Node) -> Iterator[Expr]:
    for key, option in node.attrs.items():
        if key != DYNAMIC_OPTIONS.get(node.op):
            yield from filter(_is_dynamic, option if isinstance(option, list) else [option])


@rewrite()
def _dynamic_options(node: Node) -> Replacement:
    if not (sizes := list(_unwritable_sizes(node))):
        return None
    x = node.operands[0]
    match node.op.removeprefix("webnn."):
        case "slice":
            return slice_by_gathers(node, [_is_dynamic(start) for start in node.attrs["starts"]])
        case "split":
            return split_by_slices(node)
        case "pad":
            return pad_axis_by_axis(x, **options_of(node))
        case "tile":
            return tile_by_expanding(x, **node.attrs)
        case "triangular":
            return triangular_by_mask(x, **options_of(node))
        case "resample2d":
            return resample_by_gathers(node)
    raise Unsupported(
        f"graph files have no room for the size {sizes[0]} here.",
        override_advice(dimensions_of(sizes)),
        padding_advice(dimensions_of(sizes)),
        Remedy("Or write a .js module, which can compute it."),
    )
