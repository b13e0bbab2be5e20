"""Moves a graph's heavy arithmetic to float16, which GPUs and NPUs run faster."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Option
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.kernels import DEQUANTIZE, rounded_to
from webnn_graph.ir.operator import named
from webnn_graph.ir.patterns import producer
from webnn_graph.passes.base import Context
from webnn_graph.passes.compression.accuracy import Deviation, described, deviations
from webnn_graph.passes.compression.layers import is_named
from webnn_graph.passes.compression.options import Tuning
from webnn_graph.passes.compression.samples import Samples
from webnn_graph.passes.compression.storage import HALF, fits_half, is_learned
from webnn_graph.passes.rewriting import rebuilt

LAYERS = named("conv2d convTranspose2d gemm matmul")
# These stay in float16 if their operands are. All others, and so each sum with a float32 stream,
# run in float32.
FOLLOWERS = named(
    "add sub mul neg abs max min relu leakyRelu prelu elu clamp gelu erf sigmoid tanh hardSigmoid "
    "hardSwish softsign averagePool2d maxPool2d resample2d reshape transpose concat split slice "
    "expand tile reverse identity"
)
LOOKUP = "webnn.gather"  # a table is halved, but starts no float16 stream
MIN_DEPTH = 8
SAFE_PEAK = float(HALF.max) / 4  # other inputs may give more than the samples did


@dataclass
class Report:
    """What `float16-arithmetic` did. `deviations` are by output, on the calibration samples."""

    nodes: int
    left: list[str]  # they would overflow
    deviations: dict[str, Deviation] = field(default_factory=dict)

    def __str__(self) -> str:
        unmeasured = f"neither overflow nor error is measured without {Option('calibration')}"
        lines = [
            f"{self.nodes} nodes compute in float16",
            *(described(self.deviations) or [unmeasured]),
            *(f"left in float32 for its range: {name}" for name in self.left),
        ]
        return "\n".join(lines)


def halve(graph: Graph, context: Context, skip: Sequence[str]) -> Report:
    """Rewrite the graph in place. Its inputs and outputs keep their types."""
    samples = None if context.settings.calibration is None else Samples(context)
    graph.erase_unused()
    parts = [graph] if samples else graph.parts()  # samples reach no body of a loop
    candidates = [x for part in parts for x in part if _is_candidate(x) and not is_named(x, skip)]
    large = _too_large(graph, candidates, samples) if samples else set()
    expected = list(samples.outputs(graph.clone(), "running in float32")) if samples else []
    allowed = {node for node in candidates if large.isdisjoint((*node.operands, *node.outputs))}
    left = [repr(x) for x in candidates if x.op in LAYERS and x not in allowed]
    halves = _Halves()
    count = sum(halves.take(node) for node in candidates if node in allowed)
    graph.erase_unused()
    actual = samples.outputs(graph.clone(), "running in float16") if samples else []
    return Report(count, left, deviations(actual, expected))


def _is_candidate(node: Node) -> bool:
    if node.op not in (*LAYERS, *FOLLOWERS, LOOKUP) or node.output.dtype != "float32":
        return False
    if node.op == LOOKUP:
        table = node.operands[0].content if node.operands[0].is_constant else None
        return bool(table and table.count >= Tuning.min_elements and is_learned(table))
    if node.op == "webnn.matmul" and node.operands[0].shape[-1] in range(MIN_DEPTH):
        return False  # it saves nothing, and may be positions times frequencies
    is_square = node.op == "webnn.mul" and node.operands[0] is node.operands[1]
    is_quantized = node.op in LAYERS and rounded_to(node.operands[0])
    return not (is_square or is_quantized or _is_weight(node.output))


def _is_weight(x: Value) -> bool:
    return bool(_untransposed(x).content)


def _untransposed(x: Value) -> Value:
    while transpose := producer(x, "webnn.transpose"):
        x = transpose.operands[0]
    return x


def _too_large(graph: Graph, nodes: Sequence[Node], samples: Samples) -> set[Value]:
    """The values that the nodes read or write, and that float16 cannot safely hold."""
    values = (x for node in nodes for x in (*node.operands, *node.outputs))
    measured = [x for x in dict.fromkeys(values) if x.dtype == "float32" and not _is_weight(x)]
    with Builder(graph.end):  # the graph reduces them itself, so that they are never all in memory
        peaks = {ops.reduceMax(ops.abs(x)): x for x in measured if not x.is_empty}
    observed = samples.observe(graph, peaks, "measuring ranges")
    return {peaks[key] for arrays in observed for key, x in arrays.items() if not x <= SAFE_PEAK}


class _Halves:
    """The float16 forms of float32 values."""

    def __init__(self) -> None:
        self._forms: dict[Value, Value] = {}
        self._computed: set[Value] = set()  # casts of what nodes now compute in float16

    def take(self, node: Node) -> bool:
        """Move the node to float16, if its kind and its operands allow that."""
        floats = [x for x in node.operands if x.dtype == "float32"]
        weights = [x for x in floats if _is_weight(x)]
        if node.op in FOLLOWERS and not self._computed.issuperset(set(floats) - set(weights)):
            return False
        if not all(x in self._forms or _fits(x) for x in weights):
            return False
        with Builder(node):
            operands = [self._form(x) if x in floats and x else x for x in node.inputs]
            results = rebuilt(node, operands)
            wide = [ops.cast(x, "float32") for x in results]
        node.replace_with(wide)
        self._computed.update(wide if node.op != LOOKUP else ())
        return True

    def _form(self, x: Value) -> Value:
        if x not in self._forms:
            self._forms[x] = self._converted(x)
        return self._forms[x]

    def _converted(self, x: Value) -> Value:
        node = x.producer
        if node and node.op == "webnn.cast" and node.operands[0].dtype == "float16":
            return node.operands[0]
        if node and node.op == "webnn.transpose" and _is_weight(x):
            return rebuilt(node, [self._form(node.operands[0])])[0]
        if node and node.op == DEQUANTIZE and x.content:
            codes, scale, zero = node.operands
            return ops.dequantizeLinear(codes, self._form(scale), zero)
        if x.is_constant and x.content and not x.content.is_symbolic:
            return Value.holding(x.content.astype("float16"), x.name)
        return ops.cast(x, "float16")


def _fits(weight: Value) -> bool:
    weight = _untransposed(weight)
    if (node := producer(weight, DEQUANTIZE)) and not _fits(node.operands[1]):
        return False
    return bool(weight.content and not weight.content.is_symbolic and fits_half(weight.content))
