"""Runs a program: its host steps in numpy, and each of its stages on a back end."""

from collections.abc import Callable
from typing import Any

from webnn_graph.ir.errors import Error, Remedy
from webnn_graph.ir.evaluation import substituted
from webnn_graph.ir.graph import Graph, Node
from webnn_graph.ir.host.dimensions import defined_by
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.sizes import Constraint, Expr, dimensions_of
from webnn_graph.ir.types import Array
from webnn_graph.runtime import errors
from webnn_graph.runtime.backends.evaluators import Evaluation
from webnn_graph.runtime.executable import Arrays, Sizes

Compile = Callable[[Graph], Callable[[Arrays], dict[str, Array]]]


class Program(Evaluation):
    """`compile` makes a function of each graph that a step runs."""

    def __init__(self, graph: Graph, compile: Compile) -> None:
        super().__init__(graph)
        self._options = {node: _options(node, compile) for node in self._graph}

    def _results(
        self, node: Node, operands: list[Array | None], sizes: dict[str, int]
    ) -> list[Array]:
        sizes |= {x.name: 0 for x in defined_by(node)}  # until the step has run
        options = {key: substituted(x, sizes) for key, x in self._options[node].items()}
        dtypes = [x.dtype for x in node.outputs]
        try:
            results = OPERATORS[node.op].evaluate(operands, options, dtypes)
        except Error as error:
            error.add_context(node)
            raise
        _define(node, results, sizes)
        return results


def _options(node: Node, compile: Compile) -> dict[str, Any]:
    def compiled(body: Graph) -> Callable[[Arrays], list[Array]]:
        compute, outputs = compile(body), list(body.output_names)
        names = [x.name for x in body.inputs if x.name in node.attrs["names"]]

        def run(arrays: Arrays) -> list[Array]:
            results = compute({name: arrays[name] for name in names})
            return [results[name] for name in outputs]

        return run

    return {key: compiled(x) if isinstance(x, Graph) else x for key, x in node.attrs.items()}


def _define(node: Node, results: list[Array], sizes: dict[str, int]) -> None:
    """Give the step's dimensions the lengths that its results have, and check them."""
    dimensions = defined_by(node)
    for value, array in zip(node.outputs, results, strict=True):
        for size, length in zip(value.shape, array.shape, strict=True):
            if isinstance(size, Expr) and size.atom in dimensions:
                sizes[size.name] = length
    for x in dimensions:
        found = f"{node} finds that {x.name} is {sizes[x.name]}"
        if sizes[x.name] > x.max:
            raise errors.RuntimeDynamicDimensionExceeded(
                f"{found}, but it is at most {x.max}.",
                Remedy(
                    "If the model allows more, convert it with {}.",
                    "max_dims",
                    {x.name: sizes[x.name]},
                ),
            )
        if sizes[x.name] < x.min:
            raise errors.RuntimeDynamicDimensionBelowMinimum(f"{found}, but it is at least {x.min}")
        for constraint in x.constraints:
            if _is_broken(constraint, sizes):
                raise errors.RuntimeConstraintViolated(f"{found}, but the graph needs {constraint}")


def _is_broken(constraint: Constraint, sizes: Sizes) -> bool:
    is_decided = all(x.name in sizes for x in dimensions_of([constraint.excess]))
    return is_decided and not constraint.holds(sizes)
