"""The settings of a conversion that a pipeline file may hold, under the names `convert` uses."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from webnn_graph.emitters.base import EMITTERS
from webnn_graph.ir.sizes import checked_size
from webnn_graph.pipelines.configuration.options import IN_PIPELINES
from webnn_graph.pipelines.documents import Entry
from webnn_graph.pipelines.targets import load_target, stock_targets


class Setting(NamedTuple):
    annotation: Any
    help: str


SETTINGS = {key: Setting(x.type, x.metadata["help"]) for key, x in IN_PIPELINES.items()} | {
    "target": Setting(str, "a target's name or file"),
    "emit": Setting(list[str], "the files to write, or just their suffixes"),
}


def read_settings(fields: Mapping[str, Entry], folder: Path) -> dict[str, Any]:
    """The settings among a pipeline's keys, checked. A target's file is found from `folder`."""
    settings = {
        key: entry.typed(SETTINGS[key].annotation, f"`{key}`")
        for key, entry in fields.items()
        if key in SETTINGS
    }
    for key in settings.keys() & {"dims", "max_dims"}:
        for name, entry in fields[key].value.items():
            with entry.blamed():
                checked_size(entry.value, name)
    for entry in fields["emit"].value if "emit" in settings else ():
        with entry.blamed():
            EMITTERS.named(Path(entry.value).suffix.lower() or entry.value)
    if "target" in settings:
        if settings["target"] not in stock_targets() and (folder / settings["target"]).is_file():
            settings["target"] = str((folder / settings["target"]).absolute())
        with fields["target"].blamed():
            load_target(settings["target"])
    return settings


def overlaid(base: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """`own` wins; mappings are merged name by name. A size that it frees is no longer fixed."""
    merged = dict(base)
    if "dims" in base:
        merged["dims"] = {k: x for k, x in base["dims"].items() if k not in own.get("max_dims", ())}
    if own.get("dynamic") is False:
        merged.pop("max_dims", None)
    for key, value in own.items():
        merged[key] = {**merged.get(key, {}), **value} if isinstance(value, Mapping) else value
    return merged
