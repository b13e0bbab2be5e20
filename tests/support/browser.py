"""The one Chromium that the tests and benchmarks of a process share."""

import atexit
import os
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
]

WEBNN_OFF = ("--disable-features=WebMachineLearningNeuralNetwork",)
EMULATED_GPU = "--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"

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
