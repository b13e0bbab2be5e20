"""Target profiles: the YAML files beside this one, a user's own, or a browser's saved limits."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from webnn_graph.ir.annotations import conforms, describe
from webnn_graph.ir.errors import Error, suggestion
from webnn_graph.ir.target import Target
from webnn_graph.pipelines.targets import tables

STOCK = Path(__file__).parent
BROWSER_PROFILE = "chromium"  # a saved file does not tell a browser's faults; assume the known ones
INHERITED = "inherited"
FILE_QUIRK = "dynamic-sizes"
KEYS: dict[str, Any] = {
    "extends": str,
    "limits": Mapping[str, Mapping[str, str] | str],
    "caps": Mapping[str, Mapping[str, str] | str],
    "quirks": list[str],
    "max_constant_bytes": int,
}
Profile = dict[str, Any]


def stock_targets() -> list[str]:
    return sorted(path.stem for path in STOCK.glob("*.yaml"))


def load_target(name_or_path: str | Path) -> Target:
    """A stock target by name, a YAML profile, or a saved `opSupportLimits()` as JSON."""
    path = _locate(str(name_or_path), Path())
    profile = _read(path, ())
    limits = tables.capped(profile["limits"], profile["caps"])
    name = path.stem if path.parent == STOCK else path.name
    return Target(name, limits, tuple(profile["quirks"]), profile["max_constant_bytes"])


def within_graph_files(target: Target) -> Target:
    """The target, but for ranges and sizes as data, which only a module computes for itself."""
    if FILE_QUIRK in target.quirks:
        return target
    limits = [x for x in target.quirks if x == "limits"]
    return replace(target, quirks=(FILE_QUIRK, *target.quirks, FILE_QUIRK, *limits))


def _locate(name: str, folder: Path) -> Path:
    if name in (stock := stock_targets()):
        return STOCK / f"{name}.yaml"
    if not (folder / name).is_file():
        raise Error(
            f"Unknown target {name!r}.{suggestion(name, stock)} A target is one of "
            f"{', '.join(stock)}, a YAML profile, or a saved opSupportLimits() in a .json file."
        )
    return folder / name


def _read(path: Path, children: tuple[Path, ...]) -> Profile:
    try:
        if path.resolve() in children:
            raise Error("it extends itself")
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() == ".json":
            limits = tables.from_browser(json.loads(text))
            return _read(STOCK / f"{BROWSER_PROFILE}.yaml", ()) | {"limits": limits}
        return _resolve(yaml.load(text, yaml.CSafeLoader), path, children)
    except (Error, OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise Error(f"{path}: {error}") from None


def _resolve(own: Any, path: Path, children: tuple[Path, ...]) -> Profile:
    _check(own)
    parent: Profile = {"limits": {}, "caps": {}, "quirks": [], "max_constant_bytes": None}
    if "extends" in own:
        parent = _read(_locate(own["extends"], path.parent), (*children, path.resolve()))
    quirks: list[str] = []
    for name in own.get("quirks", [INHERITED]):
        quirks += parent["quirks"] if name == INHERITED else [name]
    return {
        "limits": tables.overlaid(parent["limits"], tables.from_profile(own.get("limits", {}))),
        "caps": tables.overlaid(parent["caps"], tables.from_profile(own.get("caps", {}))),
        "quirks": quirks,
        "max_constant_bytes": own.get("max_constant_bytes", parent["max_constant_bytes"]),
    }


def _check(profile: object) -> None:
    if not isinstance(profile, dict):
        raise Error(f"a target profile is a mapping with the keys {', '.join(KEYS)}")
    for key, value in profile.items():
        if key not in KEYS:
            raise Error(f"unknown key {key!r}.{suggestion(str(key), KEYS)}")
        if not conforms(value, KEYS[key]):
            raise Error(f"{key} must be {describe(KEYS[key])}")
