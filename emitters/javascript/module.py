"""Puts a module together: the graph first, then the shared code from `runtime/`."""

from pathlib import Path

from webnn_graph.emitters.bundling import bundled
from webnn_graph.emitters.javascript import interface
from webnn_graph.emitters.javascript.calls import Calls, Store
from webnn_graph.emitters.javascript.files import Files
from webnn_graph.emitters.javascript.syntax import literal
from webnn_graph.ir.formats.naming import FileNames
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.target import Target

HERE = Path(__file__).parent


def model_text(graph: Graph, target: Target, store: Store) -> str:
    """The definition of `MODEL`. Writing it shows `store` each constant."""
    names = FileNames(graph)
    return f"""\
const MODEL = {{
{interface.definitions(graph, names)}
  define(builder, dims) {{
    const v = Object.create(null);
{Calls(names, target, store).body(graph)}  }},
}};
"""


def module_text(graph: Graph, target: Target, model: str, files: Files | None) -> str:
    """`model` is from `model_text`, and `files` says where `load()` finds its weights."""
    return f"""\
// Written by webnn-graph from {literal(graph.name)}, for the target {literal(target.name)}.
//
//   const model = await load();
//   const outputs = await model.run({{ name: {{ data, shape }} }});

const FILES = {files.text(graph) if files else literal(None)};

{model}
{bundled(HERE / "runtime" / "api.js")}
export const {{ load, run, describe, buildGraph }} = apiFor(MODEL, FILES);
export {{ WeightsFile }};
"""


def declarations_text(graph: Graph) -> str:
    return f"{interface.declarations(graph)}\n{(HERE / 'module.d.ts').read_text('utf-8')}"
