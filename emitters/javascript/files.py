"""What a module says of its weights: where they are, and their digest."""

import os
import re
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from webnn_graph.emitters.javascript.syntax import Code, literal
from webnn_graph.ir.graph import Graph

# Bundlers take the raw text for a path, so only what a URL or a script would misread is escaped.
MISREAD = re.compile(r'[\x00-\x1f"%?#<\\]| $')


class Files(NamedTuple):
    module: Path
    weights: list[Path]  # the file, or its shards
    manifest: Path
    digest: str | None

    def text(self, graph: Graph) -> str:
        """The value of `FILES`."""
        weights = [url_of(x, self.module) for x in self.weights]
        members = {
            "name": self._name(graph),
            "digest": self.digest,
            "weights": weights if len(weights) > 1 else weights[0],
            "manifest": url_of(self.manifest, self.module),
        }
        lines = (f"  {key}: {literal(x)},\n" for key, x in members.items() if x)
        return f"{{\n{''.join(lines)}}}"

    def _name(self, graph: Graph) -> str:
        """The same for later versions of the model, so that their weights replace these."""
        parts = self.module.name, graph.name, [x.name for x in graph.inputs], graph.output_names
        return sha256(ascii(parts).encode()).hexdigest()[:16]


def url_of(path: Path, module: Path) -> Code:
    """How a module names a file. Bundlers find the file by this literal form."""
    relative = Path(os.path.relpath(path, module.parent)).as_posix()
    escaped = MISREAD.sub(lambda match: quote(match[0]), relative)
    return Code(f'new URL("./{escaped}", import.meta.url)')
