"""An ES module with no dependencies that builds the graph on a browser's WebNN, at any size."""

from webnn_graph.emitters.base import Output, register_emitter
from webnn_graph.emitters.javascript.calls import Place, is_spelled_out
from webnn_graph.emitters.javascript.files import Files
from webnn_graph.emitters.javascript.memory import check_weights_fit
from webnn_graph.emitters.javascript.module import declarations_text, model_text, module_text
from webnn_graph.emitters.weights import write_weights
from webnn_graph.ir.equal_tensors import first_equals
from webnn_graph.ir.formats.naming import Identifiers
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.tensors import Tensor


@register_emitter(".js", default_target="chromium")
@register_emitter(".mjs", default_target="chromium")
def emit_module(graph: Graph, output: Output) -> None:
    if not output.fallback:
        check_weights_fit(graph, output.target)
    stored: dict[str, Tensor] = {}  # in the order of use, so that building follows the download
    keys: dict[Tensor, str] = {}
    identifiers, firsts = Identifiers(), _firsts_among_parts(graph)

    def store(constant: Value, name: str) -> Place | None:
        assert constant.content is not None
        if output.inline_weights or is_spelled_out(constant.content):
            return None
        tensor = firsts.get(constant.content, constant.content)
        if tensor not in keys:
            keys[tensor] = identifiers.fresh(name)
            stored[keys[tensor]] = tensor
        return (keys[tensor],)

    path, model, files = output.path, model_text(graph, output.target, store), None
    offsets, fallbacks = {}, None
    if not output.inline_weights:
        weights = write_weights(stored, output)
        files = Files(path, weights.files, output.manifest, weights.digest)
        offsets = {x: weights.entries[key]["byteOffset"] for key, x in stored.items()}
    if output.fallback:
        from webnn_graph.emitters.javascript.fallback import write_fallbacks

        fallbacks = write_fallbacks(graph, offsets, output)
    output.files.write_text(path, module_text(graph, output.target, model, files, fallbacks))
    declarations = path.with_suffix(".d.mts" if path.suffix == ".mjs" else ".d.ts")
    output.files.write_text(declarations, declarations_text(graph, output.fallback))


def _firsts_among_parts(graph: Graph) -> dict[Tensor, Tensor]:
    """Parts are legalized apart, and each may have made its own copy of a weight."""
    parts = [x for part in graph.parts() for x in (part, part.padded) if x]
    held = (x.content for part in parts for x in part.constants if x.content)
    return first_equals(x for x in held if not is_spelled_out(x)) if parts[1:] else {}
