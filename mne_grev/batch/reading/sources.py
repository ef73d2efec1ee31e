"""A recording on disk: how to open it, and how to tell that it has changed."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from glob import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .bids import read_bids, sidecars
from .paths import stem
from .readers import Reader

# Enough of a file to tell it from another of the same size and date, and quick to read.
_SAMPLE_BYTES = 2**16


@dataclass(frozen=True)
class Source:
    """What gives one result: a recording, or its epochs of one event.

    Attributes
    ----------
    path : Path
        The recording's file.
    entities : dict
        Its subject, session, task, run and the like, where known. "event" is the one
        event whose epochs are used.
    root : Path | None
        The BIDS dataset in which it was found.
    """

    path: Path
    entities: dict[str, str] = field(default_factory=dict)
    root: Path | None = None

    @property
    def label(self) -> Path:
        """What the source is known by: the path, with ``#event`` if it has one."""
        if "event" not in self.entities:
            return self.path
        return Path(f"{self.path}#{quote(self.entities['event'], safe='')}")

    @property
    def stem(self) -> str:
        """A name for its folder."""
        if "event" not in self.entities:
            return stem(self.path)
        event = "".join(filter(str.isalnum, self.entities["event"]))
        return f"{stem(self.path)}_event-{event}"

    def read(self, reader: Reader) -> Any:
        """Open the recording as Raw or Epochs."""
        if self.root is None:
            return reader.read(self.path)
        return read_bids(self.path, self.root, reader)

    def fingerprint(self, data: Any) -> list[tuple[str, int, int, str]]:
        """Describe each file that the opened data rest on."""
        files = {self.path, *self.path.rglob("*")}
        files.update(Path(name) for name in getattr(data, "filenames", ()) if name)
        for ending in ".vmrk", ".fdt", "-[0-9].fif":  # markers, samples, split epochs
            files.update(self.path.parent.glob(escape(stem(self.path)) + ending))
        if self.root is not None:
            files.update(sidecars(self.path, self.root))
        return [_describe(file) for file in sorted(files) if file.is_file()]


def _describe(path: Path) -> tuple[str, int, int, str]:
    """Return a file's name, size and time, and a digest of its middle."""
    status = path.stat()
    with path.open("rb") as file:
        file.seek(max(0, status.st_size - _SAMPLE_BYTES) // 2)
        digest = hashlib.sha256(file.read(_SAMPLE_BYTES)).hexdigest()
    return path.name, status.st_size, status.st_mtime_ns, digest
