"""Runs padded graphs with NaN, infinities and huge integers in their padding."""

import numpy as np

import webnn_graph
from support import pywebnn
from webnn_graph.runtime import MLGraph
from webnn_graph.runtime.executable import Executable
from webnn_graph.runtime.padding import PaddingExecutable


def run_poisoned(graph, inputs, backend="onnxruntime"):
    """The outputs of a padded graph, or of a graph's padded twin where it has one."""
    return MLGraph(graph.padded or graph, backend, poisons=True).compute(inputs)


class _Pywebnn(Executable):
    def __init__(self, path):
        self.path = path

    def compute(self, inputs, sizes):
        return pywebnn.run(self.path, {name: np.asarray(x) for name, x in inputs.items()})


def run_poisoned_in_pywebnn(path, inputs):
    graph = webnn_graph.load(path)
    if not graph.padding:
        return pywebnn.run(path, inputs)
    built = MLGraph(graph, "numpy")
    built.executable = PaddingExecutable(graph, _Pywebnn(path), poisons=True)
    return built.compute(inputs)
