"""Whole models for speech and detection, checked and timed beside ONNX Runtime Web's wasm."""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

import webnn_graph
from benchmarks.browser import install_peer
from benchmarks.common import header, row
from support import browser

PAGE = Path(__file__).with_suffix(".js")
WHISPER_FILES = "encoder_model.onnx", "decoder_model_merged.onnx"
PROMPT, END = [50258, 50259, 50359, 50363], 50257  # to transcribe English without timestamps
CACHES = {
    f"past_key_values.{layer}.{part}.{kind}": [1, 6, 0, 64]
    for layer in range(4)
    for part in ("decoder", "encoder")
    for kind in ("key", "value")
}
TRANSCRIBE = {"work": "transcribe", "prompt": PROMPT, "end": END, "caches": CACHES}
KOKORO_PHASES = "/decoder/decoder/generator/Where_1_output_0"
BOX_PIXELS, SCORE_ERROR = 0.01, 1e-4  # within which two detections are the same

Arrays = dict[str, Any]
Check = Callable[[Path, list[Arrays], list[Arrays]], str]  # the folder, our results, the peer's


def main(corpus: Path, names: list[str]) -> None:
    folders = [corpus / name for name in CHECKS if name in names]
    if not folders or browser.VARIABLE not in os.environ:
        print(f"Left out: it needs {browser.VARIABLE}, and a corpus from make_whole.py.")
        return
    times = "Stay, s", "Peer", "Ratio", "Last input again, s", "Peer", "Ratio"
    header("Model", "Inputs", *times, "Builds", "Against ONNX Runtime")
    with tempfile.TemporaryDirectory() as scratch:
        peer = install_peer(Path(scratch))
        for folder in folders:
            compare(folder, peer, Path(scratch))


def compare(folder: Path, peer: Path, scratch: Path) -> None:
    is_whisper = folder.name == "whisper-tiny"
    models = [folder / x for x in (WHISPER_FILES if is_whisper else ["model.onnx"])]
    modules = [scratch / f"{model.stem}.js" for model in models]
    for model, module in zip(models, modules, strict=True):
        webnn_graph.convert(model, module, dynamic=True, optimize=True)
    request = (TRANSCRIBE if is_whisper else {"work": "run"}) | {"cases": listed(folder)}
    ours = visit("module", modules, models, request)
    theirs = visit("peer", [peer] * len(models), models, request)
    cells = []
    for key in "stay", "again":
        cells += [f"{ours[key]:.2f}", f"{theirs[key]:.2f}", f"{theirs[key] / ours[key]:.2f}x"]
    verdict = CHECKS[folder.name](folder, ours["results"], theirs["results"])
    row(folder.name, len(ours["results"]), *cells, ours["builds"], verdict)


def inputs_of(folder: Path) -> list[Arrays]:
    return [dict(np.load(folder / x)) for x in json.loads((folder / "cases.json").read_text())]


def listed(folder: Path) -> list[dict[str, Any]]:
    return [
        {
            name: {"dataType": x.dtype.name, "shape": x.shape, "values": x.ravel().tolist()}
            for name, x in inputs.items()
        }
        for inputs in inputs_of(folder)
    ]


def visit(kind: str, scripts: list[Path], models: list[Path], request: dict[str, Any]) -> Any:
    """One stay in a fresh browser."""
    chromium = browser.shared_browser()
    chromium.restart()
    urls = {path: chromium.url(path) for path in (*scripts, *models)}
    files = [{"script": urls[x], "model": urls[y]} for x, y in zip(scripts, models, strict=True)]
    stay = json.loads(chromium.call(PAGE, request | {"kind": kind, "files": files}, 900))
    chromium.restart()
    stay["results"] = [
        {name: np.reshape(values, shape) for name, (shape, values) in outputs.items()}
        for outputs in stay["results"]
    ]
    return stay


def native(folder: Path, is_optimized: bool = True) -> list[Arrays]:
    """What ONNX Runtime gives outside the browser."""
    return run_natively(folder / "model.onnx", inputs_of(folder), is_optimized)


def run_natively(model: Path | bytes, runs: list[Arrays], is_optimized: bool) -> list[Arrays]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    if not is_optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
    names = [x.name for x in session.get_outputs()]
    return [dict(zip(names, session.run(names, x), strict=True)) for x in runs]


def distance(found: list[Arrays], wanted: list[Arrays], view: Any = np.ravel) -> float:
    """The norm of all differences in audio over that of the audio; infinite if a length differs."""
    a, b = ([x for outputs in side for x in outputs.values()] for side in (found, wanted))
    if [x.shape for x in a] != [x.shape for x in b]:
        return np.inf
    a, b = (np.concatenate([view(x) for x in side]) for side in (a, b))
    return float(np.linalg.norm(np.subtract(a, b)) / np.linalg.norm(b))


def spectrogram(audio: Any) -> Any:
    frames = np.lib.stride_tricks.sliding_window_view(audio.ravel(), 1024)[::256]
    return abs(np.fft.rfft(frames * np.hanning(1024)))


def check_samples(folder: Path, ours: list[Arrays], _: list[Arrays]) -> str:
    return f"Samples differ by {distance(ours, native(folder)):.0e}"


def check_closeness(folder: Path, ours: list[Arrays], theirs: list[Arrays]) -> str:
    """Kokoro magnifies rounding errors, so ONNX Runtime's own runs give the measure."""
    plain, optimized = native(folder, is_optimized=False), native(folder)

    def distances(view: Any) -> str:
        a, b, c = (distance(x, plain, view) for x in (ours, optimized, theirs))
        return f"{a:.3f} (its optimized run {b:.3f}, the peer {c:.3f})"

    return (
        f"Samples differ by {distances(np.ravel)}, spectra by {distances(spectrogram)}. "
        f"Given its phases, samples differ by {distance_given_phases(folder):.4f}"
    )


def distance_given_phases(folder: Path) -> float:
    """For the first input, with ONNX Runtime's values where Kokoro takes the angle of an STFT.

    Many terms are so faint that rounding decides their angles.
    """
    model, inputs = onnx.load(folder / "model.onnx"), inputs_of(folder)[0]
    model.graph.output.add(name=KOKORO_PHASES)
    (wanted,) = run_natively(model.SerializeToString(), [inputs], is_optimized=False)
    phases = wanted.pop(model.graph.output.pop().name)
    model.graph.node.remove(next(x for x in model.graph.node if KOKORO_PHASES in x.output))
    port = onnx.helper.make_tensor_value_info(KOKORO_PHASES, onnx.TensorProto.FLOAT, phases.shape)
    model.graph.input.append(port)
    with tempfile.TemporaryDirectory() as scratch:
        module = Path(scratch, "model.js")
        webnn_graph.convert(model, module, dynamic=True, optimize=True)
        found = browser.run_in_browser(module, inputs | {KOKORO_PHASES: phases})
    return distance([found], [wanted])


def check_tokens(_: Path, ours: list[Arrays], theirs: list[Arrays]) -> str:
    a, b = ([x["tokens"].tolist() for x in side] for side in (ours, theirs))
    return f"The same {sum(map(len, a))} tokens" if a == b else "OTHER TOKENS"


def check_boxes(folder: Path, ours: list[Arrays], _: list[Arrays]) -> str:
    """In any order, since scores may tie within rounding."""
    wanted, same = native(folder), 0
    for a, b in zip(ours, wanted, strict=True):
        gaps = {name: abs(a[name][:, None] - b[name]) for name in b}
        is_near = (gaps["boxes"] < BOX_PIXELS).all(2) & (gaps["scores"] < SCORE_ERROR)
        same += (is_near & (gaps["labels"] == 0)).any(0).sum()
    found, total = (sum(len(x["boxes"]) for x in side) for side in (ours, wanted))
    return f"{same} of its {total} boxes, and {found - same} others"


CHECKS: dict[str, Check] = {
    "piper": check_samples,
    "whisper-tiny": check_tokens,
    "kokoro": check_closeness,
    "ssdlite": check_boxes,
    "faster-rcnn": check_boxes,
}
