"""The options that passes read. A new one is one field here, and needs nothing else.

Its name is a keyword of `convert` and a key of pipeline files, and the driver derives its flag.
The command line imports this module to build its help, so it must stay light.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any


def option(default: Any, help: str, metavar: str | None = None) -> Any:
    """Declare a field as an option. `metavar` stands for its value in the command line's help."""
    return field(default_factory=lambda: copy(default), metadata={"help": help, "metavar": metavar})


@dataclass
class Settings:
    """What the user said about the model's inputs and outputs."""

    dims: Mapping[str, int] = option({}, "fix a dimension", "NAME=N")
    dynamic: bool = option(False, "keep other dimensions dynamic")
    max_dims: Mapping[str, int] = option({}, "bound a dynamic dimension", "NAME=N")
    input_shapes: Mapping[str, Sequence[int]] = option(
        {}, "fix an input's whole shape", "NAME=1,3,224,224"
    )
    bind_inputs: Mapping[str, Any] = option({}, "make an input a constant", "NAME=VALUE")
    outputs: Sequence[str] = option((), "cut the model at these values", "NAME,...")

    # The files, or the metadata, that some of `dims` are from.
    dim_sources: Mapping[str, str] = field(default_factory=dict)
