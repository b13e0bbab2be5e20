"""Puts a module together: the graph first, then the shared code from `runtime/`."""

import os
from pathlib import Path
from urllib.parse import quote

from webnn_graph.emitters.bundling import bundled
from webnn_graph.emitters.javascript import interface
from webnn_graph.emitters.javascript.calls import Calls, Store
from webnn_graph.emitters.javascript.syntax import Code, literal
from webnn_graph.ir.formats.naming import FileNames
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.target import Target

HERE = Path(__file__).parent


def module_text(graph: Graph, target: Target, store: Store, urls: dict[str, str] | None) -> str:
    """`urls` says where `load()` finds the `weights` and the `manifest`."""
    files = urls and {
        key: Code(f"new URL({literal(url)}, import.meta.url)") for key, url in urls.items()
    }
    names = FileNames(graph)
    return f"""\
// Written by webnn-graph from {literal(graph.name)}, for the target {literal(target.name)}.
//
//   const model = await load();
//   const outputs = await model.run({{ name: {{ data, shape }} }});

const FILES = {literal(files)};

const MODEL = {{
{interface.definitions(graph, names)}
  define(builder, dims) {{
    const v = Object.create(null);
{Calls(names, target, store).body(graph)}  }},
}};

{bundled(HERE / "runtime" / "api.js")}
export const {{ load, run, describe, buildGraph }} = apiFor(MODEL, FILES);
export {{ WeightsFile }};
"""


def declarations_text(graph: Graph) -> str:
    return f"{interface.declarations(graph)}\n{(HERE / 'module.d.ts').read_text('utf-8')}"


def urls_from(folder: Path, weights: Path, manifest: Path) -> dict[str, str]:
    def url(path: Path) -> str:
        return quote(Path(os.path.relpath(path, folder)).as_posix())

    return {"weights": url(weights), "manifest": url(manifest)}
