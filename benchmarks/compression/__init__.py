"""Compressed modules beside the float one, and beside ONNX Runtime Web's best choice."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import webnn_graph
from benchmarks.browser import install_peer, time_in_fresh_browser
from benchmarks.common import Case, geometric_mean, header, measure, row
from benchmarks.compression.workloads import WORKLOADS, Classifier, Workload
from support import browser
from support.graphs import graph_of
from webnn_graph.ir import ops
from webnn_graph.ir.graph import Value
from webnn_graph.ir.kernels import Grid, rounded

PROVIDERS = {"wasm": "wasm", "peer": "WebNN"}
PEER_QUANTIZER = "import sys, onnxruntime.quantization as q; q.quantize_dynamic(*sys.argv[1:])"


def main(corpus: Path, names: list[str]) -> None:
    logging.disable(logging.WARNING)  # the peer's quantizer has much advice
    with tempfile.TemporaryDirectory() as scratch:
        if "smollm2" in names:
            compressing(corpus / "smollm2" / "model.onnx", Path(scratch))
        if browser.VARIABLE not in os.environ:
            print(f"The rest is left out: {browser.VARIABLE} is not set.")
            return
        bare_kernels(Path(scratch) / "kernels.js")
        modules([WORKLOADS[x](corpus / x) for x in WORKLOADS if x in names], Path(scratch))


def compressing(model: Path, folder: Path) -> None:
    header("SmolLM2 through", "Seconds", "Ratio", "Memory, MB")
    peer = measure("python", "-c", PEER_QUANTIZER, model, folder / "peer.onnx")
    assert peer
    row("`quantize_dynamic`", f"{peer.seconds:.1f}", "", f"{peer.megabytes:.0f}")
    for dtype in "float16", "int8", "int4":
        flags = "--experimental-dynamic-inputs", "--compress", dtype
        files = "--input", model, "--output", folder / "stored.webnn"
        cost = measure("webnn-graph", "convert-onnx", *files, *flags, runs=2)
        assert cost
        ratio = f"{peer.seconds / cost.seconds:.1f}x"
        row(f"`--compress {dtype}`", f"{cost.seconds:.1f}", ratio, f"{cost.megabytes:.0f}")
    print()


def bare_kernels(module: Path) -> None:
    """Products alone, with fixed scales: no model can gain more than this on this processor."""
    header("60 products of 768 x 768", "float32, ms", "int8, ms", "Ratio")
    for rows in 64, 1:
        times = []
        for build in _float_stack, _integer_stack:
            webnn_graph.convert(graph_of(build, x=("float32", [rows, 768])), module)
            case = Case(module, {}, {"x": np.ones((rows, 768), np.float32)}, {})
            times.append(time_in_fresh_browser("module", module, case).each)
        row(f"rows: {rows}", *(f"{x:.1f}" for x in times), f"{times[0] / times[1]:.2f}x")
    print()


def _stack_codes() -> Iterator[Any]:
    random = np.random.default_rng(0)
    return (random.integers(-127, 128, (768, 768), np.int8) for _ in range(60))


def _float_stack(x: Value) -> Value:
    for codes in _stack_codes():
        x = ops.gemm(x, ops.constant(codes / 2000, "float32"), bTranspose=True)
    return x


def _integer_stack(x: Value) -> Value:
    scale, zero = ops.constant([[1 / 2000]], "float32"), ops.constant([[0]], "int8")
    x = rounded(x, Grid(0.03125, 0))
    for codes in _stack_codes():
        weights = ops.dequantizeLinear(ops.constant(codes), scale, zero)
        x = rounded(ops.gemm(x, weights, bTranspose=True), Grid(0.03125, 0))
    return x


def modules(workloads: list[Workload], folder: Path) -> None:
    peer, module, quantized = install_peer(folder), folder / "model.js", folder / "peer/model.onnx"
    quantized.parent.mkdir()
    titles = "Bytes, of float32", "Accuracy", "ms", "Speed, of float32", "Of the peer's best"
    header("Model", "Conversion", *titles)
    ratios = []
    for work in workloads:
        name = work.folder.name
        work.quantize_for_peer(quantized)
        best, choice, bytes_of_choice = min(_peer_times(work, peer, quantized))
        plain: tuple[int, list[Any], float] | None = None
        for title, model, options in _conversions(work, quantized):
            webnn_graph.convert(model, module, dynamic=True, optimize=True, **options)
            size = module.with_suffix(".weights").stat().st_size
            results = browser.shared_browser().run_each(module, work.evaluation, cache=False)
            outputs = [next(iter(x.values())) for x in results]
            time = work.milliseconds("module", module, model)
            plain = plain or (size, outputs, time)
            speeds = f"{time:.1f}", f"{plain[2] / time:.2f}x", f"{best / time:.2f}x"
            row(name, title, f"{size / plain[0]:.3f}", work.accuracy(outputs, plain[1]), *speeds)
            ratios += [best / time] * ("calibration" in options)
        assert plain
        speeds = f"{best:.1f}", f"{plain[2] / best:.2f}x", ""
        row(name, f"the peer's best: {choice}", f"{bytes_of_choice / plain[0]:.3f}", "", *speeds)
    if ratios:
        row("geometric mean", "calibrated", *[""] * 4, f"{geometric_mean(ratios):.2f}x")


def _conversions(work: Workload, quantized: Path) -> Iterator[tuple[str, Path, dict[str, Any]]]:
    yield "float32", work.model, {}
    for dtype in ("float16", "int8", "int4") if work.folder.name == "minilm" else ():
        yield dtype, work.model, {"compress": dtype}
    yield "calibrated", work.model, {"compress": "int8", "calibration": work.calibration}
    if isinstance(work, Classifier):
        yield "arrives as QDQ", quantized, {}


def _peer_times(work: Workload, peer: Path, quantized: Path) -> Iterator[tuple[float, str, int]]:
    for kind in work.peers:
        for dtype, model in ("float32", work.model), ("int8", quantized):
            with suppress(browser.BrowserError):  # a choice that fails is no choice
                time = work.milliseconds(kind, peer, model)
                yield time, f"{PROVIDERS[kind]}, {dtype}", model.stat().st_size
