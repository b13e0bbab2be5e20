"""Turns an encoder's token embeddings into one embedding for each sentence."""

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Error, suggestion
from webnn_graph.ir.graph import Graph, Reference, Value
from webnn_graph.ir.ports import model_name
from webnn_graph.ir.types import Array, is_float
from webnn_graph.ir.webnn.checks import check_shape
from webnn_graph.passes.base import Context, Pass, register_pass

LEAST_NORM = 1e-12  # so that a row with no tokens gives zeros


@register_pass("mean-pool")
class MeanPool(Pass):
    """Average an output over the tokens that are not padding, and scale the mean to length 1.

    `output`, by default the first, is [batch, tokens, features]. The input `mask` is 0 at padding;
    with `mask: null` all tokens count. The result, `into`, replaces `output` unless `keep` is set.
    """

    whole_model = True
    requires = ("webnn",)

    output: str | None = None
    mask: str | None = "attention_mask"
    into: str = "sentence_embedding"
    normalize: bool = True
    keep: bool = False

    def run(self, graph: Graph, context: Context) -> None:
        source = self.output or graph.output_names[0]
        tokens, mask = _tokens(graph, source), self._mask(graph)
        kept = {name: x for name, x in graph.outputs.items() if self.keep or name != source}
        if self.into in kept:
            raise Error(f"mean-pool: there is an output {self.into!r} already. Set `into`.")
        with Builder(graph.end):
            # The sums of float16 would overflow.
            pooled = ops.cast(self._pooled(ops.cast(tokens, "float32"), mask), tokens.dtype)
        graph.set_outputs({self.into: pooled} | kept)
        graph.erase_unused()
        arguments = [source, mask.name] if mask else [source]
        names = tuple(model_name(graph, x) for x in arguments)
        graph.added_outputs[self.into] = Reference(names, self._reference)

    def _mask(self, graph: Graph) -> Value | None:
        inputs = {x.name: x for x in graph.inputs}
        if self.mask is not None and self.mask not in inputs:
            raise Error(
                f"mean-pool: the graph has no input {self.mask!r}.{suggestion(self.mask, inputs)} "
                "Set `mask` to the padding mask, or to null if there is no padding."
            )
        return None if self.mask is None else inputs[self.mask]

    def _pooled(self, tokens: Value, mask: Value | None) -> Value:
        if mask is None:
            mean = ops.reduceMean(tokens, axes=[1])
        else:
            check_shape(mask, tokens.shape[:2], "the mask of mean-pool")
            is_token = ops.notEqual(ops.unsqueeze(mask, 2), 0)
            count = ops.reduceSum(ops.cast(is_token, "float32"), axes=[1])
            # Chosen, not multiplied: padding may hold NaN.
            mean = ops.reduceSum(ops.where(is_token, tokens, 0), axes=[1]) / ops.max(count, 1)
        if not self.normalize:
            return mean
        return mean / ops.max(ops.reduceL2(mean, axes=[1], keepDimensions=True), LEAST_NORM)

    def _reference(self, tokens: Array, mask: Array | None = None) -> Array:
        """The same in numpy, a row at a time, for `verify`."""
        pooled = np.zeros((len(tokens), tokens.shape[2]))
        for index, row in enumerate(tokens):
            counted = row if mask is None else row[mask[index] != 0]
            pooled[index] = counted.sum(0, np.float64) / max(len(counted), 1)
        if self.normalize:
            pooled /= np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), LEAST_NORM)
        return pooled.astype(tokens.dtype)


def _tokens(graph: Graph, name: str) -> Value:
    outputs = graph.outputs
    if name not in outputs:
        raise Error(f"mean-pool: there is no output {name!r}.{suggestion(name, outputs)}")
    if outputs[name].rank != 3 or not is_float(outputs[name].dtype):
        raise Error(
            f"mean-pool: {name!r} is {outputs[name].type}. "
            "Set `output` to floats of the shape [batch, tokens, features]."
        )
    return outputs[name]
