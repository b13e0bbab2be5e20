"""Recurrent layers and their cells."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import OPERATORS, Operator, Trait, operator
from webnn_graph.ir.sizes import Size, assume_at_least, assume_equal
from webnn_graph.ir.types import Array, TensorType
from webnn_graph.ir.webnn.checks import check_length, check_rank, check_shape, float_type

Activations = Sequence[Literal["relu", "sigmoid", "tanh"]]
Direction = Literal["forward", "backward", "both"]
GRU_GATES, LSTM_GATES = 3, 4


def directions(direction: str) -> list[str]:
    """The ways in which a layer runs, in the order in which its operands stack them."""
    return ["forward", "backward"] if direction == "both" else [direction]


def state_types(
    x: Value,
    weights: Sequence[Value | None],
    states: Sequence[Value | None],
    gates: int,
    size: int,
    direction: str | None = None,
) -> list[TensorType]:
    """Check the operands of a layer, or of a cell, which has no direction."""
    stacked = () if direction is None else (len(directions(direction)),)
    check_rank(x, 2 + len(stacked))
    require(size >= 1, "the hidden size must be positive")
    *_, batch, features = x.shape
    weight, recurrent, bias, recurrent_bias, peephole = weights
    check_shape(weight, (*stacked, gates * size, features), "the weight")
    check_shape(recurrent, (*stacked, gates * size, size), "the recurrent weight")
    check_shape(peephole, (*stacked, 3 * size), "the peephole weight")
    for addend in bias, recurrent_bias:
        check_shape(addend, (*stacked, gates * size), "a bias")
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


@operator(Trait.RECURRENT)
def gru(
    input: Value,
    weight: Value,
    recurrentWeight: Value,
    steps: Size,
    hiddenSize: int,
    bias: Value | None = None,
    recurrentBias: Value | None = None,
    initialHiddenState: Value | None = None,
    *,
    resetAfter: bool = True,
    returnSequence: bool = False,
    direction: Direction = "forward",
    layout: Literal["zrn", "rzn"] = "zrn",
    activations: Activations | None = None,
) -> list[TensorType]:
    """A GRU layer. Gives the last hidden state and, with `returnSequence`, all of them."""
    _check_activations(activations, GRU_GATES)
    weights = weight, recurrentWeight, bias, recurrentBias, None
    states = state_types(input, weights, [initialHiddenState], GRU_GATES, hiddenSize, direction)
    return _layer_types(input, states, steps, returnSequence)


@operator(Trait.RECURRENT)
def gruCell(
    input: Value,
    weight: Value,
    recurrentWeight: Value,
    hiddenState: Value,
    hiddenSize: int,
    bias: Value | None = None,
    recurrentBias: Value | None = None,
    *,
    resetAfter: bool = True,
    layout: Literal["zrn", "rzn"] = "zrn",
    activations: Activations | None = None,
) -> TensorType:
    """One step of a GRU: the next hidden state."""
    _check_activations(activations, GRU_GATES)
    weights = weight, recurrentWeight, bias, recurrentBias, None
    return state_types(input, weights, [hiddenState], GRU_GATES, hiddenSize)[0]


@operator(Trait.RECURRENT)
def lstm(
    input: Value,
    weight: Value,
    recurrentWeight: Value,
    steps: Size,
    hiddenSize: int,
    bias: Value | None = None,
    recurrentBias: Value | None = None,
    peepholeWeight: Value | None = None,
    initialHiddenState: Value | None = None,
    initialCellState: Value | None = None,
    *,
    returnSequence: bool = False,
    direction: Direction = "forward",
    layout: Literal["iofg", "ifgo"] = "iofg",
    activations: Activations | None = None,
) -> list[TensorType]:
    """An LSTM layer. Gives the last hidden and cell state, then perhaps all hidden states."""
    _check_activations(activations, LSTM_GATES)
    weights = weight, recurrentWeight, bias, recurrentBias, peepholeWeight
    initial = [initialHiddenState, initialCellState]
    states = state_types(input, weights, initial, LSTM_GATES, hiddenSize, direction)
    return _layer_types(input, states, steps, returnSequence)


@operator(Trait.RECURRENT)
def lstmCell(
    input: Value,
    weight: Value,
    recurrentWeight: Value,
    hiddenState: Value,
    cellState: Value,
    hiddenSize: int,
    bias: Value | None = None,
    recurrentBias: Value | None = None,
    peepholeWeight: Value | None = None,
    *,
    layout: Literal["iofg", "ifgo"] = "iofg",
    activations: Activations | None = None,
) -> list[TensorType]:
    """One step of an LSTM: the next hidden and cell state."""
    _check_activations(activations, LSTM_GATES)
    weights = weight, recurrentWeight, bias, recurrentBias, peepholeWeight
    return state_types(input, weights, [hiddenState, cellState], LSTM_GATES, hiddenSize)


def _activations(given: dict[str, Any]) -> list[Callable[[Array], Array]]:
    names = given["activations"] or ["sigmoid", "tanh", "tanh"]
    return [OPERATORS[f"webnn.{name}"].on_arrays for name in names]


def _gru_step(given: dict[str, Any], x: Array, hidden: Array) -> list[Array]:
    gate, squash, *_ = _activations(given)
    recurrent, bias = given["recurrentWeight"], given.get("recurrentBias", 0)

    def by_gate(sums: Array) -> dict[str, Array]:
        return dict(zip(given["layout"], np.split(sums, GRU_GATES, 1), strict=True))

    seen = by_gate(x @ given["weight"].T + given.get("bias", 0))
    recalled = by_gate(hidden @ recurrent.T + bias)
    update, reset = (gate(seen[name] + recalled[name]) for name in "zr")
    if given["resetAfter"]:
        memory = reset * recalled["n"]
    else:
        memory = by_gate((reset * hidden) @ recurrent.T + bias)["n"]
    return [update * hidden + (1 - update) * squash(seen["n"] + memory)]


def _lstm_step(given: dict[str, Any], x: Array, hidden: Array, cell: Array) -> list[Array]:
    gate, squash, squash_cell = _activations(given)
    total = x @ given["weight"].T + hidden @ given["recurrentWeight"].T
    total = total + given.get("bias", 0) + given.get("recurrentBias", 0)
    sums = dict(zip(given["layout"], np.split(total, LSTM_GATES, 1), strict=True))
    if "peepholeWeight" in given:
        for name, peephole in zip("iof", np.split(given["peepholeWeight"], 3), strict=True):
            sums[name] += cell * peephole
    cell = gate(sums["f"]) * cell + gate(sums["i"]) * squash(sums["g"])
    return [gate(sums["o"]) * squash_cell(cell), cell]


def _evaluate(
    layer: Operator, step: Callable[..., list[Array]], x: Array, *arrays: Array, **options: Any
) -> list[Array]:
    operands = {k: a for k, a in zip(layer.operands[1:], arrays, strict=False) if a is not None}
    state_names = [name for name in layer.operands if name.endswith("State")]
    if "direction" not in options:
        return step(options | operands, x, *(operands[name] for name in state_names))
    zeros = np.zeros((x.shape[1], options["hiddenSize"]), x.dtype)
    results = []
    for index, way in enumerate(directions(options["direction"])):
        given = options | {name: stacked[index] for name, stacked in operands.items()}
        state = [given.get(name, zeros) for name in state_names]
        sequence = np.empty((len(x), *zeros.shape), x.dtype)
        for time in range(len(x))[:: 1 if way == "forward" else -1]:
            state = step(given, x[time], *state)
            sequence[time] = state[0]
        results.append([*state, sequence] if options["returnSequence"] else state)
    return [np.stack(parts, -3) for parts in zip(*results, strict=True)]


gru.evaluator(partial(_evaluate, gru, _gru_step))
gruCell.evaluator(partial(_evaluate, gruCell, _gru_step))
lstm.evaluator(partial(_evaluate, lstm, _lstm_step))
lstmCell.evaluator(partial(_evaluate, lstmCell, _lstm_step))
