"""The `verify` command's work, and what it prints."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten

from webnn_graph.emitters.staging import Staging
from webnn_graph.ir.errors import Error
from webnn_graph.pipelines.debugging.terminal import printable
from webnn_graph.verification.checking import Check, Checker
from webnn_graph.verification.localizing import Search
from webnn_graph.verification.reproducer import inputs_path, write_reproducer
from webnn_graph.verification.trial import Arrays

MAX_PROBLEMS_SHOWN = 5


def report(
    checker: Checker,
    given: Arrays | None = None,
    reproducer: Path | None = None,
    protected: Iterable[Path | None] = (),
) -> Iterator[str]:
    """Yields lines as it goes, and ends in an `Error` unless the conversion is shown to match."""
    trial, is_telling, has_skipped = checker.trial, False, False
    sources = [trial.model, *checker.converted.conversion.files, *filter(None, protected)]
    for check in checker.checks(given):
        yield from _described(check)
        is_telling |= check.is_telling
        has_skipped |= bool(check.skipped)
        if check.problems:
            with TemporaryDirectory() as folder:
                aside, wrong = trial.aside(Path(folder)), check.problems[0].name
                search = Search(aside, check.inputs, wrong, checker.tolerance)
                yield from _localized(search, reproducer, sources)
            raise Error(f"the conversion of {trial.model} does not compute what the model does.")
    if has_skipped and not is_telling:
        raise Error(
            "nothing was compared, since ONNX Runtime does not run the original on these inputs. "
            "Give it some that suit it, with --inputs."
        )
    yield f"OK: the conversion matches ONNX Runtime (tolerance {checker.tolerance:g})"


def _described(check: Check) -> Iterator[str]:
    where = ", ".join(f"{printable(x)}={size}" for x, size in check.sizes.items()) or "fixed sizes"
    if check.skipped:
        reason = shorten(re.split("Status Message: |was false. ", check.skipped)[-1], 160)
        yield f"{where}: skipped, as the original fails: {printable(reason)}"
    elif not check.problems:
        yield f"{where}: ok, largest error {max(x.error for x in check.comparisons):.1e}"
    else:
        yield f"{where}: MISMATCH in {len(check.problems)} of {len(check.comparisons)} outputs"
        yield from (f"  {x.name!r} {x.problem}" for x in check.problems[:MAX_PROBLEMS_SHOWN])


def _localized(search: Search, reproducer: Path | None, sources: list[Path]) -> Iterator[str]:
    if not (culprit := search.culprit()):
        yield "No node is to blame: that output is right when the model is cut down to it."
        return
    yield f"First wrong node: {culprit.node}"
    yield f"  {culprit.difference.name!r} {culprit.difference.problem}"
    if culprit.pass_name:
        yield f"First wrong after pass: {culprit.pass_name}"
    else:
        yield "Right after every pass: writing, reading or ONNX Runtime's optimizer changes it."
    if not reproducer:
        yield "To write that part as a small model, add --reproducer part.onnx"
        return
    with Staging(sources) as files:
        write_reproducer(search, culprit, reproducer, files)
    yield f"Wrote {reproducer}; verify it with --inputs {inputs_path(reproducer)}"
