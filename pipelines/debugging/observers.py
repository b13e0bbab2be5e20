"""Observers that show what the passes do: dumps, prints, diffs, timings and progress."""

import re
import sys
import time
from collections.abc import Collection
from pathlib import Path

from webnn_graph.emitters.staging import Staging
from webnn_graph.ir.errors import Error, Option, Remedy, suggestion
from webnn_graph.ir.formats.naming import NOT_WORD
from webnn_graph.ir.formats.printer import Numbers, fingerprint, print_graph
from webnn_graph.ir.formats.spill import Spill
from webnn_graph.ir.graph import Graph
from webnn_graph.passes.base import Context
from webnn_graph.pipelines.configuration.options import Debugging
from webnn_graph.pipelines.debugging import terminal
from webnn_graph.pipelines.debugging.diffs import changed_lines
from webnn_graph.pipelines.manager import Observer
from webnn_graph.pipelines.pipeline import Pipeline, Step

DUMP_NAME = re.compile(r"\d{2,}-[\w-]+\.ir")
SIDE_FILE = "ir-constants.bin"
IMPORT, ALL = "import", "all"


def observers_for(
    debugging: Debugging, pipeline: Pipeline, sources: Collection[Path]
) -> list[Observer]:
    """`sources` are the files that the run reads, which dumps must not replace."""
    known = [IMPORT, ALL, *(step.name for step in pipeline.steps)]
    for name in debugging.print_after:
        if name not in known:
            hint = suggestion(name, known)
            raise Error(f"{Option('print_after')}: the pipeline has no {name!r}.{hint}")
    observers: list[Observer] = list(debugging.observers)
    if debugging.print_after or debugging.print_changed or debugging.print_diff:
        observers.append(Prints(debugging))
    elif debugging.progress and not debugging.time_passes:
        observers.append(Progress())
    if debugging.dump_ir is not None:
        observers.append(Dumps(Path(debugging.dump_ir), sources))
    if debugging.dump_html is not None:
        observers.append(Pages(Path(debugging.dump_html), sources))
    if debugging.time_passes:
        observers.append(Timings())  # last, so that it times the pass and no other observer
    return observers


class Dumps(Observer):
    """Writes `NN-pass-name.ir` after the import and each pass, in place of an earlier run's."""

    def __init__(self, folder: Path, sources: Collection[Path]) -> None:
        self.folder, self.count = folder, 0
        self.spill = Spill(folder / SIDE_FILE, lambda path: path.open("ab"))
        self.sources = sources

    def started(self, pipeline: Pipeline, graph: Graph, context: Context) -> None:
        if not self.count:
            self._clear()
        self._dump(IMPORT, graph)

    def after_pass(self, step: Step, graph: Graph) -> None:
        self._dump(step.name, graph)

    def finished(self) -> None:
        self.spill.close()

    def _clear(self) -> None:
        if self.folder.is_file():
            raise Error(f"{self.folder} is a file.", Remedy("Name a folder with {}.", "dump_ir"))
        self.folder.mkdir(parents=True, exist_ok=True)
        stale = [path for path in self.folder.iterdir() if DUMP_NAME.fullmatch(path.name)]
        stale += [self.folder / SIDE_FILE]
        sources = {path.resolve() for path in self.sources}
        if read := next((path for path in stale if path.resolve() in sources), None):
            raise Error(
                f"the dumps would replace {read}, an input.",
                Remedy("Choose another folder for {}.", "dump_ir"),
            )
        for path in stale:
            path.unlink(missing_ok=True)

    def _dump(self, name: str, graph: Graph) -> None:
        path = self.folder / f"{self.count:02}-{NOT_WORD.sub('-', name)}.ir"
        path.write_bytes(print_graph(graph, self.spill).encode())
        self.count += 1


class Pages(Observer):
    """Writes the viewer's page with a step for each pass, up to one that is refused."""

    def __init__(self, path: Path, sources: Collection[Path]) -> None:
        from webnn_graph.emitters.viewer.page import Page

        self.path, self.sources, self.page = path, sources, Page()

    def started(self, pipeline: Pipeline, graph: Graph, context: Context) -> None:
        self.title = graph.file_name or self.path.name
        self.page.add_step(IMPORT, graph)

    def after_pass(self, step: Step, graph: Graph) -> None:
        self.page.add_step(step.name, graph)

    def failed(self, step: Step, graph: Graph, error: Error) -> None:
        self.page.add_step(step.name, graph, error)

    def finished(self) -> None:
        with Staging(self.sources) as files:
            files.write_text(self.path, self.page.html(self.title))


class Prints(Observer):
    """Prints the IR, or how it changed, after the chosen passes."""

    def __init__(self, debugging: Debugging) -> None:
        self.names = debugging.print_after or [ALL]
        self.as_diff = debugging.print_diff
        self.only_changes = debugging.print_changed or debugging.print_diff

    def started(self, pipeline: Pipeline, graph: Graph, context: Context) -> None:
        self.numbers: Numbers = {}
        if IMPORT in self.names or (ALL in self.names and not self.as_diff):
            terminal.show_ir(IMPORT, fingerprint(graph, self.numbers)[0].splitlines())

    def before_pass(self, step: Step, graph: Graph) -> None:
        self.is_chosen = ALL in self.names or step.name in self.names
        if self.is_chosen and self.only_changes:
            self.before = fingerprint(graph, self.numbers)

    def after_pass(self, step: Step, graph: Graph) -> None:
        if not self.is_chosen:
            return
        after = fingerprint(graph, self.numbers)
        if self.only_changes and after == self.before:
            return
        lines = after[0].splitlines()
        if self.as_diff:
            lines = list(changed_lines(self.before[0].splitlines(), lines))
        terminal.show_ir(step.name, lines or ["# only the elements of large constants changed"])


class Timings(Observer):
    """Ends with a table of each pass's time and node count."""

    def started(self, pipeline: Pipeline, graph: Graph, context: Context) -> None:
        self.nodes = self.first_nodes = graph_size(graph)
        self.total = 0.0
        self.rows = [(IMPORT, "", f"{self.nodes:,}", "")]

    def before_pass(self, step: Step, graph: Graph) -> None:
        self.start = time.perf_counter()

    def after_pass(self, step: Step, graph: Graph) -> None:
        seconds = time.perf_counter() - self.start
        before, self.nodes = self.nodes, graph_size(graph)
        self.total += seconds
        self.rows.append(self._row(step.name, seconds, before))

    def finished(self) -> None:
        rows = [*self.rows, self._row("total", self.total, self.first_nodes)]
        terminal.show_table(("Pass", ">ms", ">Nodes", ">Change"), rows, stderr=True)

    def _row(self, name: str, seconds: float, nodes_before: int) -> tuple[str, str, str, str]:
        change = f"{self.nodes - nodes_before:+,}" if self.nodes != nodes_before else ""
        return name, f"{seconds * 1000:,.1f}", f"{self.nodes:,}", change


class Progress(Observer):
    """One line that each pass overwrites. It goes without rich, whose import would show."""

    width = 0

    def started(self, pipeline: Pipeline, graph: Graph, context: Context) -> None:
        self.steps = pipeline.steps
        context.show_progress = lambda activity: self._show(f"{self.title}: {activity}")

    def before_pass(self, step: Step, graph: Graph) -> None:
        position = next(index for index, x in enumerate(self.steps, 1) if x is step)
        self.title = f"[{position}/{len(self.steps)}] {step.name}"
        self._show(self.title)

    def finished(self) -> None:
        self._show("")

    def _show(self, status: str) -> None:
        print(f"\r{status:{self.width}}\r", end="", file=sys.stderr, flush=True)
        self.width = len(status)


def graph_size(graph: Graph) -> int:
    """How many nodes a graph has, with those of its subgraphs."""
    return sum(1 for _ in graph.walk())
