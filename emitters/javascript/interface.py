"""What the module and its declarations say about a graph's dimensions, inputs and outputs."""

from collections.abc import Sequence

from webnn_graph.emitters.javascript.syntax import Code, block, literal
from webnn_graph.ir.formats.naming import FileNames
from webnn_graph.ir.graph import Graph, Value
from webnn_graph.ir.host.dimensions import depends_on_data
from webnn_graph.ir.narrowing import narrowing
from webnn_graph.ir.sizes import Constraint, Dimension, Size, simplify

ARRAY_TYPES = {
    "int64": "BigInt64Array",
    "uint64": "BigUint64Array",
    "int4": "Uint8Array",
    "uint4": "Uint8Array",
    "float16": "ArrayLike<number>",  # a Float16Array, which older TypeScript does not know
}


def definitions(graph: Graph, names: FileNames) -> str:
    """Of a program they cover what its inputs decide. A size that depends on data is null."""
    bounds, overflow = ({}, None) if graph.is_program else narrowing(graph)

    def port(value: Value, name: str, original: str) -> dict[str, object]:
        shape = [None if depends_on_data(size) else size for size in value.shape]
        entry = {"name": name, "onnxName": original, "dataType": value.dtype, "shape": shape}
        return entry | ({"int32Bound": bounds[value]} if value in bounds else {})

    inputs = [
        port(x, names.inputs[x.name], x.name) | ({} if x.users else {"isUnread": True})
        for x in graph.inputs
    ]
    outputs = [port(x, names.outputs[name], name) for name, x in graph.outputs.items()]
    free_first = sorted(_given(graph), key=lambda x: x.solution is not None)
    constraints = (x for x in graph.constraints if not depends_on_data(x.excess))
    return f"""\
  dimensions: {block(dimension_entries(free_first, graph.inputs), depth=2)},
  constraints: (dims) => {block(map(constraint_entry, constraints), depth=2)},
  needsInt64: {literal(overflow and str(overflow))},
  ports: (dims) => ({{
    inputs: {block(inputs, depth=3)},
    outputs: {block(outputs, depth=3)},
  }}),"""


def _given(graph: Graph) -> list[Dimension]:
    return [x for x in graph.dimensions if x not in graph.inner_dimensions]


def dimension_entries(
    dimensions: Sequence[Dimension], values: Sequence[Value]
) -> list[dict[str, object]]:
    """Each dimension, and the axes of these values that show it."""
    axes: dict[Size, list[tuple[int, int]]] = {}
    for index, value in enumerate(values):
        for axis, size in enumerate(value.shape):
            axes.setdefault(size, []).append((index, axis))
    return [_dimension_entry(x, axes.get(x.size, [])) for x in dimensions]


def _dimension_entry(dimension: Dimension, axes: list[tuple[int, int]]) -> dict[str, object]:
    entry = {"name": dimension.name, "min": dimension.min, "max": dimension.max, "axes": axes}
    if dimension.solution is not None:
        entry["follows"] = Code(f"(dims) => {literal(simplify(dimension.size))}")
    return entry


def constraint_entry(constraint: Constraint) -> tuple[str, Code]:
    """Its text, and whether it holds for `dims`."""
    relation = "===" if constraint.is_equality else ">="
    return str(constraint), Code(f"{literal(constraint.excess)} {relation} 0")


def declarations(graph: Graph) -> str:
    def optional(is_optional: bool) -> str:
        return "?" if is_optional else ""

    def array_type(value: Value) -> str:
        return ARRAY_TYPES.get(value.dtype, f"{value.dtype.capitalize()}Array")

    members = {
        "Dims": [
            f"{literal(x.name)}{optional(x.solution is not None)}: number" for x in _given(graph)
        ],
        "Inputs": [
            f"{literal(x.name)}{optional(x.is_empty or not x.users)}: Input" for x in graph.inputs
        ]
        + [f"{literal(name)}?: Input" for name in graph.removed_inputs],
        "Outputs": [
            f"{literal(name)}: Output<{array_type(x)}, {literal(x.dtype)}>"
            for name, x in graph.outputs.items()
        ],
    }
    return "".join(map(_interface, members, members.values()))


def _interface(name: str, members: list[str]) -> str:
    body = "".join(f"  {member};\n" for member in members)
    return f"export interface {name} {{\n{body}}}\n"
