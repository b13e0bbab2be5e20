"""Runs the Python files that a pipeline lists under `plugins`."""

import importlib
import importlib.util
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from webnn_graph.emitters.base import EMITTERS
from webnn_graph.frontends.base import FRONTENDS
from webnn_graph.ir.errors import Error
from webnn_graph.ir.onnx.rules import RULES
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.registry import PLUGIN_LOAD
from webnn_graph.passes.base import PASSES
from webnn_graph.passes.legalize.base import QUIRKS

REGISTRIES = PASSES, EMITTERS, FRONTENDS, RULES, OPERATORS, QUIRKS


class Plugins:
    """The plugin files of one pipeline and of those it extends. Each runs once."""

    def __init__(self) -> None:
        self.paths: list[Path] = []

    def load(self, path: Path) -> None:
        if path.suffix != ".py" or not path.is_file():
            raise Error(f"there is no Python file {path}. Paths start at the pipeline's folder.")
        path = path.resolve()
        if path in self.paths:
            return
        self.paths.append(path)
        for registry in REGISTRIES:
            len(registry)  # stock entries first, so that a clash is blamed on the plugin
        try:
            with self._registering():
                _run(path)
        except Exception as error:
            raise Error(f"the plugin {path} failed to load: {describe_crash(error)}") from error

    @contextmanager
    def _registering(self) -> Iterator[None]:
        token = PLUGIN_LOAD.set(self)
        try:
            yield
        finally:
            PLUGIN_LOAD.reset(token)


def _run(path: Path) -> None:
    if _is_importable(path):  # so that a test can both import it and load its pipeline
        importlib.import_module(path.stem)
        return
    module = types.ModuleType(f"<plugin {path}>")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # where dataclasses look its annotations up
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)


def _is_importable(path: Path) -> bool:
    spec = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    return bool(spec and spec.origin and Path(spec.origin).resolve() == path)


def describe_crash(error: BaseException) -> str:
    """The exception, and the last line that it came through: of a plugin file, if it did."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    plugins = {getattr(x, "__file__", None) for name, x in sys.modules.items() if name[0] == "<"}
    frame = ([x for x in frames if x.filename in plugins] or frames)[-1]
    what = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    return what if isinstance(error, SyntaxError) else f"{what} ({frame.filename}:{frame.lineno})"
