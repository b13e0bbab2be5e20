"""What a model should compute: ONNX Runtime's word, and plugins' for their own operators."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np

from webnn_graph.emitters.onnx.model import build_model
from webnn_graph.emitters.onnx.saving import save_model
from webnn_graph.emitters.staging import Staging
from webnn_graph.ir.errors import Error, Remedy, describe_crash
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.onnx.rules import REFERENCES
from webnn_graph.ir.tensors import Tensor
from webnn_graph.ir.types import Array, TensorType
from webnn_graph.runtime.errors import BackendError
from webnn_graph.runtime.interface import Interface
from webnn_graph.verification.noise import RANDOM, with_our_noise
from webnn_graph.verification.open_choices import settled

Arrays = Mapping[str, Array]
SCRIPT = Path(__file__).with_name("oracle_process.py")
LOOP_SECONDS = 60  # made-up inputs can keep a loop from ever ending


class Oracle:
    """ONNX Runtime with its optimizer off, in a process of its own, since some inputs crash it.

    `folder` is for the models that it is given as graphs.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._numbers = folder, count()
        self._process: subprocess.Popen[bytes] | None = None

    def run_file(
        self, model: Path, inputs: Arrays, seconds: float | None = None
    ) -> dict[str, Array]:
        """Raises `BackendError` if these inputs fail, and `Error` if the model does not load."""
        self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self._process.stdin and self._process.stdout
        request = str(model.absolute()), model.stat().st_mtime_ns, dict(inputs)
        timer = threading.Timer(seconds or threading.TIMEOUT_MAX, self._process.kill)
        timer.start()
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            kind, answer = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            late = f" or takes over {seconds} seconds" if seconds else ""
            raise BackendError(f"ONNX Runtime crashes{late}") from None
        finally:
            timer.cancel()
        if kind == "load":
            remedy = Remedy("An operator that it lacks needs a @reference in a {}.", "plugins")
            raise Error(f"ONNX Runtime cannot load the model: {answer}", remedy)
        if kind == "run":
            raise BackendError(answer)
        if odd := [name for name, x in answer.items() if not isinstance(x, np.ndarray)]:
            remedy = Remedy("Leave it out with {}.", "outputs")
            raise Error(f"the output {odd[0]!r} is not a tensor.", remedy)
        return dict(answer)

    def save(self, graph: Graph) -> Path:
        """Write a graph as an ONNX model, in place of the one before, which may be large."""
        for old in self.folder.glob("oracle-*"):
            with suppress(PermissionError):  # Windows keeps a file that the process has mapped
                old.unlink()
        path = self.folder / f"oracle-{next(self._numbers)}.onnx"
        with Staging() as files:
            save_model(build_model(graph), path, files)
        return path

    def close(self) -> None:
        """End the process. The next run starts another."""
        if self._process:
            self._process.kill()
            with suppress(OSError):  # what is left in its pipe cannot be flushed
                self._process.communicate()
        self._process = None


class Original:
    """A graph that no pass has seen. `file` is the ONNX model that it stands for, if any."""

    def __init__(self, oracle: Oracle, graph: Graph, file: Path | None = None) -> None:
        self._oracle, self.graph, self._file = oracle, graph, file
        self._interface = Interface(graph)

    def run(self, inputs: Arrays) -> dict[str, Array]:
        """The outputs for these inputs, of which it ignores those that it does not have."""
        own = {x.name: inputs[x.name] for x in self.graph.inputs}
        arrays = self._interface.to_graph(own)
        bodies = (body for node in self.graph for body in node.subgraphs)
        if hidden := [x for body in bodies for x in body.walk() if x.op in RANDOM]:
            raise Error(f"{hidden[0]} is in a body, where ONNX Runtime cannot be given our noise.")
        if any(map(_has_reference, self.graph)):
            return self._interface.to_model(self._around_references(arrays))
        if not (self._file and self._file.exists()):
            self._file = self._oracle.save(with_typed_inputs(self.graph.clone(), arrays))
        may_not_end = any(node.op == "onnx.Loop" for node in self.graph.walk())
        seconds = LOOP_SECONDS if may_not_end else None
        outputs = self._oracle.run_file(self._file, arrays, seconds).values()
        return self._interface.to_model(dict(zip(self.graph.output_names, outputs, strict=True)))

    def other_results(self, inputs: Arrays) -> Iterator[dict[str, Array]]:
        """What is as right as `run`'s result, since an operator's definition leaves it open."""
        if self._settled:
            with suppress(Error):  # ONNX Runtime may have no kernel for the other choice
                yield self._settled.run(inputs)

    @cached_property
    def _settled(self) -> "Original | None":
        graph = settled(self.graph)
        return Original(self._oracle, graph) if graph else None

    def _around_references(self, inputs: Arrays) -> dict[str, Array]:
        """ONNX Runtime computes what each plugin's operator reads, and then the outputs."""
        graph = with_typed_inputs(self.graph.clone(), inputs)
        known = {x: inputs[x.name] for x in graph.inputs}
        for node in filter(_has_reference, graph):
            operands = iter(self._computed(graph, known, node.operands))
            results = _by_reference(node, [next(operands) if x else None for x in node.inputs])
            for value, array in zip(node.outputs, results, strict=False):
                value.type, known[value] = _type_of(array), array
        outputs = self._computed(graph, known, graph.end.operands)
        return dict(zip(graph.output_names, outputs, strict=True))

    def _computed(
        self, graph: Graph, known: Mapping[Value, Array], values: Sequence[Value]
    ) -> list[Array]:
        if not values:
            return []
        part = graph.extract(known, {f"result {i}": x for i, x in enumerate(values)})
        feed = dict(zip((x.name for x in part.inputs), known.values(), strict=True))
        return list(self._oracle.run_file(self._oracle.save(part), feed).values())


def _has_reference(node: Node) -> bool:
    return node.op in REFERENCES or node.op in RANDOM


def _by_reference(node: Node, arrays: list[Array | None]) -> list[Array]:
    if node.op in RANDOM:
        return [with_our_noise(node, *arrays)]
    attrs = {key: x.array() if isinstance(x, Tensor) else x for key, x in node.attrs.items()}
    try:
        results = REFERENCES[node.op](*arrays, **attrs)
    except Exception as error:
        raise BackendError(f"the reference for {node} crashed: {describe_crash(error)}") from error
    return [np.asarray(x) for x in (results if isinstance(results, list | tuple) else [results])]


def with_typed_inputs(graph: Graph, inputs: Arrays) -> Graph:
    """Give each input that has no type that of its array."""
    for value in graph.inputs:
        value.type = value.type or _type_of(inputs[value.name])
    return graph


def _type_of(array: Array) -> TensorType:
    return TensorType(array.dtype.name, array.shape)
