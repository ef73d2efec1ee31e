"""One run at a time in a folder. The system frees the lock of a run that dies."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_NAME = ".mne-grev.lock"
_POLL_SECONDS = 0.2

if sys.platform == "win32":
    import msvcrt

    def _take(file: IO[bytes]) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)

    def _release(file: IO[bytes]) -> None:
        file.close()
        with suppress(OSError):  # another run has opened it
            os.unlink(file.name)

else:
    import fcntl

    def _take(file: IO[bytes]) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _release(file: IO[bytes]) -> None:
        with file, suppress(OSError):
            os.unlink(file.name)


def _acquire(path: Path) -> IO[bytes] | None:
    """Return the open, locked file, or None if another run has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab")
    try:
        _take(file)
        # The last holder may have removed this file since it was opened.
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):
            return file
    except (BlockingIOError, PermissionError, FileNotFoundError):
        pass
    except OSError:  # some network file systems have no locks
        return file
    file.close()
    return None


@contextmanager
def lock(folder: Path, wait: bool = False) -> Iterator[None]:
    """Keep other runs out of a folder. It is created, and removed if left empty."""
    created = not folder.exists()
    while (file := _acquire(folder / _NAME)) is None:
        if not wait:
            raise BlockingIOError(
                f"Another run of mne-grev is at work in {folder}. Wait until it ends, "
                "or choose another folder."
            )
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        _release(file)
        if created:
            with suppress(OSError):  # it is not empty
                folder.rmdir()
