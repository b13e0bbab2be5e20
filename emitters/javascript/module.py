"""Puts a module together: the graph first, then the code that every module shares."""

import os
from pathlib import Path
from urllib.parse import quote

from webnn_graph.emitters.javascript import interface
from webnn_graph.emitters.javascript.calls import Calls, Store
from webnn_graph.emitters.javascript.syntax import literal
from webnn_graph.ir.formats.naming import FileNames
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.target import Target

PRELUDE = ("arrays.js", "weights.js", "recorder.js", "graph.js", "model.js")


def module_text(graph: Graph, target: Target, store: Store, urls: dict[str, str] | None) -> str:
    """`urls` says where `load()` finds the `weights` and the `manifest`."""
    names = FileNames(graph)
    head = f"""\
// Written by webnn-graph from {literal(graph.name)}, for the target {literal(target.name)}.
//
//   const model = await load();
//   const outputs = await model.run({{ name: {{ data, shape }} }});

const FILES = {literal(urls)};

{interface.definitions(graph, names)}
function define(builder, dims) {{
  const v = Object.create(null);
{Calls(names, target, store).body(graph)}}}
"""
    return "\n".join([head, *map(_shipped, PRELUDE)])


def declarations_text(graph: Graph) -> str:
    return f"{interface.declarations(graph)}\n{_shipped('module.d.ts')}"


def urls_from(folder: Path, weights: Path, manifest: Path) -> dict[str, str]:
    def url(path: Path) -> str:
        return quote(Path(os.path.relpath(path, folder)).as_posix())

    return {"weights": url(weights), "manifest": url(manifest)}


def _shipped(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
