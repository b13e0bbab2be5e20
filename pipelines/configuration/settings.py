"""The settings of a conversion that a pipeline file may hold, under the names `convert` uses."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from webnn_graph.emitters.base import EMITTERS
from webnn_graph.ir.sizes import checked_size
from webnn_graph.pipelines.configuration.options import IN_PIPELINES
from webnn_graph.pipelines.documents import Entry
from webnn_graph.pipelines.targets import load_target, located_target


class Setting(NamedTuple):
    """A key of pipeline files that is also an option of a conversion."""

    annotation: Any
    help: str


SETTINGS = {key: Setting(x.type, x.metadata["help"]) for key, x in IN_PIPELINES.items()} | {
    "target": Setting(str, "a target's name or file"),
    "calibration": Setting(str, IN_PIPELINES["calibration"].metadata["help"]),
    "emit": Setting(list[str], "the files to write, or just their suffixes"),
}
SIZES = Mapping[str, int], Mapping[str, int | Sequence[int]], Mapping[str, Sequence[int]]


def read_settings(fields: Mapping[str, Entry], folder: Path) -> dict[str, Any]:
    """The settings among a pipeline's keys, checked. Their paths start from `folder`."""
    settings = {}
    for key in (x for x in fields if x in SETTINGS):
        annotation = SETTINGS[key].annotation
        entry = _with_whole_sizes(fields[key], key) if annotation in SIZES else fields[key]
        settings[key] = entry.typed(annotation, f"`{key}`")
    for entry in fields["emit"].value if "emit" in settings else ():
        with entry.blamed():
            EMITTERS.named(Path(entry.value).suffix.lower() or entry.value)
    if "calibration" in settings:
        settings["calibration"] = str((folder / settings["calibration"]).absolute())
    if "target" in settings:
        with fields["target"].blamed():
            settings["target"] = located_target(settings["target"], folder)
            load_target(settings["target"])
    return settings


def _with_whole_sizes(entry: Entry, name: str) -> Entry:
    if isinstance(entry.value, dict):
        return entry._replace(value={k: _with_whole_sizes(x, k) for k, x in entry.value.items()})
    if isinstance(entry.value, list):
        return entry._replace(value=[_with_whole_sizes(x, name) for x in entry.value])
    if not isinstance(entry.value, int | float):
        return entry
    with entry.blamed():
        return entry._replace(value=checked_size(entry.value, name))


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
