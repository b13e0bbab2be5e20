"""What a pass is, how it registers, and what it is told."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field
from functools import partial
from typing import Any, ClassVar, TypeVar, dataclass_transform

from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.registry import Registry
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import Array
from webnn_graph.passes.settings import Settings as Settings

Runner = Callable[[Mapping[str, Any]], Mapping[str, Array]]


def _no_runner(graph: Graph) -> Runner:
    raise Error("This pass runs the graph, and its Context has no runner. Use it through convert.")


@dataclass
class Context:
    """What passes read, and where they leave things for the summary."""

    settings: Settings = field(default_factory=Settings)
    target: Target = field(default_factory=lambda: Target("webnn"))
    is_for_module: bool = False  # whether the page builds the result, at sizes of its choice
    # Dimension name -> its value (or, if it is dynamic, its first bound) and where that is from.
    dimensions: dict[str, tuple[int, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    results: dict[str, Any] = field(default_factory=dict)  # what passes returned, by their names
    # Compiles a graph into a function from inputs to outputs. The driver has the runtime to do so.
    runner: Callable[[Graph], Runner] = field(default=_no_runner)
    show_progress: Callable[[str], None] = field(default=lambda activity: None)  # for long work


class Pass(ABC):
    """A transformation. Its annotated fields are its options, and its docstring is its help.

    `requires` and `provides` name properties of the graph; a pipeline is checked against them.
    If it edits a legal graph, `legalize` runs again, unless the pass `preserves` "legal".
    It runs on each of `graph.parts()`, unless it is about the `whole_model`, such as its ports.
    """

    name: ClassVar[str]
    requires: ClassVar[tuple[str, ...]] = ()
    provides: ClassVar[tuple[str, ...]] = ()
    preserves: ClassVar[tuple[str, ...]] = ()
    whole_model: ClassVar[bool] = False
    is_finishing: ClassVar[bool] = False  # whether it stays behind the passes that are inserted

    @abstractmethod
    def run(self, graph: Graph, context: Context) -> object:
        """Edit the graph in place. An analysis returns its result, for `context.results`."""


PASSES: Registry[type[Pass]] = Registry("pass", "webnn_graph.passes", extensible=True)
P = TypeVar("P", bound=Pass)


@dataclass_transform()
def register_pass(name: str) -> Callable[[type[P]], type[P]]:
    """Make a subclass of `Pass` a dataclass of its options, which pipelines know as `name`."""

    def register(cls: type[P]) -> type[P]:
        _prepare_options(cls)
        cls.name = name
        PASSES.add(name, dataclass(cls, eq=False, repr=False))
        return cls

    return register


def _prepare_options(cls: type[Pass]) -> None:
    """Lift two rules of dataclasses: no list as a default, and required fields first."""
    follows_default = False
    for option, annotation in inspect.get_annotations(cls).items():
        if "ClassVar" in str(annotation):
            continue
        default = vars(cls).get(option, MISSING)
        if isinstance(default, list | dict | set):
            setattr(cls, option, field(default_factory=partial(copy.deepcopy, default)))
        elif default is MISSING and follows_default:
            setattr(cls, option, field(kw_only=True))
        follows_default |= default is not MISSING
