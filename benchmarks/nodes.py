"""ONNX's node tests in each runtime, with that runtime's target; and as published, in `run`."""

import tempfile
import warnings
from pathlib import Path

import webnn_graph
from benchmarks.common import Runtime, header, row, runtimes
from support.node_cases import Case, all_tests, as_published, cases

OUTCOMES = "right", "refused", "wrong", "failed"


def main(corpus: Path, names: list[str]) -> None:
    warnings.simplefilter("ignore")
    available, faults = runtimes(), []
    header("Runtime", *OUTCOMES)
    for name, runtime in available.items():
        outcomes = {case.name: _outcome(case, runtime) for case in cases()}
        row(name, *(list(outcomes.values()).count(x) for x in OUTCOMES))
        faults += [f"{name}: {case} {x}" for case, x in outcomes.items() if x in OUTCOMES[2:]]
    print()
    header("As published", *OUTCOMES, "random")
    outcomes = {x.name: _published_outcome(as_published(x)) for x in all_tests()}
    row("run", *(list(outcomes.values()).count(x) for x in (*OUTCOMES, "random")))
    faults += [f"as published: {case} {x}" for case, x in outcomes.items() if x in OUTCOMES[2:]]
    print("", *faults, sep="\n")


def _published_outcome(case: Case) -> str:
    try:
        graph = webnn_graph.convert(case.model, dynamic=True, stages=True)
    except webnn_graph.Error:
        return "refused"
    try:
        case.check(webnn_graph.run(graph, case.inputs))
    except AssertionError:  # the expected values of a random test are one draw of numpy's
        return "random" if any(x.op == "host.random" for x in graph.walk()) else "wrong"
    except webnn_graph.Error:
        return "failed"
    return "right"


def _outcome(case: Case, runtime: Runtime) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"model{runtime.suffix}"
        try:
            webnn_graph.convert(case.model, path, target=runtime.target)
        except webnn_graph.Error:
            return "refused"
        try:
            case.check(runtime.run(path, case.inputs))
        except AssertionError:
            return "wrong"
        except Exception:  # each runtime fails in its own way
            return "failed"
    return "right"
