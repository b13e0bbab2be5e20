"""How messages name an option: by its flag on the command line, and by its keyword in Python."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from webnn_graph.ir.errors import Option

# The flags that do not follow from their keywords.
FLAGS = {
    "dims": "--override-dim",
    "dims_file": "--override-dims-file",
    "dynamic": "--experimental-dynamic-inputs",
}
REPEATED = ("_dims", "_shapes", "_inputs", "plugins")  # these flags take one each time
_ON_COMMAND_LINE = ContextVar("on_command_line", default=False)


@contextmanager
def naming_flags() -> Iterator[None]:
    """Messages made in the block are for a user of the command line."""
    token = _ON_COMMAND_LINE.set(True)
    try:
        yield
    finally:
        _ON_COMMAND_LINE.reset(token)


def spell(option: Option) -> str:
    """`--max-dim n=8`, or in Python `max_dims={'n': 8} (--max-dim n=8)`."""
    flags = shlex.join(as_arguments(option))
    if _ON_COMMAND_LINE.get():
        return flags
    if option.value is None:
        return option.keyword
    return f"{option.keyword}={_as_python(option.value)} ({flags})"


def flag_of(keyword: str) -> str:
    """The flag for a keyword of `convert`: `dump_ir` is `--dump-ir`, `max_dims` `--max-dim`."""
    name = keyword.removesuffix("s") if keyword.endswith(REPEATED) else keyword
    return FLAGS.get(keyword, f"--{name.replace('_', '-')}")


def as_arguments(option: Option) -> list[str]:
    """The words to type for an option."""
    flag, value = flag_of(option.keyword), option.value
    blank = "N" if option.keyword.endswith("dims") else "VALUE"
    if value is None or value is True:
        return [flag]
    if value is False:
        return [flag.replace("--", "--no-", 1)]
    if isinstance(value, Mapping):
        return [word for name, x in value.items() for word in (flag, f"{name}={_typed(x, blank)}")]
    return [flag, _typed(value, blank)]


def _typed(value: object, blank: str) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return blank if value is ... else str(value)


def _as_python(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name!r}: {_as_python(x)}" for name, x in value.items()) + "}"
    return "..." if value is ... else repr(value)
