"""Makes the threads and processes that write into one folder take turns."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_held: set[tuple[int, Path]] = set()  # by thread, so that none waits for itself


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The lock leaves no file behind, and ends with its process."""
    holder = threading.get_ident(), folder.resolve()
    with ExitStack() as cleanup:
        if holder not in _held:
            _held.add(holder)
            cleanup.callback(_held.remove, holder)
            with suppress(OSError):  # some network file systems have no locks
                _lock(folder, cleanup)
        yield


def _lock(folder: Path, cleanup: ExitStack) -> None:
    if sys.platform == "win32":
        flags = os.O_CREAT | os.O_EXCL | os.O_TEMPORARY
        while True:
            with suppress(FileExistsError):
                cleanup.callback(os.close, os.open(folder / ".webnn-graph.lock", flags))
                return
            time.sleep(0.05)
    else:
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        cleanup.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
