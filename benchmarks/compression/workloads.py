"""For each kind of model: its real inputs, how its accuracy is judged and how it is timed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import visits
from benchmarks.browser import time_in_fresh_browser
from benchmarks.common import Case, cases_of
from benchmarks.compression import data
from webnn_graph.ir.types import Array

Arrays = dict[str, Array]
TOKENS = 64
CLEAR_LEAD = 1  # of the best logit over the next


class Workload(ABC):
    """A model of the corpus, with samples to calibrate on and others to evaluate on."""

    counts: tuple[int, int]  # of the two kinds of sample
    peers = ("wasm", "peer")  # kinds of browser_timer.js

    def __init__(self, folder: Path) -> None:
        self.folder, self.model = folder, folder / "model.onnx"
        self.example = cases_of(folder)[0]
        self.calibration = self.samples("calibration", self.counts[0])
        self.evaluation = self.samples("evaluation", self.counts[1])

    @abstractmethod
    def samples(self, purpose: str, count: int) -> list[Arrays]: ...

    @abstractmethod
    def accuracy(self, actual: list[Array], expected: list[Array]) -> str:
        """Of the model's first output for each evaluation sample, beside the float model's."""

    def quantize_for_peer(self, path: Path) -> None:
        """Write what ONNX Runtime's own quantizer makes of the model."""
        from onnxruntime.quantization import quantize_dynamic

        quantize_dynamic(self.model, path)

    def milliseconds(self, kind: str, script: Path, model: Path) -> float:
        inputs = self.timed_inputs()
        return time_in_fresh_browser(kind, script, Case(model, self.dims(inputs), inputs, {})).each

    def timed_inputs(self) -> Arrays:
        return self.evaluation[0]

    def dims(self, inputs: Arrays) -> dict[str, int]:
        return dict(self.example.dims)


class Encoder(Workload):
    counts = 16, 24

    def samples(self, purpose: str, count: int) -> list[Arrays]:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.padding = None
        encode = tokenizer.compile().encode
        return [self.feed(list(encode(x).ids)[:TOKENS]) for x in data.texts(purpose, count)]

    def feed(self, tokens: list[int]) -> Arrays:
        ids = np.array([tokens], np.int64)
        made = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size)[None],
        }
        return {name: made.get(name, x) for name, x in self.example.inputs.items()}

    def accuracy(self, actual: list[Array], expected: list[Array]) -> str:
        ours, theirs = (
            np.array([x[0].mean(0, float) for x in side]) for side in (actual, expected)
        )
        lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
        return f"cosine {((ours * theirs).sum(1) / lengths).mean():.5f}"

    def timed_inputs(self) -> Arrays:
        return next(x for x in self.evaluation if x["input_ids"].size == TOKENS)

    def dims(self, inputs: Arrays) -> dict[str, int]:
        return {name: 1 if "batch" in name else TOKENS for name in self.example.dims}


class LanguageModel(Encoder):
    counts = 12, 12
    peers = ("wasm",)  # its WebNN provider needs fixed sizes, so it cannot generate

    def accuracy(self, actual: list[Array], expected: list[Array]) -> str:
        ours, theirs = map(self.perplexity, (actual, expected))
        return f"perplexity {ours:.2f}, {ours / theirs - 1:+.1%}"

    def perplexity(self, logits: list[Array]) -> float:
        losses = []
        for scores, inputs in zip(logits, self.evaluation, strict=True):
            shifted = scores[0, :-1] - scores[0, :-1].max(1, keepdims=True)
            chosen = np.take_along_axis(shifted, inputs["input_ids"][0, 1:, None], 1)
            losses += list(np.log(np.exp(shifted).sum(1, float)) - chosen[:, 0])
        return float(np.exp(np.mean(losses)))

    def milliseconds(self, kind: str, script: Path, model: Path) -> float:
        """For each of 40 tokens after a prompt of 32."""
        inputs = self.timed_inputs()
        request = {
            "work": "generate" if kind == "module" else "loop",
            "prompt": inputs["input_ids"][0, :32].tolist(),
            "count": 40,
            "caches": {name: x.shape for name, x in inputs.items() if not x.size},
        }
        side = "module" if kind == "module" else "peer"
        return float(visits.visit(side, script, model.parent, request)["step"])


class Classifier(Workload):
    counts = 10, 60

    def samples(self, purpose: str, count: int) -> list[Arrays]:
        return [{"pixel_values": x} for x in data.images(purpose, count)]

    def accuracy(self, actual: list[Array], expected: list[Array]) -> str:
        ours, theirs = np.concatenate(actual), np.concatenate(expected)
        agrees = ours.argmax(1) == theirs.argmax(1)
        is_clear = np.diff(np.sort(theirs)[:, -2:])[:, 0] >= CLEAR_LEAD
        clear = f"{agrees[is_clear].mean():.0%} of the {is_clear.sum()} clear ones"
        return f"top-1 {agrees.mean():.0%}; {clear}"

    def quantize_for_peer(self, path: Path) -> None:
        from onnxruntime.quantization import quantize_static

        quantize_static(self.model, path, _Reader(iter(self.calibration)), per_channel=True)


class _Reader:
    def __init__(self, samples: Iterator[Arrays]) -> None:
        self.samples = samples

    def get_next(self) -> Mapping[str, Any] | None:
        return next(self.samples, None)


WORKLOADS: dict[str, type[Workload]] = {
    "minilm": Encoder,
    "t5-small-encoder": Encoder,
    "smollm2": LanguageModel,
    "resnet50": Classifier,
}
