"""Short forms of dimensions' names, for boxes that have no room for the full ones."""

import re
from collections import Counter
from collections.abc import Iterable

NAME = re.compile(r"[A-Za-z_]\w*")  # as in labels.js
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
SHORT_ENOUGH = 5


def abbreviations(types: Iterable[str]) -> dict[str, str]:
    """The initials of each long name in the types, with more letters where two would be alike."""
    names = {name for text in set(types) for name in NAME.findall(text.partition("[")[2])}
    short: dict[str, str] = {}
    waiting = sorted(name for name in names if len(name) > SHORT_ENOUGH)
    for letters in range(1, SHORT_ENOUGH):
        tried = {name: "".join(x[:letters] for x in WORD.findall(name)) for name in waiting}
        uses = Counter(["", *tried.values(), *short.values(), *names])
        short |= {name: x for name, x in tried.items() if uses[x] == 1}
        waiting = [name for name in waiting if name not in short]
    return short
