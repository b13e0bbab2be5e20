"""Which of its own rewrites ONNX Runtime may apply to our graphs.

Most of ONNX Runtime's fusions match loosely: its layer normalization takes any power for a square,
and its pad fusion drops the zeros before a maximum. So our own pass finds the large patterns, and
ONNX Runtime keeps only the rewrites that choose a kernel or a layout.
"""

import numpy as np

from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.patterns import producer

# ONNX Runtime takes no list of what to keep. It ignores the names that its release lacks.
NEVER = (
    *("LayerNormFusion", "LayerNormFusionL1", "LayerNormFusionL2", "SimplifiedLayerNormFusion"),
    *("SkipLayerNormFusion", "BiasSkipLayerNormFusion", "EmbedLayerNormFusion", "AttentionFusion"),
    *("GeluFusion", "GeluFusionL1", "GeluFusionL2", "FastGeluFusion", "SwiGluFusion"),
    *("BiasSoftmaxFusion", "GroupQueryAttentionFusion", "GroupQueryAttentionPreNormFusion"),
    *("Pad_Fusion", "DivMulFusion", "FuseReluClip", "NoopElimination", "ExpandElimination"),
    *("ConstantSharing", "ReshapeFusion", "GatherToSliceFusion", "GatherSliceToSplitFusion"),
    *("SliceConcatToSpaceToDepthFusion", "MatMul_BatchNormalization_Fusion"),
    *("DoubleQDQPairsRemover", "MatMulIntegerToFloatFusion", "DynamicQuantizeMatMulFusion"),
)
# These multiply in another order, which is harmless unless a factor is huge or tiny.
RESCALING = ("MatMulScaleFusion", "ConvMulFusion")
PRODUCTS = ("webnn.matmul", "webnn.conv2d", "webnn.batchNormalization")
SCALINGS = ("webnn.mul", "webnn.div")
MODERATE = 2.0**20


def unsound_optimizers(graph: Graph) -> list[str]:
    """The names of ONNX Runtime's rewrites that could change this graph's results."""
    scalings = (node for node in graph if node.op in SCALINGS and _adjoins_product(node))
    names = [*NEVER]
    if any(_is_extreme(x) for node in scalings for x in node.operands):
        names += RESCALING
    if any(node.op == "webnn.sigmoid" and node.output.shape == (1,) for node in graph):
        names.append("QuickGeluFusion")  # it loses the axis that a factor gives to a scalar
    return names


def _adjoins_product(node: Node) -> bool:
    """Another scaling counts, since the fusions repeat."""
    follows = any(producer(x, *PRODUCTS, *SCALINGS, "webnn.add") for x in node.operands)
    return follows or any(user.op in (*PRODUCTS, *SCALINGS) for user in node.output.users)


def _is_extreme(factor: Value) -> bool:
    if not factor.content or factor.content.is_symbolic or factor.count not in (1, *factor.shape):
        return False
    magnitudes = np.abs(factor.content.array().astype(np.float64))
    return bool(((magnitudes > MODERATE) | ((magnitudes > 0) & (magnitudes < 1 / MODERATE))).any())
