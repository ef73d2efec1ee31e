"""A folder of outputs, which remembers what we put there and from what.

Files appear together or not at all, and a file that the record does not list is never
replaced or removed.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...utils.messages import warn
from .lock import lock

_RECORD, _STAGING = ".mne-grev.json", ".mne-grev-staging"


@dataclass(frozen=True)
class Contents:
    """The record of a folder.

    Attributes
    ----------
    owner : str | None
        What the outputs are of: a recording's path, or the kind of output.
    key : str | None
        A digest of the input and the settings. None until the outputs are complete.
    files : dict
        The checksum of each output, which is None while it is being replaced.
    facts : dict
        Whatever else the writer wants to know later.
    """

    owner: str | None = None
    key: str | None = None
    files: dict[str, str | None] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)


def read_contents(path: Path) -> Contents:
    """Read a folder's record. Without a sound one, nothing in it is known as ours."""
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
    """Give a folder, which need not exist yet, that no other run is using."""
    nearest = next(p for p in (path, *path.parents) if os.path.lexists(p))
    if not nearest.is_dir():
        raise NotADirectoryError(f"{nearest} is not a folder. Choose another.")
    if not os.access(nearest, os.W_OK):
        raise PermissionError(f"{nearest} is not writable. Choose another folder.")
    with lock(path, wait):
        yield Folder(path)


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
        """Refuse if others' files have these names, or one of ours is locked."""
        for name in names:
            if name not in self.contents.files and os.path.lexists(self.path / name):
                raise FileExistsError(
                    f"{self.path / name} exists and was not written by mne-grev, so it "
                    "is never replaced. Move it, or choose another folder."
                )
        for name in self.contents.files:
            with _replacing(self.path / name), suppress(FileNotFoundError):
                (self.path / name).open("rb+").close()

    def check_replaceable(self, owner: str, key: str | None = None) -> None:
        """Refuse to lose edits, another's work or, given a key, different work."""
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
        """Rename a file of ours if it was changed, so that it can be written again."""
        if self._was_changed(name):
            kept = self.path / f"changed-{str(checksum(self.path / name))[:8]}-{name}"
            (self.path / name).replace(kept)
            warn(f"{name} was not the file that was written. It is now {kept}.")

    def _was_changed(self, name: str) -> bool:
        """Tell whether a file has content that we did not give it."""
        written = self.contents.files.get(name)
        return written is not None and checksum(self.path / name) not in (written, None)

    @contextmanager
    def publish(self, owner: str, key: str, **facts: Any) -> Iterator[Path]:
        """Give a directory whose files replace ours if the block succeeds."""
        staging = self.path / _STAGING
        shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
        # Not tempfile's: on Windows, files would keep its private permissions.
        new, old = staging / "new", staging / "old"
        new.mkdir(parents=True)
        try:
            yield new
            files = {file.name: checksum(file) for file in sorted(new.iterdir())}
            self.check_writable(files)
            self._swap(new, old, Contents(owner, key, files, facts))
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _swap(self, new: Path, old: Path, contents: Contents) -> None:
        """Put the files of ``new`` in place, or on any error those of before."""
        names = dict.fromkeys([*self.contents.files, *contents.files])
        old.mkdir()
        for name in [_RECORD, *names]:
            with suppress(FileNotFoundError):
                shutil.copy2(self.path / name, old / name)
        replaced = [_RECORD]
        try:
            # Claim the names first, so that a kill leaves no file that seems foreign.
            self._write_record(new, Contents(contents.owner, None, names))
            for name in names:
                self._take(new, name)
                replaced.append(name)
            self._write_record(new, contents)
        except BaseException:
            for name in reversed(replaced):
                self._take(old, name)
            raise
        self.contents = contents

    def _write_record(self, staging: Path, contents: Contents) -> None:
        (staging / _RECORD).write_text(json.dumps(asdict(contents), indent=1), "utf-8")
        self._take(staging, _RECORD)

    def _take(self, staging: Path, name: str) -> None:
        """Move a file in from ``staging``. If that has none, remove the one here."""
        with _replacing(self.path / name):
            if (staging / name).exists():
                with (staging / name).open("rb+") as file:
                    os.fsync(file.fileno())
                (staging / name).replace(self.path / name)
            else:
                (self.path / name).unlink(missing_ok=True)


@contextmanager
def _replacing(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise PermissionError(
            f"{path} is read-only, or open in another program. Close it, and run the "
            "command again."
        ) from error
