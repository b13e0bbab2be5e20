"""Recurrent layers spelled out in simpler operators, for ONNX rules, legalization and folding."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.sequences import reverse_within, take_in_each
from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.webnn.recurrent import directions

Activation = Callable[[Value], Value]
State = Sequence[Value]  # the hidden state, then an LSTM's cell state
Initial = Sequence[Value | None]  # the states of all directions; None stands for zeros
Step = Callable[[Value, State], State]  # takes the projected input of one time step

SATURATED = 2.0**15  # far beyond what trained weights add to a gate, and within float16


class Weights(NamedTuple):
    """The parameters of one direction, or of all, stacked along a first axis."""

    input: Value
    recurrent: Value
    bias: Value | None = None
    recurrent_bias: Value | None = None
    peephole: Value | None = None

    def of_direction(self, index: int) -> "Weights":
        """One direction's parameters, out of the stacked ones."""
        return Weights._make(x and ops.select(x, 0, index) for x in self)


def _affine(weight: Value, bias: Value | None) -> Activation:
    matrix = ops.transpose(weight, [1, 0])
    return lambda x: x @ matrix + bias if bias else x @ matrix


def rnn_step(weights: Weights, activations: Sequence[Activation]) -> Step:
    """One time step of a plain recurrent layer."""
    recur = _affine(weights.recurrent, weights.recurrent_bias)
    return lambda x, state: [activations[0](x + recur(state[0]))]


def gru_step(
    weights: Weights, activations: Sequence[Activation], reset_after: bool, layout: str = "zrn"
) -> Step:
    """One time step of a GRU. `layout` is the order of its gates in the weights."""
    gate, squash = activations
    size, bias = weights.recurrent.shape[1], weights.recurrent_bias
    parts = [2 * size, size]
    biases = ops.split(bias, parts, 0) if bias else [None, None]
    recur_gates, recur_new = map(_affine, ops.split(weights.recurrent, parts, 0), biases)

    def step(x: Value, state: State) -> State:
        hidden = state[0]
        x_gates, x_new = ops.split(x, parts, 1)
        gates = ops.split(gate(x_gates + recur_gates(hidden)), 2, 1)
        update, reset = gates[layout.index("z")], gates[layout.index("r")]
        recalled = reset * recur_new(hidden) if reset_after else recur_new(reset * hidden)
        return [update * hidden + (1 - update) * squash(x_new + recalled)]

    return step


def lstm_step(
    weights: Weights,
    activations: Sequence[Activation],
    layout: str = "iofg",
    peeps_at_new_cell: bool = False,
    couples_gates: bool = False,
) -> Step:
    """One time step of an LSTM.

    In WebNN the output gate's peephole sees the old cell state; in ONNX, the new one.
    """
    gate, squash, squash_cell = activations
    recur = _affine(weights.recurrent, weights.recurrent_bias)
    peepholes = ops.split(weights.peephole, 3, 0) if weights.peephole else []

    def step(x: Value, state: State) -> State:
        hidden, cell = state
        sums = dict(zip(layout, ops.split(x + recur(hidden), 4, 1), strict=True))

        def opened(name: str, seen: Value) -> Value:
            total = sums[name]
            return gate(total + seen * peepholes["iof".index(name)] if peepholes else total)

        admitted = opened("i", cell)
        kept = 1 - admitted if couples_gates else opened("f", cell)
        new_cell = kept * cell + admitted * squash(sums["g"])
        shown = opened("o", new_cell if peeps_at_new_cell else cell)
        return [shown * squash_cell(new_cell), new_cell]

    return step


def unroll(
    x: Value,
    weights: Weights,
    initial: Initial,
    direction: str,
    step_for: Callable[[Weights, int], Step],
    lengths: Value | None = None,
) -> list[Value]:
    """The final states and then the sequence of hidden states, shaped as in WebNN.

    `step_for` gets each direction's weights and index. Past a batch entry's length, its state
    stands still and its sequence is 0.
    """
    steps, batch, size = int(x.shape[0]), x.shape[1], weights.recurrent.shape[2]
    results = []
    for index, way in enumerate(directions(direction)):
        own = weights.of_direction(index)
        step, projected = step_for(own, index), _affine(own.input, own.bias)(x)
        state: State = [
            ops.select(given, 0, index) if given else ops.full((batch, size), 0, x.dtype)
            for given in initial
        ]
        sequence = {}
        for time in range(steps)[:: -1 if way == "backward" else 1]:
            new = step(ops.select(projected, 0, time), state)
            sequence[time] = new[0]
            if lengths:
                is_live = ops.unsqueeze(lengths, 1) > time
                sequence[time] = ops.where(is_live, new[0], 0)
                new = [ops.where(is_live, *pair) for pair in zip(new, state, strict=True)]
            state = new
        results.append([*state, ops.stack([sequence[time] for time in range(steps)], 0)])
    return [ops.stack(parts, -3) for parts in zip(*results, strict=True)]


def within_lengths(
    layer: Callable[[Value, Weights, Initial, str], list[Value]],
    x: Value,
    weights: Weights,
    initial: Initial,
    direction: str,
    lengths: Value,
) -> list[Value]:
    """What `unroll` gives with `lengths`, from a `gru` or `lstm` that runs over all steps.

    Each direction runs forward, the backward one on sequences reversed within their lengths.
    The final hidden state is read from the sequence.
    """
    lengths = ops.cast(lengths, "int32")
    steps = ops.along(ops.arange(x.shape[0], "int32"), 0, 3)
    is_live = steps < ops.along(lengths, 1, 3)
    last_steps = ops.unsqueeze(ops.max(lengths - 1, 0), 1)

    def in_order(y: Value, way: str) -> Value:
        if way == "forward":
            return y
        return ops.move_axis(reverse_within(ops.move_axis(y, 0, 1), lengths), 0, 1)

    results = []
    for index, way in enumerate(directions(direction)):
        own = Weights._make(y and ops.narrow(y, 0, index, 1) for y in weights)
        states = [y and ops.narrow(y, 0, index, 1) for y in initial]
        inputs = ops.where(is_live, in_order(x, way), 0)
        if len(initial) == 2:
            inputs, own = _with_cell_held(inputs, own, is_live)
        _, *cell, sequence = layer(inputs, own, states, "forward")
        sequence = ops.where(is_live, ops.squeeze(sequence, 1), 0)
        hidden = ops.squeeze(take_in_each(ops.move_axis(sequence, 0, 1), last_steps, 1), 1)
        results.append([hidden, *(ops.squeeze(y, 0) for y in cell), in_order(sequence, way)])
    return [ops.stack(parts, -3) for parts in zip(*results, strict=True)]


def _with_cell_held(x: Value, weights: Weights, is_live: Value) -> tuple[Value, Weights]:
    """One more input feature, which past the end shuts the input gate and opens the forget gate."""
    size = int(weights.recurrent.shape[2])
    by_gate = {"i": -SATURATED, "o": 0, "f": SATURATED, "g": 0}
    column = [[[push] for push in by_gate.values() for _ in range(size)]]
    extended = ops.concat([weights.input, ops.constant(column, x.dtype)], 2)
    return ops.concat([x, ops.cast(~is_live, x.dtype)], 2), weights._replace(input=extended)


def decompose(
    name: str, operands: Sequence[Value | None], options: Mapping[str, Any]
) -> list[Value]:
    """The results of WebNN's `gru`, `gruCell`, `lstm` or `lstmCell`, built without it."""
    operator = OPERATORS[f"webnn.{name}"]
    given: dict[str, Any] = dict(zip(operator.operands, operands, strict=False))
    given |= {**operator.defaults, **options}
    is_gru = name.startswith("gru")
    names = given["activations"] or ["sigmoid", "tanh", "tanh"][: 2 if is_gru else 3]
    activations = [getattr(ops, x) for x in names]
    parameters = "weight", "recurrentWeight", "bias", "recurrentBias", "peepholeWeight"
    weights = Weights._make(map(given.get, parameters))

    def step_for(own: Weights, _: int) -> Step:
        if is_gru:
            return gru_step(own, activations, given["resetAfter"], given["layout"])
        return lstm_step(own, activations, given["layout"])

    states = [given.get(x) for x in operator.operands if x.endswith("State")]
    if name.endswith("Cell"):
        projected = _affine(weights.input, weights.bias)(given["input"])
        return list(step_for(weights, 0)(projected, [x for x in states if x]))
    results = unroll(given["input"], weights, states, given["direction"], step_for)
    return results if given["returnSequence"] else results[:-1]
