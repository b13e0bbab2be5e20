"""One conversion: read a model, run a pipeline over it, and write the result."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from webnn_graph.emitters.base import EMITTERS, Output
from webnn_graph.emitters.staging import Staging
from webnn_graph.frontends.base import FRONTENDS
from webnn_graph.frontends.dimensions import gather_overrides, sidecar_of
from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.memory import without_garbage_collection
from webnn_graph.ir.onnx.protobuf.importing import import_model
from webnn_graph.ir.tensors import FileTensor
from webnn_graph.passes.base import Context, Settings
from webnn_graph.pipelines.configuration.loading import load_pipeline
from webnn_graph.pipelines.configuration.settings import SETTINGS, overlaid
from webnn_graph.pipelines.debugging.observers import Debugging, graph_size, observers_for
from webnn_graph.pipelines.manager import Observer, PassFailure, run_pipeline
from webnn_graph.pipelines.pipeline import Pipeline
from webnn_graph.pipelines.targets import load_target

PathLike = str | os.PathLike[str]
FINDS_WEIGHTS_BY_STEM = (".webnn", ".json")
TAKES_ANY_STAGE = (".ir", ".html", ".onnx")


@dataclass
class Options(Debugging):
    """The keyword arguments of `convert`. Where one is None, the pipeline file's setting holds."""

    dims: Mapping[str, int] | None = None
    dims_file: PathLike | None = None
    dynamic: bool | None = None
    max_dims: Mapping[str, int] | None = None
    input_shapes: Mapping[str, Sequence[int]] | None = None
    bind_inputs: Mapping[str, Any] | None = None
    outputs: Sequence[str] | None = None
    optimize: bool = False
    pipeline: Pipeline | PathLike | None = None
    target: PathLike | None = None
    weights: PathLike | None = None
    manifest: PathLike | None = None
    inline_weights: bool | None = None
    observers: Sequence[Observer] = ()


class Conversion(NamedTuple):
    graph: Graph
    context: Context
    source_nodes: int
    files: list[Path]


def convert_model(
    model: Any, output: PathLike | None, options: Options, fallback: Sequence[str] | None = None
) -> Conversion:
    """With no `output` this writes nothing, unless there is a `fallback`: then it writes what the
    pipeline lists under `emit`, or else that. Files for different targets are compiled apart.
    """
    with os_errors_as_refusals(), without_garbage_collection():
        job = _Job(model, options)
        names = [] if fallback is None else job.settings.get("emit", fallback)
        paths = [Path(output)] if output is not None else list(map(job.destination, names))
        paths.sort(key=lambda path: path.suffix.lower() not in FINDS_WEIGHTS_BY_STEM)
        targets = list(map(job.target_for, paths)) or [job.target_for(None)]
        compiled = {target: job.compile(target) for target in dict.fromkeys(targets)}
        with Staging(job.sources) as files:
            for path, target in zip(paths, targets, strict=False):
                job.emit(compiled[target], path, files)
    return compiled[targets[0]]._replace(files=files.paths)


class _Job:
    """A model, and all that the options and the pipeline say about it."""

    def __init__(self, model: Any, options: Options) -> None:
        self.model, self.options, self.path = model, options, _path_of(model)
        self.pipeline = pipeline_for(options)
        given = {key: x for key in SETTINGS if (x := getattr(options, key, None)) is not None}
        self.settings = overlaid(self.pipeline.settings, given)
        named = self.path, self.path and sidecar_of(self.path), options.dims_file
        self.sources = {
            *self.pipeline.files,
            *self.pipeline.plugins,
            *map(Path, filter(None, named)),
        }
        self.observers = [*options.observers, *observers_for(options, self.pipeline, self.sources)]

    def destination(self, name: str) -> Path:
        stem = (self.path and self.path.stem) or "model"
        return Path(name if Path(name).suffix else stem + name)

    def target_for(self, path: Path | None) -> str:
        default = EMITTERS.named(path.suffix.lower()).default_target if path else "webnn"
        return str(self.settings.get("target", default))

    def compile(self, target_name: str) -> Conversion:
        target = load_target(target_name)
        graph = read_model(self.model)
        source_nodes = graph_size(graph)
        self.sources.add(Path(target_name))
        self.sources.update(x.path for x in graph.tensors() if isinstance(x, FileTensor))
        settings = self.settings_for(graph)
        context = Context(settings, target)
        try:
            run_pipeline(self.pipeline, graph, context, self.observers, self.options.verify_each)
        except PassFailure as failure:
            from webnn_graph.pipelines.debugging.replays import leave_replay

            source = read_model(self.model)
            advice = leave_replay(failure, self.pipeline, source, settings, target_name)
            failure.args = (f"{failure}\n{advice}",)
            raise
        except Error as error:
            if self.path:
                error.add_context(self.path)
            raise
        return Conversion(graph, context, source_nodes, [])

    def settings_for(self, graph: Graph) -> Settings:
        """Dimensions in the pipeline file yield to the options, and beat the model's defaults."""
        options, merged = self.options, self.settings
        file = None if options.dims_file is None else Path(options.dims_file)
        piped = {name: (x, self.pipeline.name) for name, x in merged.get("dims", {}).items()}
        overrides = gather_overrides(options.dims or {}, file, self.path, graph.metadata, piped)
        return Settings(
            dims={name: value for name, (value, _) in overrides.items()},
            dim_sources={
                name: source
                for name, (_, source) in overrides.items()
                if name not in (options.dims or ())
            },
            max_dims=merged.get("max_dims", {}),
            dynamic=merged.get("dynamic", False) or graph.is_bound,
            input_shapes=merged.get("input_shapes", {}),
            bound_inputs=merged.get("bind_inputs", {}),
            outputs=merged.get("outputs", ()),
        )

    def emit(self, conversion: Conversion, path: Path, files: Staging) -> None:
        if not self.pipeline.is_legalizing and path.suffix.lower() not in TAKES_ANY_STAGE:
            conversion.context.warnings.append(
                f"{self.pipeline.name} has no legalize pass, so {path} may hold what "
                f"{conversion.context.target.name} lacks or gets wrong."
            )
        is_taken = path.with_suffix(".weights") in files.paths
        stem = path.name if is_taken else path.stem
        output = Output(
            path,
            weights=Path(self.options.weights or path.with_name(f"{stem}.weights")),
            manifest=Path(self.options.manifest or path.with_name(f"{stem}.manifest.json")),
            inline_weights=self.settings.get("inline_weights", False),
            target=conversion.context.target,
            files=files,
        )
        EMITTERS[path.suffix.lower()].emit(conversion.graph, output)


def pipeline_for(options: Options, resumes: bool = False) -> Pipeline:
    chosen = options.pipeline or ("optimize" if options.optimize else "default")
    return chosen if isinstance(chosen, Pipeline) else load_pipeline(chosen, resumes)


def _path_of(model: Any) -> Path | None:
    return Path(model) if isinstance(model, str | os.PathLike) else None


def read_model(model: Any) -> Graph:
    """From a path, an `onnx.ModelProto` or an `onnx_graphsurgeon.Graph`."""
    if isinstance(model, str | os.PathLike):
        path = Path(model)
        return FRONTENDS.get(path.suffix.lower(), FRONTENDS[".onnx"])(path)
    if type(model).__module__.startswith("onnx_graphsurgeon"):
        import onnx_graphsurgeon

        model = onnx_graphsurgeon.export_onnx(model, do_type_check=False)
    if type(model).__name__ != "ModelProto":
        raise Error(
            "The model must be a path, an onnx.ModelProto or an onnx_graphsurgeon.Graph, "
            f"but is a {type(model).__name__}."
        )
    return import_model(model)


@contextmanager
def os_errors_as_refusals() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"{error.filename}: {error.strerror}" if error.filename else error) from error
