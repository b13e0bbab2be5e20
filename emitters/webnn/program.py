"""Takes a program apart into the graphs of its stages and the text of its program file."""

import json
from pathlib import Path

from webnn_graph.ir.equal_tensors import first_equals
from webnn_graph.ir.formats.document import Document, WeightsInit
from webnn_graph.ir.formats.naming import Identifiers
from webnn_graph.ir.formats.printer import print_graph
from webnn_graph.ir.formats.program_file import PROGRAM_FORMAT, PROGRAM_VERSION, stage_path
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.tensors import Tensor


def taken_apart(program: Graph, path: Path) -> tuple[dict[Path, Graph], str]:
    """The stages by the files that they go to, and the text of the file `path`."""
    program = program.clone()
    stages: dict[Path, Graph] = {}
    for node in (node for part in program.parts() if part.is_program for node in part):
        for key, body in node.attrs.items():
            if isinstance(body, Graph) and not body.is_program:
                file = stage_path(path, len(stages) + 1)
                stages[file], node.attrs[key] = body, Graph(file.name)
                node.attrs[key].is_closed = True
    members = {
        "format": PROGRAM_FORMAT,
        "version": PROGRAM_VERSION,
        "stages": [x.name for x in stages],
        "program": print_graph(program).splitlines(),
    }
    return stages, json.dumps(members, indent=2) + "\n"


def pooled(described: list[tuple[Document, dict[str, Tensor]]]) -> dict[str, Tensor]:
    """The weights of all documents, each tensor once. The documents get the new keys."""
    if len(described) == 1:
        return described[0][1]
    firsts = first_equals(x for _, weights in described for x in weights.values())
    keys: dict[Tensor, str] = {}
    identifiers = Identifiers()
    for document, weights in described:
        for name, tensor in weights.items():
            if firsts[tensor] not in keys:
                keys[firsts[tensor]] = identifiers.fresh(name)
            document["consts"][name]["init"] = WeightsInit(kind="weights", ref=keys[firsts[tensor]])
    return {key: tensor for tensor, key in keys.items()}
