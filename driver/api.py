"""The public functions."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from webnn_graph.conversion import Conversion, convert_model
from webnn_graph.frontends.base import FRONTENDS
from webnn_graph.ir.errors import Error, os_errors_as_refusals
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.types import Array
from webnn_graph.pipelines.configuration.options import PathLike
from webnn_graph.sources import by_suffix

if TYPE_CHECKING:
    from webnn_graph.ir.host.noise import Noise
    from webnn_graph.verification.report import Verdict


def convert(model: Any, output: PathLike | None = None, **options: Any) -> Graph:
    """Compile a model, write it if there is an `output`, and return the graph.

    `model` is a path, printed IR, a `Graph` (which stays as it is), an `onnx.ModelProto` or an
    `onnx_graphsurgeon.Graph`. The suffix of `output` picks the format; without one, a pipeline's
    `emit` says what to write. `webnn_graph.conversion.Options` lists the options.
    """
    conversion = convert_model(model, output, options, default=())
    _warn(conversion, stacklevel=3)
    return conversion.graph


def verify(
    model: Any,
    output: PathLike | None = None,
    *,
    inputs: Mapping[str, Any] | PathLike | None = None,
    tolerance: float | None = None,
    browser: PathLike | bool | None = None,
    reproducer: PathLike | None = None,
    **options: Any,
) -> "Verdict":
    """Convert as `convert` does, and compare the result with ONNX Runtime on the original.

    On a difference it raises an `Error` that names the first wrong node and pass.
    """
    from webnn_graph.verification.report import Verification

    lines: list[str] = []
    verification = Verification(lines.append, inputs, tolerance, browser, reproducer)
    try:
        return verification.run(model, output, options, partial(_warn, stacklevel=4))
    except Error as error:
        error.args = ("\n".join([str(error), *lines]),)
        raise


def load(path: PathLike) -> Graph:
    """Read a `.webnn` file, a JSON graph or an IR dump."""
    with os_errors_as_refusals():
        return by_suffix(FRONTENDS, Path(path))(Path(path))


def run(
    graph: Graph | PathLike,
    inputs: Mapping[str, Any],
    backend: str = "onnxruntime",
    *,
    seed: int | None = None,
    noise: "Noise | None" = None,
) -> dict[str, Array]:
    """Compute a graph's outputs. Inputs go by ONNX's names or the file's; outputs by ONNX's.

    Random operators take `noise`, or else numbers that follow from `seed`.
    """
    import webnn_graph.runtime

    return webnn_graph.runtime.run(
        graph if isinstance(graph, Graph) else load(graph), inputs, backend, seed=seed, noise=noise
    )


def generate(graph: Graph | PathLike, tokens: Sequence[int], **options: Any) -> Iterator[int]:
    """The tokens that a language model gives after `tokens`.

    `runtime.TextGenerator.generate` has the options. Keep a `TextGenerator` for a conversation.
    """
    from webnn_graph.runtime import TextGenerator

    generator = TextGenerator(graph if isinstance(graph, Graph) else load(graph))
    return generator.generate(tokens, **options)


def _warn(conversion: Conversion, stacklevel: int) -> None:
    for message in conversion.context.warnings:
        warnings.warn(message, stacklevel=stacklevel)
