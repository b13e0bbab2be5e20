"""Writes a pipeline as YAML that loads back, with `extends` and edits resolved."""

from typing import Any

import yaml

from webnn_graph.pipelines.pipeline import Pipeline, Repeat, Step


def to_yaml(pipeline: Pipeline) -> str:
    """The text of a pipeline file that does the same."""
    header = {
        "description": pipeline.description,
        "plugins": list(map(str, pipeline.plugins)),
        "surgery": [x.name for x in pipeline.surgery],
    }
    document = {
        **{key: value for key, value in header.items() if value},
        **pipeline.settings,
        "passes": list(map(_stage, pipeline.stages)),
    }
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=100)


def _stage(stage: Step | Repeat) -> Any:
    if isinstance(stage, Repeat):
        return {"repeat": {"times": stage.times, "passes": list(map(_stage, stage.steps))}}
    return {stage.name: dict(stage.options)} if stage.options else stage.name
