"""Writes a set of files so that all of them appear, whole, or none does."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FrameType
from typing import Any, BinaryIO

from webnn_graph.emitters.locking import locked
from webnn_graph.ir.errors import Error

STOP_SIGNALS = [getattr(signal, x) for x in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, x)]


class Staging:
    """Files written inside `with Staging(inputs):` take their places when the block succeeds.

    A failure or a signal leaves the earlier files, and nothing else. Once the first file is about
    to move, signals wait for the last.
    """

    def __init__(self, inputs: Iterable[Path] = ()) -> None:
        self._inputs = [path for path in set(inputs) if path.exists()]
        self._staged: dict[Path, Path] = {}
        self._resolved: set[Path] = set()
        self._cleanup = ExitStack()
        self._folder: Path | None = None  # the one that is locked
        self._handlers: dict[int, Any] = {}  # that signals had before
        self._is_finishing = False
        self._delayed_signals: list[int] = []

    @property
    def paths(self) -> list[Path]:
        return list(self._staged)

    def draft(self, path: Path) -> Path:
        """Where the file that will become `path` lies meanwhile."""
        return self._staged[path]

    def take_turn(self, path: Path) -> None:
        """Keep other writers out of the folder of `path` until the block ends.

        Only the first call locks, since two writers with two locks could wait for each other.
        """
        if self._folder is None:
            _make_folder(path)
            self._folder = path.parent
            self._cleanup.enter_context(locked(path.parent))

    def open(self, path: Path) -> BinaryIO:
        """A new file that takes the name `path` when the block succeeds."""
        if path.exists() and any(path.samefile(source) for source in self._inputs):
            raise Error(f"{path} is an input, and would be overwritten. Choose another name.")
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "a device or a pipe"
            raise Error(f"{path} is {kind}. Name a file to write.")
        _make_folder(path)
        if path.resolve() in self._resolved:
            raise Error(f"{path} is named for two outputs. Give each a name of its own.")
        self._resolved.add(path.resolve())
        self._staged[path] = path.with_name(f".{os.urandom(6).hex()}.partial")
        return self._staged[path].open("xb")

    def write_text(self, path: Path, text: str) -> None:
        with self.open(path) as file:
            file.write(text.encode())

    def __enter__(self) -> Staging:
        self._cleanup.callback(self._deliver_signals)
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.getsignal(number)
                    signal.signal(number, self._on_signal)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._cleanup:
            self._cleanup.callback(self._discard)
            if failure is None and self._staged:
                self.take_turn(self.paths[0])
            self._is_finishing = True
            if failure is None:
                _replace_all(self._staged)

    def _discard(self) -> None:
        _remove(self._staged.values())

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if self._is_finishing:
            self._delayed_signals.append(number)
        elif callable(handler := self._handlers[number]):
            handler(number, frame)
        else:  # the process ends here, with no exception to clean up on
            self._discard()
            self._delayed_signals.append(number)
            self._deliver_signals()
            raise SystemExit(128 + number)  # a container's first process outlives the signal

    def _deliver_signals(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        for number in self._delayed_signals:
            signal.raise_signal(number)


def _make_folder(path: Path) -> None:
    if blocking := next(filter(Path.is_file, path.parents), None):
        raise Error(f"{path} cannot be written, as {blocking} is a file and not a folder.")
    path.parent.mkdir(parents=True, exist_ok=True)


def _replace_all(drafts: dict[Path, Path]) -> None:
    """Move each draft to its path. If one fails, the earlier files all come back."""
    backups = {path: x.with_suffix(".old") for path, x in drafts.items() if os.path.lexists(path)}
    with ExitStack() as undo:
        for path, draft in drafts.items():
            try:
                if path in backups:
                    _back_up(path, backups[path])
                    undo.callback(_restore, path, backups[path])
                else:
                    undo.callback(_remove, [path])
                draft.replace(path)
            except OSError as error:
                raise Error(
                    f"{path} cannot be replaced: {error.strerror or error}. Close any program "
                    "that holds it, or choose another name."
                ) from error
        undo.pop_all()
    _remove(backups.values())


def _back_up(path: Path, backup: Path) -> None:
    try:
        os.link(path, backup, follow_symlinks=False)  # so that `path` is never missing
    except (OSError, NotImplementedError):
        path.replace(backup)


def _restore(path: Path, backup: Path) -> None:
    if not (path.exists() and path.samefile(backup)):
        backup.replace(path)
    _remove([backup])


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()
