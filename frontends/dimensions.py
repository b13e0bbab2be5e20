"""Reads dimension overrides from their sources, in their order of precedence."""

import json
from collections.abc import Mapping
from pathlib import Path

from webnn_graph.ir.errors import Error, Option, suggestion
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.sizes import checked_size

WRAPPER = "freeDimensionOverrides"
Overrides = dict[str, tuple[int, str]]  # name -> value and source


def given_overrides(given: Mapping[str, int], file: Path | None) -> Overrides:
    """Those that the user gave, by name or in a file."""
    from_file = _checked(_parsed(file.read_bytes(), str(file)), str(file)) if file else {}
    return from_file | _checked(given, str(Option("dims")))


def default_overrides(graph: Graph, sidecar: Path | None, warnings: list[str]) -> Overrides:
    """Those in the model's metadata, and over them those in its sidecar.

    Both may serve several models, so a key that this one has no use for is only a warning.
    """
    texts: list[tuple[str | bytes, str]] = [
        (text, "model metadata")
        for key, text in reversed(graph.metadata.items())
        if key.lower() == WRAPPER.lower()
    ]
    if sidecar and sidecar.exists():
        texts.append((sidecar.read_bytes(), str(sidecar)))
    names = [x.name for x in graph.dimensions] if texts else []
    spellings = {*names, *(name.lower() for name in names)}
    overrides: Overrides = {}
    for text, source in texts:
        for key, size in _parsed(text, source).items():
            if key in spellings:
                overrides |= _checked({key: size}, source)
            else:
                hint = suggestion(key, names)
                warnings.append(f"{source}: the model has no dimension {key!r}.{hint}")
    return overrides


def sidecar_of(model_path: Path) -> Path:
    """The file beside a model that may hold its dimensions."""
    return model_path.parent / f"{model_path.stem}.dims.json"


def _parsed(text: str | bytes, source: str) -> dict[str, object]:
    try:
        sizes = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Error(f"{source}: the dimension overrides are not valid JSON: {error}") from None
    if isinstance(sizes, dict):
        sizes = sizes.get(WRAPPER, sizes)
    if not isinstance(sizes, dict):
        raise Error(f'{source}: dimension overrides must be an object such as {{"batch_size": 1}}')
    return sizes


def _checked(sizes: Mapping[str, object], source: str) -> Overrides:
    return {name: (checked_size(x, f"{source}: {name}"), source) for name, x in sizes.items()}
