"""Decides how each layer is compressed, and which are left in float to keep the error small."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from webnn_graph.ir.errors import Error, Option, Remedy, suggestion
from webnn_graph.ir.graph import Graph
from webnn_graph.passes.base import Context
from webnn_graph.passes.compression.accuracy import Deviation, described, deviations, worst_error
from webnn_graph.passes.compression.layers import Edit, Layer, find_layers
from webnn_graph.passes.compression.samples import Samples
from webnn_graph.passes.compression.storage import is_learned, plan_storage

if TYPE_CHECKING:
    from webnn_graph.passes.compression import Compress

TYPES = ("float16", "int8", "int4")
RANKING_SAMPLES = 2  # each layer costs a run of the graph for each
Plan = Mapping[int, Edit]  # by the layer's place in `find_layers`


@dataclass
class Report:
    """What `compress` did. `deviations` are by output, on the calibration samples."""

    bytes_before: int
    bytes_after: int
    stored: int  # layers with narrow weights and float arithmetic
    kernels: int
    left: list[str] = field(default_factory=list)  # for the sake of `max_error`
    deviations: dict[str, Deviation] = field(default_factory=dict)

    def __str__(self) -> str:
        share = self.bytes_after / max(self.bytes_before, 1)
        lines = [
            f"{self.bytes_before:,} bytes of constants became {self.bytes_after:,} ({share:.2f})",
            f"{self.kernels} layers compute in int8, and {self.stored} more store narrow weights",
            *(
                described(self.deviations)
                or [f"no error is measured without {Option('calibration')}"]
            ),
            *(f"left in float: {name}" for name in self.left),
        ]
        return "\n".join(lines)


def compress(graph: Graph, context: Context, options: Compress) -> Report:
    """Compress the graph in place."""
    settings = context.settings
    _check(context, options)
    samples = None if settings.calibration is None else Samples(context)
    graph.erase_unused()
    layers = find_layers(graph)
    for pattern in options.skip:
        if not any(x.is_named([pattern]) for x in layers):
            nearest = suggestion(pattern, (x.name for x in layers))
            context.warnings.append(f"compress: {pattern!r} names no layer.{nearest}")
    chosen = {i: x for i, x in enumerate(layers) if _is_worthwhile(x, options)}
    kernels = (
        _plan_kernels(graph, chosen, samples, options)
        if settings.is_calibrating and samples
        else {}
    )
    plan = dict(kernels)
    for index, layer in chosen.items():
        if index not in plan and layer.tensor.count >= options.min_elements:
            context.show_progress(f"reading layer {index + 1} of {len(layers)}")
            if edit := plan_storage(layer, settings.compress or "int8", options.block_size):
                plan[index] = edit
    left: list[int] = []
    found: dict[str, Deviation] = {}
    if samples:
        left, found = _Trials(graph, plan, samples).within(settings.max_error)
    names, before = [layers[i].name for i in left], _constant_bytes(graph)
    _apply(graph, plan, applied := plan.keys() - left)
    counts = len(applied - kernels.keys()), len(applied & kernels.keys())
    return Report(before, _constant_bytes(graph), *counts, names, found)


def _check(context: Context, options: Compress) -> None:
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
    if options.block_size < 2 or not 0 <= options.balance <= 1 or not options.headroom >= 1:
        raise Error(
            "compress: block_size must be 2 or more, balance from 0 to 1, and headroom 1 or more."
        )


def _is_worthwhile(layer: Layer, options: Compress) -> bool:
    # A small convolution in float would cut the chain of kernels around it.
    is_large = layer.tensor.count >= options.min_elements or layer.readers[0].attrs.get("groups")
    return bool(is_large) and not layer.is_named(options.skip) and is_learned(layer.tensor)


def _plan_kernels(
    graph: Graph, layers: Mapping[int, Layer], samples: Samples, options: Compress
) -> Plan:
    from webnn_graph.passes.compression.convolutions import is_convolution, plan_convolutions
    from webnn_graph.passes.compression.fusible import has_fixed_scales
    from webnn_graph.passes.compression.products import is_product, plan_products

    layers = {i: x for i, x in layers.items() if not any(map(has_fixed_scales, x.readers))}
    products = {i: x for i, x in layers.items() if is_product(x)}
    convolutions = {i: x for i, x in layers.items() if is_convolution(x)}
    plan = plan_products(graph, products, samples, options.balance, options.headroom)
    return plan | plan_convolutions(graph, convolutions, samples)


def _apply(graph: Graph, plan: Plan, chosen: Iterable[int]) -> None:
    layers = find_layers(graph)
    for index in sorted(chosen):
        plan[index](layers[index])
    graph.erase_unused()


def _constant_bytes(graph: Graph) -> int:
    return sum(x.content.nbytes for x in graph.constants if x.content)


class _Trials:
    """Runs copies of a graph with some of its layers compressed."""

    def __init__(self, graph: Graph, plan: Plan, samples: Samples) -> None:
        self._graph, self._plan, self._samples = graph, plan, samples
        self._expected = list(samples.outputs(graph.clone(), "running the original"))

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
