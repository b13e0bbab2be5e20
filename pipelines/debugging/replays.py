"""Leaves what it takes to replay a failed pass: the IR before it, and a pipeline of it alone."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from webnn_graph.ir.errors import Error
from webnn_graph.ir.formats.printer import print_graph
from webnn_graph.ir.formats.spill import Spill
from webnn_graph.ir.graph import Graph
from webnn_graph.passes.base import Context, Settings
from webnn_graph.pipelines.configuration.options import declared
from webnn_graph.pipelines.configuration.saving import to_yaml
from webnn_graph.pipelines.debugging.observers import SIDE_FILE
from webnn_graph.pipelines.manager import PassFailure, run_pipeline
from webnn_graph.pipelines.pipeline import Pipeline
from webnn_graph.pipelines.targets import load_target, located_target


def leave_replay(
    failure: PassFailure, pipeline: Pipeline, source: Graph, settings: Settings, target: str
) -> tuple[Path, Path] | None:
    """Write the IR and the pipeline, unless the earlier passes do not run twice alike.

    The failed pass spoiled its input, so the passes before it run again on a fresh `source`. That
    way runs that succeed pay nothing.
    """
    try:
        earlier = Pipeline(pipeline.name, failure.earlier, plugins=pipeline.plugins)
        run_pipeline(earlier, source, Context(settings, load_target(target)))
    except Error:
        return None
    folder = Path(tempfile.mkdtemp(prefix="webnn-graph-replay-"))
    ir, script = folder / "before.ir", folder / "replay.yaml"
    with closing(Spill(folder / SIDE_FILE, lambda path: path.open("ab"))) as spill:
        ir.write_bytes(print_graph(source, spill).encode())
    alone = Pipeline("replay", (failure.step,), "", pipeline.plugins, _as_yaml(settings, target))
    script.write_text(to_yaml(alone), encoding="utf-8")
    return ir, script


def _as_yaml(settings: Settings, target: str) -> dict[str, Any]:
    given = {key: x for key in declared(Settings) if (x := getattr(settings, key))}
    if isinstance(samples := given.pop("calibration", None), str | os.PathLike):
        given["calibration"] = str(Path(samples).absolute())  # a file cannot hold those in memory
    return {"target": located_target(target)} | {key: _plain(x) for key, x in given.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(x) for name, x in value.items()}
    return np.asarray(value).tolist()
