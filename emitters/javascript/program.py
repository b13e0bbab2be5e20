"""The steps of a program, as data for `runtime/program.js`."""

from collections.abc import Mapping

from webnn_graph.emitters.javascript.interface import constraint_entry, dimension_entries
from webnn_graph.emitters.javascript.syntax import Code, block, literal
from webnn_graph.ir.formats.naming import Identifiers, name_hint
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.host.dimensions import defined_by
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.sizes import dimensions_of

NOT_ONE_GRAPH = "This model is several graphs with host steps between them. Use load() or run()."
# How many operands, from the first on, a step with graphs reads for itself.
READ_BY_HOST = {"host.stage": 0, "host.branch": 1, "host.loop": 2}


def step_scripts(graph: Graph) -> list[str]:
    """The files in `runtime/` of the host operators that a graph uses."""
    used = sorted({OPERATORS[node.op].name for node in graph.walk() if node.is_host_step})
    return [f"host/{name}.js" for name in used]


def program_text(graph: Graph, specs: Mapping[Graph, Code]) -> str:
    """The members of a program's specification. `specs` names those of its steps' graphs."""
    return _Writer(graph, specs).text()


class _Writer:
    def __init__(self, graph: Graph, specs: Mapping[Graph, Code]) -> None:
        self._graph, self._specs = graph, specs
        self._names = {x: x.name for x in graph.inputs}
        identifiers = Identifiers(frozenset(self._names.values()))
        self._names |= {x: identifiers.fresh(name_hint(x)) for n in graph for x in n.outputs}
        self._last_use = {x: node for node in (*graph, graph.end) for x in node.operands}
        self._known = set(graph.dimensions) - set(graph.inner_dimensions)

    def text(self) -> str:
        steps = block(map(self._step, self._graph), depth=3)
        results = literal(list(map(self._operand, self._graph.end.operands)))
        return f"""\
  define() {{
    throw new TypeError({literal(NOT_ONE_GRAPH)});
  }},
  program: {{
    steps: {steps},
    results: {results},
  }},"""

    def _step(self, node: Node) -> dict[str, object]:
        name, defined = OPERATORS[node.op].name, defined_by(node)
        self._known.update(defined)
        options = {
            key: self._specs[x] if isinstance(x, Graph) else x
            for key, x in node.attrs.items()
            if key not in ("defines", "usually")
        }
        decided = (x for d in defined for x in d.constraints)
        constraints = [x for x in decided if self._known.issuperset(dimensions_of([x.excess]))]
        finished = (
            x for x in (*node.operands, *node.outputs) if self._last_use.get(x, node) is node
        )
        return {
            "label": repr(node),
            "run": Code(f"host{name[0].upper()}{name[1:]}"),
            **({"stage": options["body"]} if name == "stage" else {}),
            "inputs": list(map(self._operand, node.operands)),
            "options": Code(f"(dims) => ({literal(options)})"),
            "outputs": [(self._names[x], _place(x)) for x in node.outputs],
            "dimensions": dimension_entries(defined, node.outputs),
            "constraints": Code(f"(dims) => {literal(list(map(constraint_entry, constraints)))}"),
            "last": [self._names[x] for x in finished if not x.is_constant],
        }

    def _operand(self, value: Value) -> str:
        if not (value.is_constant and value.content):
            return self._names[value]
        elements = value.content.array().ravel().tolist()
        return Code(f"(dims) => {literal([value.dtype, value.shape, elements])}")


def _place(value: Value) -> str:
    is_read = any(value in x.inputs[: READ_BY_HOST.get(x.op)] for x in value.users)
    return "host" if is_read else "device"
