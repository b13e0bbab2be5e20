"""How a command registers. It imports the compiler only when it runs, for a quick --help."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any, NamedTuple

from webnn_graph.ir.registry import Registry

Run = Callable[[Namespace], None]
Argument = Callable[[ArgumentParser], object]


class Command(NamedTuple):
    """What runs a command, and what adds its arguments to a parser."""

    run: Run
    arguments: tuple[Argument, ...]


COMMANDS: Registry[Command] = Registry("command", "webnn_graph.cli")


def command(name: str, *arguments: Argument) -> Callable[[Run], Run]:
    """Register a command. Its docstring is its help, and it fails by raising `Error`."""
    return lambda run: COMMANDS.add(name, Command(run, arguments)).run


def argument(*flags: str, **details: Any) -> Argument:
    """An argument of a command, as `ArgumentParser.add_argument` takes it."""
    return lambda parser: parser.add_argument(*flags, **details)
