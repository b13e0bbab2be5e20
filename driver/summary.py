"""What a conversion did, for a person to read."""

from collections.abc import Iterator, Sequence

from webnn_graph.conversion import Conversion
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.host.dimensions import defined_by
from webnn_graph.ir.sizes import Dimension
from webnn_graph.ir.sizes.constraints import constraints_among
from webnn_graph.pipelines.debugging.terminal import printable

MAX_ROWS = 12


def summarize(conversion: Conversion) -> str:
    """The sections that `convert-onnx` prints."""
    graph, context = conversion.graph, conversion.context
    is_onnx = any(x.suffix == ".onnx" and not x.match("*.fallback.onnx") for x in conversion.files)
    checks = "though an ONNX file checks nothing" if is_onnx else "and checked at run time"
    constraints = constraints_among(graph.true_dimensions)
    nodes = sum(map(len, graph.parts()))
    sections = {
        "Dimensions": list(_dimensions(conversion)),
        f"Assumed, {checks}": [str(x) for x in constraints],
        "Program": list(_steps(graph)) if graph.is_program else [],
        "Padding": list(dict.fromkeys(x for part in graph.parts() for x in _padding(part))),
        "Inputs": _abridged([f"{x.name}: {x.type}" for x in graph.inputs]),
        "Removed inputs": _abridged(graph.removed_inputs),
        "Outputs": _abridged([f"{name}: {x.type}" for name, x in graph.outputs.items()]),
        "Nodes": [f"{conversion.source_nodes} read, {nodes} for {context.target.name}"],
        "Results": [x for name, result in context.results.items() for x in _result(name, result)],
        "Notes": context.notes,
        "Files": [f"{path} ({path.stat().st_size:,} bytes)" for path in conversion.files],
    }
    blocks = ([title, *map(printable, rows)] for title, rows in sections.items() if rows)
    return "\n".join("\n  ".join(lines) for lines in blocks)


def _result(name: str, result: object) -> list[str]:
    return f"{name}: {result}".replace("\n", "\n  ").splitlines()


def _steps(program: Graph, indent: str = "") -> Iterator[str]:
    for node in program:
        sizes = [f"{len(x)} nodes" for x in node.subgraphs if not x.is_program]
        sizes += [f"{x.name} is {x.min} to {x.max}" for x in defined_by(node)]
        label = "stage" if node.op == "host.stage" else str(node)
        yield f"{indent}{label}{': ' * bool(sizes)}{', '.join(sizes)}"
        for body in (x for x in node.subgraphs if x.is_program):
            yield from _steps(body, f"{indent}  ")


def _padding(graph: Graph) -> Iterator[str]:
    padding = (graph.padded or graph).padding
    for x in padding.dimensions if padding else ():
        if isinstance(x.capacity, int):
            yield f"{x.extent} up to {x.capacity}; {x.input} takes {x.dimension.name}"
        else:
            chosen = " or ".join(map(str, x.choices)) or "a capacity that the module chooses"
            yield f"{x.extent} up to {chosen}"


def _dimensions(conversion: Conversion) -> Iterator[str]:
    dynamic = {dimension.name: dimension for dimension in conversion.graph.true_dimensions}
    for name, (value, source) in conversion.context.dimensions.items():
        if name in dynamic:
            yield _bounds(dynamic[name], value, source)
        else:
            yield f"{name} = {value} ({source})"


def _bounds(dimension: Dimension, first_bound: int, source: str) -> str:
    if dimension.max < first_bound:
        source = f"the model allows no more; {source} was {first_bound}"
    return f"{dimension.name} is dynamic, {dimension.min} to {dimension.max} ({source})"


def _abridged(rows: Sequence[str]) -> Sequence[str]:
    if len(rows) <= MAX_ROWS:
        return rows
    return [*rows[: MAX_ROWS - 1], f"and {len(rows) - MAX_ROWS + 1} more"]
