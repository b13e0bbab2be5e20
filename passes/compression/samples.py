"""The calibration samples, and what a graph computes for them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from webnn_graph.ir.errors import Error, Option, Remedy
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.types import Array
from webnn_graph.passes.base import Context

Arrays = Mapping[str, Array]


class Samples:
    """Sets of inputs to a model: the `.npz` files of a folder, or mappings of arrays."""

    def __init__(self, context: Context) -> None:
        self._context = context
        source = context.settings.calibration
        self._items: Sequence[Any]
        if isinstance(source, str | os.PathLike):
            self._items = sorted(Path(source).glob("*.npz"))
            if not self._items:
                raise Error(
                    f"{source} is not a folder with .npz files. Save each sample there with "
                    "numpy.savez(path, input_name=array, ...)."
                )
        else:
            self._items = list(source) if isinstance(source, Iterable) else []
            if not self._items or not all(isinstance(x, Mapping) for x in self._items):
                raise Error(
                    f"{Option('calibration')} takes a folder, or one or more mappings from the "
                    "names of inputs to arrays."
                )

    def outputs(self, graph: Graph, activity: str, limit: int | None = None) -> Iterator[Arrays]:
        """The graph's outputs for each sample, or for the first `limit`."""
        items = self._items[:limit]
        self._context.show_progress(activity)
        run = self._context.runner(graph)
        for index, item in enumerate(items):
            self._context.show_progress(f"{activity}, sample {index + 1} of {len(items)}")
            try:
                yield run(_read(item) if isinstance(item, Path) else item)
            except Error as error:
                name = item if isinstance(item, Path) else index
                raise Error(
                    f"The calibration sample {name} cannot be run: {error}",
                    Remedy("Samples must be inputs that the converted graph takes."),
                ) from error

    def observe(
        self, graph: Graph, values: Iterable[Value], activity: str
    ) -> Iterator[dict[Value, Array]]:
        """What some of the graph's values hold for each sample."""
        named = {f"observed {i}": x for i, x in enumerate(dict.fromkeys(values))}
        if not named:
            return
        part = graph.extract(graph.inputs, named)
        part.removed_inputs, part.aliases = graph.removed_inputs, graph.aliases
        for arrays in self.outputs(part, activity):
            yield {value: arrays[name] for name, value in named.items()}


def _read(path: Path) -> Arrays:
    try:
        with path.open("rb") as file:
            return dict(np.lib.npyio.NpzFile(file))
    except (BadZipFile, EOFError, OSError, ValueError) as error:
        raise Error(f"it is not a .npz file of arrays ({error}).") from error
