"""A folder of outputs, with a record of what mne-grev wrote there and from what.

A file that the record does not list is never replaced or removed. An error leaves the
folder as it was, and a kill leaves work that the next run sees as unfinished.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..utils.messages import warn

_RECORD, _STAGING, _LOCK = ".mne-grev.json", ".mne-grev-staging", ".mne-grev.lock"


@dataclass(frozen=True)
class Contents:
    """The record of a folder.

    Attributes
    ----------
    owner : str | None
        What the outputs belong to: a recording's label, "study", "compare" or "demo".
    key : str | None
        A digest of the input and the settings.
    files : dict
        The checksum of each output. If release 0.2.0 was killed while it replaced the
        outputs, it left None for these and for the key.
    facts : dict
        Whatever else the writer needs to know in a later run.
    """

    owner: str | None = None
    key: str | None = None
    files: dict[str, str | None] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)


def read_contents(path: Path) -> Contents:
    """Read a folder's record. If it is missing or damaged, no file counts as ours."""
    try:
        saved = json.loads((path / _RECORD).read_bytes())
        files = {k: v for k, v in saved["files"].items() if Path(k).name == k}
        return Contents(saved["owner"], saved["key"], files, saved.get("facts", {}))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return Contents()


def checksum(path: Path) -> str | None:
    """Return a digest of a file, or None if it is missing or empty."""
    if not path.is_file() or not path.stat().st_size:
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def open_folder(path: Path, wait: bool = False) -> Iterator[Folder]:
    """Lock a folder against other runs. A new folder is removed if it stays empty."""
    nearest = next(p for p in (path, *path.parents) if os.path.lexists(p))
    if not nearest.is_dir():
        raise NotADirectoryError(f"{nearest} is not a folder. Choose another.")
    if not os.access(nearest, os.W_OK):
        raise PermissionError(f"{nearest} is not writable. Choose another folder.")
    try:
        lock = FileLock(path / _LOCK).acquire(blocking=wait)
    except Timeout:
        raise BlockingIOError(
            f"Another run of mne-grev is at work in {path}. Wait until it ends, or "
            "choose another folder."
        ) from None
    try:
        with lock:
            try:
                yield Folder(path)
            finally:
                # Remove the lock file before another run can take it. Windows refuses
                # that, but there filelock removes the file itself.
                with suppress(OSError):
                    (path / _LOCK).unlink()
    finally:
        if nearest != path:
            with suppress(OSError):  # The folder is not empty.
                path.rmdir()


class Folder:
    """The outputs in one directory. Get it from :func:`open_folder`."""

    def __init__(self, path: Path) -> None:
        self.path, self.contents = path, read_contents(path)

    def holds(self, owner: str, key: str) -> bool:
        """Tell whether this work is finished, and all its files are as written."""
        files = self.contents.files
        return (self.contents.owner, self.contents.key) == (owner, key) and all(
            checksum(self.path / name) == files[name] for name in files
        )

    def check_writable(self, names: Iterable[str]) -> None:
        """Refuse if someone else's file has one of these names, or ours is locked."""
        for name in names:
            if name not in self.contents.files and os.path.lexists(self.path / name):
                raise FileExistsError(
                    f"{self.path / name} exists and was not written by mne-grev, so it "
                    "is never replaced. Move it, or choose another folder."
                )
        for name in self.contents.files:
            with _explain_if_locked(self.path / name), suppress(FileNotFoundError):
                (self.path / name).open("rb+").close()

    def check_replaceable(self, owner: str, key: str | None = None) -> None:
        """Refuse to replace edited files, or the outputs of another owner.

        If a key is given, the outputs of any other key are refused too.
        """
        present = [name for name in self.contents.files if (self.path / name).exists()]
        other_work = key is not None and self.contents.key not in (key, None)
        if present and (other_work or self.contents.owner != owner):
            raise FileExistsError(
                f"{self.path} holds results of other input or settings. Choose another "
                "folder, or pass --overwrite (overwrite=True)."
            )
        for name in filter(self._was_changed, present):
            raise FileExistsError(
                f"{self.path / name} was changed after it was written. Rename or "
                "delete it, or pass --overwrite (overwrite=True)."
            )

    def set_aside(self, name: str) -> None:
        """Rename one of our files if it was changed, so that we can write it again."""
        if self._was_changed(name):
            kept = self.path / f"changed-{str(checksum(self.path / name))[:8]}-{name}"
            (self.path / name).replace(kept)
            warn(f"{name} was not the file that was written. It is now {kept}.")

    def _was_changed(self, name: str) -> bool:
        written = self.contents.files.get(name)
        return written is not None and checksum(self.path / name) not in (written, None)

    @contextmanager
    def publish(
        self, owner: str, key: str, facts: dict[str, Any] | None = None
    ) -> Iterator[Path]:
        """Give a directory whose files replace ours if the block succeeds.

        The block may still add to ``facts``.
        """
        # This is no temporary directory, because on Windows the files would keep its
        # private permissions, and because the next run must find it after a kill.
        staging = self.path / _STAGING
        shutil.rmtree(staging, ignore_errors=True)
        new = staging / "new"
        new.mkdir(parents=True)
        try:
            yield new
            files = {file.name: checksum(file) for file in sorted(new.iterdir())}
            self.check_writable(files)
            contents = Contents(owner, key, files, facts or {})
            (new / _RECORD).write_text(json.dumps(asdict(contents), indent=1), "utf-8")
            for path in new.iterdir():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            self._swap(new, staging / "old")
            self.contents = contents
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _swap(self, new: Path, old: Path) -> None:
        """Move our old files out, then replace the record, then move the new ones in.

        In this order the record is true of every output in the folder at any moment.
        A kill can only leave outputs missing, and the next run makes those again.
        """
        old.mkdir()
        with ExitStack() as undo:
            for name in self.contents.files:
                with _explain_if_locked(self.path / name), suppress(FileNotFoundError):
                    (self.path / name).replace(old / name)
                    undo.callback((old / name).replace, self.path / name)
            with _explain_if_locked(self.path / _RECORD):
                (new / _RECORD).replace(self.path / _RECORD)
            undo.pop_all()
        for path in sorted(new.iterdir()):
            path.replace(self.path / path.name)


@contextmanager
def _explain_if_locked(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise PermissionError(
            f"{path} is read-only, or open in another program. Close it, and run the "
            "command again."
        ) from error
