"""One conversion: read a model, run a pipeline over it, and write the result."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from webnn_graph.emitters.base import EMITTERS, Output
from webnn_graph.frontends.dimensions import default_overrides, given_overrides, sidecar_of
from webnn_graph.ir.errors import Error, Option, Remedy, os_errors_as_refusals
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.memory import without_garbage_collection
from webnn_graph.neighbours import GRAPH_FILES, MODULES, Neighbours, usual_names, writing
from webnn_graph.passes.base import Context, Runner, Settings
from webnn_graph.pipelines.configuration.loading import load_pipeline
from webnn_graph.pipelines.configuration.options import Given, Options, PathLike, normalized
from webnn_graph.pipelines.configuration.settings import overlaid
from webnn_graph.pipelines.debugging.observers import graph_size, observers_for
from webnn_graph.pipelines.manager import PassFailure, run_pipeline
from webnn_graph.pipelines.pipeline import Pipeline
from webnn_graph.pipelines.targets import load_target, within_graph_files
from webnn_graph.sources import (
    Source,
    by_suffix,
    open_source,
    path_of,
    read_model,
    weight_files,
)

MEGABYTE = 10**6
MIN_SHARD_SIZE = 0.001
PASS_OF_OPTION = {
    **dict.fromkeys(("compress", "calibration", "max_error"), "compress"),
    "float16_arithmetic": "float16-arithmetic",
    "pad_dims": "pad-dimensions",
}
TAKES_ANY_STAGE = (".ir", ".html", ".onnx")


class Conversion(NamedTuple):
    """A compiled graph, what the passes noted, and the files that were written."""

    graph: Graph
    context: Context
    source_nodes: int
    files: list[Path]


def convert_model(
    model: Any, output: PathLike | None, given: Given, default: Sequence[str] | None = None
) -> Conversion:
    """With no `output` this writes nothing, unless there is a `default`: then it writes what the
    pipeline lists under `emit`, or else that. Files for different targets are compiled apart.
    """
    with os_errors_as_refusals(), without_garbage_collection():
        job = _Job(model, given)
        names = [] if default is None else job.pipeline.settings.get("emit", default)
        paths = [Path(output)] if output is not None else list(map(job.destination, names))
        paths.sort(key=lambda path: path.suffix.lower() not in GRAPH_FILES)  # they get the stem
        _check_shard_size(job.options, paths)
        _check_fallback(job.options, paths)
        targets = list(map(job.target_for, paths)) or [job.target_for(None)]
        compiled = {target: job.compile(*target) for target in dict.fromkeys(targets)}
        with writing(paths, job.sources) as folder:
            for path, target in zip(paths, targets, strict=False):
                job.emit(compiled[target], path, folder)
    return compiled[targets[0]]._replace(files=folder.files.paths)


class _Job:
    """A model, and all that the options and the pipeline say about it."""

    def __init__(self, model: Any, given: Given) -> None:
        self.given = normalized(given)
        self.pipeline = pipeline_for(self.given, resumes=isinstance(model, Graph))
        piped = {key: x for key, x in self.pipeline.settings.items() if key != "emit"}
        self.options = Options(**overlaid(piped, self.given))
        _check_passes_exist(self.options, self.pipeline)
        # Without surgery the model is read only once the run has been checked, and is not cloned.
        self.model = open_source(model, self.pipeline) if self.pipeline.surgery else model
        self.path = path_of(model)
        named = self.path, self.path and sidecar_of(self.path), self.options.dims_file
        self.sources = {
            *self.pipeline.files,
            *self.pipeline.plugins,
            *map(Path, filter(None, named)),
            *(self.model.files if isinstance(self.model, Source) else ()),
        }
        self.observers = observers_for(self.options, self.pipeline, self.sources)

    def destination(self, name: str) -> Path:
        stem = (self.path and self.path.stem) or "model"
        return Path(name if Path(name).suffix else stem + name)

    def target_for(self, path: Path | None) -> tuple[str, bool, bool]:
        """The target's name, and whether the result is for graph files and for a module."""
        suffix = path.suffix.lower() if path else ""
        default = by_suffix(EMITTERS, path).default_target if path else "webnn"
        return str(self.options.target or default), suffix in GRAPH_FILES, suffix in MODULES

    def compile(self, target_name: str, for_graph_file: bool, for_module: bool) -> Conversion:
        target = load_target(target_name)
        target = within_graph_files(target) if for_graph_file else target
        graph = read_model(self.model)
        source_nodes = graph_size(graph)
        self.sources.add(Path(target_name))
        self.sources.update(weight_files(graph))
        warnings: list[str] = []
        stages = for_module if self.options.stages is None else self.options.stages
        settings = replace(self.settings_for(graph, warnings), stages=stages or graph.is_program)
        context = Context(settings, target, for_module, warnings=warnings, runner=_runner)
        try:
            run_pipeline(self.pipeline, graph, context, self.observers, self.options.verify_each)
        except PassFailure as failure:
            from webnn_graph.pipelines.debugging.replays import leave_replay

            source = read_model(self.model)
            replay = leave_replay(failure, self.pipeline, source, settings, target_name)
            failure.args = (f"{failure}\n{_how_to_replay(replay)}",)
            raise
        except Error as error:
            if self.path:
                error.add_context(self.path)
            raise
        if (results := self.given.get("results")) is not None:
            results.update(context.results)
        return Conversion(graph, context, source_nodes, [])

    def settings_for(self, graph: Graph, warnings: list[str]) -> Settings:
        """Dimensions in the pipeline file yield to the options, and beat the model's defaults."""
        options, own = self.options, self.given.get("dims", {})
        file = None if options.dims_file is None else Path(options.dims_file)
        piped = {name: (x, self.pipeline.name) for name, x in options.dims.items()}
        chosen = piped | given_overrides(own, file)
        sidecar = sidecar_of(self.path) if self.path and not chosen else None
        overrides = default_overrides(graph, sidecar, warnings) | chosen
        return replace(
            options,
            dims={name: value for name, (value, _) in overrides.items()},
            dim_sources={name: by for name, (_, by) in overrides.items() if name not in own},
            dynamic=options.dynamic or graph.is_bound,
        )

    def emit(self, conversion: Conversion, path: Path, folder: Neighbours) -> None:
        if not self.pipeline.is_legalizing and path.suffix.lower() not in TAKES_ANY_STAGE:
            conversion.context.warnings.append(
                f"{self.pipeline.name} has no legalize pass, so {path} may hold what "
                f"{conversion.context.target.name} lacks or gets wrong."
            )
        if all(x.type and x.is_empty for x in conversion.graph.end.operands):
            conversion.context.warnings.append(
                f"Every output is empty, so {path} has nothing that WebNN can build. Give each "
                f"dimension at least 1 with {Option('dims')}, or cut the model with "
                f"{Option('outputs')}."
            )
        options, suffix = self.options, path.suffix.lower()
        names = usual_names(path)
        if not options.inline_weights and suffix not in TAKES_ANY_STAGE:
            names = folder.names_for(path)
        if names != usual_names(path) and not options.weights:
            conversion.context.warnings.append(
                f"{usual_names(path).weights.name} is left to another graph, so the weights of "
                f"{path.name} are in {names.weights.name}."
            )
        shard_size = options.shard_size if suffix in MODULES else None
        output = Output(
            path,
            weights=Path(options.weights or names.weights),
            manifest=Path(options.manifest or names.manifest),
            inline_weights=options.inline_weights,
            target=conversion.context.target,
            files=folder.files,
            shard_bytes=round(shard_size * MEGABYTE) if shard_size else None,
            fallback=options.fallback,
        )
        EMITTERS[suffix].emit(conversion.graph, output)


def _check_shard_size(options: Options, paths: Sequence[Path]) -> None:
    size, option = options.shard_size, Option("shard_size")
    if size is None or not paths:
        return
    if not (isinstance(size, int | float) and MIN_SHARD_SIZE <= size < math.inf):
        raise Error(f"{option} must be a number of at least {MIN_SHARD_SIZE}, but is {size!r}.")
    if options.inline_weights or not any(x.suffix.lower() in MODULES for x in paths):
        raise Error(
            f"{option} cuts a module's weights file, and this conversion writes none.",
            Remedy("Leave it out, or write a .js file whose weights are not inline."),
        )


def _check_fallback(options: Options, paths: Sequence[Path]) -> None:
    if options.fallback and paths and not any(x.suffix.lower() in MODULES for x in paths):
        raise Error(
            f"{Option('fallback')} is for a module, and this conversion writes none.",
            Remedy("Leave it out, or write a .js file."),
        )


def _how_to_replay(replay: tuple[Path, Path] | None) -> str:
    if not replay:
        return f"The passes before it do not run twice alike. Keep the IR with {Option('dump_ir')}."
    ir, pipeline = map(str, replay)
    command = shlex.join(["webnn-graph", "opt", ir, "--pipeline", pipeline, "--debug"])
    return f"The IR before it is in {ir}. Replay it with:\n  {command}"


def _check_passes_exist(options: Options, pipeline: Pipeline) -> None:
    names = {step.name for step in pipeline.steps}
    for keyword, name in PASS_OF_OPTION.items():
        if getattr(options, keyword) and name not in names:
            raise Error(
                f"{Option(keyword)} needs the pass {name}, which {pipeline.name} lacks. "
                "Add it after lower, or extend the default pipeline."
            )


def _runner(graph: Graph) -> Runner:
    from webnn_graph.runtime import MLGraph

    return MLGraph(graph).compute


def pipeline_for(given: Given, resumes: bool = False) -> Pipeline:
    """The pipeline that the options choose, with their plugins loaded."""
    chosen = given.get("pipeline")
    if chosen is None:
        chosen = "optimize" if given.get("optimize") else "default"
    if isinstance(chosen, Pipeline):
        return chosen
    return load_pipeline(chosen, resumes, normalized(given).get("plugins", ()))
