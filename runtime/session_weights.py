"""Gives ONNX Runtime a copy of a model's weights that nobody else can change.

The user's file is never mapped: if it changed, that would change the results or end the process,
and Windows could neither replace nor delete it.
"""

import shutil
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from onnxruntime import SessionOptions

from webnn_graph.emitters.onnx.model import Model
from webnn_graph.emitters.onnx.saving import external_tensor
from webnn_graph.emitters.weights import ALIGNMENT, lay_out, length_of
from webnn_graph.ir.tensors import Tensor

WEIGHTS = "weights"  # the name under which a model refers to the copy
WORTH_A_FILE = 1 << 25  # bytes


@contextmanager
def private_weights(model: Model, options: SessionOptions) -> Iterator[object]:
    """Make the session in the block. It gets what holds the copy, which must outlive the session.

    Kernels rearrange most weights into memory of their own. ONNX Runtime then lets go of those
    that it mapped from a file, but not of those in memory. So a large copy is a temporary file.
    """
    entries = lay_out(model.weights, ALIGNMENT, offset=0)
    places = {name: x["byteOffset"] for name, x in entries.items()}
    for name, tensor in model.weights.items():
        model.proto.graph.initializer.append(external_tensor(name, tensor, WEIGHTS, places[name]))
    length, copy = length_of(entries), None
    if length >= WORTH_A_FILE:
        with suppress(OSError):  # with no room on the disk, memory serves
            copy = _TemporaryCopy(_blocks(model.weights, places))
    if copy:
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, copy.folder)
        try:
            yield copy
        finally:  # Windows keeps a mapped file, and there it goes with `copy`
            shutil.rmtree(copy.folder, ignore_errors=True)
        return
    memory = np.empty(length, np.uint8)
    for offset, block in _blocks(model.weights, places):
        memory[offset : offset + len(block)] = block
    options.add_external_initializers_from_files_in_memory([WEIGHTS], [memory], [memory.size])
    options.add_session_config_entry("session.use_external_initializer_file_buffers_directly", "1")
    yield memory


def _blocks(
    weights: Mapping[str, Tensor], places: Mapping[str, int]
) -> Iterator[tuple[int, memoryview]]:
    for name, tensor in weights.items():
        offset = places[name]
        for block in tensor.byte_blocks():
            yield offset, block
            offset += len(block)


class _TemporaryCopy:
    """A folder with the file of weights, which is removed at the latest when this object goes."""

    def __init__(self, blocks: Iterator[tuple[int, memoryview]]) -> None:
        self.folder = mkdtemp(prefix="webnn-graph-")
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        with Path(self.folder, WEIGHTS).open("wb") as file:
            for offset, block in blocks:
                file.seek(offset)
                file.write(block)
