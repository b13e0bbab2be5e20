"""Uses a module as a page does: on WebNN, or on ONNX Runtime Web in a browser without it."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from support.browser import browser_without_webnn, shared_browser

PACKAGES = Path(__file__).parents[2] / "node_modules"
RUNTIME = PACKAGES / "onnxruntime-web/dist/ort.wasm.bundle.min.mjs"
needs_packages = pytest.mark.skipif(not RUNTIME.exists(), reason="run `npm install`")
BROWSERS = {"webnn": shared_browser, "wasm": browser_without_webnn}


@cache
def runtime_url(browser, backend):
    """Always the same, so that a page compiles the runtime once."""
    return browser.url(
        RUNTIME.with_name("ort.webgpu.bundle.min.mjs") if backend == "webgpu" else RUNTIME
    )


def evaluate(backend, module, body, argument=None):
    """Evaluates statements that see the module as `m`, and a `load` that gives it the fallback.

    For "webgpu" the emulated GPU passes for a real one.
    """
    browser = BROWSERS.get(backend, browser_without_webnn)()
    return browser.evaluate(
        f"""async ([url, runtime, argument]) => {{
            const isFallbackAdapter = {{ value: {str(backend != "webgpu").lower()} }};
            Object.defineProperties(GPUAdapterInfo.prototype, {{ isFallbackAdapter }});
            const m = await import(url);
            const fallback = () => import(runtime);
            const load = (options) => m.load({{ fallback, cache: false, ...options }});
            const failure = (work) => work.then(() => "no error", (error) => error.message);
            {body}
        }}""",
        [browser.url(module), runtime_url(browser, backend), argument],
    )


def run_each(backend, module, runs):
    """The outputs for each mapping of arrays, which must come from that back end."""
    body = """const model = await load(), results = [];
        for (const inputs of argument) {
            const outputs = Object.entries(await model.run(inputs));
            results.push(outputs.map(([name, x]) => [name, x.shape, Array.from(x.data, Number)]));
        }
        await model.destroy();
        return [model.backend, results];"""
    listed = [
        {name: {"shape": list(x.shape), "data": x.ravel().tolist()} for name, x in inputs.items()}
        for inputs in runs
    ]
    used, results = evaluate(backend, module, body, listed)
    assert used == backend
    return [{name: np.reshape(data, shape) for name, shape, data in x} for x in results]
