"""Tells the error of compression, which the user asked for, from faults of the conversion."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from webnn_graph.ir.errors import Error, Option
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.kernels import QUANTIZE, is_integer_layer
from webnn_graph.ir.ports import expected_outputs
from webnn_graph.passes.base import Context
from webnn_graph.passes.compression.accuracy import Deviation, described, worst_error, worst_first
from webnn_graph.pipelines.manager import Observer
from webnn_graph.pipelines.pipeline import Pipeline, Step
from webnn_graph.runtime import run
from webnn_graph.verification.checking import Check, Checker
from webnn_graph.verification.trial import Trial, inputs_for, shared_outputs

SETTINGS = ("compress", "calibration", "max_error", "float16_arithmetic")
PASSES = ("unfuse-quantized", "compress", "float16-arithmetic", "integer-kernels")
MEASURED_CHECKS = 4
# Where values are rounded between layers, a last bit decides a whole step, and that spreads.
ROUNDING_NOISE = 0.15


class LossyGraph(Observer):
    """Keeps the graph as the passes of compression leave it, if they trade any accuracy."""

    graph: Graph | None = None

    def started(self, pipeline: Pipeline, graph: Graph, context: Context) -> None:
        self._is_asked = any(getattr(context.settings, name) for name in SETTINGS)
        self._has_kernels = context.target.integer_kernels

    def after_pass(self, step: Step, graph: Graph) -> None:
        if step.name in PASSES[1:] and (
            self._is_asked or (self._has_kernels and any(map(is_integer_layer, graph)))
        ):
            self.graph = graph.clone()


def without_loss(trial: Trial) -> Trial:
    """The same conversion with no compression and no integer kernels, into scratch files."""
    pipeline = trial.options["pipeline"]
    stages = tuple(x for x in pipeline.stages if not (isinstance(x, Step) and x.name in PASSES))
    settings = {key: x for key, x in pipeline.settings.items() if key not in SETTINGS}
    options = {key: x for key, x in trial.options.items() if key not in SETTINGS}
    options |= {"pipeline": replace(pipeline, stages=stages, settings=settings)}
    scratch = replace(trial, options=options).of_part(trial.source.graph)
    return replace(
        scratch,
        source=trial.source,
        options={**scratch.options, "outputs": trial.options.get("outputs"), "results": None},
        output=scratch.output.with_stem("exact"),
    )


class Loss:
    """Compares the compressed files with the model, and with the graph that they were made of."""

    def __init__(self, checker: Checker, compressed: Graph) -> None:
        self._checker, self._compressed = checker, compressed
        self._intended: dict[str, Deviation] = defaultdict(Deviation)
        self._written: dict[str, Deviation] = defaultdict(Deviation)
        self._drift: dict[str, Deviation] = defaultdict(Deviation)
        self._count = 0

    def measure(self, check: Check) -> None:
        """Run on the inputs of a check that the conversion without compression has passed."""
        if not check.comparisons or self._count == MEASURED_CHECKS:
            return
        self._count += 1
        graph, original = self._checker.converted.conversion.graph, self._checker.original
        wanted = expected_outputs(graph, check.inputs, original.run(check.inputs))
        intended = run(self._compressed, inputs_for(self._compressed, check.inputs))
        for runner in self._checker.converted.runners:
            written = runner(inputs_for(graph, check.inputs))
            for port, name in shared_outputs(graph, original.graph).items():
                self._written[name].add(written[port], wanted[port])
                if port in intended:
                    self._intended[name].add(intended[port], wanted[port])
                    self._drift[name].add(written[port], intended[port])

    @property
    def deviations(self) -> dict[str, Deviation]:
        """Of the written files from the model, by output."""
        return worst_first(self._written)

    def report(self, has_real_inputs: bool) -> Iterator[str]:
        """Raises `Error` if more than rounding parts the files from the compressed graph."""
        advice = f" (made-up inputs overstate it: give real ones with {Option('inputs')})"
        yield f"Error of compression, apart from the above{'' if has_real_inputs else advice}:"
        yield from (f"  {line}" for line in described(self.deviations))
        allowed = self._checker.tolerance
        if any(node.op == QUANTIZE for node in self._compressed.walk()):
            allowed = max(allowed, ROUNDING_NOISE, 2 * worst_error(self._intended))
        if worst_error(self._drift) > allowed:
            raise Error(
                "the written graph does not compute what the compressed one does: "
                f"{described(worst_first(self._drift))[0]}"
            )
