"""Writes the least part of a model that still shows a wrong value, with the inputs that do."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from webnn_graph.emitters.onnx.model import build_model
from webnn_graph.emitters.onnx.saving import save_model
from webnn_graph.emitters.staging import Staging
from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.sizes import MAX_SIZE, Dimension
from webnn_graph.ir.tensors import ArrayTensor
from webnn_graph.ir.types import TensorType
from webnn_graph.runtime.arrays import write_arrays
from webnn_graph.verification import cutting
from webnn_graph.verification.comparison import problems
from webnn_graph.verification.localizing import Culprit, Search
from webnn_graph.verification.trial import Arrays, Trial

DEPTHS = 1, 2, 4, 8, 16, 32  # a wrong rewrite may need the nodes before the wrong one to match


def write_reproducer(search: Search, culprit: Culprit, path: Path, files: Staging) -> None:
    """The inputs go beside `path`. With no small part that is wrong alone, all before it stays."""
    scratch = search.trial.output.with_name("reproducer.onnx")
    for graph, inputs, expected in _small_parts(search, culprit):
        with Staging() as temporary:
            save_model(build_model(graph), scratch, temporary)
        if _is_wrong(search, scratch, inputs, expected):
            break
    else:
        graph, inputs = _ending_at(search, culprit), search.inputs
        (result,) = graph.end.operands  # ONNX asks for a type, whose sizes may stay open
        (array,) = expected.values()
        sizes = (Dimension(f"{result.name}_dim{i}", MAX_SIZE).size for i in range(array.ndim))
        result.type = TensorType(array.dtype.name, tuple(sizes))
    save_model(build_model(graph), path, files)
    with files.open(inputs_path(path)) as file:
        write_arrays(file, inputs)


def inputs_path(reproducer: Path) -> Path:
    return reproducer.with_suffix(".inputs.npz")


def _ending_at(search: Search, culprit: Culprit) -> Graph:
    graph = search.part(culprit.nodes_before)
    cutting.keep(graph, [graph.outputs[culprit.difference.name]])
    return graph


def _small_parts(search: Search, culprit: Culprit) -> Iterator[tuple[Graph, Arrays, Arrays]]:
    """What a part reads becomes an input if it depends on data, and a constant otherwise."""
    for depth in DEPTHS:
        graph = _ending_at(search, culprit)
        (result,) = graph.end.operands
        data, border = _data_dependent(graph), _border(graph, result, depth)
        graph.set_outputs({str(i): x for i, x in enumerate((result, *border))})
        expected, *arrays = cutting.evaluate_as_read(graph, search.inputs).values()
        for value, array in zip((result, *border), (expected, *arrays), strict=True):
            value.type = TensorType(array.dtype.name, array.shape)
        fed = {}
        for value, array in zip(border, arrays, strict=True):
            if value in data and array.size:
                fed[value] = array
            else:
                value.content = ArrayTensor(array)
        part = graph.extract(border, [result])
        inputs = {x.name: array for x, array in zip(part.inputs, fed.values(), strict=True)}
        yield part, inputs, {result.name: expected}


def _border(graph: Graph, result: Value, depth: int) -> list[Value]:
    """The values that the nodes within `depth` steps of `result` get from the others."""
    outer = {*graph.inputs, *(x for node in graph for x in node.outputs)}
    inside: set[Node] = set()
    border = [result]
    for _ in range(depth):
        added = dict.fromkeys(x.producer for x in border if x.producer)
        inside |= added.keys()
        read = [*border, *(x for node in added for x in node.reads)]
        border = [x for x in dict.fromkeys(read) if x in outer and x.producer not in inside]
    return border


def _data_dependent(graph: Graph) -> set[Value]:
    found = set(graph.inputs)
    for node in graph:
        if node.op not in ("onnx.Shape", "onnx.Size") and found.intersection(node.reads):
            found.update(node.outputs)
    return found


def _is_wrong(search: Search, model: Path, inputs: Arrays, expected: Arrays) -> bool:
    about_sizes = "dims", "dims_file", "max_dims", "input_shapes", "bind_inputs", "outputs"
    unset: dict[str, Any] = dict.fromkeys(about_sizes)
    options = {**search.trial.options, **unset}
    try:
        converted = Trial(model, options, search.trial.output).convert()
    except Error:
        return False
    return bool(problems(converted.compare(inputs, expected, search.tolerance)))
