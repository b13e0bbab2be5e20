"""Recurrent layers and their cells."""

from functools import partial
from typing import Any

import numpy as np

from webnn_graph.emitters.onnx.translation import Site, translates
from webnn_graph.emitters.onnx.writer import Term
from webnn_graph.ir.decompositions.recurrence import decompose
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.sizes import maximum

GATE_ORDERS = {"GRU": "zrn", "LSTM": "iofg"}
DIRECTIONS = {"forward": "forward", "backward": "reverse", "both": "bidirectional"}


def _spelled_out(name: str, site: Site, *operands: Term | None, **options: Any) -> list[Term]:
    return site.inline(lambda *values: decompose(name, values, options), operands)


def _layer(name: str, site: Site, *operands: Term | None, **options: Any) -> list[Term]:
    given = {k: x for k, x in zip(OPERATORS[f"webnn.{name}"].operands, operands, strict=False) if x}
    if "peepholeWeight" in given:  # ONNX's output gate peeps at another state than WebNN's
        return _spelled_out(name, site, *operands, **options)
    op_type, size, x = name.upper(), options["hiddenSize"], given["input"]
    directions, rows, _ = given["weight"].shape
    gates = [options["layout"].index(gate) for gate in GATE_ORDERS[op_type]]
    order = np.arange(int(rows)).reshape(-1, size)[gates].ravel()

    def parameter(key: str) -> Term:
        if key not in given:
            return site.full((directions, rows), 0, x.dtype)
        if gates == sorted(gates):
            return given[key]
        return site.op("Gather", given[key], site.writer.literal(order), axis=1)

    # ONNX Runtime aborts on an empty batch, so that one gets an entry, which is cut off again.
    batch = x.shape[1]
    filler = maximum(1 - batch, 0)

    def filled(term: Term | None) -> Term | None:
        if term is None or filler == 0:
            return term
        return site.op("Pad", term, site.vector(0, 0, 0, 0, filler, 0))

    states = ["initialHiddenState", "initialCellState"][: 1 if op_type == "GRU" else 2]
    sequence, *final = site.writer.results(
        op_type,
        1 + len(states),
        filled(x),
        parameter("weight"),
        parameter("recurrentWeight"),
        site.op("Concat", parameter("bias"), parameter("recurrentBias"), axis=1),
        None,
        *(filled(given.get(key)) for key in states),
        hidden_size=size,
        direction=DIRECTIONS[options["direction"]],
        activations=[x.title() for x in options["activations"] or ()] * int(directions) or None,
        linear_before_reset=int(options["resetAfter"]) if op_type == "GRU" else None,
    )
    results = [*final, sequence] if options["returnSequence"] else final
    if filler == 0:
        return results
    return [site.op("Slice", y, *map(site.vector, (0, batch, -2))) for y in results]


for _name in "gru", "lstm":
    translates(_name)(partial(_layer, _name))
    translates(f"{_name}Cell")(partial(_spelled_out, f"{_name}Cell"))
