"""Runs ONNX models for `Oracle`, as a script: pickled requests on stdin, answers on stdout."""

import os
import pickle
import sys
from functools import lru_cache
from typing import Any

import onnxruntime

FATAL_ONLY = 4


@lru_cache(maxsize=1)
def _session(path: str, stamp: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = FATAL_ONLY
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _answer(path: str, stamp: int, inputs: dict[str, Any]) -> tuple[str, Any]:
    """`outputs` and their list, or the step that failed and why."""
    step = "load"
    try:
        session = _session(path, stamp)
        step = "run"
        feed = {x.name: inputs[x.name] for x in session.get_inputs()}
        names = [x.name for x in session.get_outputs()]
        return "outputs", dict(zip(names, session.run(None, feed), strict=True))
    except Exception as error:  # ONNX Runtime's exceptions have no base of their own
        return step, str(error)


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # whatever a kernel prints must not pass for an answer
        while True:  # until it is killed, or its input ends
            pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), answers)
            answers.flush()
