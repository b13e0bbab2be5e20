"""Takes small WebNN graphs through legalization and the JavaScript emitter into the browser."""

import numpy as np

import webnn_graph
from support.browser import shared_browser
from support.graphs import graph_of
from support.models import assert_close
from webnn_graph.emitters.base import Output
from webnn_graph.emitters.javascript import emit_module
from webnn_graph.emitters.staging import Staging
from webnn_graph.passes.base import Context
from webnn_graph.passes.legalize import Legalize
from webnn_graph.pipelines.targets import load_target

CHROMIUM = load_target("chromium")


def write_module(graph, folder, target=CHROMIUM):
    """Legalizes `graph` in place."""
    Legalize().run(graph, Context(target=target))
    path = folder / "model.js"
    weights, manifest = folder / "model.weights", folder / "model.manifest.json"
    with Staging() as files:
        emit_module(graph, Output(path, weights, manifest, False, target, files))
    return path


def assert_runs(build, arrays, folder, target=CHROMIUM, backend="onnxruntime", **options):
    """The browser gives what `backend` gives before legalization. Returns the legal graph."""
    inputs = {f"x{i}": np.asarray(x) for i, x in enumerate(arrays)}
    graph = graph_of(build, **{name: (x.dtype.name, x.shape) for name, x in inputs.items()})
    expected = webnn_graph.run(graph, inputs, backend)
    actual = shared_browser().run(write_module(graph, folder, target), inputs, **options)
    is_half = any(x.dtype == np.float16 for x in expected.values())
    assert_close(actual, expected, 4e-3 if is_half else 1e-4)
    return graph
