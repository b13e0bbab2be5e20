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
from support.padded import run_poisoned, run_poisoned_in_pywebnn
from support.random_models import BOUNDS, RandomModel
from webnn_graph.ir.errors import Unsupported
from webnn_graph.pipelines.configuration.loading import STOCK
from webnn_graph.runtime.errors import BackendError, ContractError

PIPELINES = STOCK.names
TOLERANCE, FLOAT16_TOLERANCE = 1e-3, 2e-2
# A converter that refuses everything is never wrong, so this is the greatest share of refusals.
MOST_REFUSED = {"static": 0.02, "dynamic": 0.35}


class Route(NamedTuple):
    """A way from a model to its results: `run(load(path), inputs)`. With no suffix, no file."""

    target: str
    suffix: str
    run: Callable = webnn_graph.run
    load: Callable | None = webnn_graph.load
    pads: bool = False  # whether free sizes get capacities


ROUTES = {
    "own": [
        Route("webnn", ".json"),
        Route("webnn", ".webnn", partial(webnn_graph.run, backend="numpy")),
        Route("rustnn", ".json"),
        Route("chromium", ""),
        Route("webnn", ".webnn", run_poisoned, pads=True),
        Route("chromium", ".js", run_poisoned, load=None),  # the module's padded twin
    ],
    "pywebnn": [
        Route("rustnn", ".webnn", pywebnn.run, Path),
        Route("rustnn", ".webnn", run_poisoned_in_pywebnn, Path, pads=True),
    ],
    "chromium": [
        Route("chromium", ".js", browser.run_in_browser, Path),
        Route("chromium", ".js", browser.run_in_browser, Path, pads=True),
    ],
}


class Finding(NamedTuple):
    kind: str  # "right", "refused" or "fault"
    text: str = ""
    sizes: str = ""  # "static" or "dynamic"


def trial(seed, folder, runtime="own"):
    """One finding for each run of each conversion of a random model."""
    case = RandomModel(seed)
    for route, pipeline in itertools.product(ROUTES[runtime], PIPELINES):
        for fixed in (
            [None] if route.run is run_poisoned or route.pads else [seed % len(case.sizes), None]
        ):
            sizes = "dynamic" if fixed is None else "static"
            how = f"{route.target}{route.suffix}{' padded' * route.pads} {pipeline} {sizes}"
            for kind, text, _ in _findings(case, route, pipeline, fixed, folder):
                yield Finding(kind, f"seed {seed}, {how}: {text}", sizes)


def excess_refusals(findings):
    """A sentence for each kind of sizes at which too much was refused."""
    complaints = []
    for sizes, most in MOST_REFUSED.items():
        kinds = [x.kind for x in findings if x.sizes == sizes]
        if (refused := kinds.count("refused")) > most * len(kinds):
            complaints.append(f"{refused} of {len(kinds)} {sizes} trials were refused")
    return complaints


def _findings(case, route, pipeline, fixed, folder):
    """Free sizes may be refused, when converting or when running; fixed ones only by a target."""
    path = folder / f"as_{route.suffix[1:]}{route.suffix}" if route.suffix else None
    bounds = {name: BOUNDS[name] for name in case.sizes[0]}
    sizes = {"dynamic": True, "max_dims": bounds} if fixed is None else {"dims": case.sizes[fixed]}
    sizes = {"pad_dims": bounds} if route.pads else sizes
    runs = range(len(case.sizes)) if fixed is None else [fixed]
    try:
        with warnings.catch_warnings(action="ignore"):
            graph = webnn_graph.convert(
                case.model, path, pipeline=pipeline, target=route.target, **sizes
            )
        graph = route.load(path) if path and route.load else graph
    except Exception as error:
        is_limited = route.target != "webnn" and isinstance(error, Unsupported)
        yield from [_judged(error, may_refuse=fixed is None or is_limited)] * len(runs)
        return
    for run in runs:
        try:
            _compare(route.run(graph, case.inputs[run]), case.outputs[run], case.wide_outputs[run])
            yield Finding("right")
        except Exception as error:
            if isinstance(error, pywebnn.PywebnnError):
                error = _broken_assumption(path, case.inputs[run]) or error
            yield _judged(error, may_refuse=fixed is None, where=f"at {case.sizes[run]}: ")


def _broken_assumption(path, inputs):
    """pywebnn fails with whichever node comes first, so our runtime says if it was meant to."""
    try:
        webnn_graph.run(path, inputs, backend="numpy")
    except ContractError as error:
        return error
    return None


def _judged(error, may_refuse, where=""):
    is_refusal = isinstance(error, webnn_graph.Error) and not isinstance(error, BackendError)
    is_refusal |= isinstance(error, browser.BrowserError) and "RangeError" in str(error)
    text = f"{where}{type(error).__name__}: {' '.join(str(error).split())}"
    return Finding("refused" if is_refusal and may_refuse else "fault", text)


def _compare(actual, expected, wide):
    for name, wanted in expected.items():
        found = actual[name].astype(float)
        assert found.shape == wanted.shape, f"{name}: {found.shape}, not {wanted.shape}"
        tolerance = TOLERANCE if wanted.dtype.kind == "f" else 0
        if wanted.dtype == np.float16:
            tolerance = FLOAT16_TOLERANCE
            wanted = np.where(
                np.isclose(found, wide[name], tolerance, tolerance), wide[name], wanted
            )
        np.testing.assert_allclose(found, wanted.astype(float), tolerance, tolerance, err_msg=name)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=100, help="how many models to try")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--runtime", choices=ROUTES, default="own")
    parser.add_argument("--refusals", action="store_true", help="list the refusals too")
    parser.add_argument("--save", type=Path, help="a folder for the models that show faults")
    arguments = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)
    everything = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(arguments.first, arguments.first + arguments.seeds):
            findings = list(trial(seed, Path(folder), arguments.runtime))
            everything += findings
            first = {x.kind: x.text for x in reversed(findings)}
            for kind in first.keys() & {"fault", "refused" if arguments.refusals else ""}:
                print(f"{kind}: {first[kind][:500]}", flush=True)
            if arguments.save and "fault" in first:
                onnx.save(RandomModel(seed).model, arguments.save / f"{seed}.onnx")
    for sizes in MOST_REFUSED:
        counts = collections.Counter(x.kind for x in everything if x.sizes == sizes)
        print(f"{sizes}:", ", ".join(f"{counts[x]} {x}" for x in ("right", "refused", "fault")))
    complaints = excess_refusals(everything)
    print(*complaints, sep="\n")
    return int(bool(complaints) or any(x.kind == "fault" for x in everything))


if __name__ == "__main__":
    sys.exit(main())
