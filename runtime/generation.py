"""Generates text with a language model, whose caches, masks and positions it looks after."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from threading import Event
from typing import Any

import numpy as np

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Error
from webnn_graph.ir.generation import at_last_position, context_of, language_model
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.positions import CHUNK
from webnn_graph.ir.sizes import Size, evaluate, simplify
from webnn_graph.ir.types import Array, numpy_type
from webnn_graph.runtime.backends.base import DEFAULT_BACKEND
from webnn_graph.runtime.compiled import MLGraph
from webnn_graph.runtime.errors import ContractError


class TextGenerator:
    """Keeps the caches between calls, so that a conversation is read only once."""

    def __init__(self, graph: Graph, backend: str = DEFAULT_BACKEND) -> None:
        if not (model := language_model(graph)):
            raise Error(
                "The graph is no language model with caches. Generating needs tokens as an input, "
                "logits as an output, and outputs that append to inputs of a dynamic length."
            )
        self._context = context_of(graph, model) or math.inf
        if not (graph.padding or graph.is_program):
            graph = graph.clone()
            with Builder(graph.end):
                last = at_last_position(graph.outputs[model.logits])
            graph.set_outputs(graph.outputs | {model.logits: last})
            graph.erase_unused()
        self._model, self._graph = model, MLGraph(graph, backend)
        self._types = graph.true_types()[0]
        bounds = {x.name: x.max for x in self._graph.contract.dimensions}
        self._chunk = min(CHUNK, bounds[model.chunk]) if model.chunk else 1
        self._read: list[int] = []  # the tokens that `_caches` hold
        self._caches: dict[str, Array] = {}

    def generate(
        self,
        tokens: Sequence[int],
        *,
        max_tokens: int | None = None,
        stop_tokens: Collection[int] = (),
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        signal: Event | None = None,
        inputs: Mapping[str, Any] | None = None,
    ) -> Iterator[int]:
        """The tokens that follow `tokens`, up to a stop token or the end of the model's context.

        With no sampling option each is the most likely one. `inputs` are the model's other inputs.
        """
        sample = Sampler(temperature, top_k, top_p, seed)
        text = list(map(int, tokens))
        if not text:
            raise Error("The prompt has no tokens. Give at least one.")
        context = self._context
        if len(text) > context:
            raise Error(f"The prompt has {len(text)} tokens. Give at most {context}.")
        end = min(math.inf if max_tokens is None else len(text) + max_tokens, context + 1)
        prompt_length, done = len(text), 0 if inputs else self._common_length(text[:-1])
        if self._model.states and done < len(self._read):
            done = 0  # a state cannot be taken back
        caches, self._read = self._caches if done else {}, []
        try:
            while len(text) < end and not (signal and signal.is_set()):
                new = text[done : done + self._count(done, len(text))]
                try:
                    outputs = self._graph.compute(self._feed(new, done, caches, inputs or {}))
                except ContractError:
                    if len(text) == prompt_length:
                        raise
                    return  # the context is full
                caches = caches | {x.input: outputs[x.output] for x in self._model.caches}
                caches |= {name: outputs[output] for name, output in self._model.states}
                if not done:
                    caches |= {name: outputs[output] for name, output in self._model.fixed}
                done += len(new)
                if done == len(text):
                    logits = outputs[self._model.logits]
                    if (token := sample(logits.reshape(-1, logits.shape[-1])[-1])) in stop_tokens:
                        return
                    text.append(token)
                    yield token
        finally:
            self._read, self._caches = [] if inputs else text[:done], caches

    def _count(self, done: int, length: int) -> int:
        """How many tokens the next run reads."""
        if self._model.flag and self._model.chunk:
            return 1 if done else length
        return self._chunk

    def _common_length(self, tokens: Sequence[int]) -> int:
        pairs = list(zip(tokens, self._read, strict=False))
        return next((i for i, (a, b) in enumerate(pairs) if a != b), len(pairs))

    def _feed(
        self, new: list[int], past: int, caches: Mapping[str, Array], further: Mapping[str, Any]
    ) -> dict[str, Any]:
        model = self._model
        sizes = {x.name: max(x.min, 1) for x in self._graph.contract.dimensions}  # a batch of one
        for name, data in further.items():
            declared = self._types[name].shape if name in self._types else ()
            pairs = zip(declared, np.shape(data), strict=False)
            sizes |= {size.name: n for size, n in pairs if not isinstance(size, int)}
        sizes |= {model.past: past} | ({model.chunk: len(new)} if model.chunk else {})
        sizes |= {model.total: past + len(new)} if model.total else {}

        def filled(name: str, data: Any) -> Array:
            dtype, shape = self._types[name]
            return np.full([_at(size, sizes) for size in shape], data, numpy_type(dtype))

        feed = {model.tokens: filled(model.tokens, new)}
        feed |= {name: filled(name, range(past, past + len(new))) for name in model.positions}
        feed |= {model.mask: filled(model.mask, 1)} if model.mask else {}
        for name, _, axis in model.caches:
            kept = (*[slice(None)] * axis, slice(past))
            feed[name] = caches[name][kept] if past else filled(name, 0)
        for name, _ in *model.fixed, *model.states:
            feed[name] = caches[name] if past else filled(name, 0)
        feed |= {model.flag: filled(model.flag, past > 0)} if model.flag else {}
        return {**feed, **further}


def _at(size: Size, sizes: Mapping[str, int]) -> int:
    return evaluate(simplify(size), sizes)


class Sampler:
    """Picks a token from logits."""

    def __init__(
        self, temperature: float | None, top_k: int | None, top_p: float | None, seed: int | None
    ) -> None:
        if temperature is None:
            temperature = 0 if top_k is None and top_p is None else 1
        if not temperature >= 0:
            raise Error(f"temperature must be at least 0, but is {temperature}.")
        if top_k is not None and top_k < 1:
            raise Error(f"top_k must be at least 1, but is {top_k}.")
        if top_p is not None and not 0 < top_p <= 1:
            raise Error(f"top_p must be above 0 and at most 1, but is {top_p}.")
        self._temperature, self._top_k, self._top_p = temperature, top_k, top_p
        self._random = np.random.default_rng(seed)

    def __call__(self, logits: Array) -> int:
        if not self._temperature:
            return int(logits.argmax())
        ranked = np.argsort(-logits, kind="stable")[: self._top_k]
        scores = logits[ranked].astype(np.float64)
        totals = np.exp((scores - scores[0]) / self._temperature).cumsum()
        last = np.searchsorted(totals, totals[-1] * (self._top_p or 1))
        return int(ranked[np.searchsorted(totals, self._random.random() * totals[last])])
