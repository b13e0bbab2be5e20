"""Writes the least part of a model that still shows a wrong value, with the inputs that do."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import onnx
import onnx_graphsurgeon

from webnn_graph.emitters.onnx.model import build_model
from webnn_graph.emitters.onnx.saving import save_model
from webnn_graph.emitters.staging import Staging
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.sizes import MAX_SIZE, Dimension
from webnn_graph.ir.types import TensorType
from webnn_graph.pipelines.configuration.options import Given
from webnn_graph.runtime.arrays import write_arrays
from webnn_graph.sources import Source, read_model
from webnn_graph.verification.localizing import Culprit, Search
from webnn_graph.verification.oracle import Arrays, Oracle, Original, with_typed_inputs

DEPTHS = 1, 2, 4, 8, 16, 32  # a wrong rewrite may need the nodes before the wrong one to match
ABOUT_THE_WHOLE = "dims", "dims_file", "max_dims", "input_shapes", "bind_inputs"


def write_reproducer(search: Search, culprit: Culprit, path: Path, files: Staging) -> None:
    """The inputs go beside `path`. With no small part that is wrong alone, all before it stays."""
    graph, inputs = culprit.part, search.inputs
    _declare_ports(graph, inputs, search.trial.oracle)
    for part, part_inputs in _small_parts(search, graph):
        if _is_wrong_alone(search, part, part_inputs):
            graph, inputs = part, part_inputs
            _declare_ports(graph, inputs, search.trial.oracle)
            break
    save_model(build_model(graph), path, files)
    with files.open(inputs_path(path)) as file:
        write_arrays(file, {x.name: inputs[x.name] for x in graph.inputs})


def inputs_path(reproducer: Path) -> Path:
    """Where a reproducer's inputs are."""
    return reproducer.with_suffix(".inputs.npz")


def _declare_ports(graph: Graph, inputs: Arrays, oracle: Oracle) -> None:
    """ONNX asks for a type on each input and output. The output's sizes may stay open."""
    (array,) = Original(oracle, graph).run(inputs).values()
    (result,) = graph.end.operands
    sizes = (Dimension(f"{result.name}_dim{i}", MAX_SIZE).size for i in range(array.ndim))
    result.type = result.type or TensorType(array.dtype.name, tuple(sizes))
    with_typed_inputs(graph, inputs)


def _small_parts(search: Search, whole: Graph) -> Iterator[tuple[Graph, Arrays]]:
    """What a part reads becomes an input if it depends on data, and a constant otherwise."""
    oracle = search.trial.oracle
    model = onnx.load(oracle.save(whole))
    graph = read_model(model)  # now with one name for each value, as graphsurgeon has them
    (result,) = graph.end.operands
    data = _data_dependent(graph)
    for depth in DEPTHS:
        border = _border(result, depth)
        exposed = graph.extract(graph.inputs, [result, *border])
        arrays = Original(oracle, exposed).run(search.inputs)
        inputs = {x.name: arrays[x.name] for x in border if x in data and arrays[x.name].size}
        yield read_model(_cut(model, arrays, inputs)), inputs


def _cut(model: onnx.ModelProto, arrays: Arrays, inputs: Arrays) -> onnx_graphsurgeon.Graph:
    """`arrays` holds the output, and all that the part reads from the rest."""
    graph = onnx_graphsurgeon.import_onnx(model)
    tensors = graph.tensors()
    for name, array in arrays.items():
        tensor = tensors[name]
        tensor.to_variable(array.dtype, list(array.shape))
        if tensor is not graph.outputs[0]:
            tensor.inputs.clear()
            if name not in inputs:
                tensor.to_constant(array)
    graph.inputs = [tensors[name] for name in inputs]
    return graph.cleanup()


def _border(result: Value, depth: int) -> list[Value]:
    """The values that the nodes within `depth` steps of `result` get from the others."""
    inside: set[Node] = set()
    border = [result]
    for _ in range(depth):
        added = dict.fromkeys(x.producer for x in border if x.producer)
        inside |= added.keys()
        read = [*border, *(x for node in added for x in node.reads)]
        border = [x for x in dict.fromkeys(read) if not x.is_constant and x.producer not in inside]
    return border


def _data_dependent(graph: Graph) -> set[Value]:
    found = set(graph.inputs)
    for node in graph:
        if node.op not in ("onnx.Shape", "onnx.Size") and found.intersection(node.reads):
            found.update(node.outputs)
    return found


def _is_wrong_alone(search: Search, part: Graph, inputs: Arrays) -> bool:
    """A small part has fixed sizes and inputs of its own, so it goes without the model's."""

    def general(options: Given) -> dict[str, Any]:
        return {key: x for key, x in options.items() if key not in ABOUT_THE_WHOLE}

    options = general(search.trial.options)
    pipeline = options["pipeline"]
    options["pipeline"] = replace(pipeline, settings=general(pipeline.settings))
    trial = replace(search.trial, source=Source(part), options=options)
    return bool(Search(trial, inputs, search.tolerance).differences(part))
