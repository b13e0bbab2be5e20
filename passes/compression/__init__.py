"""Passes that trade accuracy for size and speed, and that give quantized models integer kernels.

Each returns at once, having imported nothing, unless the options or the graph call for it.
"""

from collections.abc import Sequence

from webnn_graph.ir.graph import Graph
from webnn_graph.passes.base import Context, Pass, register_pass
from webnn_graph.passes.compression.options import Tuning

QLINEAR = ".QLinearConv", ".QLinearMatMul", ".QGemm"


@register_pass("unfuse-quantized")
class UnfuseQuantized(Pass):
    """Write ONNX's integer layers as float layers with quantized weights, for integer kernels.

    Before:  y = QLinearConv(x, w)
    After:   y = quantizeLinear(conv2d(dequantizeLinear(x), dequantizeLinear(w)))

    That is for targets with integer kernels. When calibrating, dynamically quantized layers also
    lose the rounding of their input, for which `compress` has a better one.
    """

    requires = ("resolved",)

    def run(self, graph: Graph, context: Context) -> None:
        has_kernels = context.target.integer_kernels
        is_calibrating = context.settings.is_calibrating
        if is_calibrating or (has_kernels and any(x.op.endswith(QLINEAR) for x in graph)):
            from webnn_graph.passes.compression.unfusing import unfuse

            unfuse(graph, static=has_kernels, dynamic=is_calibrating)


@register_pass("compress")
class Compress(Tuning, Pass):
    """Store weights as the setting `compress` says; with `calibration`, compute in int8 too.

    Before:  y = x @ w
    After:   y = x @ dequantizeLinear(codes, scales, zeros)

    `skip` holds patterns such as `*/lm_head/*` for the names of nodes or weights to leave alone,
    as are weights of under `min_elements`. int4 has a scale for each `block_size` weights.
    `balance` is the share of an input channel's range that moves into the weights, and `headroom`
    multiplies the ranges that calibration found for the results of products.
    """

    requires = ("webnn",)
    whole_model = True

    def run(self, graph: Graph, context: Context) -> object:
        settings = context.settings
        if not (settings.compress or settings.is_calibrating or settings.max_error is not None):
            return None
        from webnn_graph.passes.compression.planning import compress

        return compress(graph, context, self)


@register_pass("float16-arithmetic")
class Float16Arithmetic(Pass):
    """With the setting `float16_arithmetic`, compute layers and what follows them in float16.

    Before:  y = softmax(relu(x @ w))
    After:   y = softmax(cast(relu(cast(x, float16) @ w16), float32))

    Normalizations, softmax, reductions and the nodes that `skip` names stay in float32, as do those
    with a constant or, on the calibration samples, a value that comes near float16's limits.
    """

    requires = ("webnn",)
    whole_model = True

    skip: Sequence[str] = ()

    def run(self, graph: Graph, context: Context) -> object:
        if not context.settings.float16_arithmetic:
            return None
        from webnn_graph.passes.compression.half_precision import halve

        return halve(graph, context, self.skip)


@register_pass("integer-kernels")
class IntegerKernels(Pass):
    """Give layers between a dequantization and a quantization the form that the target fuses.

    Before:  quantizeLinear(dequantizeLinear(x) @ dequantizeLinear(w))
    After:   quantizeLinear(gemm(dequantizeLinear(x), dequantizeLinear(w_t), bTranspose))

    Codes get one type, images go channels-last, and biases become int32. A kernel's result may be
    one step from the model's. The layers that `skip` names keep float arithmetic.
    """

    requires = ("webnn",)

    skip: Sequence[str] = ()

    def run(self, graph: Graph, context: Context) -> None:
        if context.target.integer_kernels and any(x.op == "webnn.quantizeLinear" for x in graph):
            from webnn_graph.passes.compression.fusible import make_fusible

            make_fusible(graph, context, self.skip)
