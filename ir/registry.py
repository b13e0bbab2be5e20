"""Named extension points: frontends, passes, emitters and operators all register this way."""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from webnn_graph.ir.errors import Error, suggestion

T = TypeVar("T")
MAX_LISTED = 10  # names in an error
ENTRY_POINTS = "webnn_graph.plugins"
# Set while one pipeline's plugin files run. They may replace what an earlier pipeline's added.
PLUGIN_LOAD: ContextVar[object] = ContextVar("plugin_load", default=None)


class Registry(Mapping[str, T]):
    """Entries by name. The modules of `packages` hold the stock ones, and load on first use.

    In an `extensible` one, a name that is missing makes the installed plugins load.
    """

    def __init__(self, kind: str, *packages: str, extensible: bool = False) -> None:
        self.kind, self._extensible = kind, extensible
        self._loads: dict[str, object] = {}
        self._unloaded = packages
        self._entries: dict[str, T] = {}

    def add(self, name: str, entry: T) -> T:
        """Register `entry`. A name that is taken is an error."""
        earlier, current = self._loads.get(name), PLUGIN_LOAD.get()
        replaces_earlier_plugin = earlier and current and earlier is not current
        if name in self._entries and not replaces_earlier_plugin:
            raise Error(f"The {self.kind} {name!r} is registered twice. Rename one of them.")
        self._entries[name], self._loads[name] = entry, current
        return entry

    def named(self, name: str) -> T:
        """The entry for a name that a user gave."""
        if name not in self:
            choices = f" There are {', '.join(sorted(self))}." if len(self) <= MAX_LISTED else ""
            raise Error(f"Unknown {self.kind} {name!r}.{suggestion(name, self)}{choices}")
        return self[name]

    def _loaded(self) -> dict[str, T]:
        for name in self._unloaded:
            package = importlib.import_module(name)
            for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
                importlib.import_module(module.name)
        self._unloaded = ()
        return self._entries

    def __getitem__(self, name: str) -> T:
        if name not in self._loaded() and self._extensible:
            load_installed_plugins()
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._loaded())

    def __len__(self) -> int:
        return len(self._loaded())


@cache
def load_installed_plugins() -> None:
    """Import what packages name as entry points. Scanning for them takes too long for start-up."""
    from importlib.metadata import entry_points

    for plugin in entry_points(group=ENTRY_POINTS):
        try:
            plugin.load()
        except Exception as error:
            raise Error(
                f"The installed plugin {plugin.name!r} ({plugin.value}) failed to load: {error!r}. "
                "Upgrade or uninstall its package."
            ) from error
