"""Runs a pipeline. Timing, printing and dumping are observers, so every pass gets them free."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext

from webnn_graph.ir.edits import EditCounter
from webnn_graph.ir.errors import Error, describe_crash
from webnn_graph.ir.formats.printer import fingerprint
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.onnx.rules import plugins_in_force
from webnn_graph.ir.ports import following_renames
from webnn_graph.ir.sizes.constraints import tentatively
from webnn_graph.ir.verifier import verify
from webnn_graph.passes.base import Context
from webnn_graph.passes.eliminate_dead_code import EliminateDeadCode
from webnn_graph.passes.propagate_shapes import refresh_contents
from webnn_graph.pipelines.pipeline import Pipeline, Repeat, Step


class Observer:
    """Watches a run. Override the events that matter; later observers are nearer to the pass."""

    def started(self, pipeline: Pipeline, graph: Graph, context: Context) -> None:
        """Before the first pass."""

    def before_pass(self, step: Step, graph: Graph) -> None:
        """Before each pass."""

    def after_pass(self, step: Step, graph: Graph) -> None:
        """After each pass that succeeds."""

    def failed(self, step: Step, graph: Graph, error: Error) -> None:
        """In place of `after_pass`. Each of `error.blockers` has nodes, a cause and remedies."""

    def finished(self) -> None:
        """After the last pass, or the one that failed."""


class PassFailure(Error):
    """A pass crashed, or left the IR broken. That is a fault of the pass, not of the model."""

    def __init__(self, step: Step, earlier: Sequence[Step], problem: str) -> None:
        super().__init__(f"The pass {step.name} {problem}")
        self.step, self.earlier = step, tuple(earlier)


def run_pipeline(
    pipeline: Pipeline,
    graph: Graph,
    context: Context,
    observers: Sequence[Observer] = (),
    verify_each: bool = False,
) -> None:
    """Transform `graph` in place. The work of a plugin's pass is always verified."""
    done: list[Step] = []
    with plugins_in_force(pipeline.plugins), ExitStack() as endings:
        for observer in observers:
            observer.started(pipeline, graph, context)
            endings.callback(observer.finished)
        for step in _ending_legal(_schedule(pipeline, graph), graph, context):
            for observer in observers:
                observer.before_pass(step, graph)
            counter = None if step.is_stock else EditCounter(graph)
            try:
                _run(step, graph, context, done)
                if verify_each or not step.is_stock:
                    _verify(step, graph, done)
                if counter and counter.has_edits:  # unlike stock passes, it may change values
                    for part in graph.parts():
                        refresh_contents(part)
            except Error as error:
                for observer in reversed(observers):
                    observer.failed(step, graph, error)
                raise
            for observer in reversed(observers):
                observer.after_pass(step, graph)
            done.append(step)


def _schedule(pipeline: Pipeline, graph: Graph) -> Iterator[Step]:
    for stage in pipeline.stages:
        if not isinstance(stage, Repeat):
            yield stage
            continue
        earlier = None
        for _ in range(stage.times):
            current = fingerprint(graph)
            if current == earlier:
                break
            earlier = current
            yield from stage.steps


def _ending_legal(steps: Iterator[Step], graph: Graph, context: Context) -> Iterator[Step]:
    """The steps, and then the legalizing one again if a later one has edited its result."""
    legalizing: Step | None = None
    editor: Step | None = None
    for step in steps:
        may_undo = legalizing and "legal" not in (*step.kind.preserves, *step.kind.provides)
        counter = EditCounter(graph) if may_undo else None
        yield step
        if "legal" in step.kind.provides:
            legalizing, editor = step, None
        elif counter and counter.has_edits:
            editor = step
    if legalizing and editor:
        context.notes.append(
            f"{editor.name} edited the legal graph, so {legalizing.name} ran again."
        )
        yield legalizing
        yield Step(EliminateDeadCode, {"inputs": False}, legalizing.location)


def _run(step: Step, graph: Graph, context: Context, done: Sequence[Step]) -> None:
    try:
        parts = [graph] if step.kind.whole_model else graph.parts()
        results = [_run_on(part, step, context) for part in parts]
    except Error as error:
        if not step.is_stock:
            error.add_context(f"The pass {step.name} stopped")
        raise
    except MemoryError:
        raise  # no fault of the pass
    except Exception as error:
        raise PassFailure(step, done, f"crashed: {describe_crash(error)}") from error
    if any(x is not None for x in results):
        context.results[step.name] = results if len(parts) > 1 else results[0]


def _run_on(part: Graph, step: Step, context: Context) -> object:
    if "legal" not in (*step.kind.provides, *step.kind.preserves):
        part.padded = part.fallback = None  # they could not follow its edits
    if part.padded:
        part.padded = _twin_after(part.padded, step, context)
    with nullcontext() if step.is_stock else following_renames(part):
        return step.kind(**step.options).run(part, context)


def _twin_after(twin: Graph, step: Step, context: Context) -> Graph | None:
    """A padded twin is legalized with its graph."""
    try:
        step.kind(**step.options).run(twin, context)
    except Error as error:
        context.notes.append(f"Each size builds a graph of its own, as padding failed: {error}")
        return None
    return twin


def _verify(step: Step, graph: Graph, done: Sequence[Step]) -> None:
    try:
        with ExitStack() as looking:
            for part in graph.parts():  # looking must not change the result
                looking.enter_context(tentatively(part.dimensions))
            verify(graph)
    except Exception as error:
        raise PassFailure(step, done, f"broke the IR: {error}") from error
