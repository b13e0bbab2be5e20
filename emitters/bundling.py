"""Joins our ES modules into one script, so that what we write has no dependencies."""

import re
from pathlib import Path

IMPORT = re.compile(r'^import \{[^}]*\} from "(\.[^"]+)";\n', re.MULTILINE)
EXPORT = re.compile(r"^export ", re.MULTILINE)
JSDOC = re.compile(r"^ */\*\*(?:(?!\*/).)*\*/\n", re.MULTILINE | re.DOTALL)


def bundled(*entries: Path) -> str:
    """The modules and all that they import, each after what it needs, in one scope.

    So their top-level names must differ, and they import by name only, without `as`.
    """
    scripts: dict[Path, str] = {}

    def add(path: Path) -> None:
        if path not in scripts:
            source = path.read_text(encoding="utf-8")
            for imported in IMPORT.findall(source):
                add((path.parent / imported).resolve())
            scripts[path] = JSDOC.sub("", EXPORT.sub("", IMPORT.sub("", source))).strip()

    for entry in entries:
        add(entry.resolve())
    return "".join(f"{script}\n\n" for script in scripts.values()).removesuffix("\n")
