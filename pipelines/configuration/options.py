"""Every option of a conversion, declared once: as a keyword, a flag and perhaps a pipeline key.

The command line imports this module to build its help, so it must stay light.
"""

# ruff: noqa: RUF009
import os
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import Field, dataclass, fields
from typing import Any, get_origin

from webnn_graph.ir.errors import Error, Option
from webnn_graph.passes.settings import Settings, option

PathLike = str | os.PathLike[str]
Given = Mapping[str, Any]  # the options that a user gave, by keyword


@dataclass(eq=False, repr=False)
class Compilation:
    """Which passes run, and for what."""

    optimize: bool = option(False, "also fold weight expressions and rewrite for speed")
    pipeline: Any = option(None, "the passes to run; wins over optimize", "NAME|FILE")
    plugins: Sequence[PathLike] = option((), "a Python file that registers extensions", "FILE")
    target: str | None = option(
        None, "webnn, rustnn, chromium, a profile or saved opSupportLimits()", "NAME|FILE"
    )
    dims_file: PathLike | None = option(None, "a JSON object of dimensions", "FILE")


@dataclass(eq=False, repr=False)
class Files:
    """Where the weights go."""

    weights: PathLike | None = option(None, "default: beside the output", "FILE")
    manifest: PathLike | None = option(None, "default: beside the output", "FILE")
    inline_weights: bool = option(False, "put the weights in the graph file")
    shard_size: float | None = option(
        None, "cut a module's weights into files of at most this many million bytes", "MB"
    )


@dataclass(eq=False, repr=False)
class Debugging:
    """What to show of a run, on stderr or in files. None of it changes the result."""

    dump_ir: PathLike | None = option(None, "write NN-pass-name.ir after each pass", "DIR")
    dump_html: PathLike | None = option(None, "write the viewer with a step per pass", "FILE")
    print_after: Sequence[str] = option(
        (), "print the IR after these, 'import' or 'all'", "PASS,..."
    )
    print_changed: bool = option(False, "print the IR after passes that change it")
    print_diff: bool = option(False, "print what each pass changes")
    time_passes: bool = option(False, "print each pass's time and node count")
    verify_each: bool = option(False, "check the IR after each pass")
    progress: bool = False
    observers: Sequence[Any] = ()
    results: MutableMapping[str, Any] | None = None  # gets what passes return, by their names


@dataclass(eq=False, repr=False)
class Options(Settings, Compilation, Files, Debugging):
    """The keyword arguments of `convert`."""


def declared(group: type) -> dict[str, Field[Any]]:
    """The options of a group that the command line has too, by keyword."""
    return {x.name: x for x in fields(group) if x.metadata}


def normalized(given: Given) -> dict[str, Any]:
    """Without the options that are None. One name or path may stand for a list of them."""
    options = {key: x for key, x in given.items() if x is not None}
    for key, field in declared(Options).items():
        value, container = options.get(key), get_origin(field.type)
        if container is Sequence and isinstance(value, str | os.PathLike):
            options[key] = [value]
        elif container is Mapping and not isinstance(value, Mapping | None):
            raise Error(f"{Option(key)} takes a mapping by name, not {value!r:.60}.")
    return options


IN_PIPELINES = declared(Settings) | {
    x: declared(Options)[x] for x in ("target", "inline_weights", "shard_size")
}
