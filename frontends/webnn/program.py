"""Reads a program file, and the graph files of its stages."""

from collections.abc import Callable
from pathlib import Path

from webnn_graph.frontends.webnn.source import Source
from webnn_graph.ir.annotations import conforms
from webnn_graph.ir.errors import Error
from webnn_graph.ir.formats.program_file import PROGRAM_FORMAT, PROGRAM_VERSION
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.verifier import verify_types

HEAD_BYTES = 200  # the format is the file's first member


def is_program_file(path: Path) -> bool:
    """Whatever its suffix, which is that of its stages."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES).decode("utf-8-sig", "replace")
    return head.lstrip().startswith("{") and f'"{PROGRAM_FORMAT}"' in head


def read_program(path: Path, read_stage: Callable[[Path], Graph]) -> Graph:
    """The program, with the graphs that `read_stage` makes of the files beside it."""
    from webnn_graph.frontends.ir_text.reader import read_text

    source = Source(path)
    members = source.json()
    if members.get("version") != PROGRAM_VERSION:
        raise source.error(("version",), f"only version {PROGRAM_VERSION} of programs is known")
    for key in "stages", "program":
        if not conforms(members.get(key), list[str]):
            raise source.error((key,), f'"{key}" must be a list of strings')
    for index, name in enumerate(members["stages"]):
        if Path(name).name != name:
            raise source.error(("stages", index), "a stage must lie beside its program")
    program = read_text("\n".join(members["program"]), path)
    for node in list(program.walk()):
        for key, body in node.attrs.items():
            if isinstance(body, Graph) and not body.output_names:
                if body.name not in members["stages"]:
                    raise source.error(("stages",), f"the stage {body.name!r} is not listed")
                node.attrs[key] = read_stage(path.parent / body.name)
                node.attrs[key].is_closed = True
        try:
            verify_types(node)
        except Error as error:
            error.add_context(f"{path}: {node}")
            raise
    return program
