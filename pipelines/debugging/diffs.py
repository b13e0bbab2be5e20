"""Compares two prints of the IR."""

from collections.abc import Iterator, Sequence
from itertools import islice

CONTEXT = 2
HEADER_LINES = 3  # the two file names, and the first hunk's range


def changed_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    """Lines marked `-` and `+`, with a few unchanged ones around them and `...` between hunks."""
    from difflib import unified_diff

    for line in islice(unified_diff(old, new, n=CONTEXT), HEADER_LINES, None):
        yield " ..." if line.startswith("@@") else line
