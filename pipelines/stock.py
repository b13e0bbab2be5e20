"""Finds a YAML file that is named as one of the package's own, or by its path."""

from pathlib import Path
from typing import NamedTuple

from webnn_graph.ir.errors import Error, suggestion


class Stock(NamedTuple):
    """The pipelines, or the targets, that come with the package."""

    folder: Path
    kind: str
    others: str  # what a user may give in their place

    @property
    def names(self) -> list[str]:
        """The names that stand for its files."""
        return sorted(path.stem for path in self.folder.glob("*.yaml"))

    def locate(self, name: str, start: Path = Path()) -> Path:
        """The file for a stock name, or for a path from the folder `start`."""
        if name in self.names:
            return self.folder / f"{name}.yaml"
        if not (start / name).is_file():
            hint = "" if Path(name).suffix else suggestion(name, self.names)
            raise Error(
                f"Unknown {self.kind} {name!r}.{hint} "
                f"A {self.kind} is one of {', '.join(self.names)}, {self.others}."
            )
        return start / name
