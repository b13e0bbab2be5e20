"""Decides how each layer is compressed, and which are left in float to keep the error small."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from webnn_graph.ir.errors import Error, Option, Remedy, suggestion
from webnn_graph.ir.graph import Graph
from webnn_graph.passes.base import Context
from webnn_graph.passes.compression.accuracy import Deviation, described, deviations, worst_error
from webnn_graph.passes.compression.layers import Edit, Layer, find_layers
from webnn_graph.passes.compression.options import Tuning
from webnn_graph.passes.compression.samples import Arrays, Samples
from webnn_graph.passes.compression.storage import is_learned, plan_storage

TYPES = ("float16", "int8", "int4")
RANKING_SAMPLES = 2  # each layer costs a run of the graph for each
HEAD_SHARE = 0.1  # of all weights; a smaller head takes too little time to be worth rounding
Plan = Mapping[int, Edit]  # by the layer's place in `find_layers`


@dataclass
class Report:
    """What `compress` did. `deviations` are by output, on the calibration samples."""

    bytes_before: int = 0
    bytes_after: int = 0
    stored: int = 0  # layers with narrow weights and float arithmetic
    kernels: int = 0
    left: list[str] = field(default_factory=list)  # for the sake of `max_error`
    deviations: dict[str, Deviation] = field(default_factory=dict)

    def __str__(self) -> str:
        share = self.bytes_after / max(self.bytes_before, 1)
        unmeasured = f"no error is measured without {Option('calibration')}"
        lines = [
            f"{self.bytes_before:,} bytes of constants became {self.bytes_after:,} ({share:.2f})",
            f"{self.kernels} layers compute in int8, and {self.stored} only store narrow weights",
            *(described(self.deviations) or [unmeasured]),
            *(f"left in float: {name}" for name in self.left),
        ]
        return "\n".join(lines)


def compress(graph: Graph, context: Context, tuning: Tuning) -> Report:
    """Compress the graph in place. Samples reach no body of a loop, so those only store weights."""
    _check(context, tuning)
    samples = None if context.settings.calibration is None else Samples(context)
    graph.erase_unused()
    _, *bodies = parts = graph.parts()
    layers = [x for part in parts for x in find_layers(part)]
    for pattern in tuning.skip:
        if not any(x.is_named([pattern]) for x in layers):
            nearest = suggestion(pattern, (x.name for x in layers))
            context.warnings.append(f"compress: {pattern!r} names no layer.{nearest}")
    report = Report(sum(map(_constant_bytes, parts)))
    original = graph.clone() if samples else graph
    for body in bodies if context.settings.max_error is None else ():
        plan = _plan_storage(_worthwhile(body, tuning), context, tuning)
        _apply(body, plan, plan)
        report.stored += len(plan)
    chosen = _worthwhile(graph, tuning)
    kernels = _plan_kernels(graph, chosen, samples, context, tuning) if samples else {}
    others = {index: x for index, x in chosen.items() if index not in kernels}
    plan = kernels | _plan_storage(others, context, tuning)
    left: list[int] = []
    if samples:
        trials = _Trials(graph, plan, samples, list(samples.outputs(original, "running the model")))
        left, report.deviations = trials.within(context.settings.max_error)
    report.left = [chosen[index].name for index in left]
    _apply(graph, plan, applied := plan.keys() - left)
    report.kernels = len(applied & kernels.keys())
    report.stored += len(applied) - report.kernels
    report.bytes_after = sum(map(_constant_bytes, parts))
    return report


def _check(context: Context, tuning: Tuning) -> None:
    settings = context.settings
    if settings.compress not in (None, *TYPES):
        raise Error(f"{Option('compress', settings.compress)}: the types are {', '.join(TYPES)}.")
    if (limit := settings.max_error) is not None:
        if not isinstance(limit, int | float) or not limit > 0:
            raise Error(f"{Option('max_error', limit)}: give a number above 0, such as 0.05.")
        if settings.calibration is None or not (settings.compress or settings.is_calibrating):
            raise Error(
                f"{Option('max_error')} measures compressed layers on samples.",
                Remedy("Give the type with {},", "compress", "int8"),
                Remedy("and the samples with {}.", "calibration", "DIR"),
            )
    if tuning.block_size < 2 or not 0 <= tuning.balance <= 1 or not tuning.headroom >= 1:
        raise Error(
            "compress: block_size must be 2 or more, balance from 0 to 1, and headroom 1 or more."
        )


def _worthwhile(graph: Graph, tuning: Tuning) -> dict[int, Layer]:
    return {
        index: x
        for index, x in enumerate(find_layers(graph))
        # A small depthwise convolution in float would cut the chain of kernels around it.
        if x.tensor.count >= tuning.min_elements or x.readers[0].attrs.get("groups")
        if not x.is_named(tuning.skip) and is_learned(x.tensor)
    }


def _plan_storage(layers: Mapping[int, Layer], context: Context, tuning: Tuning) -> dict[int, Edit]:
    dtype, plan = context.settings.compress or "int8", {}
    for count, (index, layer) in enumerate(layers.items(), 1):
        context.show_progress(f"reading weight {count} of {len(layers)}")
        is_large = layer.tensor.count >= tuning.min_elements
        if is_large and (edit := plan_storage(layer, dtype, tuning.block_size)):
            plan[index] = edit
    return plan


def _plan_kernels(
    graph: Graph, layers: Mapping[int, Layer], samples: Samples, context: Context, tuning: Tuning
) -> dict[int, Edit]:
    from webnn_graph.passes.compression.convolutions import is_convolution, plan_convolutions
    from webnn_graph.passes.compression.fusible import has_fixed_scales
    from webnn_graph.passes.compression.products import MIN_ROWS, is_head, is_product, plan_products

    if not context.settings.is_calibrating:
        return {}
    least_head = HEAD_SHARE * sum(x.tensor.count for x in layers.values())
    layers = {i: x for i, x in layers.items() if not any(map(has_fixed_scales, x.readers))}
    products = {
        index: x
        for index, x in layers.items()
        if is_product(x) and (x.tensor.count >= least_head or not is_head(x))
    }
    convolutions = {index: x for index, x in layers.items() if is_convolution(x)}
    plan = plan_products(graph, products, samples, tuning)
    plan |= plan_convolutions(graph, convolutions, samples, tuning)
    if missed := [x.name for index, x in (products | convolutions).items() if index not in plan]:
        context.notes.append(
            f"{len(missed)} layers, such as {missed[0]}, keep float arithmetic: the samples gave "
            f"them under {MIN_ROWS} rows, or numbers that are not finite."
        )
    return plan


def _apply(graph: Graph, plan: Plan, chosen: Iterable[int]) -> None:
    layers = find_layers(graph)
    for index in sorted(chosen):
        plan[index](layers[index])
    graph.erase_unused()


def _constant_bytes(graph: Graph) -> int:
    return sum(x.content.nbytes for x in graph.constants if x.content)


class _Trials:
    """Runs copies of a graph with some of its layers compressed."""

    def __init__(self, graph: Graph, plan: Plan, samples: Samples, expected: list[Arrays]) -> None:
        self._graph, self._plan, self._samples, self._expected = graph, plan, samples, expected

    def within(self, limit: float | None) -> tuple[list[int], dict[str, Deviation]]:
        """The fewest layers to leave, worst first, for an error within `limit`; and that error."""
        found = self._measured(self._plan, "measuring the error")
        if limit is None or worst_error(found) <= limit:
            return [], found
        ranked = self._worst_first()
        too_few, enough, found = 0, len(ranked), deviations(self._expected, self._expected)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            trial = self._measured(ranked[middle:], f"leaving {middle} layers in float")
            if worst_error(trial) <= limit:
                enough, found = middle, trial
            else:
                too_few = middle
        return ranked[:enough], found

    def _worst_first(self) -> list[int]:
        errors = {}
        for count, index in enumerate(self._plan, 1):
            activity = f"measuring layer {count} of {len(self._plan)}"
            errors[index] = worst_error(self._measured([index], activity, RANKING_SAMPLES))
        return sorted(errors, key=lambda index: -errors[index])

    def _measured(
        self, chosen: Iterable[int], activity: str, limit: int | None = None
    ) -> dict[str, Deviation]:
        copy = self._graph.clone()
        _apply(copy, self._plan, chosen)
        return deviations(self._samples.outputs(copy, activity, limit), self._expected)
