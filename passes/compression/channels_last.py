"""Keeps images channels-last from one integer convolution to the next."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import Trait, having, named, options_of
from webnn_graph.ir.patterns import match
from webnn_graph.passes.rewriting import rebuilt, rewrite

POOLS = named("averagePool2d l2Pool2d maxPool2d")
BACK = "transpose", "image", {"permutation": [0, 3, 1, 2]}  # from nhwc to nchw


def moved(image: Value, old: str, new: str) -> Value:
    """An image in another layout."""
    return ops.transpose(image, [old.index(axis) for axis in new])


def filter_layout(convolution: Node) -> str:
    """The layout in which TFLite reads the filter, so that nothing has to transpose it."""
    options = options_of(convolution)
    axis = options["inputLayout"].index("c")
    channels = convolution.operands[0].shape[axis], convolution.output.shape[axis]
    return "ihwo" if channels == (options["groups"],) * 2 and channels != (1, 1) else "ohwi"


@rewrite(*having(Trait.ELEMENTWISE | Trait.QUANTIZATION), *POOLS, "webnn.concat")
def sink_transpose(node: Node) -> Value | None:
    """`f(to_nchw(x))` is `to_nchw(f(x))`. At the next convolution the transpose then cancels."""
    sources = [match(x, BACK) for x in node.operands]
    if not any(sources) or node.output.rank != 4 or node.output.content:
        return None
    operands = []
    for x, source in zip(node.operands, sources, strict=True):
        if not source and x.shape[2:] == node.output.shape[2:] and x.count != 1:
            return None  # a second image would need a transpose of its own
        operands.append(source["image"] if source else moved(ops.with_rank(x, 4), "nchw", "nhwc"))
    if node.op in POOLS:
        if options_of(node)["layout"] != "nchw":
            return None
        (y,) = rebuilt(node, operands, layout="nhwc")
    elif node.op == "webnn.concat":
        (y,) = rebuilt(node, operands, axis="nhwc".index("nchw"[node.attrs["axis"]]))
    else:
        (y,) = rebuilt(node, operands)
    return moved(y, "nhwc", "nchw")
