"""ONNX Runtime's sessions. This module imports it, and so loads only on use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import onnxruntime

from webnn_graph.emitters.onnx.model import build_model
from webnn_graph.emitters.onnx.optimizers import unsound_optimizers
from webnn_graph.emitters.onnx.runtime_idioms import runtime_idioms
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.types import Array, numpy_type
from webnn_graph.passes.optimize import fused
from webnn_graph.runtime.arrays import native_type
from webnn_graph.runtime.errors import BackendError, BackendUnavailable
from webnn_graph.runtime.executable import CPU, Arrays, Executable, Sizes
from webnn_graph.runtime.session_weights import private_weights

FATAL_ONLY = 4  # failures arrive as exceptions, and need no second copy on stderr


def session_options(optimize: bool = True) -> onnxruntime.SessionOptions:
    """Options for a session that logs nothing, with ONNX Runtime's optimizer on or off."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = FATAL_ONLY
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


class ModelSession:
    """An ONNX model, given as its bytes or its path."""

    def __init__(
        self,
        model: bytes | str | os.PathLike[str],
        provider: str = CPU,
        options: onnxruntime.SessionOptions | None = None,
    ) -> None:
        _require_provider(provider)
        with _reported("load the model"):
            self._session = onnxruntime.InferenceSession(
                model, options or session_options(), providers=[provider]
            )
        self.output_names: list[str] = [x.name for x in self._session.get_outputs()]

    def run(self, inputs: Arrays) -> dict[str, Array]:
        """The outputs, by name."""
        with _reported("run the model"):
            return dict(zip(self.output_names, self._session.run(None, inputs), strict=True))

    def run_into(self, inputs: Arrays, outputs: Arrays) -> None:
        """The arrays are contiguous, and are read and written where they are."""
        binding = self._session.io_binding()
        with _reported("run the model"):
            for bind, arrays in (binding.bind_input, inputs), (binding.bind_output, outputs):
                for name, x in arrays.items():
                    bind(name, "cpu", 0, x.dtype, x.shape, x.ctypes.data)
            self._session.run_with_iobinding(binding)


class GraphSession(Executable):
    """A graph, through the ONNX emitter."""

    def __init__(self, graph: Graph, provider: str = CPU, optimize: bool = True) -> None:
        _require_provider(provider)
        ports = {x.name: x for x in graph.inputs} | graph.outputs
        # Types that numpy lacks cross to ONNX Runtime in a wider one.
        self._foreign = {
            name: x.dtype for name, x in ports.items() if x.type and native_type(x.dtype) != x.dtype
        }
        carriers = {name: native_type(x) for name, x in self._foreign.items()}
        # Fusions change the last bit of a result, which quantizing turns into a whole step.
        optimize = optimize and not any(node.op == "webnn.quantizeLinear" for node in graph)
        graph = fused(graph) if optimize else graph
        model = build_model(graph, carriers, runtime_idioms(unsigned=True))
        options = session_options(optimize)
        options.add_session_config_entry("session.disable_quant_qdq", "1")  # they round otherwise
        unsound = ";".join(unsound_optimizers(graph))
        options.add_session_config_entry("optimization.disable_specified_optimizers", unsound)
        with private_weights(model, options) as self._weights:
            self._session = ModelSession(model.proto.SerializeToString(), provider, options)
        self._output_names = list(graph.output_names)

    def compute(self, inputs: Arrays, sizes: Sizes) -> dict[str, Array]:
        feeds = dict(inputs)
        for name in self._foreign.keys() & feeds:
            feeds[name] = feeds[name].astype(native_type(self._foreign[name]))
        results = dict(zip(self._output_names, self._session.run(feeds).values(), strict=True))
        for name in self._foreign.keys() & results:
            results[name] = results[name].astype(numpy_type(self._foreign[name]))
        return results

    def compute_into(self, inputs: Arrays, outputs: Arrays, sizes: Sizes) -> None:
        if self._foreign or inputs.keys() & outputs:
            super().compute_into(inputs, outputs, sizes)
        else:
            self._session.run_into(inputs, outputs)


def _require_provider(provider: str) -> None:
    if provider not in onnxruntime.get_available_providers():
        raise BackendUnavailable(
            f"this build of ONNX Runtime has no {provider}. Core ML needs macOS; "
            "elsewhere, run on the CPU."
        )


@contextmanager
def _reported(action: str) -> Iterator[None]:
    """ONNX Runtime's exceptions have no base of their own."""
    try:
        yield
    except Exception as error:
        raise BackendError(f"ONNX Runtime cannot {action}: {error}") from error
