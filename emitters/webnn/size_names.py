"""How files spell sizes. rustnn resolves only an input's own dimension, give or take a number."""

import re

from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.formats.document import DynamicSize
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.sizes import (
    MAX_SIZE,
    Expr,
    Size,
    Undecided,
    dimensions_of,
    simplify,
    upper_bound,
)
from webnn_graph.ir.sizes.declared import DeclaredSizes
from webnn_graph.ir.sizes.parsing import MAX_LENGTH

WITH_OFFSET = re.compile(r"(.*?)\s*[+-]\s*[0-9]+", re.DOTALL)


class SizeNames:
    """Names a graph's dynamic sizes after those that its inputs declare."""

    def __init__(self, graph: Graph) -> None:
        self._index = DeclaredSizes(size for x in graph.inputs for size in x.shape)
        self.declared = {size: _dynamic(size.name, size) for size in self._index.sizes}
        self._dimensions = set(graph.dimensions)
        self._spelled: dict[Expr, int | DynamicSize] = {}

    def declare(self, size: Size) -> int | DynamicSize:
        """For the shape of an input or an output."""
        if isinstance(size, Expr) and size in self.declared:
            return self.declared[size]
        return self.spell(size)

    def spell(self, size: Size) -> int | DynamicSize:
        """For an option."""
        if not isinstance(size, Expr):
            return int(size)
        if size not in self._spelled:
            plain = simplify(size)
            self._spelled[size] = (
                plain if isinstance(plain, int) else _dynamic(self._name(plain), plain)
            )
        return self._spelled[size]

    def _name(self, size: Expr) -> str:
        if size in self.declared:
            return self._own_name(size)
        if found := self._index.offset(size):
            declared, offset = found
            sign = "+" if offset > 0 else "-"
            return f"{declared.name} {sign} {abs(offset)}" if offset else self._own_name(declared)
        for dimension in dimensions_of([size]):
            if dimension not in self._dimensions:
                raise Unsupported(f"no input has the dimension {dimension.name!r}. Override it.")
        if len(size.name) > MAX_LENGTH:
            raise Undecided(size)
        return size.name

    def _own_name(self, declared: Expr) -> str:
        """rustnn takes a last `+ 1` off a name before it looks for the input that has it."""
        match = WITH_OFFSET.fullmatch(declared.name)
        is_found = not match or any(x.name == match[1] for x in self.declared)
        return declared.name if is_found else f"{declared.name} + 0"


def _dynamic(name: str, size: Size) -> DynamicSize:
    return DynamicSize(name=name, maxSize=min(upper_bound(size), MAX_SIZE))
