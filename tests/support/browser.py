"""The one Chromium that the tests and benchmarks of a process share."""

import atexit
import os
from contextlib import contextmanager
from functools import cache

import pytest

from webnn_graph.runtime.browser import VARIABLE, Browser, BrowserError, encode

__all__ = [
    "VARIABLE",
    "BrowserError",
    "browser_without_webnn",
    "encode",
    "needs_browser",
    "run_in_browser",
    "shared_browser",
    "steady_clock",
]

WEBNN_OFF = ("--disable-features=WebMachineLearningNeuralNetwork",)
EMULATED_GPU = "--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"
STEADY_CLOCK = """(runTime) => {
    const { build } = MLGraphBuilder.prototype, { dispatch } = MLContext.prototype;
    let clock = 0;
    const taking = (time, call) => function (...args) {
        clock += time;
        return call.apply(this, args);
    };
    MLGraphBuilder.prototype.build = taking(1000, build);
    MLContext.prototype.dispatch = taking(runTime, dispatch);
    performance.now = () => clock;
    globalThis.restoreClock = () => {
        MLGraphBuilder.prototype.build = build;
        MLContext.prototype.dispatch = dispatch;
        delete performance.now;
    };
}"""

needs_browser = pytest.mark.skipif(
    not os.environ.get(VARIABLE), reason=f"set {VARIABLE} to a Chromium whose WebNN works"
)


@cache
def shared_browser():
    browser = Browser()
    atexit.register(browser.close)
    return browser


@cache
def browser_without_webnn():
    """Its only GPU is an emulated one, which a module passes over."""
    browser = Browser(flags=[*WEBNN_OFF, *EMULATED_GPU])
    atexit.register(browser.close)
    return browser


def run_in_browser(module, inputs, **options):
    """The outputs of an emitted module, as `webnn_graph.run` gives those of a graph."""
    return shared_browser().run(module, inputs, **options)


@contextmanager
def steady_clock(run_time=20):
    """In the shared page, a build takes 1000 ms and a run `run_time`, however busy the machine.

    A module times both to choose its graphs, so a test that counts them needs this.
    """
    shared_browser().evaluate(STEADY_CLOCK, run_time)
    try:
        yield
    finally:
        shared_browser().evaluate("() => globalThis.restoreClock?.()")
