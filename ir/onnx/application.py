"""Runs the translation of one ONNX node, or of all the nodes of a subgraph."""

import inspect
import itertools
from collections.abc import Mapping, Sequence

from webnn_graph.ir import ops
from webnn_graph.ir.errors import Error, InvalidGraph, Remedy, Unsupported, describe_crash
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.onnx.fallbacks import (
    assumes_float32,
    evaluate_by_reference,
    fault_by_schema,
    function_body,
)
from webnn_graph.ir.onnx.host_rules import HOST_RULES
from webnn_graph.ir.onnx.old_opsets import is_outdated, upgraded
from webnn_graph.ir.onnx.rules import (
    APPLICATION,
    Application,
    Rule,
    Unresolved,
    is_known,
    rules_for,
)
from webnn_graph.ir.types import is_float

MAX_UNROLLED_NODES = 100_000
BEYOND_WEBNN = ("String", "Regex", "Tokenizer", "ZipMap", "ImageDecoder")  # in operators' names


class RuleCrash(Error):
    """A rule raised something other than a refusal, on a node that ONNX finds no fault with."""


def is_onnx(node: Node) -> bool:
    """Whether the node is still to be translated."""
    return not node.op.startswith(("webnn.", "core.", "host."))


def apply_rule(node: Node, opsets: Mapping[str, int]) -> list[Value]:
    """Translate `node` with the active builder."""
    return _apply(Application(node, opsets, {}, itertools.count()), node.inputs)


def run_subgraph(
    graph: Graph, arguments: Sequence[Value], may_be_unused: bool = False
) -> list[Value]:
    """From inside a rule: translate one execution of a subgraph, and return its outputs."""
    _, opsets, outer, unrolled, outer_may_be_unused = APPLICATION.get()
    if len(arguments) != len(graph.inputs):
        raise InvalidGraph(f"its body takes {len(graph.inputs)} inputs, not {len(arguments)}")
    scope = {**outer, **dict(zip(graph.inputs, arguments, strict=True))}
    opsets = {**opsets, **graph.opsets}
    may_be_unused |= outer_may_be_unused
    for node in (*graph, graph.end):
        if next(unrolled) > MAX_UNROLLED_NODES:
            raise Unsupported(f"it unrolls to more than {MAX_UNROLLED_NODES} nodes")
        if node is graph.end:
            break
        inputs = [x and scope.get(x, x) for x in node.inputs]
        try:
            results = _apply(Application(node, opsets, scope, unrolled, may_be_unused), inputs)
        except Error as error:
            error.add_context(f"in its body, {node}")
            raise
        scope.update(zip(node.outputs, results, strict=False))
    return [scope.get(x, x) for x in graph.end.operands]


def _apply(application: Application, inputs: Sequence[Value | None]) -> list[Value]:
    node = application.node
    token = APPLICATION.set(application)
    try:
        results = _translate(node, inputs, application.opsets)
    finally:
        APPLICATION.reset(token)
    if len(results) < len(node.outputs) and any(x.name for x in node.outputs[len(results) :]):
        raise Unsupported(f"only its first {len(results)} outputs are supported")
    return results


def _translate(
    node: Node, inputs: Sequence[Value | None], opsets: Mapping[str, int]
) -> list[Value]:
    if is_outdated(node, opsets):
        return run_subgraph(*upgraded(node, inputs, opsets))
    for rule in rules_for(node.op):
        if (translated := _call(rule, node, inputs)) is not None:
            return [translated] if isinstance(translated, Value) else list(translated)
    if results := _run_function(node, inputs, opsets):
        return results
    is_constant = all(x is None or is_known(x) for x in inputs)
    if is_constant and (results := evaluate_by_reference(node, inputs, opsets)):
        return results
    if node.op in HOST_RULES:
        remedy = Remedy("Put the passes add-host-steps and split-stages into the pipeline.")
        raise Unsupported(
            "it needs a host step.", remedy, Remedy("Or cut it off with {}.", "outputs")
        )
    is_beyond = any(word in node.op for word in BEYOND_WEBNN)
    raise Unsupported(
        "WebNN has no form of this operator." if is_beyond else "there is no rule yet for it.",
        Remedy("Cut the model before it with {}.", "outputs"),
        Remedy("Or add a rule for it in a plugin."),
    )


def _run_function(
    node: Node, inputs: Sequence[Value | None], opsets: Mapping[str, int]
) -> list[Value] | None:
    """A body that was written for float32 alone runs in that type, whatever floats it is given."""
    if not (body := function_body(node, inputs, opsets)):
        return None
    dtype = next((x.dtype for x in inputs if x and is_float(x.dtype)), "float32")
    if dtype == "float32" or not assumes_float32(body):
        return run_subgraph(body, [x for x in inputs if x])
    wide = [ops.cast(x, "float32") if x and x.dtype == dtype else x for x in inputs]
    results = _run_function(node, wide, opsets)  # a body may be made for the types of its inputs
    return results and [ops.cast(x, dtype) if x.dtype == "float32" else x for x in results]


def _call(rule: Rule, node: Node, inputs: Sequence[Value | None]) -> Value | Sequence[Value] | None:
    try:
        return rule(*inputs, **node.attrs)
    except Unresolved as error:
        for index, value in enumerate(inputs):
            if value is error.value and not error.is_located:
                names = list(inspect.signature(rule).parameters)
                error.value, error.is_located = node.inputs[index] or value, True
                error.args = (f"its argument {names[min(index, len(names) - 1)]!r} {error}",)
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        try:
            inspect.signature(rule).bind(*inputs, **node.attrs)
        except TypeError as mismatch:
            raise Unsupported(f"its inputs or attributes are not supported: {mismatch}") from None
        if fault := fault_by_schema(node, inputs, APPLICATION.get().opsets):
            raise InvalidGraph(f"it is malformed: {fault}") from error
        raise RuleCrash(
            f"its rule crashed: {describe_crash(error)}.",
            Remedy("If ONNX Runtime runs the model, that is a bug in the rule: please report it."),
        ) from error
