"""RNN, GRU and LSTM: WebNN's layer where it computes the same, else unrolled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions import recurrence
from webnn_graph.ir.decompositions.recurrence import Activation, Initial, Step, Weights
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import is_known, known, rule
from webnn_graph.ir.operator import Operator
from webnn_graph.ir.webnn.checks import check_length, check_rank, check_shape
from webnn_graph.ir.webnn.recurrent import GRU_GATES, LSTM_GATES, state_types

DIRECTIONS = {"forward": "forward", "reverse": "backward", "bidirectional": "both"}
WEBNN_ACTIVATIONS = {"relu", "sigmoid", "tanh"}
SATURATING = ["sigmoid", "tanh", "tanh"]  # the defaults, whose gates can be forced shut
# Each function, with the defaults of the parameters that it takes: alpha, then beta.
ACTIVATIONS: dict[str, tuple[Callable[..., Value], tuple[float, ...]]] = {
    "relu": (lambda x: ops.relu(x), ()),
    "sigmoid": (lambda x: ops.sigmoid(x), ()),
    "tanh": (lambda x: ops.tanh(x), ()),
    "softplus": (lambda x: ops.softplus(x), ()),
    "softsign": (lambda x: ops.softsign(x), ()),
    "elu": (lambda x, a: ops.elu(x, alpha=a), (1.0,)),
    "leakyrelu": (lambda x, a: ops.leakyRelu(x, alpha=a), (0.01,)),
    "thresholdedrelu": (lambda x, a: ops.where(x > a, x, 0), (1.0,)),
    "affine": (lambda x, a, b: x * a + b, (1.0, 0.0)),
    "hardsigmoid": (lambda x, a, b: ops.hardSigmoid(x, alpha=a, beta=b), (0.2, 0.5)),
    "scaledtanh": (lambda x, a, b: ops.tanh(x * b) * a, (1.0, 1.0)),
}


@dataclass
class Layer:
    """The operands and attributes that the three operators share, in WebNN's terms."""

    x: Value
    weights: Weights
    initial: list[Value | None]
    lengths: Value | None
    direction: str
    is_batch_first: bool
    clip: float
    names: list[list[str]]  # of each direction's activations
    activations: list[list[Activation]]

    @property
    def is_plain(self) -> bool:
        """Whether WebNN's layers can compute this."""
        is_special = self.weights.peephole or self.clip != math.inf
        names = self.names[0]
        if self.lengths:  # a fixed number of steps is unrolled, which takes any activation
            is_free = not isinstance(self.x.shape[0], int)
            return is_free and not is_special and all(x == SATURATING[: len(x)] for x in self.names)
        return not is_special and names == self.names[-1] and set(names) <= WEBNN_ACTIVATIONS

    def built_with(self, layer: Operator, **options: Any) -> list[Value]:
        """ONNX's outputs, from WebNN's `gru` or `lstm`."""

        def run(x: Value, weights: Weights, initial: Initial, direction: str) -> list[Value]:
            has_peepholes = "peepholeWeight" in layer.operands
            return layer.results(
                x,
                *(weights if has_peepholes else weights[:-1]),
                *initial,
                steps=x.shape[0],
                hiddenSize=int(weights.recurrent.shape[2]),
                returnSequence=True,
                direction=direction,
                activations=self.names[0],
                **options,
            )

        operands = self.x, self.weights, self.initial, self.direction
        if self.lengths:
            return self._outputs(recurrence.within_lengths(run, *operands, self.lengths))
        return self._outputs(run(*operands))

    def unrolled(self, make_step: Callable[..., Step], **options: Any) -> list[Value]:
        def step_for(weights: Weights, direction: int) -> Step:
            # Clipping is for the gates, not for an LSTM's cell state.
            gates, others = self.activations[direction][:2], self.activations[direction][2:]
            return make_step(weights, [*map(self._clipping, gates), *others], **options)

        operands = self.x, self.weights, self.initial, self.direction
        return self._outputs(recurrence.unroll(*operands, step_for, self.lengths))

    def _clipping(self, activation: Activation) -> Activation:
        if self.clip == math.inf:
            return activation
        return lambda x: activation(ops.clamp(x, minValue=-self.clip, maxValue=self.clip))

    def _outputs(self, results: list[Value]) -> list[Value]:
        *states, sequence = results
        if self.lengths:  # an empty sequence ends in 0, not in its initial state
            states = [ops.where(ops.unsqueeze(self.lengths, 1) > 0, x, 0) for x in states]
        outputs = [sequence, *states]
        return [ops.move_axis(x, -2, 0) for x in outputs] if self.is_batch_first else outputs


def read_layer(
    operands: Sequence[Any],
    gates: int,
    default_activations: list[str],
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float = math.inf,
    direction: str = "forward",
    hidden_size: int | None = None,
    layout: int = 0,
) -> Layer:
    """Checks a layer. `operands` are X, W, R, B, the lengths, the peepholes and the states."""
    x, w, r, b, lengths, peephole, *initial = operands
    check_rank(x, 3)
    check_rank(r, 3, "the recurrent weight")
    require(direction in DIRECTIONS, f"there is no direction {direction!r}")
    if layout:
        x, *initial = (y and ops.move_axis(y, 0, 1) for y in (x, *initial))
    bias, recurrent_bias = ops.split(b, 2, 1) if b else (None, None)
    weights = Weights(w, r, bias, recurrent_bias, peephole)
    state_types(x, weights, initial, gates, hidden_size or int(r.shape[2]), DIRECTIONS[direction])
    check_shape(lengths, [x.shape[1]], "sequence_lens")
    if lengths and is_known(lengths) and (known(lengths) == int(x.shape[0])).all():
        lengths = None
    each = len(default_activations)
    starts = range(0, each * int(w.shape[0]), each)
    names = [name.lower() for name in activations or default_activations * 2][: starts.stop]
    check_length(names, starts.stop, "activations")
    functions = _activations(names, activation_alpha, activation_beta)
    return Layer(
        *(x, weights, initial, lengths, DIRECTIONS[direction], bool(layout), clip),
        names=[names[i : i + each] for i in starts],
        activations=[functions[i : i + each] for i in starts],
    )


def _activations(
    names: Sequence[str], alphas: Sequence[float], betas: Sequence[float]
) -> list[Activation]:
    """Each function that takes an alpha or a beta uses up the next one."""
    supplies = iter(alphas), iter(betas)

    def bound(name: str) -> Activation:
        require(name in ACTIVATIONS, f"there is no activation {name!r}")
        function, defaults = ACTIVATIONS[name]
        parameters = list(map(next, supplies, defaults))
        return lambda x: function(x, *parameters)

    return [bound(name) for name in names]


@rule("RNN")
def rnn(
    x: Value,
    w: Value,
    r: Value,
    b: Value | None = None,
    sequence_lens: Value | None = None,
    initial_h: Value | None = None,
    **shared: Any,
) -> list[Value]:
    layer = read_layer([x, w, r, b, sequence_lens, None, initial_h], 1, ["tanh"], **shared)
    return layer.unrolled(recurrence.rnn_step)


@rule("GRU")
def gru(
    x: Value,
    w: Value,
    r: Value,
    b: Value | None = None,
    sequence_lens: Value | None = None,
    initial_h: Value | None = None,
    *,
    linear_before_reset: int = 0,
    **shared: Any,
) -> list[Value]:
    operands = [x, w, r, b, sequence_lens, None, initial_h]
    layer = read_layer(operands, GRU_GATES, SATURATING[:2], **shared)
    if layer.is_plain:
        return layer.built_with(ops.gru, resetAfter=bool(linear_before_reset))
    return layer.unrolled(recurrence.gru_step, reset_after=bool(linear_before_reset))


@rule("LSTM")
def lstm(
    x: Value,
    w: Value,
    r: Value,
    b: Value | None = None,
    sequence_lens: Value | None = None,
    initial_h: Value | None = None,
    initial_c: Value | None = None,
    p: Value | None = None,
    *,
    input_forget: int = 0,
    **shared: Any,
) -> list[Value]:
    operands = [x, w, r, b, sequence_lens, p, initial_h, initial_c]
    layer = read_layer(operands, LSTM_GATES, SATURATING, **shared)
    if layer.is_plain and not input_forget:
        return layer.built_with(ops.lstm)
    return layer.unrolled(
        recurrence.lstm_step, peeps_at_new_cell=True, couples_gates=bool(input_forget)
    )
