"""Loads a pipeline: a stock one by name, a YAML file, or a list or mapping in Python."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from webnn_graph.ir.errors import Option, suggestion
from webnn_graph.pipelines.configuration import steps
from webnn_graph.pipelines.configuration.options import PathLike
from webnn_graph.pipelines.configuration.ordering import check_order
from webnn_graph.pipelines.configuration.plugins import Plugins
from webnn_graph.pipelines.configuration.settings import SETTINGS, overlaid, read_settings
from webnn_graph.pipelines.documents import Entry, as_document, parse_document, read_document
from webnn_graph.pipelines.pipeline import Pipeline, Surgery
from webnn_graph.pipelines.stock import Stock

STOCK = Stock(Path(__file__).parents[1], "pipeline", "or the path of a YAML file")
MAX_ANCESTORS = 32
# In the order in which they apply, after `passes` has been appended.
EDITS = {"insert": steps.insert, "configure": steps.configure, "remove": steps.remove}
KEYS = ("description", "extends", "plugins", "surgery", "passes", *EDITS, *SETTINGS)


def load_pipeline(chosen: Any, resumes: bool = False, plugins: Iterable[PathLike] = ()) -> Pipeline:
    """Read and check a pipeline, and run its plugins after those given.

    `chosen` is a stock name, a path, a list of passes, or a mapping with the keys of a file.
    One that `resumes` starts from IR, which may already have what its passes require.
    """
    loaded = Plugins(plugins)
    if isinstance(chosen, str | os.PathLike):
        pipeline = _read(STOCK.locate(os.fspath(chosen)), loaded, ())
    else:
        document = chosen if isinstance(chosen, Mapping) else {"passes": chosen}
        pipeline = _build("the pipeline", as_document(document, "pipeline"), Path(), loaded, ())
    check_order(pipeline.steps, resumes)
    return pipeline


def pipeline_of(passes: str, plugins: Iterable[PathLike] = ()) -> Pipeline:
    """A pipeline that resumes, from a list such as `lower, fold-constants: {max_bytes: 64}`."""
    source, loaded = str(Option("passes")), Plugins(plugins)
    stages = steps.read_stages(parse_document(f"[{passes}]", source))
    pipeline = Pipeline(source, tuple(stages), plugins=tuple(loaded.modules))
    check_order(pipeline.steps, resumes=True)
    return pipeline


def _read(path: Path, plugins: Plugins, heirs: tuple[Path, ...]) -> Pipeline:
    name = path.stem if path.parent == STOCK.folder else str(path)
    return _build(name, read_document(path), path.parent, plugins, (*heirs, path))


def _build(
    name: str, document: Entry, folder: Path, plugins: Plugins, files: tuple[Path, ...]
) -> Pipeline:
    """`files` are those that led here by `extends`, and the document's own."""
    fields = document.fields("a pipeline", KEYS)

    def listed(key: str) -> list[Entry]:
        return fields[key].items(f"`{key}`") if key in fields else []

    if "extends" in fields:
        base = _read_base(fields["extends"], folder, plugins, files)
    elif "passes" in fields:
        base = Pipeline("", files=files)
    else:
        raise document.error("a pipeline needs `passes`, or `extends: default`.")
    for entry in listed("plugins"):
        file = folder / entry.typed(str, "a plugin")
        with entry.blamed():
            plugins.load(file)
    surgery = [_read_surgery(entry, folder, plugins) for entry in listed("surgery")]
    stages = [*base.stages, *(steps.read_stages(fields["passes"]) if "passes" in fields else ())]
    for key, edit in EDITS.items():
        if key in fields:
            stages = edit(stages, fields[key])
    description = fields.get("description")
    return Pipeline(
        name=name,
        stages=tuple(stages),
        description=description.typed(str, "`description`") if description else "",
        plugins=tuple(plugins.modules),
        settings=overlaid(base.settings, read_settings(fields, folder)),
        files=base.files,
        surgery=(*base.surgery, *surgery),
    )


def _read_base(entry: Entry, folder: Path, plugins: Plugins, heirs: tuple[Path, ...]) -> Pipeline:
    name = entry.typed(str, "`extends`")
    with entry.blamed():
        path = STOCK.locate(name, folder)
    if any(map(path.samefile, heirs)) or len(heirs) > MAX_ANCESTORS:
        chain = " -> ".join(x.name for x in (*heirs, path))
        raise entry.error(f"`extends` does not come to an end: {chain}.")
    return _read(path, plugins, heirs)


def _read_surgery(entry: Entry, folder: Path, plugins: Plugins) -> Surgery:
    if callable(entry.value):
        return Surgery(getattr(entry.value, "__name__", entry.location), entry.value)
    file, _, name = entry.typed(str, "a surgery").rpartition(":")
    if not file:
        raise entry.error("write a surgery as FILE.py:FUNCTION.")
    with entry.blamed():
        module = plugins.load(folder / file)
    functions = {key: x for key, x in vars(module).items() if callable(x)}
    if name not in functions:
        raise entry.error(f"{file} has no function {name!r}.{suggestion(name, functions)}")
    return Surgery(f"{module.__file__}:{name}", functions[name])
