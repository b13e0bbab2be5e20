"""Collects the steps that a page shows, and puts the page together."""

import html
import json
from collections.abc import Hashable
from pathlib import Path
from string import Template
from typing import Any

from webnn_graph.emitters.bundling import bundled
from webnn_graph.emitters.viewer.abbreviations import abbreviations
from webnn_graph.emitters.viewer.boxes import Box, Snapshot
from webnn_graph.emitters.viewer.groups import draw
from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.memory import without_garbage_collection

FOLDER = Path(__file__).parent


class Page:
    """The data is what steps.js reads. A box is stored once, however many steps have it."""

    def __init__(self) -> None:
        self._ids: dict[Hashable, int] = {}
        self._boxes: dict[Box, int] = {}
        self._steps: list[dict[str, Any]] = []
        self._latest: list[Box] | None = None

    @without_garbage_collection()
    def add_step(self, label: str, graph: Graph, refusal: Error | None = None) -> None:
        """Record the graph as it is now, and the `refusal` if the step ended in one."""
        snapshot = Snapshot(graph, self._ids)
        boxes = list(snapshot.boxes.values())
        blockers = [
            {
                "cause": blocker.cause,
                "remedies": list(map(str, blocker.remedies)),
                "boxes": list(map(snapshot.identify, blocker.nodes)),
            }
            for blocker in (refusal.blockers if refusal else ())
        ]
        drawing = None if boxes == self._latest else self._drawing(snapshot)
        self._steps.append({"label": label, "drawing": drawing, "blockers": blockers})
        self._latest = boxes

    def _drawing(self, snapshot: Snapshot) -> dict[str, Any]:
        placed, edges = draw(snapshot)
        boxes = [
            (self._boxes.setdefault(box, len(self._boxes)), group, *centre)
            for box, group, centre in placed
        ]
        return {"boxes": boxes, "edges": edges, "constants": snapshot.constants}

    @without_garbage_collection()
    def html(self, title: str) -> str:
        """The whole page, which needs no other file."""
        short = abbreviations(text for box in self._boxes for _, text in box.results)
        data = {
            "boxes": list(self._boxes),
            "steps": self._steps,
            "abbreviations": list(short.items()),
        }
        return Template((FOLDER / "page.html").read_text(encoding="utf-8")).substitute(
            title=html.escape(title),
            style=(FOLDER / "viewer.css").read_text(encoding="utf-8"),
            # Escaped so that no name can close the element.
            data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
            script=bundled(FOLDER / "script" / "main.js"),
        )
