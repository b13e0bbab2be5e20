"""How an ONNX rule registers, and what a rule may ask about its arguments and its node.

A rule is one function over `webnn_graph.ir.ops`. Inputs arrive by position (None where left out)
and attributes by keyword, so an attribute that the rule does not name is refused. Run without a
graph it propagates shapes and folds; run with one it lowers.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from webnn_graph.ir import ops
from webnn_graph.ir.errors import Error, InvalidGraph, Unsupported
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.onnx.host_rules import host_rule_for
from webnn_graph.ir.registry import Registry
from webnn_graph.ir.rule_registry import RULES as RULES
from webnn_graph.ir.rule_registry import Rule as Rule
from webnn_graph.ir.sizes import Size, Undecided, simplify
from webnn_graph.ir.sizes.ratio import numerators
from webnn_graph.ir.types import Array
from webnn_graph.ir.webnn import movement

R = TypeVar("R", bound=Callable[..., Any])
# An input, or the attribute that it was in earlier opsets.
Argument = Value | Sequence[Any] | float

MICROSOFT = "com.microsoft"  # the domain of ONNX Runtime's own operators
MAX_ARGUMENT_BYTES = 1 << 26


# What plugins put before a stock rule, by the plugin's file (None for a module that was imported).
_OVERRIDES: dict[tuple[Path | None, str], Rule] = {}
_PLUGIN_FILES: ContextVar[Sequence[Path]] = ContextVar("plugin_files", default=())
REFERENCES: Registry[Callable[..., Any]] = Registry("reference implementation", extensible=True)


def rule(*op_types: str, domain: str = "", override: bool = False) -> Callable[[R], R]:
    """Register the translation of ONNX operators.

    With `override` it goes before the stock rule, which gets the nodes that it returns None for.
    """

    def register(function: R) -> R:
        for op in (f"{dialect_of(domain)}.{x}" for x in op_types):
            if override:
                _OVERRIDES[next(iter(_PLUGIN_FILES.get()), None), op] = function
            else:
                RULES.add(op, function)
        return function

    return register


def reference(op_type: str, domain: str = "") -> Callable[[R], R]:
    """Register what an operator computes, on numpy arrays, for `verify` to compare with."""

    def register(function: R) -> R:
        REFERENCES.add(f"{dialect_of(domain)}.{op_type}", function)
        return function

    return register


@contextmanager
def plugins_in_force(files: Sequence[Path]) -> Iterator[None]:
    """A plugin file's overrides hold only while it loads, and while a pipeline with it runs."""
    token = _PLUGIN_FILES.set(files)
    try:
        yield
    finally:
        _PLUGIN_FILES.reset(token)


def rules_for(op: str) -> list[Rule]:
    """The rules to try on an operator: overrides, the latest first; its host rule; its own."""
    rules = [host_rule_for(op), RULES.get(op)]
    if _OVERRIDES:
        rules[:0] = [_OVERRIDES.get((file, op)) for file in (*reversed(_PLUGIN_FILES.get()), None)]
    return list(filter(None, rules))


def rules_by_name(function: Rule, names: Mapping[str, str]) -> None:
    """Register one rule for several operators. Its first argument is the name each maps to."""
    for op_type, name in names.items():
        rule(op_type)(partial(function, name))


def dialect_of(domain: str) -> str:
    """What the IR puts before the names of an ONNX domain's operators."""
    return "onnx" if domain in ("", "ai.onnx") else domain


class Application(NamedTuple):
    node: Node
    opsets: Mapping[str, int]
    # What the subgraphs around this node have made of their values.
    scope: Mapping[Value, Value]
    unrolled: Iterator[int]  # counts the subgraph nodes run for the outermost node
    may_be_unused: bool = False  # it is in a branch that runs whether it is taken or not


APPLICATION: ContextVar[Application] = ContextVar("application")


def opset() -> int:
    """The version of the operator set that the node being translated belongs to."""
    node, opsets, *_ = APPLICATION.get()
    return opsets[node.op.rpartition(".")[0]]


def output_count() -> int:
    """How many outputs the node has. A rule may leave out the ones after that."""
    return len(APPLICATION.get().node.outputs)


def refuse(**features: object) -> None:
    """Refuse the node if it uses any of these inputs or attributes."""
    for name, is_used in features.items():
        if is_used:
            raise Unsupported(f"{name} is not supported. Export the model without it.")


def fails_if(condition: Value, message: str) -> Value:
    """An int32 0, unless any element of `condition` is true: then the run fails with the message.

    Add it to something that the result depends on, or it is dead code.
    """
    fault = ops.cast(condition, "int32")
    fault = fault if fault.count == 1 else ops.min(ops.reduceSum(fault), 1)
    return ops.reshape(movement.check(ops.reshape(fault, [1]), message=message), [])


class Unresolved(Error):
    """An argument that WebNN needs at build time depends on data."""

    def __init__(self, value: Value) -> None:
        super().__init__("must be known at conversion time")
        self.value = value
        self.is_located = False  # whether `value` is by now the input of a node in the graph


def known(value: Value) -> Array:
    """The numbers that an argument holds."""
    array = _contents(value)
    if array.dtype.hasobject:
        raise Undecided(*numerators(array.flat))
    return array


def sizes(argument: Argument) -> list[Size]:
    """The elements of an integer argument, which may be expressions."""
    return [simplify(x) for x in numbers(argument)]


def ints(argument: Argument) -> list[int]:
    """The elements of an integer argument that must be the same at every size."""
    return [int(x) for x in numbers(argument)]


def scalar(argument: Argument) -> Any:
    """The one number that an argument holds."""
    elements = known(argument).ravel().tolist() if isinstance(argument, Value) else [argument]
    if len(elements) != 1:
        raise InvalidGraph(f"an argument must hold one number, but holds {len(elements)}")
    return elements[0]


def numbers(argument: Argument) -> list[Any]:
    """The elements of an argument: numbers, sizes, or ratios of sizes."""
    if isinstance(argument, Value):
        return list(_contents(argument).ravel().tolist())
    return list(argument) if isinstance(argument, Sequence) else [argument]


def is_known(value: Value) -> bool:
    """Whether it holds numbers that depend on neither data nor sizes."""
    return value.content is not None and not value.content.is_symbolic


def _contents(value: Value) -> Array:
    if value.content is None:
        raise Unresolved(value)
    if value.content.peak_bytes > MAX_ARGUMENT_BYTES:
        raise Unsupported(f"an argument is computed from over {MAX_ARGUMENT_BYTES} bytes")
    return value.content.array()
