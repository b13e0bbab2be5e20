"""Puts a module together: the graph first, then the shared code from `runtime/`."""

from collections.abc import Mapping
from pathlib import Path

from webnn_graph.emitters.bundling import bundled
from webnn_graph.emitters.javascript import interface
from webnn_graph.emitters.javascript.calls import Calls, Store
from webnn_graph.emitters.javascript.files import Files
from webnn_graph.emitters.javascript.padding import generation_text, padding_members
from webnn_graph.emitters.javascript.program import program_text, step_scripts
from webnn_graph.emitters.javascript.syntax import Code, literal
from webnn_graph.ir.formats.naming import FileNames
from webnn_graph.ir.generation import language_model
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.target import Target

HERE = Path(__file__).parent


def model_text(graph: Graph, target: Target, store: Store) -> str:
    """The definition of `MODEL`. Writing it shows `store` each constant."""
    names = spec_names(graph)
    return "\n".join(_part_text(x, names, target, store) for x in _inner_first(graph))


def spec_names(graph: Graph) -> dict[Graph, Code]:
    """What the module calls each part of the graph."""
    return {part: Code(f"GRAPH_{i}" if i else "MODEL") for i, part in enumerate(graph.parts())}


def _inner_first(graph: Graph) -> list[Graph]:
    """The parts in the order in which they run, but each program after its graphs."""
    held = (x for node in graph if node.is_host_step for x in node.subgraphs)
    return [*(part for x in held for part in _inner_first(x)), graph]


def _part_text(graph: Graph, names: Mapping[Graph, Code], target: Target, store: Store) -> str:
    name = names[graph]
    if graph.is_program:
        members = f"{interface.definitions(graph, FileNames(graph))}\n{program_text(graph, names)}"
    else:
        members = _members(graph, target, store)
    if model := language_model(graph):
        members += f"\n  generation: {generation_text(graph, model)},"
    if not (padded := graph.padded):
        return f"const {name} = {{\n{members}\n}};\n"
    return f"""\
// The same graph at capacities that `run` chooses. Its true sizes are inputs.
const PADDED_{name} = {{
{padding_members(padded)}
{_members(padded, target, store)}
}};

const {name} = {{
  padded: PADDED_{name},
{members}
}};
"""


def _members(graph: Graph, target: Target, store: Store) -> str:
    names = FileNames(graph)
    return f"""\
{interface.definitions(graph, names)}
  define(builder, dims) {{
    const v = Object.create(null);
{Calls(names, target, store).body(graph)}  }},"""


def module_text(
    graph: Graph, target: Target, model: str, files: Files | None, fallbacks: str | None = None
) -> str:
    """`model` is from `model_text`, and `fallbacks` from `write_fallbacks`.

    `files` says where `load()` finds the weights.
    """
    scripts, kinds = ["api.js", "model.js"], {"Kind": "Model"}
    if language_model(graph):
        scripts.append("generate.js")
        kinds["Kind"] = "LanguageModel"
    if graph.is_program:
        scripts += ["program.js", *step_scripts(graph)]
        kinds["Program"] = "ProgramBackend"
    if fallbacks:
        model += f"\nconst ONNX_GRAPHS = {fallbacks};\n"
        scripts.append("fallback.js")
        kinds |= {"Fallback": "FallbackBackend", "onnxGraphs": "ONNX_GRAPHS"}
    api = f"apiFor(MODEL, FILES, {literal({key: Code(x) for key, x in kinds.items()})})"
    if wide := [x.name for x in graph.inputs if graph.original_types.get(x.name) == "float64"]:
        scripts.append("float64.js")
        api = f"withFloat64Inputs({api}, MODEL, {literal(wide)})"
    return f"""\
// Written by webnn-graph from {literal(graph.name)}, for the target {literal(target.name)}.
//
//   const model = await load();
//   const outputs = await model.run({{ name: {{ data, shape }} }});

const FILES = {files.text(graph) if files else literal(None)};

{model}
{bundled(*(HERE / "runtime" / name for name in scripts))}
export const {{ load, run, describe, buildGraph }} = {api};
export {{ WeightsFile }};
"""


def declarations_text(graph: Graph, has_fallback: bool) -> str:
    shared = ["module.d.ts", *(["generate.d.ts"] if language_model(graph) else [])]
    shared += ["fallback.d.ts"] * has_fallback
    shared += ["noise.d.ts"] * any(node.op == "host.random" for node in graph.walk())
    return "\n".join(
        [interface.declarations(graph), *((HERE / x).read_text("utf-8") for x in shared)]
    )
