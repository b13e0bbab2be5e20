"""Loads a pipeline: a stock one by name, a YAML file, or a list of passes."""

import os
from collections.abc import Iterable
from pathlib import Path

from webnn_graph.ir.errors import Error, suggestion
from webnn_graph.pipelines.configuration import steps
from webnn_graph.pipelines.configuration.ordering import check_order
from webnn_graph.pipelines.configuration.plugins import Plugins
from webnn_graph.pipelines.configuration.settings import SETTINGS, overlaid, read_settings
from webnn_graph.pipelines.documents import Entry, parse_document, read_document
from webnn_graph.pipelines.pipeline import Pipeline

STOCK = Path(__file__).parents[1]
MAX_ANCESTORS = 32
# In the order in which they apply, after `passes` has been appended.
EDITS = {"insert": steps.insert, "configure": steps.configure, "remove": steps.remove}
KEYS = ("description", "extends", "plugins", "passes", *EDITS, *SETTINGS)


def stock_pipelines() -> list[str]:
    return sorted(path.stem for path in STOCK.glob("*.yaml"))


def load_pipeline(name_or_path: str | os.PathLike[str], resumes: bool = False) -> Pipeline:
    """Read and check a pipeline, and run its plugins.

    One that `resumes` starts from printed IR, which may already have what its passes require.
    """
    pipeline = _read(_locate(os.fspath(name_or_path), Path()), Plugins(), ())
    check_order(pipeline.steps, resumes)
    return pipeline


def pipeline_of(passes: str, plugins: Iterable[Path] = (), source: str = "--passes") -> Pipeline:
    """A pipeline that resumes, from a list such as `lower, fold-constants: {max_bytes: 64}`."""
    loaded = Plugins()
    for path in plugins:
        loaded.load(path)
    stages = steps.read_stages(parse_document(f"[{passes}]", source))
    pipeline = Pipeline(source, tuple(stages), plugins=tuple(loaded.paths))
    check_order(pipeline.steps, resumes=True)
    return pipeline


def _locate(name: str, folder: Path) -> Path:
    if name in (stock := stock_pipelines()):
        return STOCK / f"{name}.yaml"
    if not (folder / name).is_file():
        raise Error(
            f"Unknown pipeline {name!r}.{'' if Path(name).suffix else suggestion(name, stock)} "
            f"A pipeline is one of {', '.join(stock)}, or the path of a YAML file."
        )
    return folder / name


def _read(path: Path, plugins: Plugins, heirs: tuple[Path, ...]) -> Pipeline:
    document = read_document(path)
    fields = document.fields("a pipeline", KEYS)
    if "extends" in fields:
        base = _read_base(fields["extends"], plugins, (*heirs, path))
    elif "passes" in fields:
        base = Pipeline("")
    else:
        raise document.error("a pipeline needs `passes`, or `extends: default`.")
    for entry in fields["plugins"].items("`plugins`") if "plugins" in fields else ():
        file = path.parent / entry.typed(str, "a plugin")
        with entry.blamed():
            plugins.load(file)
    stages = [*base.stages, *(steps.read_stages(fields["passes"]) if "passes" in fields else ())]
    for key, edit in EDITS.items():
        if key in fields:
            stages = edit(stages, fields[key])
    description = fields.get("description")
    return Pipeline(
        name=path.stem if path.parent == STOCK else str(path),
        stages=tuple(stages),
        description=description.typed(str, "`description`") if description else "",
        plugins=tuple(plugins.paths),
        settings=overlaid(base.settings, read_settings(fields, path.parent)),
        files=(*base.files, path),
    )


def _read_base(entry: Entry, plugins: Plugins, heirs: tuple[Path, ...]) -> Pipeline:
    name = entry.typed(str, "`extends`")
    with entry.blamed():
        path = _locate(name, heirs[-1].parent)
    if any(map(path.samefile, heirs)) or len(heirs) > MAX_ANCESTORS:
        chain = " -> ".join(x.name for x in (*heirs, path))
        raise entry.error(f"`extends` does not come to an end: {chain}.")
    return _read(path, plugins, heirs)
