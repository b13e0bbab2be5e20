"""Gives each input dimension a value or a bound, and turns bound inputs into constants."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Error, Option, Remedy, suggestion
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.sizes import (
    MAX_SIZE,
    Dimension,
    Expr,
    Size,
    assume_at_least,
    checked_size,
    declare_sizes,
    dimensions_of,
    override_advice,
    substitute,
)
from webnn_graph.ir.sizes.expression import DATA_PREFIX
from webnn_graph.ir.types import Array, TensorType, is_float, numpy_type
from webnn_graph.passes.base import Context, Pass, Settings, register_pass

Known = dict[str, tuple[int, str]]  # name -> value and source
DIMS, MAX_DIMS, PAD_DIMS = Option("dims"), Option("max_dims"), Option("pad_dims")
INPUT_SHAPES, BIND_INPUTS = Option("input_shapes"), Option("bind_inputs")
BATCH_NAMES = ("batch_size", "batch", "n", "b")
FALLBACKS = ("batch default", "default bound", "unresolved")
DEFAULT_BOUNDS = {"past|seq|length|^[st]$": 4096, "batch|^[bn]$": 8, "": 65535}


@register_pass("bind-dimensions")
class BindDimensions(Pass):
    """Apply overrides, input shapes, bound inputs and bounds to the graph's inputs."""

    provides = ("dimensions",)
    whole_model = True

    def run(self, graph: Graph, context: Context) -> None:
        settings = context.settings
        _check_capacities(graph, settings)
        if graph.is_bound:
            _check_nothing_to_bind(graph, settings)
            return
        if any(not x.startswith(DATA_PREFIX) for x in settings.max_dims) and not settings.dynamic:
            raise Error(f"{MAX_DIMS} bounds a dynamic size.", Remedy("Add {}.", "dynamic", True))
        arrays = {
            name: _as_array(data, _input(graph, name, BIND_INPUTS), graph)
            for name, data in settings.bind_inputs.items()
        }
        names = [dimension.name for dimension in graph.dimensions]
        keys = {name: key for name in names if (key := _key_for(name, settings.dims))}
        known = {name: (settings.dims[key], str(DIMS)) for name, key in keys.items()}
        # Values from files and metadata are defaults, which the shape of an input beats.
        defaults = {
            name: (known.pop(name)[0], settings.dim_sources[key])
            for name, key in keys.items()
            if key in settings.dim_sources
        }
        for name, shape in settings.input_shapes.items():
            _match_shape(graph, name, shape, INPUT_SHAPES, known)
        for name, array in arrays.items():
            if array.ndim or _input(graph, name, BIND_INPUTS).type is None:
                _match_shape(graph, name, array.shape, BIND_INPUTS, known)
        defaults = {name: x for name, x in defaults.items() if not settings.capacities(name)}
        sizes = _resolve(names, defaults | known, context)
        _check_unused(names, context)
        for value in graph.inputs:
            if value.type is None:
                raise Error(
                    f"The input {value.name!r} declares no shape.",
                    Remedy("Give it one with {}.", "input_shapes", {value.name: [1, 2, 3]}),
                )
            resolved = (substitute(size, lambda d: sizes[d.name]) for size in value.shape)
            value.type = TensorType(value.dtype, tuple(resolved))
        _bind_inputs(graph, arrays)


def _check_capacities(graph: Graph, settings: Settings) -> None:
    names = [dimension.name for dimension in graph.dimensions]
    for key in settings.pad_dims:
        if key not in (*names, *map(str.lower, names)) and not key.startswith(DATA_PREFIX):
            raise Error(f"{PAD_DIMS}: the model has no dimension {key!r}.{suggestion(key, names)}")
        if not min(settings.capacities(key), default=0):
            raise Error(f"{PAD_DIMS}: {key} needs a capacity of at least 1.")


def _check_nothing_to_bind(graph: Graph, settings: Settings) -> None:
    """The nodes of a graph that went through this pass already hold its dimensions."""
    changes = any(
        x.name in settings.bind_inputs
        or (x.name in settings.input_shapes and not x.known_type.is_static)
        for x in graph.inputs
    )
    if changes or any(_key_for(x.name, settings.dims) for x in graph.dimensions):
        raise Error("This graph's sizes are already bound. Start from the model to change them.")


def _key_for(name: str, given: Mapping[str, int]) -> str | None:
    return next((key for key in (name, name.lower()) if key in given), None)


def _input(graph: Graph, name: str, option: Option) -> Value:
    inputs = {value.name: value for value in graph.inputs}
    if name not in inputs:
        raise Error(f"{option}: the model has no input {name!r}.{suggestion(name, inputs)}")
    return inputs[name]


def _match_shape(
    graph: Graph, name: str, shape: Sequence[int], option: Option, known: Known
) -> None:
    value = _input(graph, name, option)
    shape = [checked_size(size, f"{option}: each size of {name}") for size in shape]
    if value.type is None:
        value.type = TensorType(graph.original_types.pop(name), tuple(shape))
    if len(shape) != value.rank:
        raise Error(f"{option}: {name} is {value.type}, so it cannot have the shape {shape}.")
    for declared, size in zip(value.shape, shape, strict=True):
        if isinstance(declared, Expr):
            other, source = known.setdefault(declared.name, (size, str(option)))
        else:
            other, source = declared, "the model"
        if other != size:
            raise Error(
                f"{option}: {name} is {value.type}; {source} has {other} where {shape} has {size}."
            )


def _resolve(names: Sequence[str], known: Known, context: Context) -> dict[str, Size]:
    """The size for each name. One that stays unresolved is left for `check-static` to report."""
    settings = context.settings
    _solve_formulas(names, known)

    def free(name: str) -> Size:
        if capacities := settings.capacities(name):
            if name in known:
                raise Error(f"{name} is fixed by {known[name][1]}, so {PAD_DIMS} cannot pad it.")
            context.dimensions[name] = max(capacities), str(PAD_DIMS)
            return Dimension(name, max(capacities)).size
        if name not in known and not settings.dynamic and name.lower() in BATCH_NAMES:
            context.dimensions[name] = 1, "batch default"
            return 1
        if name in known:
            context.dimensions[name] = known[name]
            return known[name][0]
        context.dimensions[name] = _bound(name, settings)
        return Dimension(name, context.dimensions[name][0]).size

    sizes = declare_sizes(names, free)
    for name, size in sizes.items():
        if name in context.dimensions:
            continue
        if name in known and known[name][0] != size:
            value, source = known[name]
            raise Error(
                f"{name!r} is {value} by {source}, but its terms make it {size}. "
                "Override only its terms."
            )
        if isinstance(size, int):
            context.dimensions[name] = checked_size(size, repr(name)), "its terms"
        elif capacities := settings.capacities(name):
            assume_at_least(max(capacities), size, str(PAD_DIMS))
        elif key := _key_for(name, settings.max_dims):
            assume_at_least(settings.max_dims[key], size, str(MAX_DIMS))
    return sizes


def _solve_formulas(names: Sequence[str], known: Known) -> None:
    """A known `past + new` and a known `new` make `past` known."""
    sizes = declare_sizes(
        names, lambda x: known[x][0] if x in known else Dimension(x, MAX_SIZE).size
    )
    for name, size in sizes.items():
        if name in known and len(unknown := dimensions_of([size])) == 1:
            solution = known[name][0] - size + unknown[0].size
            if isinstance(solution, int) and solution >= 0:
                known[unknown[0].name] = solution, f"the value of {name}"


def _bound(name: str, settings: Settings) -> tuple[int, str]:
    if not settings.dynamic:
        return MAX_SIZE, "unresolved"
    if key := _key_for(name, settings.max_dims):
        return checked_size(settings.max_dims[key], f"{MAX_DIMS} {key}"), str(MAX_DIMS)
    matching = (x for pattern, x in DEFAULT_BOUNDS.items() if re.search(pattern, name.lower()))
    return next(matching), "default bound"


def _check_unused(names: Sequence[str], context: Context) -> None:
    """A name that matches nothing is a likely typo only while some dimension lacks a value."""
    settings = context.settings
    spellings = {*names, *(name.lower() for name in names)}
    for key in (*settings.dims, *settings.max_dims):
        is_from_data = key.startswith(DATA_PREFIX) and key not in settings.dims
        if key not in spellings and not is_from_data:
            source = settings.dim_sources.get(key, DIMS if key in settings.dims else MAX_DIMS)
            message = f"{source}: the model has no dimension {key!r}.{suggestion(key, names)}"
            if any(source in FALLBACKS for _, source in context.dimensions.values()):
                raise Error(message)
            context.warnings.append(message)


def _as_array(data: Any, value: Value, graph: Graph) -> Array:
    dtype = value.dtype if value.type else graph.original_types[value.name]
    try:
        given = np.asarray(data)
        with np.errstate(all="ignore"):
            array = given.astype(numpy_type(dtype))
        if given.dtype.kind in "biuf" and (is_float(dtype) or (array == given).all()):
            return array
    except (OverflowError, TypeError, ValueError):
        pass
    raise Error(f"{BIND_INPUTS}: {value.name} is {dtype}, which cannot hold the value given.")


def _bind_inputs(graph: Graph, arrays: Mapping[str, Array]) -> None:
    bound = [value for value in graph.inputs if value.name in arrays]
    graph.inputs = [value for value in graph.inputs if value.name not in arrays]
    for value in bound:
        if lost := [d for d in dimensions_of(value.shape) if d not in graph.dimensions]:
            raise Error(
                f"{BIND_INPUTS}: only {value.name} has the dimension {lost[0].name!r}.",
                override_advice(lost),
            )
        with Builder(graph.end.next):
            value.replace_with(ops.full(value.shape, arrays[value.name], value.dtype))
        graph.removed_inputs.append(value.name)
