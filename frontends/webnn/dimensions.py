"""The sizes that a document names."""

import re
from typing import Any

from webnn_graph.frontends.webnn.source import Source
from webnn_graph.ir.errors import Error, require
from webnn_graph.ir.formats.document import NOTES_KEY, Document, PaddingNote
from webnn_graph.ir.padding import PaddedDimension, Padding
from webnn_graph.ir.sizes import (
    MAX_SIZE,
    Dimension,
    Size,
    assume_at_least,
    declare_sizes,
    dimensions_of,
    parse_constraint,
    parse_size,
)
from webnn_graph.ir.sizes.constraints import record_solution
from webnn_graph.ir.types import Shape

WITH_OFFSET = re.compile(r"(.*) ([+-]) ([0-9]{1,10})", re.DOTALL)


class NamedSizes:
    """The inputs' dimensions, with their bounds and constraints, and what derives from them."""

    def __init__(self, document: Document, source: Source) -> None:
        noted = document["notes"].get("dimensions", {})
        bounds = {name: min(x["max"], MAX_SIZE) for name, x in noted.items()}
        for declaration in document["inputs"].values():
            for size in declaration["shape"]:
                if not isinstance(size, int):
                    bounds[size["name"]] = min(size["maxSize"], bounds.get(size["name"], MAX_SIZE))

        self._known = declare_sizes(bounds, lambda name: Dimension(name, bounds[name]).size)
        self._derived: dict[str, Size] = {}
        place = NOTES_KEY, "dimensions"
        try:
            for name, noted_range in noted.items():
                assume_at_least(self._known[name], noted_range["min"], f"the dimension {name!r}")
            for name, bound in bounds.items():
                if bound < MAX_SIZE:  # which stands for any larger bound too
                    assume_at_least(bound, self._known[name], f"the maxSize of {name!r}")
            place = NOTES_KEY, "constraints"
            for constraint in document["notes"].get("constraints", ()):
                parse_constraint(constraint, self._known)
        except Error as error:
            raise source.error(place, error) from None
        for dimension in dimensions_of(self._known.values()):
            if dimension.min == dimension.max:  # the constraint that said so had nothing to add
                record_solution(dimension, dimension.max)

    def resolve(self, size: Any) -> Any:
        """The size that `{name, maxSize}` stands for. Anything else is itself."""
        if not isinstance(size, dict):
            return size
        name = size.get("name")
        require(
            isinstance(name, str) and type(size.get("maxSize")) is int,
            'a dynamic size is written {"name": "n", "maxSize": 8}',
        )
        assert isinstance(name, str)
        return self.named(name)

    def padding(self, note: PaddingNote) -> Padding:
        """What a padded graph's note says, with its sizes read."""

        def shapes(spelled: dict[str, list[int | str]]) -> dict[str, Shape]:
            return {name: tuple(map(self.named, shape)) for name, shape in spelled.items()}

        dimensions = []
        for name, x in note["dimensions"].items():
            found = dimensions_of([self.named(name)])
            require(len(found) == 1, f"{name!r} is no dimension")
            extent = self.named(x["holds"])
            assume_at_least(x["capacity"], extent, f"the capacity of {name!r}")
            dimensions.append(PaddedDimension(found[0], x["input"], extent, x["capacity"]))
        return Padding(dimensions, shapes(note["inputs"]), shapes(note["outputs"]), note["caches"])

    def named(self, name: int | str) -> Size:
        """The size that a dimension's name, or an expression over such names, stands for."""
        if isinstance(name, int):
            return name
        if name not in self._derived:
            self._derived[name] = self._parse(name)
        return self._derived[name]

    def _parse(self, name: str) -> Size:
        match = WITH_OFFSET.fullmatch(name)
        if name not in self._known and match and match[1] in self._known:
            return self._known[match[1]] + int(match[2] + match[3])
        return parse_size(name, self._known)
