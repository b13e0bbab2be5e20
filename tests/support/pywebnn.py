"""Runs written graphs in pywebnn, which lives in a Python of its own."""

import atexit
import os
import pickle
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from webnn_graph.frontends.webnn import read_graph
from webnn_graph.ir.formats.naming import FileNames
from webnn_graph.ir.sizes import Expr, evaluate

VARIABLE = "WEBNN_GRAPH_PYWEBNN_PYTHON"
needs_pywebnn = pytest.mark.skipif(
    not os.environ.get(VARIABLE), reason=f"{VARIABLE} does not name a Python that has pywebnn"
)


class PywebnnError(Exception):
    """pywebnn refused the graph, or died."""


@cache
def _worker():
    # -I keeps this folder, whose names could hide the library's, off the path.
    command = [os.environ[VARIABLE], "-I", Path(__file__).with_name("pywebnn_worker.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    worker = subprocess.Popen(command, **pipes, stderr=subprocess.DEVNULL)  # it logs every load
    atexit.register(worker.communicate)
    return worker


def compute(path, inputs):
    """pywebnn's own answer: under the names in the file, and all in float64."""
    worker = _worker()
    try:
        pickle.dump((str(Path(path).resolve()), inputs), worker.stdin)
        worker.stdin.flush()
        answer = pickle.load(worker.stdout)
    except (EOFError, BrokenPipeError):
        _worker.cache_clear()
        raise PywebnnError(f"the process ended with status {worker.wait()}") from None
    if isinstance(answer, str):
        raise PywebnnError(answer)
    return answer


def run(path, inputs):
    """Like `webnn_graph.run`: the model's names and types. It checks no size."""
    graph = read_graph(Path(path))
    names = FileNames(graph)
    feeds = {names.inputs[x.name]: np.asarray(inputs[x.name], x.dtype) for x in graph.inputs}
    answer = {} if all(x.is_empty for x in graph.outputs.values()) else compute(path, feeds)
    outputs = {}
    for name, value in graph.outputs.items():
        # A file cannot hold an output that is always empty.
        array = _empty(graph, value, inputs) if value.is_empty else answer[names.outputs[name]]
        outputs[name] = np.asarray(array).astype(graph.original_types.get(name, value.dtype))
    return outputs


def _empty(graph, value, inputs):
    axes = (zip(x.shape, np.shape(inputs[x.name]), strict=True) for x in graph.inputs)
    sizes = {size.name: n for pairs in axes for size, n in pairs if isinstance(size, Expr)}
    return np.empty([evaluate(size, sizes) for size in value.shape])
