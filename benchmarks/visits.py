"""A visitor's whole stay on a page, beside ONNX Runtime Web's wasm provider on all cores."""

import os
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

import webnn_graph
from benchmarks.browser import install_peer
from benchmarks.common import geometric_mean, header, row
from support import browser
from webnn_graph.ir.generation import context_of, language_model

PAGE = Path(__file__).with_suffix(".js")
NEW_TOKENS, PROMPTS = 100, (50, 1000)
PROSE = Path(__file__).parents[1] / "docs" / "architecture.md"

Feed = dict[str, tuple[str, list[int]]]  # what each input holds, and its shape
Visit = dict[str, Any]


def text(length: int) -> Feed:
    kinds = {"input_ids": "tokens", "attention_mask": "ones", "token_type_ids": "zeros"}
    return {name: (kind, [1, length]) for name, kind in kinds.items()}


def audio(samples: int) -> Feed:
    return {"input_values": ("noise", [1, samples])}


def picture(height: int, width: int) -> Feed:
    return {"pixel_values": ("noise", [1, 3, height, width])}


class Stay(NamedTuple):
    """Inputs whose sizes are log-normal, within a range."""

    inputs: int
    median: int
    least: int
    most: int
    feed: Callable[..., Feed]
    max_dims: Mapping[str, int] = {}
    axes: int = 1  # that vary, each by itself
    spread: float = 0.6


MIXED = {
    "minilm": Stay(300, 32, 4, 256, text),
    "t5-small-encoder": Stay(300, 32, 4, 256, text),
    "ocr-recognizer": Stay(300, 240, 48, 960, lambda n: {"x": ("noise", [1, 3, 48, n])}),
    "wav2vec2": Stay(200, 40000, 8000, 128000, audio, {"sequence_length": 128000}),
    "resnet50": Stay(100, 300, 100, 900, picture, axes=2, spread=0.3),
}
LANGUAGE_MODELS = "smollm2", "distilgpt2"


def main(corpus: Path, names: list[str]) -> None:
    if browser.VARIABLE not in os.environ:
        print(f"Left out: {browser.VARIABLE} is not set.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        peer, module = install_peer(Path(scratch)), Path(scratch) / "model.js"
        mixed_sizes([corpus / x for x in MIXED if x in names], peer, module)
        print()
        generation([corpus / x for x in LANGUAGE_MODELS if x in names], peer, module)


def mixed_sizes(folders: list[Path], peer: Path, module: Path) -> None:
    header("Model", "Inputs", "Sizes", "Stay, s", "Peer", "Ratio", "Builds", "Largest error")
    ratios = []
    for folder in folders:
        stay = MIXED[folder.name]
        random = np.random.default_rng(0)
        drawn = random.lognormal(np.log(stay.median), stay.spread, (stay.inputs, stay.axes))
        sizes = list(map(tuple, drawn.clip(stay.least, stay.most).astype(int).tolist()))
        options = {"dynamic": True, "optimize": True, "max_dims": stay.max_dims}
        webnn_graph.convert(folder / "model.onnx", module, **options)
        request = {"work": "mixed", "feeds": [stay.feed(*x) for x in sizes]}
        ours, theirs = (
            visit("module", module, folder, request),
            visit("peer", peer, folder, request),
        )
        error = max(map(relative_error, ours["results"], theirs["results"]))
        ratios.append(theirs["seconds"] / ours["seconds"])
        times = f"{ours['seconds']:.1f}", f"{theirs['seconds']:.1f}", f"{ratios[-1]:.2f}x"
        row(folder.name, stay.inputs, len(set(sizes)), *times, ours["builds"], f"{error:.0e}")
    if ratios:
        row("geometric mean", *[""] * 4, f"{geometric_mean(ratios):.2f}x", "", "")


def relative_error(ours: dict[str, Any], theirs: dict[str, Any]) -> float:
    if ours["shape"] != theirs["shape"]:
        return np.inf
    found, wanted = (np.array(x["samples"], float) for x in (ours, theirs))
    return float(np.nan_to_num(abs(found - wanted), nan=np.inf).max() / abs(wanted).max())


def generation(folders: list[Path], peer: Path, module: Path) -> None:
    from tokenizers import Tokenizer

    titles = "Stay, s", "Ratio", "A token, ms", "Ratio", "Builds", "Memory, GB", "Same tokens"
    header("Model", "Prompt", "Through", *titles)
    for folder in folders:
        graph = webnn_graph.convert(folder / "model.onnx", module, dynamic=True, optimize=True)
        model = language_model(graph)
        assert model
        caches = [x for x in graph.inputs if any(x.name == cache[0] for cache in model.caches)]
        empty = {x.name: [1, x.shape[1], 0, x.shape[3]] for x in caches}
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        tokens = list(tokenizer.encode(PROSE.read_text(encoding="utf-8")).ids)
        context = context_of(graph, model) or max(PROMPTS) + NEW_TOKENS
        for length in (min(x, context - NEW_TOKENS) for x in PROMPTS):
            request = {"prompt": tokens[:length], "count": NEW_TOKENS, "caches": empty}
            theirs = visit("peer", peer, folder, request | {"work": "loop"})
            visits = {"the peer's loop": theirs} | {
                title: visit("module", module, folder, request | {"work": work})
                for title, work in (("`run`", "loop"), ("`generate`", "generate"))
            }
            for title, x in visits.items():
                stay = f"{x['seconds']:.1f}", f"{theirs['seconds'] / x['seconds']:.2f}x"
                step = f"{x['step']:.1f}", f"{theirs['step'] / x['step']:.2f}x"
                same = "yes" if x["results"] == theirs["results"] else "NO"
                memory = f"{x['bytes'] / 1e9:.1f}"
                row(folder.name, length, title, *stay, *step, x.get("builds") or "", memory, same)


def visit(kind: str, script: Path, folder: Path, request: Visit) -> Visit:
    """One stay in a fresh browser, with the peak of all its processes' memory."""
    chromium = browser.shared_browser()
    chromium.restart()
    urls = {"script": chromium.url(script), "model": chromium.url(folder / "model.onnx")}
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.1):
            with suppress(psutil.Error):
                processes = psutil.Process().children(recursive=True)
                peak = max(peak, sum(x.memory_info().rss for x in processes))

    threading.Thread(target=watch, daemon=True).start()
    try:
        result = chromium.call(PAGE, {"kind": kind, **urls, **request}, timeout_seconds=900)
    finally:
        done.set()
    return {**result, "bytes": peak}
