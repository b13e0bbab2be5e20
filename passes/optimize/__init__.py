"""Passes that make a WebNN graph faster. Each is one sweep of the rewrites in its module."""

from importlib import import_module

from webnn_graph.ir.graph import Graph
from webnn_graph.passes.base import Context, Pass, register_pass
from webnn_graph.passes.legalize.rustnn.size_checks import remove_size_check
from webnn_graph.passes.rewriting import apply_rewrites, rewrites_in


@register_pass("simplify")
class Simplify(Pass):
    """Drop what does nothing, and merge chains of casts, reshapes and transposes.

    Before:  y = reshape(reshape(x * 1, [6]), [3, 2])
    After:   y = reshape(x, [3, 2])
    """

    requires = ("webnn",)

    def run(self, graph: Graph, context: Context) -> None:
        _sweep(graph, "algebra", "layout")


@register_pass("fuse-operators")
class FuseOperators(Pass):
    """Recognize gelu, hardSwish, and layer and RMS normalization where they are spelled out.

    Before:  y = x * (erf(x / sqrt(2)) + 1) * 0.5
    After:   y = gelu(x)
    """

    requires = ("webnn",)

    def run(self, graph: Graph, context: Context) -> None:
        _sweep(graph, "fusions")


@register_pass("fold-into-weights")
class FoldIntoWeights(Pass):
    """Move batch normalization, scales, biases, padding and transposes into a layer's weights.

    Before:  y = conv2d(x, w) * scale + shift
    After:   y = conv2d(x, w * scale, bias=shift)

    `fold-constants` then computes `w * scale`. A scale stays where it is if the new weights would
    come near the ends of float32's range.
    """

    requires = ("webnn",)

    def run(self, graph: Graph, context: Context) -> None:
        _sweep(graph, "weights")


@register_pass("share-heads")
class ShareHeads(Pass):
    """Let groups of attention heads read their shared keys and values, without copying them.

    With 8 query heads of n rows, and 2 key heads:

    Before:  q[1, 8, n, d] @ repeat(k[1, 2, d, m], 4 times)
    After:   reshape(reshape(q, [1, 2, 4 * n, d]) @ k, [1, 8, n, m])
    """

    requires = ("webnn",)

    def run(self, graph: Graph, context: Context) -> None:
        _sweep(graph, "heads")


def _sweep(graph: Graph, *modules: str) -> None:
    """Imports the rewrites only now, as a plain conversion runs none of them."""
    apply_rewrites(graph, rewrites_in(*(import_module(f"{__name__}.{x}") for x in modules)))


def fused(graph: Graph) -> Graph:
    """A copy for ONNX Runtime, with one operator for each normalization and activation."""
    copy = graph.clone()
    copy.padded = copy.fallback = None
    remove_size_check(copy)  # whoever runs it checks the sizes
    for step in Simplify(), FuseOperators():
        step.run(copy, Context())
    return copy
