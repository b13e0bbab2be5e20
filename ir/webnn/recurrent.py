"""Recurrent layers and their cells. `ir.decompositions.recurrence` says what they compute."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

from webnn_graph.ir.builder import Builder, constant
from webnn_graph.ir.decompositions import recurrence
from webnn_graph.ir.decompositions.recurrence import Weights
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import Operator, operator
from webnn_graph.ir.sizes import Size, assume_at_least, assume_equal
from webnn_graph.ir.types import Array, TensorType
from webnn_graph.ir.webnn.checks import check_length, check_rank, check_shape, float_type

Activations = Sequence[Literal["relu", "sigmoid", "tanh"]]
Direction = Literal["forward", "backward", "both"]
GRU_GATES, LSTM_GATES = 3, 4


def state_types(
    x: Value,
    weights: Weights,
    states: Sequence[Value | None],
    gates: int,
    size: int,
    direction: str | None = None,
) -> list[TensorType]:
    """Check the operands of a layer, or of a cell, which has no direction."""
    stacked = () if direction is None else (2 if direction == "both" else 1,)
    check_rank(x, 2 + len(stacked))
    require(size >= 1, "the hidden size must be positive")
    *_, batch, features = x.shape
    check_shape(weights.input, (*stacked, gates * size, features), "the weight")
    check_shape(weights.recurrent, (*stacked, gates * size, size), "the recurrent weight")
    check_shape(weights.peephole, (*stacked, 3 * size), "the peephole weight")
    for bias in weights.bias, weights.recurrent_bias:
        check_shape(bias, (*stacked, gates * size), "a bias")
    for state in states:
        check_shape(state, (*stacked, batch, size), "a state")
    return [TensorType(float_type(x, *weights, *states), (*stacked, batch, size))] * len(states)


def _check_activations(activations: Activations | None, gates: int) -> None:
    if activations is not None:
        check_length(activations, gates - 1, "activations")


def _layer_types(
    x: Value, states: list[TensorType], steps: Size, sequence: bool
) -> list[TensorType]:
    assume_at_least(steps, 1, "steps")
    assume_equal(x.shape[0], steps, "the length of the input and steps")
    return [*states, TensorType(x.dtype, (steps, *states[0].shape))] if sequence else states


@operator
def gru(
    input: Value,
    weight: Value,
    recurrentWeight: Value,
    bias: Value | None = None,
    recurrentBias: Value | None = None,
    initialHiddenState: Value | None = None,
    *,
    steps: Size,
    hiddenSize: int,
    resetAfter: bool = True,
    returnSequence: bool = False,
    direction: Direction = "forward",
    layout: Literal["zrn", "rzn"] = "zrn",
    activations: Activations | None = None,
) -> list[TensorType]:
    _check_activations(activations, GRU_GATES)
    weights = Weights(weight, recurrentWeight, bias, recurrentBias)
    states = state_types(input, weights, [initialHiddenState], GRU_GATES, hiddenSize, direction)
    return _layer_types(input, states, steps, returnSequence)


@operator
def gruCell(
    input: Value,
    weight: Value,
    recurrentWeight: Value,
    hiddenState: Value,
    bias: Value | None = None,
    recurrentBias: Value | None = None,
    *,
    hiddenSize: int,
    resetAfter: bool = True,
    layout: Literal["zrn", "rzn"] = "zrn",
    activations: Activations | None = None,
) -> TensorType:
    _check_activations(activations, GRU_GATES)
    weights = Weights(weight, recurrentWeight, bias, recurrentBias)
    return state_types(input, weights, [hiddenState], GRU_GATES, hiddenSize)[0]


@operator
def lstm(
    input: Value,
    weight: Value,
    recurrentWeight: Value,
    bias: Value | None = None,
    recurrentBias: Value | None = None,
    peepholeWeight: Value | None = None,
    initialHiddenState: Value | None = None,
    initialCellState: Value | None = None,
    *,
    steps: Size,
    hiddenSize: int,
    returnSequence: bool = False,
    direction: Direction = "forward",
    layout: Literal["iofg", "ifgo"] = "iofg",
    activations: Activations | None = None,
) -> list[TensorType]:
    _check_activations(activations, LSTM_GATES)
    weights = Weights(weight, recurrentWeight, bias, recurrentBias, peepholeWeight)
    initial = [initialHiddenState, initialCellState]
    states = state_types(input, weights, initial, LSTM_GATES, hiddenSize, direction)
    return _layer_types(input, states, steps, returnSequence)


@operator
def lstmCell(
    input: Value,
    weight: Value,
    recurrentWeight: Value,
    hiddenState: Value,
    cellState: Value,
    bias: Value | None = None,
    recurrentBias: Value | None = None,
    peepholeWeight: Value | None = None,
    *,
    hiddenSize: int,
    layout: Literal["iofg", "ifgo"] = "iofg",
    activations: Activations | None = None,
) -> list[TensorType]:
    _check_activations(activations, LSTM_GATES)
    weights = Weights(weight, recurrentWeight, bias, recurrentBias, peepholeWeight)
    return state_types(input, weights, [hiddenState, cellState], LSTM_GATES, hiddenSize)


class _Calculator(Builder):
    """Computes each result at once: a lazy chain would be as deep as the sequence is long."""

    def build(
        self, operator: Operator, operands: Sequence[Any], options: Mapping[str, Any]
    ) -> list[Value]:
        self.room += 1  # nothing is kept
        return [constant(_array(x), x.dtype) for x in super().build(operator, operands, options)]


def _array(value: Value) -> Array:
    assert value.content is not None
    return value.content.array()


def _evaluate(name: str, *arrays: Array | None, **options: Any) -> list[Array]:
    with _Calculator(None):
        operands = [None if x is None else constant(x) for x in arrays]
        return [_array(x) for x in recurrence.decompose(name, operands, options)]


for _operator in gru, gruCell, lstm, lstmCell:
    _operator.evaluator(partial(_evaluate, _operator.name))
