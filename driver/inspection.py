"""What there is to know about a model before converting it. Every verdict comes from trying."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from webnn_graph.conversion import Conversion, convert_model, pipeline_for
from webnn_graph.ir.errors import Error, Option
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.onnx.application import is_onnx
from webnn_graph.ir.onnx.fallbacks import has_function_body
from webnn_graph.ir.onnx.host_rules import HOST_RULES
from webnn_graph.ir.onnx.rules import RULES
from webnn_graph.ir.sizes import Dimension, evaluate, simplify
from webnn_graph.passes.base import Context
from webnn_graph.passes.check_static import reason_blocked
from webnn_graph.pipelines.configuration.loading import pipeline_of
from webnn_graph.pipelines.configuration.options import Given
from webnn_graph.pipelines.manager import run_pipeline
from webnn_graph.pipelines.pipeline import Pipeline
from webnn_graph.pipelines.targets import load_target
from webnn_graph.sources import Source, open_source
from webnn_graph.spelling import as_arguments

Report = dict[str, Any]
Verdicts = dict[str, tuple[str, str | None]]  # the status and its reason, by operator
BINDING = "bind-dimensions"
SHAPING = f"{BINDING}, select-outputs, propagate-shapes"
FOLDING = f"{SHAPING}, fold-constants, eliminate-dead-code"
LOWERING = "lower, legalize"
EXAMPLE_SIZES = {"past|cache": 0, "channel": 3, "height|width|^[hw]$": 224, "": 128}


def inspect_model(path: Path, options: Given, flags: Iterable[str] = ()) -> Report:
    """`flags` are `options` as they were typed, for the commands that the report offers."""
    pipeline = pipeline_for(options)
    target = options.get("target") or pipeline.settings.get("target", "rustnn")
    options = {**options, "pipeline": pipeline, "target": target}
    load_target(str(target))  # a wrong name is the user's fault, not a finding about the model
    source = open_source(path, pipeline)
    model = source.graph
    bound, _ = _attempt(source, options, BINDING)
    dynamic = {**options, "dynamic": True}
    shaped, _ = _attempt(source, dynamic, SHAPING)
    whole, dynamic_problem = _attempt(source, dynamic) if model.dimensions else (None, None)
    informed = whole or shaped  # lowering finds further bounds
    sources = bound.context.dimensions if bound else {}
    unresolved = [name for name, (_, by) in sources.items() if by == "unresolved"]
    examples = _example_sizes(unresolved, sources, informed.graph.dimensions if informed else [])
    static = {**options, "dims": {**options.get("dims", {}), **examples}}
    _, problem = _attempt(source, static)
    folded, _ = _attempt(source, static, FOLDING)
    verdicts = _verdicts(folded, _only(LOWERING, pipeline)) if folded and problem else {}
    start = ["webnn-graph", "convert-onnx", "--input", str(path), *flags]
    overrides = as_arguments(Option("dims", examples))
    report = {
        "model": str(path),
        "opsets": model.opsets,
        "target": str(target),
        "inputs": [_port(x.name, x) for x in model.inputs],
        "outputs": [_port(*item) for item in (shaped.graph if shaped else model).outputs.items()],
        "dimensions": [_dimension(x, model, sources) for x in model.dimensions],
        "operators": list(_operators(model, folded, verdicts, not problem)),
        "weights": _weights(model),
        "command": shlex.join([*start, *overrides]),
        "problem": problem,
    }
    if model.dimensions and bound and not bound.context.settings.dynamic:
        report["dynamic_command"] = shlex.join([*start, "--experimental-dynamic-inputs"])
        report["dynamic_problem"] = dynamic_problem
    return report


def _attempt(
    source: Source, options: Given, passes: str = ""
) -> tuple[Conversion | None, str | None]:
    """A conversion in memory, by `passes` if there are any; or else why it fails."""
    if passes:
        options = {**options, "pipeline": _only(passes, options["pipeline"])}
    try:
        return convert_model(source, None, options), None
    except Error as error:
        return None, str(error)


def _only(passes: str, pipeline: Pipeline) -> Pipeline:
    """These passes, with the pipeline's plugins and settings."""
    return replace(pipeline, stages=pipeline_of(passes).stages)


def _example_sizes(
    names: list[str], sources: Mapping[str, tuple[int, str]], assumed: list[Dimension]
) -> dict[str, int]:
    """Plausible values that keep to the bounds and equalities which the model imposes."""
    sizes = {name: value for name, (value, _) in sources.items()}
    for name in names:
        sizes[name] = next(x for key, x in EXAMPLE_SIZES.items() if re.search(key, name.lower()))
    free = [x for x in assumed if x.name in names]
    sizes |= {x.name: min(max(sizes[x.name], x.min), x.max) for x in free}
    sizes |= {x.name: evaluate(simplify(x.size), sizes) for x in free}
    return {name: sizes[name] for name in names}


def _port(name: str, value: Value) -> Report:
    shape = value.type and [x if isinstance(x, int) else x.name for x in value.shape]
    return {"name": name, "type": value.type and value.dtype, "shape": shape}


def _dimension(
    dimension: Dimension, model: Graph, sources: Mapping[str, tuple[int, str]]
) -> Report:
    value, source = sources.get(dimension.name, (None, "its terms" if sources else "unresolved"))
    is_resolved = source != "unresolved"
    return {
        "name": dimension.name,
        "inputs": [x.name for x in model.inputs if x.type and dimension.size in x.shape],
        "value": value if is_resolved else None,
        "source": source if is_resolved else None,
        "flag": shlex.join(as_arguments(Option("dims", {dimension.name: ...}))),
    }


def _operators(
    model: Graph, folded: Conversion | None, verdicts: Verdicts, converts: bool
) -> Iterator[Report]:
    remaining = {node.op for node in folded.graph.walk()} if folded else None
    for node in model.walk():  # such as those in a branch that could not be tried
        has_rule = node.op in RULES or node.op in HOST_RULES
        is_known = has_rule or not is_onnx(node) or has_function_body(node, model.opsets)
        if not is_known and not converts:
            verdicts.setdefault(node.op, ("unsupported", "there is no rule for it"))
    for op, count in sorted(Counter(node.op for node in model.walk()).items()):
        status, reason = verdicts.get(op, ("supported" if converts else "unchecked", None))
        if remaining is not None and op not in remaining:
            status = "folded"
        name = op.removeprefix("onnx.")
        yield {"name": name, "count": count, "status": status, "reason": reason}


def _verdicts(folded: Conversion, lowering: Pipeline) -> Verdicts:
    """A conversion stops at its first refusal, so each node is tried alone."""
    graph, context = folded.graph, folded.context
    verdicts: Verdicts = {}
    for node in graph:
        if verdicts.get(node.op, ("", None))[0] == "unsupported":
            continue
        is_typed = all(x.type for x in (*node.operands, *node.outputs) if x.users)
        reason = (
            _refusal(node, graph, lowering, context) if is_typed else reason_blocked(node, graph)
        )
        if reason or is_typed:
            verdicts[node.op] = ("unsupported", str(reason)) if reason else ("supported", None)
    return verdicts


def _refusal(node: Node, graph: Graph, lowering: Pipeline, context: Context) -> Error | None:
    if node.subgraphs or any(
        x.dtype == "sequence" for x in (*node.operands, *node.outputs) if x.type
    ):
        return None  # these cannot stand alone; having types, they have a translation
    alone = graph.extract(node.operands, [x for x in node.outputs if x.users])
    try:
        run_pipeline(lowering, alone, context)
    except Error as error:
        return error
    return None


def _weights(model: Graph) -> Report:
    by_type: Counter[str] = Counter()
    tensors = set(model.tensors())
    for tensor in tensors:
        by_type[tensor.dtype] += tensor.nbytes
    return {
        "tensors": len(tensors),
        "bytes": by_type.total(),
        "largest_bytes": max((x.nbytes for x in tensors), default=0),
        "bytes_by_type": dict(sorted(by_type.items())),
    }
