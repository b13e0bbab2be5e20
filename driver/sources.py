"""Reads a model, in whichever form it is given."""

import os
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from webnn_graph.frontends.base import FRONTENDS
from webnn_graph.hub import local_path
from webnn_graph.ir.errors import Error, describe_crash
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.onnx.protobuf.importing import import_model
from webnn_graph.ir.registry import Registry
from webnn_graph.ir.tensors import FileTensor
from webnn_graph.ir.verifier import verify_port_names
from webnn_graph.pipelines.pipeline import Pipeline

T = TypeVar("T")


class Source(NamedTuple):
    """A model that is read once and converted often. Each conversion works on a clone."""

    graph: Graph
    path: Path | None = None  # which names the outputs and the sidecar
    files: frozenset[Path] = frozenset()  # that its weights were read from
    onnx_file: Path | None = None  # which holds just this graph


def open_source(model: Any, pipeline: Pipeline) -> Source:
    """The model as the first pass will see it, that is, after the pipeline's surgery."""
    if isinstance(model, Source):
        return model
    graph = read_model(model)
    path, files = path_of(model), weight_files(graph)
    if pipeline.surgery:
        return Source(import_model(_after_surgery(model, pipeline)), path, files)
    return Source(graph, path, files, path if path and _is_onnx(path) else None)


def read_model(model: Any) -> Graph:
    """A graph of one's own, from a path, printed IR, a `Graph`, or ONNX's or graphsurgeon's."""
    graph = _read(model)
    verify_port_names(graph)  # it may have been built or edited by hand
    return graph


def _read(model: Any) -> Graph:
    if isinstance(model, Source):
        return model.graph.clone()
    if isinstance(model, Graph):
        return model.clone()
    if path := path_of(model):
        return FRONTENDS.get(path.suffix.lower(), FRONTENDS[".onnx"])(path)
    if isinstance(model, str):
        from webnn_graph.frontends.ir_text import parse_ir

        return parse_ir(model)
    return import_model(_as_proto(model))


def path_of(model: Any) -> Path | None:
    """Where a model is from. Text of several lines is printed IR, and no path."""
    if isinstance(model, Source):
        return model.path
    is_path = isinstance(model, os.PathLike) or (isinstance(model, str) and "\n" not in model)
    return local_path(Path(model)) if is_path else None


def weight_files(graph: Graph) -> frozenset[Path]:
    """The files that a graph's weights still lie in."""
    return frozenset(x.path for x in graph.tensors() if isinstance(x, FileTensor))


def by_suffix(registry: Registry[T], path: Path) -> T:
    """The frontend or the emitter for a file."""
    try:
        return registry.named(path.suffix.lower())
    except Error as error:
        if path.is_dir():
            raise Error(f"{path} is a folder. Name a file.") from None
        error.add_context(path)
        raise


def _is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx" or path.suffix.lower() not in FRONTENDS


def _as_proto(model: Any) -> Any:
    if type(model).__module__.startswith("onnx_graphsurgeon"):
        import onnx_graphsurgeon

        return onnx_graphsurgeon.export_onnx(model, do_type_check=False)
    if type(model).__name__ != "ModelProto":
        raise Error(
            "The model must be a path, printed IR, a Graph, an onnx.ModelProto or an "
            f"onnx_graphsurgeon.Graph, but is a {type(model).__name__}."
        )
    return model


def _after_surgery(model: Any, pipeline: Pipeline) -> Any:
    import onnx
    import onnx_graphsurgeon

    path = path_of(model)
    if path and _is_onnx(path):
        proto = onnx.load(path, format="protobuf")
    elif path or isinstance(model, str | Graph):
        raise Error(f"{pipeline.name} has `surgery`, which edits only ONNX models. Give it one.")
    else:
        proto = _as_proto(model)
    graph = onnx_graphsurgeon.import_onnx(proto)
    for name, operate in pipeline.surgery:
        try:
            graph = operate(graph) or graph
            edited = _as_proto(graph.cleanup().toposort())
        except Exception as error:
            raise Error(f"The surgery {name} failed: {describe_crash(error)}") from error
    edited.ClearField("metadata_props")
    edited.metadata_props.extend(proto.metadata_props)
    return edited
