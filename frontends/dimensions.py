"""Reads dimension overrides from their sources, in their order of precedence."""

import json
from collections.abc import Mapping
from pathlib import Path

from webnn_graph.ir.errors import Error, Option
from webnn_graph.ir.sizes import checked_size

WRAPPER = "freeDimensionOverrides"
Overrides = dict[str, tuple[int, str]]  # name -> value and source


def gather_overrides(
    given: Mapping[str, int],
    file: Path | None,
    model_path: Path | None,
    metadata: Mapping[str, str],
    from_pipeline: Overrides | None = None,
) -> Overrides:
    overrides = (from_pipeline or {}) | (_from_file(file) if file else {})
    overrides |= _checked(given, str(Option("dims")))
    if not overrides and model_path and (sidecar := sidecar_of(model_path)).exists():
        overrides = _from_file(sidecar)
    for key, text in metadata.items():
        if key.lower() == WRAPPER.lower():
            overrides = _from_json(text, "model metadata") | overrides
    return overrides


def sidecar_of(model_path: Path) -> Path:
    return model_path.parent / f"{model_path.stem}.dims.json"


def _from_file(path: Path) -> Overrides:
    return _from_json(path.read_bytes(), str(path))


def _from_json(text: str | bytes, source: str) -> Overrides:
    try:
        sizes = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Error(f"{source}: the dimension overrides are not valid JSON: {error}") from None
    if isinstance(sizes, dict):
        sizes = sizes.get(WRAPPER, sizes)
    if not isinstance(sizes, dict):
        raise Error(f'{source}: dimension overrides must be an object such as {{"batch_size": 1}}')
    return _checked(sizes, source)


def _checked(sizes: Mapping[str, object], source: str) -> Overrides:
    return {name: (checked_size(x, f"{source}: {name}"), source) for name, x in sizes.items()}
