"""The ONNX graphs that a module runs on where WebNN fails. It imports onnx, so it loads on use."""

from collections.abc import Mapping
from hashlib import file_digest

from webnn_graph.emitters.base import Output
from webnn_graph.emitters.javascript.files import url_of
from webnn_graph.emitters.javascript.module import spec_names
from webnn_graph.emitters.javascript.syntax import block, literal
from webnn_graph.emitters.onnx.model import build_model
from webnn_graph.emitters.onnx.optimizers import unsound_optimizers
from webnn_graph.emitters.onnx.runtime_idioms import runtime_idioms
from webnn_graph.emitters.onnx.saving import save_model
from webnn_graph.emitters.onnx.sharing import SharedFile
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.kernels import integer_roundings
from webnn_graph.ir.tensors import Tensor

IDIOMS = runtime_idioms(unsigned=False)  # so that the weights stay those of the module


def write_fallbacks(model: Graph, offsets: Mapping[Tensor, int], output: Output) -> str:
    """Write a file for the model or for each stage, and give the module's list of them.

    `offsets` has the tensors of the weights file.
    """
    specs = {name: x for x, name in spec_names(model).items() if not x.is_program}
    shared, entries = SharedFile(output.weights.name, offsets), []
    for number, (spec, legal) in enumerate(specs.items(), 1):
        stem = output.path.name.removesuffix(".js") + (f".stage{number}" if len(specs) > 1 else "")
        path, graph = output.path.with_name(f"{stem}.fallback.onnx"), _source(legal)
        types = {x.name: x.dtype for x in legal.inputs}
        types |= {name: x.dtype for name, x in legal.outputs.items()}
        save_model(shared.link(build_model(graph, types, IDIOMS)), path, output.files)
        with output.files.draft(path).open("rb") as file:
            digest = file_digest(file, "sha256").hexdigest()
        entry = {"spec": spec, "url": url_of(path, output.path), "digest": digest}
        entries.append(entry | {"location": shared.location, "config": _session_config(graph)})
    return literal(block(entries))


def _source(legal: Graph) -> Graph:
    """The graph's fallback, unless that asks for an input which the module does not."""
    given = {x.name for x in legal.inputs}
    fallback = legal.fallback
    return fallback if fallback and given.issuperset(x.name for x in fallback.inputs) else legal


def _session_config(graph: Graph) -> dict[str, object]:
    # Without integer kernels to form, the runtime should expand quantized weights as it loads.
    has_kernels = bool(integer_roundings(graph))
    return {
        "session": {"disable_quant_qdq": "0" if has_kernels else "1"},
        "optimization": {"disable_specified_optimizers": ";".join(unsound_optimizers(graph))},
    }
