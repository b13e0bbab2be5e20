"""WebNN's way to run a graph: tensors are made once, and bound to each dispatch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from webnn_graph.ir.graph import Graph
from webnn_graph.ir.types import Array
from webnn_graph.runtime import errors
from webnn_graph.runtime.backends.base import BACKENDS, DEFAULT_BACKEND
from webnn_graph.runtime.compiled import MLGraph, compiled
from webnn_graph.runtime.contracts import check_data_type
from webnn_graph.runtime.interface import converted
from webnn_graph.runtime.tensors import MLTensor, MLTensorDescriptor

Bindings = Mapping[str, MLTensor]


class MLContext:
    """Builds graphs for one back end, makes tensors, and dispatches the former on the latter."""

    def __init__(self, backend: str = DEFAULT_BACKEND) -> None:
        BACKENDS.named(backend)
        self.backend = backend

    def build(self, graph: Graph) -> MLGraph:
        """Compile a graph, once for all its sizes. Later edits of it do not reach the result."""
        return compiled(graph, self.backend)

    def create_tensor(self, descriptor: MLTensorDescriptor) -> MLTensor:
        """A tensor of zeros."""
        return MLTensor(descriptor)

    def set_tensor_capacity(self, tensor: MLTensor, max_shape: Sequence[int]) -> None:
        """Give the tensor zeroed storage for `max_shape`. Its active shape stays."""
        tensor.reserve(max_shape)

    def resize_tensor(self, tensor: MLTensor, shape: Sequence[int]) -> None:
        """Set the active shape. The elements keep their flat order, also if the storage grows."""
        tensor.resize(shape)

    def write_tensor(self, tensor: MLTensor, data: Any) -> None:
        """Fill the active shape from bytes, or from as many elements in any shape."""
        if not tensor.writable:
            raise errors.WriteToNonWritableTensor(f"{tensor} needs writable=True to be written")
        target = tensor.active.reshape(-1)
        if isinstance(data, bytes | bytearray | memoryview):
            target, source, unit = target.view(np.uint8), np.frombuffer(data, np.uint8), "bytes"
        else:
            source, unit = converted(data, tensor.data_type, f"the data for {tensor}"), "elements"
        if source.size != target.size:
            raise errors.WrongWriteSize(
                f"{tensor} has {target.size} {unit}, but the data has {source.size}"
            )
        target[:] = source.reshape(-1)

    def read_tensor(self, tensor: MLTensor, out: Array | bytearray | None = None) -> Array:
        """A copy of the active elements, in `out` if that is given."""
        if not tensor.readable:
            raise errors.ReadToNonReadableTensor(f"{tensor} needs readable=True to be read")
        source = tensor.active
        if out is None:
            return source.copy()
        target = np.asarray(out)
        if target.nbytes != source.nbytes:
            raise errors.WrongReadSize(
                f"{tensor} has {source.nbytes} bytes, but the buffer has {target.nbytes}"
            )
        if target.dtype not in (source.dtype, np.uint8):
            raise errors.TensorError(f"{tensor} cannot be read into an array of {target.dtype}")
        target[...] = source.reshape(-1).view(target.dtype).reshape(target.shape)
        return target

    def dispatch(self, graph: MLGraph | Graph, inputs: Bindings, outputs: Bindings) -> None:
        """Compute into `outputs`, which the caller has sized: see `MLGraph.output_shapes`."""
        built = self.build(graph) if isinstance(graph, Graph) else graph
        built = built.taking(inputs)
        _check_distinct(inputs, outputs)
        inputs = built.interface.named_inputs(inputs)
        outputs = built.interface.named_outputs(outputs)
        sources = {name: x.active for name, x in inputs.items()}
        targets = {name: x.active for name, x in outputs.items()}
        sizes = built.contract.check_inputs({name: x.shape for name, x in sources.items()})
        built.contract.check_outputs({name: x.shape for name, x in targets.items()}, sizes)
        for name, tensor in inputs.items():
            check_data_type("input", name, built.input_descriptors[name], tensor.data_type)
        for name, tensor in outputs.items():
            check_data_type("output", name, built.output_descriptors[name], tensor.data_type)
        built.executable.compute_into(sources, targets, sizes)


def _check_distinct(inputs: Bindings, outputs: Bindings) -> None:
    seen: dict[MLTensor, str] = {}
    for name, tensor in (*inputs.items(), *outputs.items()):
        if not isinstance(tensor, MLTensor):
            raise errors.ContractError(f"{name!r} is no MLTensor. To pass arrays, use `run`.")
        if tensor in seen:
            raise errors.DuplicateTensorBinding(
                f"one tensor is bound to both {seen[tensor]!r} and {name!r}. Give each its own."
            )
        seen[tensor] = name
