"""A pipeline with its `extends` and edits resolved: passes in order, and conversion settings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from webnn_graph.passes.base import Pass


class Step(NamedTuple):
    """One use of a pass."""

    kind: type[Pass]
    options: Mapping[str, Any]
    location: str

    @property
    def name(self) -> str:
        """The name that the pass is registered under."""
        return self.kind.name

    @property
    def is_stock(self) -> bool:
        """Whether the pass comes with the package, and not from a plugin."""
        return self.kind.__module__.startswith("webnn_graph.")


class Repeat(NamedTuple):
    """Steps that run again until they change nothing, at most `times` times."""

    steps: tuple[Step, ...]
    times: int


class Surgery(NamedTuple):
    """A user's function that edits an `onnx_graphsurgeon.Graph` before the import."""

    name: str  # FILE.py:FUNCTION
    function: Callable[[Any], Any]


@dataclass(frozen=True)
class Pipeline:
    """What the manager runs."""

    name: str
    stages: tuple[Step | Repeat, ...] = ()
    description: str = ""
    plugins: tuple[Path, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # defaults for `convert`
    files: tuple[Path, ...] = ()  # what it was read from
    surgery: tuple[Surgery, ...] = ()

    @property
    def steps(self) -> list[Step]:
        """All steps in order, with those of a `Repeat` once."""
        return list(steps_of(self.stages))

    @property
    def is_legalizing(self) -> bool:
        """Whether its result keeps to the target."""
        return any("legal" in step.kind.provides for step in self.steps)


def steps_of(stages: Iterable[Step | Repeat]) -> Iterator[Step]:
    """The steps in order, with those of a `Repeat` once."""
    for stage in stages:
        yield from stage.steps if isinstance(stage, Repeat) else [stage]
