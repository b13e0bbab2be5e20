"""The refusals that every layer shares. A refusal is data: its nodes, its cause, its remedies."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar


class Option:
    """An option of a conversion, to be named in a message: `Option("max_dims", {"n": 8})`.

    `keyword` is that of `convert`, and `...` stands for a value that the user must choose.
    `str()` asks the driver, which alone knows whether the user types flags or keywords.
    """

    spelling: ClassVar[Callable[[Option], str]]

    def __init__(self, keyword: str, value: Any = None) -> None:
        self.keyword, self.value = keyword, value

    def __str__(self) -> str:
        return Option.spelling(self)


class Remedy:
    """What to do, with `{}` for its option: `Remedy("Use {}.", "target", "webnn")`."""

    def __init__(self, advice: str, keyword: str = "", value: Any = None) -> None:
        self.advice = advice
        self.option = Option(keyword, value) if keyword else None

    def __str__(self) -> str:
        return self.advice.replace("{}", str(self.option), 1) if self.option else self.advice


class Error(Exception):
    """Base of every refusal. Its message is the `cause`, followed by the `remedies`.

    `nodes` are the nodes of the graph that it is about, where those are known.
    """

    def __init__(self, cause: object = "", *remedies: Remedy, nodes: Iterable[Any] = ()) -> None:
        self.cause, self.remedies, self.nodes = str(cause), remedies, tuple(nodes)
        advice = " ".join(map(str, remedies))
        gap = "\n" if "\n" in self.cause else " "
        super().__init__(f"{self.cause}{gap}{advice}" if advice else self.cause)

    @property
    def blockers(self) -> Sequence[Error]:
        """The separate reasons for this refusal. Most have just one: the refusal itself."""
        return [self]

    def add_context(self, where: object) -> None:
        """Put the file or the pass in which it happened before the message."""
        self.args = (f"{where}: {self}",)

    def add_remedy(self, remedy: Remedy) -> None:
        """Put a further remedy after the message."""
        self.remedies += (remedy,)
        self.args = (f"{self} {remedy}",)

    def blame(self, *nodes: Any) -> None:
        """Record the nodes at which it happened, and put them before the message."""
        self.nodes = nodes
        self.add_context(", ".join(map(str, nodes)))


class InvalidGraph(Error):
    """Operands, options or sizes contradict each other."""


class UnknownType(InvalidGraph):
    """A value's type was needed before it was known."""


class Unsupported(Error):
    """Valid input that has no exact translation."""


def require(condition: object, message: str) -> None:
    """Refuse the graph as invalid unless `condition` holds."""
    if not condition:
        raise InvalidGraph(message)


@contextmanager
def os_errors_as_refusals() -> Iterator[None]:
    """Turn the block's failures to read or write a file into an `Error` that names it."""
    try:
        yield
    except OSError as error:
        raise Error(f"{error.filename}: {error.strerror}" if error.filename else error) from error


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about the unknown `name`."""
    import difflib

    spellings = {x.lower(): x for x in known}
    nearest = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""


def describe_crash(error: BaseException) -> str:
    """The exception, and the last line that it came through: of a plugin file, if it did."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    plugins = {getattr(x, "__file__", None) for name, x in sys.modules.items() if name[0] == "<"}
    frame = ([x for x in frames if x.filename in plugins] or frames)[-1]
    what = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    return what if isinstance(error, SyntaxError) else f"{what} ({frame.filename}:{frame.lineno})"
