"""Runs emitted modules in a Chromium with WebNN, which a server on localhost feeds."""

from __future__ import annotations

import atexit
import base64
import json
import os
import secrets
import shutil
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np

from webnn_graph.ir.errors import Remedy
from webnn_graph.ir.types import Array
from webnn_graph.runtime.errors import BackendError, BackendUnavailable

if TYPE_CHECKING:
    from playwright import sync_api

VARIABLE = "WEBNN_GRAPH_BROWSER"
COMMANDS = "chromium", "chromium-browser", "google-chrome", "microsoft-edge"
WEBNN_ON = ("--enable-features=WebMachineLearningNeuralNetwork",)
POLL_SECONDS = 0.05  # the longest that closing a server waits
RUNNER = Path(__file__).with_name("browser_runner.js")
CHOOSE_ANOTHER = Remedy("Name a Chromium of version 147 or later with {}.", "browser", "PATH")


class BrowserError(BackendError):
    """What the page threw."""


class _Handler(SimpleHTTPRequestHandler):
    """Serves /KEY/file from the server's folder with that key, and an empty page for the rest."""

    server: _Server

    def send_head(self) -> Any:
        key, _, self.path = self.path[1:].partition("/")
        if key in self.server.folders:
            self.directory = str(self.server.folders[key])
            return super().send_head()
        self.send_response(404 if self.path else 200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        return None

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")
        # Isolation gives pages threads and a fine clock.
        self.send_header("Cross-Origin-Opener-Policy", "same-origin")
        self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        super().end_headers()

    def copyfile(self, source: Any, outputfile: Any) -> None:
        self.connection.sendfile(source)

    def log_message(self, *_: Any) -> None:
        pass


class LocalServer(ThreadingHTTPServer):
    """Serves a free port of localhost from a thread, until it is closed."""

    def __init__(self, handler: Callable[..., BaseHTTPRequestHandler]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.origin = f"http://localhost:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[POLL_SECONDS], daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop serving, and free the port."""
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: Any) -> None:
        """A page that closes in the middle of a download is no error."""


class _Server(LocalServer):
    def __init__(self) -> None:
        self.folders: dict[str, Path] = {}
        super().__init__(_Handler)


class Browser:
    """A headless Chromium: `executable`, or that in WEBNN_GRAPH_BROWSER, or one on the PATH.

    `flags` are for its command line, and by default switch WebNN on.
    """

    def __init__(
        self, executable: str | os.PathLike[str] | None = None, flags: Sequence[str] = WEBNN_ON
    ) -> None:
        self._flags = flags
        named = executable or os.environ.get(VARIABLE)
        found = next(filter(None, map(shutil.which, [named] if named else COMMANDS)), None)
        if not found:
            raise BackendUnavailable(
                f"there is no browser {named or 'on the PATH'}.", CHOOSE_ANOTHER
            )
        self._executable, self._launcher = os.fspath(found), driver().chromium
        self._server = _Server()
        self._browser: sync_api.Browser | None = None
        self._page: sync_api.Page | None = None

    def url(self, path: str | Path, beside: Iterable[Path] = ()) -> str:
        """Where pages find a file, at a new secret address each time.

        Its folder is served, or the nearest one that also holds the files `beside` it.
        """
        path = Path(path).resolve()
        folder = Path(os.path.commonpath([path.parent, *(x.resolve().parent for x in beside)]))
        key = secrets.token_hex()
        self._server.folders[key] = folder
        return f"{self._server.origin}/{key}/{quote(path.relative_to(folder).as_posix())}"

    def open(self, path: str | Path | None = None) -> sync_api.Page:
        """A new Playwright page that shows the file, or nothing."""
        from playwright.sync_api import Error

        try:
            self._browser = self._browser or self._launcher.launch(
                executable_path=self._executable, args=self._flags
            )
        except Error as error:
            cause = f"{self._executable} did not start: {error.message.splitlines()[0]}."
            raise BackendUnavailable(cause, CHOOSE_ANOTHER) from None
        page = self._browser.new_page()
        page.goto(self.url(path) if path else self._server.origin)
        return page

    def require_webnn(self) -> None:
        """Start the browser, and refuse it unless it can make a WebNN context."""
        try:
            self.evaluate("async () => { await navigator.ml.createContext(); }")
        except BrowserError:
            raise BackendUnavailable(f"{self._executable} has no WebNN.", CHOOSE_ANOTHER) from None

    def evaluate(self, function: str, argument: Any = None, timeout_seconds: int = 300) -> Any:
        """The result of a JavaScript function in a page that later calls share."""
        from playwright.sync_api import Error

        self._page = self._page or self.open()
        try:
            return self._page.evaluate(
                f"""argument => new Promise((resolve, reject) => {{
                    setTimeout(reject, {timeout_seconds * 1000}, new Error("timed out"));
                    Promise.resolve(({function})(argument)).then(resolve, reject);
                }})""",
                argument,
            )
        except Error as error:
            if not any(kind in error.message for kind in ("RangeError", "TypeError")):
                self.restart()  # the context may be lost, and the GPU process with it
            raise BrowserError(error.message) from None

    def call(self, script: str | Path, request: Any, timeout_seconds: int = 300) -> Any:
        """The result of a script's default export for a request, which it gets as JSON text."""
        function = "async ([url, request]) => (await import(url)).default(request)"
        return self.evaluate(function, [self.url(script), json.dumps(request)], timeout_seconds)

    def run_each(
        self,
        module: str | Path,
        runs: Sequence[Mapping[str, Any]],
        beside: Iterable[Path] = (),
        **options: Any,
    ) -> list[dict[str, Array]]:
        """Load a module once, with `load`'s options, and run it on each mapping of arrays."""
        encoded = [[[name, encode(x)] for name, x in inputs.items()] for inputs in runs]
        results = json.loads(self.call(RUNNER, [self.url(module, beside), encoded, options]))
        return [{name: _decode(**x) for name, x in outputs} for outputs in results]

    def run(
        self, module: str | Path, inputs: Mapping[str, Any], **options: Any
    ) -> dict[str, Array]:
        """The outputs of an emitted module, as `webnn_graph.run` gives those of a graph."""
        return self.run_each(module, [inputs], **options)[0]

    def restart(self) -> None:
        """Close the browser. The next call starts another."""
        if self._browser:
            self._browser.close()
        self._browser = self._page = None

    def close(self) -> None:
        """Close the browser and the server."""
        self.restart()
        self._server.close()


@cache
def driver() -> sync_api.Playwright:
    """Playwright. A thread can run only one, so all browsers share it."""
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        remedy = Remedy("Install it: pip install 'webnn-graph[browser]'")
        raise BackendUnavailable("driving a browser needs Playwright.", remedy) from None
    playwright = sync_playwright().start()
    atexit.register(playwright.stop)
    return playwright


def encode(data: Any) -> dict[str, Any]:
    """An array as JSON, for a script in the page."""
    array = np.asarray(data)
    return {
        "dataType": "uint8" if array.dtype == bool else array.dtype.name,
        "shape": array.shape,
        "data": base64.b64encode(array.tobytes()).decode(),
    }


def _decode(dataType: str, shape: list[int], data: str) -> Array:
    return np.frombuffer(base64.b64decode(data), dataType).reshape(shape)
