"""Named extension points: frontends, passes, emitters and operators all register this way."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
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

    A look-up loads modules only until it finds the name, and begins with the `likely` ones.
    In an `extensible` registry, a name that is missing makes the installed plugins load.
    """

    # Once there are plugins all modules load, so that a name that is registered twice shows.
    has_plugins = False

    def __init__(
        self, kind: str, *packages: str, likely: Iterable[str] = (), extensible: bool = False
    ) -> None:
        self.kind, self._extensible = kind, extensible
        self._loads: dict[str, object] = {}
        self._packages = list(packages)  # whose modules are not listed yet
        self._modules = [f"{packages[0]}.{name}" for name in likely]
        self._entries: dict[str, T] = {}

    def add(self, name: str, entry: T) -> T:
        """Register `entry`. A name that is taken is an error."""
        earlier, current = self._loads.get(name), PLUGIN_LOAD.get()
        Registry.has_plugins |= bool(current)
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

    def _loaded(self, until: str | None = None) -> dict[str, T]:
        for module in self._modules:
            if until in self._entries and not self.has_plugins:
                return self._entries
            importlib.import_module(module)
        self._modules = []
        if not self._packages or (until in self._entries and not self.has_plugins):
            return self._entries
        package = importlib.import_module(name := self._packages[0])
        self._modules = [x.name for x in pkgutil.iter_modules(package.__path__, f"{name}.")]
        self._packages = [x for x in self._packages if x != name]
        return self._loaded(until)

    def __getitem__(self, name: str) -> T:
        if name in self._entries and not self.has_plugins:
            return self._entries[name]
        if name not in self._loaded(name) and self._extensible:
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
