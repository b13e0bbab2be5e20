"""Tables and coloured IR. rich leaves colour out of pipes, and where NO_COLOR is set."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

DIFF_STYLES = {"+": "green", "-": "red"}
PIPED_WIDTH = 10_000  # scripts want whole lines


def show_ir(after: str, lines: Iterable[str]) -> None:
    """On stderr: the IR after a pass, or the marked lines of its diff."""
    from rich.segment import Segment, Segments
    from rich.style import Style

    styles = {mark: Style.parse(style) for mark, style in DIFF_STYLES.items()}
    segments = [Segment(f"# After {printable(after)}", Style(bold=True)), Segment.line()]
    for line in lines:
        segments += Segment(line, styles.get(line[0])), Segment.line()
    _console(stderr=True).print(Segments(segments), crop=False)


def show_table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], *, stderr: bool = False
) -> None:
    """A heading that starts with `>` aligns its column to the right."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        is_number = heading.startswith(">")
        table.add_column(
            heading.lstrip(">"), justify="right" if is_number else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(printable, row))
    console = _console(stderr)
    with console.capture() as capture:
        console.print(table)
    print(*(line.rstrip() for line in capture.get().splitlines()), sep="\n", file=console.file)


def printable(text: str) -> str:
    """A name from a model must not steer the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def _console(stderr: bool) -> Console:
    from rich.console import Console

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    return console
