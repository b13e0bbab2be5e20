"""rustnn's one-shot executors: each call compiles a model, runs it once and lets go of it."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

from webnn_graph.ir.graph import Graph
from webnn_graph.ir.types import Array
from webnn_graph.runtime.contracts import Declared, ShapeContract, check_data_length
from webnn_graph.runtime.executable import CORE_ML, CPU
from webnn_graph.runtime.interface import Interface, as_array


class OnnxInput(NamedTuple):
    """An input as rustnn passes it."""

    name: str
    shape: Sequence[int]
    data: Any  # the elements, flat


Model = Graph | bytes | str | PathLike[str]  # a graph, or an ONNX model's bytes or path
Inputs = Mapping[str, Any] | Iterable[OnnxInput]


def run_onnx_with_inputs(model: Model, inputs: Inputs) -> dict[str, Array]:
    """Run on ONNX Runtime, and check nothing but the length of flat data."""
    return _run_once(model, inputs, None, CPU)


def run_onnx_with_inputs_checked(
    model: Model, inputs: Inputs, input_descriptors: Declared, output_descriptors: Declared
) -> dict[str, Array]:
    """Also check inputs before the run and outputs after it, against `ValidationArtifacts`."""
    return _run_once(model, inputs, ShapeContract(input_descriptors, output_descriptors), CPU)


def run_coreml_with_inputs_checked(
    model: Model, inputs: Inputs, input_descriptors: Declared, output_descriptors: Declared
) -> dict[str, Array]:
    """The same checks, on ONNX Runtime's Core ML provider."""
    return _run_once(model, inputs, ShapeContract(input_descriptors, output_descriptors), CORE_ML)


def _run_once(
    model: Model, inputs: Inputs, contract: ShapeContract | None, provider: str
) -> dict[str, Array]:
    from webnn_graph.runtime.sessions import GraphSession, ModelSession

    given = dict(inputs) if isinstance(inputs, Mapping) else dict(map(_unflattened, inputs))
    interface = Interface(model) if isinstance(model, Graph) else None
    if interface:
        arrays = interface.to_graph(given)
    else:
        arrays = {name: as_array(x, f"input {name!r}") for name, x in given.items()}
    sizes = contract.check_inputs({name: x.shape for name, x in arrays.items()}) if contract else {}
    if isinstance(model, Graph):
        outputs = GraphSession(model, provider).compute(arrays, sizes)
    else:
        outputs = ModelSession(model, provider).run(arrays)
    if contract:
        contract.check_outputs({name: x.shape for name, x in outputs.items()}, sizes)
    return interface.to_model(outputs) if interface else outputs


def _unflattened(flat: OnnxInput) -> tuple[str, Any]:
    name, shape, data = flat
    array = as_array(data, f"input {name!r}")
    check_data_length(name, shape, array.size)
    return name, array.reshape(shape)
