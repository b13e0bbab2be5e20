"""ONNX Runtime's quantized LSTM."""

from collections.abc import Sequence
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions import recurrence
from webnn_graph.ir.decompositions.recurrence import Activation, State, Step, Weights
from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import MICROSOFT, rule
from webnn_graph.ir.onnx.standard.quantization import dequantize, dynamic_quantize
from webnn_graph.ir.onnx.standard.recurrent import SATURATING, read_layer
from webnn_graph.ir.webnn.recurrent import LSTM_GATES


@rule("DynamicQuantizeLSTM", domain=MICROSOFT)
def dynamic_quantize_lstm(
    x: Value, w: Value, r: Value, *others: Any, input_forget: int = 0, **shared: Any
) -> list[Value]:
    """The whole input, and the hidden state at each step, go through 8 bits before a product."""
    b, lengths, hidden, cell, p, w_scale, w_zero, r_scale, r_zero = others

    def in_floats(codes: Value, scale: Value, zero: Value) -> Value:
        directions, columns = (*scale.shape, 1)[:2]
        scale, zero = (ops.reshape(y, (directions, 1, columns)) for y in (scale, zero))
        return ops.move_axis(dequantize(codes, scale, zero), 1, 2)

    def rounded(y: Value) -> Value:
        return dequantize(*dynamic_quantize(y))

    def make_step(weights: Weights, activations: Sequence[Activation]) -> Step:
        step = recurrence.lstm_step(
            weights, activations, peeps_at_new_cell=True, couples_gates=bool(input_forget)
        )

        def on_rounded(projected: Value, state: State) -> State:
            return step(projected, [rounded(state[0]), state[1]])

        return on_rounded

    weights = in_floats(w, w_scale, w_zero), in_floats(r, r_scale, r_zero)
    operands = [rounded(x), *weights, b, lengths, p, hidden, cell]
    layer = read_layer(operands, LSTM_GATES, SATURATING, **shared)
    if layer.lengths:
        raise Unsupported("sequence_lens changes how it rounds. Export the model without them.")
    return layer.unrolled(make_step)
