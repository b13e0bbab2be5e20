"""A program in graph files: a file for each stage, and a JSON file with the steps between them.

{"format": "webnn-graph-program", "version": 1, "stages": [FILE, ...], "program": [LINE, ...]}

The lines are the program's printed IR, in which each stage is an empty graph named after its file.
"""

import re
from pathlib import Path

PROGRAM_FORMAT = "webnn-graph-program"
PROGRAM_VERSION = 1


def stage_path(program: Path, number: int) -> Path:
    """Where a program's stages lie, counted from 1."""
    return program.with_suffix(f".stage{number}{program.suffix}")


def is_stage_of(program: Path, path: Path) -> bool:
    """Whether `path` is a `stage_path` of the program."""
    number = re.fullmatch(r".*\.stage([0-9]+)", path.stem)
    return bool(number and path == stage_path(program, int(number[1])))
