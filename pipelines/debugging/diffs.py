"""Compares two prints of the IR. Nearly all their lines are unique, so linear time is enough."""

from collections import Counter
from collections.abc import Iterator, Sequence

CONTEXT = 2


def changed_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    """Lines marked `-` and `+`, with a few unchanged ones around them and `...` for the rest."""
    lines = list(_marked(old, new))
    changes = (index for index, line in enumerate(lines) if line[0] != " ")
    shown = {near for index in changes for near in range(index - CONTEXT, index + CONTEXT + 1)}
    for index, line in enumerate(lines):
        if index in shown:
            yield line
        elif index + 1 in shown:
            yield " ..."


def _marked(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    old_left, new_left = Counter(old), Counter(new)
    i = j = 0
    while i < len(old) or j < len(new):
        is_kept = i < len(old) and j < len(new) and old[i] == new[j]
        is_added = i == len(old) or (j < len(new) and new_left[old[i]] and not old_left[new[j]])
        yield f" {old[i]}" if is_kept else f"+{new[j]}" if is_added else f"-{old[i]}"
        if is_kept or not is_added:
            old_left[old[i]] -= 1
            i += 1
        if is_kept or is_added:
            new_left[new[j]] -= 1
            j += 1
