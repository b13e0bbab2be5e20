"""Runs the Python files that a pipeline lists under `plugins`."""

import importlib
import importlib.util
import sys
import types
from collections.abc import Iterable
from pathlib import Path

from webnn_graph.emitters.base import EMITTERS
from webnn_graph.frontends.base import FRONTENDS
from webnn_graph.ir.errors import Error, describe_crash
from webnn_graph.ir.onnx.rules import REFERENCES, RULES, plugins_in_force
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.registry import PLUGIN_LOAD
from webnn_graph.passes.base import PASSES
from webnn_graph.passes.legalize.base import QUIRKS
from webnn_graph.pipelines.configuration.options import PathLike

REGISTRIES = PASSES, EMITTERS, FRONTENDS, RULES, REFERENCES, OPERATORS, QUIRKS


class Plugins:
    """The plugin files of one pipeline and of those it extends. Each runs once."""

    def __init__(self, paths: Iterable[PathLike] = ()) -> None:
        self.modules: dict[Path, types.ModuleType] = {}
        for path in paths:
            self.load(Path(path))

    def load(self, path: Path) -> types.ModuleType:
        """Run a Python file, unless it has run for this pipeline."""
        if path.suffix != ".py" or not path.is_file():
            raise Error(
                f"there is no Python file {path}. In a pipeline, paths start at its folder."
            )
        path = path.resolve()
        if path not in self.modules:
            self.modules[path] = self._register(path)
        return self.modules[path]

    def _register(self, path: Path) -> types.ModuleType:
        for registry in REGISTRIES:
            len(registry)  # stock entries first, so that a clash is blamed on the plugin
        token = PLUGIN_LOAD.set(self)
        try:
            with plugins_in_force([path]):
                return _run(path)
        except Exception as error:
            raise Error(f"the plugin {path} failed to load: {describe_crash(error)}") from error
        finally:
            PLUGIN_LOAD.reset(token)


def _run(path: Path) -> types.ModuleType:
    if _is_importable(path):  # so that a test can both import it and load its pipeline
        return importlib.import_module(path.stem)
    module = types.ModuleType(f"<plugin {path}>")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # where dataclasses look its annotations up
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module


def _is_importable(path: Path) -> bool:
    spec = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    return bool(spec and spec.origin and Path(spec.origin).resolve() == path)
