"""Records a run as a viewer page with a step per pass."""

from pathlib import Path

from webnn_graph.emitters.staging import Staging
from webnn_graph.emitters.viewer.page import Page
from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph
from webnn_graph.passes.base import Context
from webnn_graph.pipelines.manager import Observer
from webnn_graph.pipelines.pipeline import Pipeline, Step


class HtmlDump(Observer):
    """When a pass fails, the page has the steps before it."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".html":  # which also keeps it from replacing a model
            raise Error(f"{path} is to be a web page. Give it a name that ends in .html.")
        self._path = path
        self._page: Page | None = None

    def started(self, pipeline: Pipeline, graph: Graph, context: Context) -> None:
        self._page = Page(graph.name)
        self._page.add_step("import", graph)

    def after_pass(self, step: Step, graph: Graph) -> None:
        if self._page:
            self._page.add_step(step.kind.name, graph)

    def finished(self) -> None:
        if self._page:
            with Staging() as files:
                files.write_text(self._path, self._page.html())
