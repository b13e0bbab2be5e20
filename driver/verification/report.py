"""The work of `verify`, and what it prints."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten
from typing import Any, NamedTuple

from webnn_graph.conversion import Conversion, pipeline_for
from webnn_graph.ir.errors import Error, Option, Remedy, os_errors_as_refusals
from webnn_graph.ir.graph import Graph
from webnn_graph.neighbours import MODULES, writing
from webnn_graph.passes.compression.accuracy import Deviation
from webnn_graph.pipelines.configuration.options import Given, PathLike
from webnn_graph.pipelines.debugging.terminal import printable
from webnn_graph.pipelines.pipeline import Pipeline
from webnn_graph.pipelines.targets import FILE_QUIRK, load_target
from webnn_graph.runtime.arrays import read_arrays
from webnn_graph.runtime.browser import Browser
from webnn_graph.sources import open_source, path_of
from webnn_graph.verification.checking import Check, Checker
from webnn_graph.verification.localizing import Search
from webnn_graph.verification.lossy import Loss, LossyGraph, without_loss
from webnn_graph.verification.oracle import Arrays, Oracle
from webnn_graph.verification.trial import Trial

MAX_PROBLEMS_SHOWN = 5


class Verdict(NamedTuple):
    """What a verification that found no difference did."""

    checks: list[Check]
    not_compared: dict[str, str]  # the reason, by the output's name
    compression: dict[str, Deviation]  # the error that compression adds, likewise


@dataclass
class Verification:
    """How to verify, as the flags of `verify` say. `show` gets each line of the report."""

    show: Callable[[str], None]
    inputs: Arrays | PathLike | None = None
    tolerance: float | None = None
    browser: PathLike | bool | None = None
    reproducer: PathLike | None = None

    def run(
        self, model: Any, output: PathLike | None, given: Given, tell: Callable[[Conversion], None]
    ) -> Verdict:
        """Raises `Error` unless the conversion is shown to match. `tell` gets it beforehand."""
        if self.tolerance is not None and not 0 <= self.tolerance < math.inf:
            raise Error(f"{Option('tolerance')} must be a number from 0 up, such as 1e-3.")
        with os_errors_as_refusals(), ExitStack() as stack:
            inputs = self.inputs
            if isinstance(inputs, str | os.PathLike):
                inputs = read_arrays(Path(inputs))
            pipeline = pipeline_for(given, resumes=isinstance(model, Graph))
            folder = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
            path = Path(output or folder / f"model{self._suffix(pipeline, given)}")
            browser = self._start_browser(path, stack) if self.browser else None
            source = open_source(model, pipeline)
            source.graph.port_origins, source.graph.added_outputs = {}, {}  # it is the model now
            oracle = stack.enter_context(closing(Oracle(folder)))
            lossy = LossyGraph()
            watched = {"pipeline": pipeline, "observers": [*(given.get("observers") or ()), lossy]}
            trial = Trial(source, {**given, **watched}, path, oracle, browser)
            checker = Checker(trial, self.tolerance)
            conversion = checker.converted.conversion
            tell(conversion if output else conversion._replace(files=[]))
            if not lossy.graph:
                return self._judge(checker, inputs)
            loss = Loss(checker, lossy.graph)
            self.show("Without compression or integer kernels:")
            return self._judge(Checker(without_loss(trial), self.tolerance), inputs, loss)

    def _suffix(self, pipeline: Pipeline, given: Given) -> str:
        """With no output named: the form that the target, or the pipeline, is meant for."""
        target = given.get("target") or pipeline.settings.get("target")
        if self.browser:
            return ".js"
        if emitted := pipeline.settings.get("emit"):
            return Path(emitted[0]).suffix or str(emitted[0])
        return ".js" if target and FILE_QUIRK not in load_target(target).quirks else ".webnn"

    def _start_browser(self, output: Path, stack: ExitStack) -> Browser:
        if output.suffix.lower() not in MODULES:
            raise Error(f"a browser runs only modules, and {output} is none. End its name in .js.")
        browser = Browser(None if isinstance(self.browser, bool) else self.browser)
        stack.callback(browser.close)
        browser.require_webnn()
        return browser

    def _judge(self, checker: Checker, inputs: Arrays | None, loss: Loss | None = None) -> Verdict:
        checks = []
        for check in checker.checks(inputs):
            checks.append(check._replace(inputs={}))  # at the largest sizes they are large
            self._show(_described(check))
            if check.problems:
                self._show(self._localized(checker, check))
                model = checker.trial.source.path or "the model"
                raise Error(f"the conversion of {model} does not compute what the model does.")
            if loss:
                loss.measure(check)
        is_telling = any(x.elements for check in checks for x in check.comparisons)
        if not is_telling and any(check.skipped for check in checks):
            raise Error(
                "nothing was compared, since the original does not run on these inputs.",
                Remedy("Give it some that suit it, with {}.", "inputs"),
            )
        left_out = checker.not_compared(checks)
        self._show(f"Not compared: {name!r}, as {reason}" for name, reason in left_out.items())
        if not any(check.comparisons for check in checks):
            raise Error(
                "nothing was compared, since the passes left none of the model's outputs.",
                Remedy("Verify it without the pass that replaces them."),
            )
        self._show(loss.report(inputs is not None) if loss else ())
        self._show(_conclusion(checker))
        return Verdict(checks, left_out, loss.deviations if loss else {})

    def _localized(self, checker: Checker, check: Check) -> Iterator[str]:
        trial = checker.trial
        search = Search(trial, check.inputs, checker.tolerance)
        if check.problems[0].name not in checker.original.graph.output_names:
            yield "A pass added that output. To find a wrong node, verify without that pass."
            return
        if not (culprit := search.culprit(check.problems[0].name)):
            yield "No node is to blame: cut down to that output, the model is right or is refused."
            return
        yield f"First wrong node: {culprit.node}"
        yield f"  {culprit.difference.name!r} {culprit.difference.problem}"
        if culprit.pass_name:
            yield f"First wrong after pass: {culprit.pass_name}"
        elif trial.browser:
            yield "Right after every pass: the module or the browser changes it."
        else:
            yield "Right after every pass: writing, reading or ONNX Runtime's optimizer changes it."
        if not self.reproducer:
            yield f"To write that part as a small model, add {Option('reproducer', 'part.onnx')}"
            return
        from webnn_graph.verification.reproducer import inputs_path, write_reproducer

        path = Path(self.reproducer)
        read = [trial.source.path, path_of(self.inputs), *trial.source.files]
        with writing([path], [*filter(None, read), *checker.converted.conversion.files]) as folder:
            write_reproducer(search, culprit, path, folder.files)
        yield f"Wrote {path}; verify it with {Option('inputs', str(inputs_path(path)))}"

    def _show(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.show(line)


def _described(check: Check) -> Iterator[str]:
    where = ", ".join(f"{printable(x)}={size}" for x, size in check.sizes.items()) or "fixed sizes"
    if check.skipped:
        reason = shorten(re.split("Status Message: |was false. ", check.skipped)[-1], 160)
        yield f"{where}: skipped, as the original fails: {printable(reason)}"
    elif check.problems:
        yield f"{where}: MISMATCH in {len(check.problems)} of {len(check.comparisons)} outputs"
        yield from (f"  {x.name!r} {x.problem}" for x in check.problems[:MAX_PROBLEMS_SHOWN])
    elif check.comparisons:
        yield f"{where}: ok, largest error {max(x.error for x in check.comparisons):.1e}"


def _conclusion(checker: Checker) -> Iterator[str]:
    trial = checker.trial
    if not trial.runs_the_file:
        is_module = trial.output.suffix.lower() in MODULES
        advice = (
            f" To run the module in Chromium, add {Option('browser', True)}" if is_module else ""
        )
        yield f"The graph was run, not the file that is written from it.{advice}"
    where = " in the browser" if trial.browser else ""
    yield f"OK: the conversion matches ONNX Runtime{where} (tolerance {checker.tolerance:g})"
