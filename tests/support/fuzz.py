"""Converts random models in every way there is, and compares them with ONNX Runtime.

python tests/support/fuzz.py --seeds 2000 [--first 0] [--runtime pywebnn|chromium] [--save DIR]
"""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[1])

import argparse
import collections
import itertools
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime

import webnn_graph
from support import browser, pywebnn
from support.random_models import BOUNDS, RandomModel
from webnn_graph import pipelines
from webnn_graph.ir.errors import Unsupported
from webnn_graph.runtime.errors import BackendError

PIPELINES = sorted(path.stem for path in Path(pipelines.__file__).parent.glob("*.yaml"))
TOLERANCE = 1e-3


class Route(NamedTuple):
    """A way from a model to its results: `run(load(path), inputs)`. With no suffix, no file."""

    target: str
    suffix: str
    run: Callable = webnn_graph.run
    load: Callable = webnn_graph.load


ROUTES = {
    "own": [
        Route("webnn", ".json"),
        Route("webnn", ".webnn", partial(webnn_graph.run, backend="numpy")),
        Route("rustnn", ".json"),
        Route("chromium", ""),
    ],
    "pywebnn": [Route("rustnn", ".webnn", pywebnn.run, Path)],
    "chromium": [Route("chromium", ".js", browser.run_in_browser, Path)],
}


class Finding(NamedTuple):
    kind: str  # "right", "refused" or "fault"
    text: str = ""


def trial(seed, folder, runtime="own"):
    """One finding for each run of each conversion of a random model."""
    case = RandomModel(seed)
    for route, pipeline in itertools.product(ROUTES[runtime], PIPELINES):
        for fixed in seed % len(case.sizes), None:
            sizes = "dynamic" if fixed is None else "static"
            how = f"{route.target}{route.suffix} {pipeline} {sizes}"
            for kind, text in _findings(case, route, pipeline, fixed, folder):
                yield Finding(kind, f"seed {seed}, {how}: {text}")


def _findings(case, route, pipeline, fixed, folder):
    """Free sizes may be refused, when converting or when running; fixed ones only by a target."""
    path = folder / f"model{route.suffix}" if route.suffix else None
    bounds = {name: BOUNDS[name] for name in case.sizes[0]}
    sizes = {"dynamic": True, "max_dims": bounds} if fixed is None else {"dims": case.sizes[fixed]}
    try:
        with warnings.catch_warnings(action="ignore"):
            graph = webnn_graph.convert(
                case.model, path, pipeline=pipeline, target=route.target, **sizes
            )
        graph = route.load(path) if path else graph
    except Exception as error:
        is_limited = route.target != "webnn" and isinstance(error, Unsupported)
        yield _judged(error, may_refuse=fixed is None or is_limited)
        return
    for run in range(len(case.sizes)) if fixed is None else [fixed]:
        try:
            _compare(route.run(graph, case.inputs[run]), case.outputs[run])
            yield Finding("right")
        except Exception as error:
            yield _judged(error, may_refuse=fixed is None, where=f"at {case.sizes[run]}: ")


def _judged(error, may_refuse, where=""):
    is_refusal = isinstance(error, webnn_graph.Error) and not isinstance(error, BackendError)
    is_refusal |= isinstance(error, browser.BrowserError) and "RangeError" in str(error)
    text = f"{where}{type(error).__name__}: {' '.join(str(error).split())}"
    return Finding("refused" if is_refusal and may_refuse else "fault", text)


def _compare(actual, expected):
    for name, wanted in expected.items():
        assert actual[name].shape == wanted.shape, (
            f"{name}: {actual[name].shape}, not {wanted.shape}"
        )
        np.testing.assert_allclose(
            actual[name].astype(float), wanted.astype(float), TOLERANCE, TOLERANCE, err_msg=name
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=100, help="how many models to try")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--runtime", choices=ROUTES, default="own")
    parser.add_argument("--refusals", action="store_true", help="list the refusals too")
    parser.add_argument("--save", type=Path, help="a folder for the models that show faults")
    arguments = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)
    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(arguments.first, arguments.first + arguments.seeds):
            findings = list(trial(seed, Path(folder), arguments.runtime))
            counts.update(x.kind for x in findings)
            first = {x.kind: x.text for x in reversed(findings)}
            for kind in first.keys() & {"fault", "refused" if arguments.refusals else ""}:
                print(f"{kind}: {first[kind][:500]}", flush=True)
            if arguments.save and "fault" in first:
                onnx.save(RandomModel(seed).model, arguments.save / f"{seed}.onnx")
    print(", ".join(f"{counts[kind]} {kind}" for kind in ("right", "refused", "fault")))
    return int(counts["fault"] > 0)


if __name__ == "__main__":
    sys.exit(main())
