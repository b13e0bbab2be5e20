"""What a visitor waits for, and how fast the fallback runs, beside ONNX Runtime Web."""

import gzip
import json
import os
import statistics
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any

import webnn_graph
from benchmarks.common import Case, cases_of, geometric_mean, header, row
from support.browser import VARIABLE, WEBNN_OFF, encode
from support.visitors import RUNTIME
from webnn_graph.runtime.browser import WEBNN_ON, LocalServer, driver

BITS_PER_SECOND = 50e6
PACKET = 1 << 16
COMPRESSED = (".js", ".mjs", ".json", ".wasm")
TIMER = Path(__file__).with_name("shipping_timer.js")
# The model, its compression, and the model that the peer gets for a download of that size.
VISITS = [("minilm", None, "minilm"), ("minilm", "int8", "minilm-int8")]


class Host(LocalServer):
    """A static host behind one slow link. It compresses code, and lets browsers cache all."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.rate, self.sent = folder, BITS_PER_SECOND, 0
        self._free_at, self._lock = 0.0, threading.Lock()
        super().__init__(partial(_Handler, directory=folder))

    def wait_to_send(self, count: int) -> None:
        with self._lock:
            self.sent += count
            # A link that was idle starts now; one that is busy makes up for late wake-ups.
            self._free_at = max(self._free_at, time.monotonic() - 0.05) + 8 * count / self.rate
            delay = self._free_at - time.monotonic()
        if delay > 0:
            time.sleep(delay)


class _Handler(SimpleHTTPRequestHandler):
    server: Host

    def translate_path(self, path: str) -> str:
        return super().translate_path(path) + ".gz" * path.endswith(COMPRESSED)

    def guess_type(self, path: Any) -> str:
        return super().guess_type(path.removesuffix(".gz"))

    def end_headers(self) -> None:
        if self.path.endswith(COMPRESSED):
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Cache-Control", "max-age=3600")
        self.send_header("Cross-Origin-Opener-Policy", "same-origin")  # both, for threads
        self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        super().end_headers()

    def copyfile(self, source: Any, outputfile: Any) -> None:
        while packet := source.read(PACKET):
            self.server.wait_to_send(len(packet))
            outputfile.write(packet)

    def log_message(self, *_: Any) -> None:
        pass


def main(corpus: Path, names: list[str]) -> None:
    if VARIABLE not in os.environ or not RUNTIME.exists():
        print(f"Left out: set {VARIABLE}, and run `npm install`.")
        return
    with tempfile.TemporaryDirectory() as folder, Host(Path(folder)) as host:
        (host.folder / "index.html").touch()
        (host.folder / "corpus").symlink_to(corpus)
        runtime = RUNTIME, *RUNTIME.parent.glob("ort-wasm-simd-threaded.[mw]*")
        for file in TIMER, TIMER.with_name("tensors.js"), *runtime:
            publish(file, host.folder)
        visits = [x for x in VISITS if {x[0], x[2]} <= {*names}]
        print_visits(host, visits)
        print()
        host.rate = float("inf")
        print_speeds(host, [(x, None) for x in names] + [x[:2] for x in visits if x[1]])


def print_visits(host: Host, models: list[tuple[str, str | None, str]]) -> None:
    header("Model", "Runs on", "Download, MB", "First visit, s", "Second, MB", "Second visit, s")
    for name, compress, peers in models:
        request = request_for(host, name, compress)
        for model, runner, changes in [
            (label(name, compress), "the module, on WebNN", {}),
            (label(name, compress), "the module, on its fallback", {"webnn": False}),
            (peers, "ONNX Runtime Web", {"peer": f"/corpus/{peers}/model.onnx", "module": None}),
        ]:
            cells = []
            with tempfile.TemporaryDirectory() as profile:
                for _ in range(2):
                    host.sent = 0
                    seconds = visit(host, profile, "firstResult", request | changes) / 1000
                    cells += f"{host.sent / 1e6:.1f}", f"{seconds:.2f}"
            row(model, runner, *cells)


def print_speeds(host: Host, models: list[tuple[str, str | None]]) -> None:
    header("Model", "Fallback, ms", "ONNX Runtime Web, ms", "Ratio", "Difference")
    ratios = []
    for name, compress in models:
        request, results = request_for(host, name, compress) | {"webnn": False}, []
        for order in (0, 1), (1, 0):  # a session's place in memory moves its time by up to 3%
            with tempfile.TemporaryDirectory() as profile:
                results.append(visit(host, profile, "speeds", request | {"order": order}))
        ours, theirs, difference = map(statistics.mean, zip(*results, strict=True))
        ratios.append(theirs / ours)
        cells = f"{ours:.1f}", f"{theirs:.1f}", f"{ratios[-1]:.2f}x", f"{difference:.0e}"
        row(label(name, compress), *cells)
    row("geometric mean", "", "", f"{geometric_mean(ratios):.2f}x", "")


def label(name: str, compress: str | None) -> str:
    return f"{name}, `--compress {compress}`" if compress else name


def publish(file: Path, folder: Path) -> None:
    (folder / f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), 6))


def request_for(host: Host, name: str, compress: str | None) -> dict[str, Any]:
    """Puts the model's module on the host. It is to run on the last of the model's cases."""
    case: Case = cases_of(host.folder / "corpus" / name)[-1]
    module = host.folder / "site" / "model.js"
    options = {"dynamic": True, "optimize": True, "fallback": True, "compress": compress}
    webnn_graph.convert(case.model, module, **options)
    for file in module, module.with_suffix(".manifest.json"):
        publish(file, module.parent)
    return {
        "webnn": True,
        "module": "/site/model.js",
        "peer": f"/corpus/{name}/model.onnx",
        "runtime": f"/{RUNTIME.name}",
        "inputs": {name: encode(x) for name, x in case.inputs.items()},
    }


def visit(host: Host, profile: str, function: str, request: dict[str, Any]) -> Any:
    """Starts a browser on a profile, whose caches are on disk as a visitor's are."""
    flags = WEBNN_ON if request["webnn"] else WEBNN_OFF
    with driver().chromium.launch_persistent_context(
        profile, executable_path=os.environ[VARIABLE], args=flags
    ) as context:
        page = context.new_page()
        page.goto(host.origin)
        call = f"async (x) => (await import('/{TIMER.name}')).{function}(JSON.parse(x))"
        return page.evaluate(call, json.dumps(request))
