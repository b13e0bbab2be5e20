"""Translates between the model's names and types, and the graph's."""

import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from webnn_graph.ir.formats.naming import FileNames, sanitized
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.types import Array, is_float, numpy_type, saturated_float32, type_name
from webnn_graph.runtime import errors

T = TypeVar("T")


class Interface:
    """A graph's ports as callers know them: with the model's names and data types."""

    def __init__(self, graph: Graph) -> None:
        in_files = FileNames(graph)
        self._input_names = _accepted_names(in_files.inputs, graph.aliases)
        self._output_names = _accepted_names(in_files.outputs, graph.aliases)
        removed = {*graph.removed_inputs, *map(sanitized, graph.removed_inputs)}
        self._ignored = removed - self._input_names.keys()
        self._input_types = {x.name: x.dtype for x in graph.inputs if x.type}
        self._original_types = dict(graph.original_types)

    def named_inputs(self, given: Mapping[str, T]) -> dict[str, T]:
        """By the model's names, and without the inputs that conversion removed."""
        kept = {name: x for name, x in given.items() if name not in self._ignored}
        return _renamed(kept, self._input_names)

    def named_outputs(self, given: Mapping[str, T]) -> dict[str, T]:
        """By the model's names."""
        return _renamed(given, self._output_names)

    def to_graph(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        """Inputs as callers give them, as the arrays that the graph takes."""
        return {name: self._converted(name, x) for name, x in self.named_inputs(inputs).items()}

    def float64_inputs(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        """Those of the inputs that the model has in float64, as they were given."""
        wide = {name for name, dtype in self._original_types.items() if dtype == "float64"}
        return {
            name: np.asarray(x) for name, x in self.named_inputs(inputs).items() if name in wide
        }

    def to_model(self, outputs: Mapping[str, Array]) -> dict[str, Array]:
        """The graph's outputs in the model's data types."""
        types = self._original_types
        return {
            name: x.astype(numpy_type(types[name]), copy=False) if name in types else x
            for name, x in outputs.items()
        }

    def _converted(self, name: str, data: Any) -> Array:
        if name not in self._input_types:
            return as_array(data, f"input {name!r}")
        narrowed = self._original_types.get(name)
        return converted(data, self._input_types[name], f"input {name!r}", narrowed)


def as_array(data: Any, what: str) -> Array:
    """`data` as an array. `what` names it in the refusal."""
    try:
        return np.asarray(data)
    except ValueError as error:
        raise errors.ContractError(f"{what} is no array: {error}") from None


def converted(data: Any, dtype: str, what: str, narrowed: str | None = None) -> Array:
    """`data` as an array of `dtype`, with the same values.

    Only Python's floats, which have no type of their own, and those of type `narrowed` are rounded.
    """
    array = as_array(data, what)
    given = type_name(array.dtype)
    if given == dtype:
        return array if array.dtype.isnative else array.astype(numpy_type(dtype))
    if given == narrowed == "float64":
        return saturated_float32(array)
    may_round = given == narrowed or not isinstance(data, np.ndarray | np.generic)
    if given == "bool" or "int" in given or is_float(given):
        with warnings.catch_warnings(action="ignore"):
            result = array.astype(numpy_type(dtype))
            if (may_round and is_float(given) and is_float(dtype)) or _are_same(array, result):
                return result
    raise errors.RuntimeTensorDataTypeMismatch(
        f"{what} must be {dtype}, but is {given} and has values that {dtype} cannot hold. "
        "Convert it first."
    )


def _are_same(array: Array, result: Array) -> bool:
    returns = (result.astype(array.dtype) == array) & ((result < 0) == (array < 0))
    return bool(np.all(returns | (array != array) & (result != result)))


def _accepted_names(in_files: Mapping[str, str], aliases: Mapping[str, str]) -> dict[str, str]:
    """Every name that stands for a port. A port's own name wins over another's alias."""
    written = {alias: name for name, alias in in_files.items()}
    read = {alias: name for alias, name in aliases.items() if name in in_files}
    return written | read | {name: name for name in in_files}


def _renamed(given: Mapping[str, T], names: Mapping[str, str]) -> dict[str, T]:
    renamed = {names.get(name, name): x for name, x in given.items()}
    if len(renamed) < len(given):
        ((twice, _),) = Counter(names.get(name, name) for name in given).most_common(1)
        raise errors.RuntimeTensorUnexpected(f"{twice!r} is given under two names. Keep one.")
    return renamed
