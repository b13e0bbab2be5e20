"""Target profiles: the YAML files beside this one, a user's own, or a browser's saved limits."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from webnn_graph.ir.errors import Error
from webnn_graph.ir.target import Target
from webnn_graph.passes.legalize.base import QUIRKS
from webnn_graph.pipelines.documents import Entry, read_document
from webnn_graph.pipelines.stock import Stock
from webnn_graph.pipelines.targets import tables

STOCK = Stock(
    Path(__file__).parent, "target", "a YAML profile, or a saved opSupportLimits() in a .json file"
)
BROWSER_PROFILE = "chromium"  # a saved file does not tell a browser's faults; assume the known ones
INHERITED = "inherited"
FILE_QUIRK = "dynamic-sizes"
# The keys that are fields of `Target` as they stand.
FACTS = {"max_constant_bytes": int, "max_weight_bytes": int, "integer_kernels": bool}
KEYS: dict[str, Any] = {
    "extends": str,
    "limits": Mapping[str, Mapping[str, str] | str],
    "caps": Mapping[str, Mapping[str, str] | str],
    "quirks": list[str],
    **FACTS,
}
Profile = dict[str, Any]


def load_target(name_or_path: str | Path) -> Target:
    """A stock target by name, a YAML profile, or a saved `opSupportLimits()` as JSON."""
    path = STOCK.locate(str(name_or_path))
    profile = _read(path, ())
    limits = tables.capped(profile["limits"], profile["caps"])
    name = path.stem if path.parent == STOCK.folder else path.name
    return Target(name, limits, tuple(profile["quirks"]), **profile["facts"])


def located_target(name: str, start: Path = Path()) -> str:
    """How to name the target from any folder: by its stock name, or by an absolute path."""
    return name if name in STOCK.names else str(STOCK.locate(name, start).absolute())


def within_graph_files(target: Target) -> Target:
    """The target, but for ranges and sizes as data, which only a module computes for itself."""
    if FILE_QUIRK in target.quirks:
        return target
    limits = [x for x in target.quirks if x == "limits"]
    return replace(target, quirks=(FILE_QUIRK, *target.quirks, FILE_QUIRK, *limits))


def _read(path: Path, children: tuple[Path, ...]) -> Profile:
    if path.suffix.lower() == ".json":
        return _read(STOCK.locate(BROWSER_PROFILE), ()) | {"limits": _saved_limits(path)}
    document = read_document(path, may_repeat=True)
    fields = document.fields("a target profile", KEYS)
    if document.value is None:
        raise document.error(f"a target profile needs some of the keys {', '.join(KEYS)}.")
    own = {key: entry.typed(KEYS[key], f"`{key}`") for key, entry in fields.items()}
    profile: Profile = {"limits": {}, "caps": {}, "quirks": [], "facts": {}}
    if "extends" in own:
        children = (*children, path.resolve())
        with fields["extends"].blamed():
            parent = STOCK.locate(own["extends"], path.parent)
            if parent.resolve() in children:
                raise Error("it extends itself.")
        profile = _read(parent, children)
    for key in own.keys() & {"limits", "caps"}:
        profile[key] = tables.overlaid(profile[key], tables.from_profile(fields[key]))
    if "quirks" in own:
        profile["quirks"] = _quirks(fields["quirks"], profile["quirks"])
    profile["facts"] |= {key: own[key] for key in FACTS if key in own}
    return profile


def _quirks(listed: Entry, inherited: list[str]) -> list[str]:
    quirks: list[str] = []
    for entry in listed.value:
        if entry.value == INHERITED:
            quirks += inherited
        else:
            with entry.blamed():
                QUIRKS.named(entry.value)
            quirks.append(entry.value)
    return quirks


def _saved_limits(path: Path) -> tables.Table:
    try:
        return tables.from_browser(json.loads(path.read_bytes()))
    except (ValueError, RecursionError) as error:
        raise Error(f"{path} is not valid JSON: {error}") from None
    except Error as error:
        raise Error(f"{path}: {error}") from None
