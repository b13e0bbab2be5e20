"""The options that passes read. A new one is one field here, and needs nothing else.

Its name is a keyword of `convert` and a key of pipeline files, and the driver derives its flag.
The command line imports this module to build its help, so it must stay light.
"""

# ruff: noqa: RUF009
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any


def option(default: Any, help: str, metavar: str | None = None) -> Any:
    """Declare a field as an option. `metavar` stands for its value in the command line's help."""
    return field(default_factory=lambda: copy(default), metadata={"help": help, "metavar": metavar})


@dataclass
class Settings:
    """What the user said about the model's inputs, outputs and weights."""

    dims: Mapping[str, int] = option({}, "fix a dimension", "NAME=N")
    dynamic: bool = option(False, "keep other dimensions dynamic")
    max_dims: Mapping[str, int] = option({}, "bound a dynamic dimension", "NAME=N")
    pad_dims: Mapping[str, int | Sequence[int]] = option(
        {}, "give a dimension a capacity, and take its size as data", "NAME=N[,N...]"
    )
    input_shapes: Mapping[str, Sequence[int]] = option(
        {}, "fix an input's whole shape", "NAME=1,3,224,224"
    )
    bind_inputs: Mapping[str, Any] = option({}, "make an input a constant", "NAME=VALUE")
    outputs: Sequence[str] = option((), "cut the model at these values", "NAME,...")
    stages: bool | None = option(None, "allow several graphs with host steps; .js does by default")
    fallback: bool = option(False, "let a module run on ONNX Runtime Web where WebNN cannot")

    compress: str | None = option(None, "store the weights in this type", "float16|int8|int4")
    calibration: Any = option(
        None, "a folder of .npz inputs, on which to fit integer kernels and measure errors", "DIR"
    )
    max_error: float | None = option(
        None, "leave layers in float until the outputs are within this relative error", "E"
    )
    float16_arithmetic: bool = option(False, "compute layers in float16, for GPUs and NPUs")

    # The files, or the metadata, that some of `dims` are from.
    dim_sources: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if isinstance(self.calibration, Iterator):  # the samples are read more than once
            self.calibration = list(self.calibration)

    @property
    def is_calibrating(self) -> bool:
        """Whether to make integer kernels. Samples alone ask for that; with other types, not."""
        is_int8 = self.compress == "int8" or not (self.compress or self.float16_arithmetic)
        return is_int8 and self.calibration is not None

    def capacities(self, dimension: str) -> tuple[int, ...]:
        """The capacities that `pad_dims` gives a dimension, if any."""
        from webnn_graph.ir.sizes import checked_size

        given = self.pad_dims.get(dimension, self.pad_dims.get(dimension.lower(), ()))
        listed = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
        return tuple(checked_size(x, f"the capacity of {dimension}") for x in listed)
