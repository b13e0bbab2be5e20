"""Renames a graph's inputs and outputs, its ports, and relates them to those of the model."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from webnn_graph.ir.errors import Error, describe_crash, suggestion
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.types import Array


def rename_ports(graph: Graph, names: Mapping[str, str]) -> None:
    """Rename inputs and outputs, from each key to its value, and record their first names."""
    inputs = [*(x.name for x in graph.inputs), *graph.removed_inputs]
    ports = dict.fromkeys([*inputs, *graph.output_names])
    for name in names:
        if name not in ports:
            raise Error(f"No input or output is named {name!r}.{suggestion(name, ports)}")
    taken = {name for name in ports if name not in names}
    for old, new in names.items():
        if not new or new in taken:
            raise Error(f"{old!r} cannot be renamed to {new!r}. Give each port a name of its own.")
        taken.add(new)
    for value in {*graph.inputs, *graph.end.operands}:
        value.name = names.get(value.name, value.name)
    graph.output_names = [names.get(name, name) for name in graph.output_names]
    graph.removed_inputs = [names.get(name, name) for name in graph.removed_inputs]
    _record(graph, names)


@contextmanager
def following_renames(graph: Graph) -> Iterator[None]:
    """Record the ports that the block renames by hand, with `value.name` or `set_outputs`."""
    inputs, outputs = {x: x.name for x in graph.inputs}, graph.outputs
    origins = dict(graph.port_origins)
    yield
    if graph.port_origins != origins:
        return  # the block has recorded them itself
    names = {inputs[x]: x.name for x in graph.inputs if inputs.get(x, x.name) != x.name}
    gone = {x: name for name, x in outputs.items() if name not in graph.output_names}
    names |= {
        gone[x]: name for name, x in graph.outputs.items() if x in gone and name not in outputs
    }
    if names:
        _record(graph, names)


def _record(graph: Graph, names: Mapping[str, str]) -> None:
    origins = {new: model_name(graph, old) for old, new in names.items()}
    graph.port_origins = {k: x for k, x in graph.port_origins.items() if k not in names} | origins
    graph.original_types = {names.get(k, k): x for k, x in graph.original_types.items()}
    graph.added_outputs = {names.get(k, k): x for k, x in graph.added_outputs.items()}
    graph.aliases = {alias: x for alias, x in graph.aliases.items() if x not in names}


def model_name(graph: Graph, port: str) -> str:
    """What the model calls an input or output of the graph."""
    return graph.port_origins.get(port, port)


def checkable_outputs(graph: Graph, inputs: Collection[str], outputs: Collection[str]) -> list[str]:
    """The graph's outputs that follow from those of a model with these `inputs` and `outputs`."""

    def follows(name: str) -> bool:
        if reference := graph.added_outputs.get(name):
            return all(x in inputs or x in outputs for x in reference.arguments)
        return model_name(graph, name) in outputs

    return [name for name in graph.output_names if follows(name)]


def expected_outputs(
    graph: Graph, inputs: Mapping[str, Array], outputs: Mapping[str, Array]
) -> dict[str, Array]:
    """What the graph's `checkable_outputs` should be, given the model's `inputs` and `outputs`."""
    known = {**inputs, **outputs}

    def expected(name: str) -> Array:
        if not (reference := graph.added_outputs.get(name)):
            return outputs[model_name(graph, name)]
        try:
            return reference.compute(*(known[x] for x in reference.arguments))
        except Exception as error:
            raise Error(f"the Reference of {name!r} raises {describe_crash(error)}") from error

    return {name: expected(name) for name in checkable_outputs(graph, inputs, outputs)}
