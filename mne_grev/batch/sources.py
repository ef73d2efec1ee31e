"""Find recordings, open them, and tell whether they have changed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from glob import escape
from pathlib import Path
from typing import Any

import mne

from ..results.files import FileName
from ..utils.validation import import_extra

_BIDS_TYPES = ["eeg", "ieeg", "meg"]
_BIDS_FORMATS = [
    ".bdf",
    ".con",
    ".ds",
    ".edf",
    ".fif",
    ".mefd",
    ".set",
    ".sqd",
    ".vhdr",
]


@dataclass(frozen=True)
class Source:
    """A recording's file, with its ``BIDSPath`` if it was found in a BIDS dataset."""

    path: Path
    bids: Any = None

    @property
    def stem(self) -> str:
        """The file's name without its extension."""
        return Path(self.path.name.removesuffix(".gz")).stem

    def read(self) -> Any:
        """Open the recording as Raw or Epochs, without loading it where MNE can."""
        if not self.path.exists():
            raise FileNotFoundError(
                f"{self.path.name} does not exist in {self.path.parent}."
            )
        try:
            return self._read()
        except Exception as error:  # each of MNE's readers fails in its own way
            hint = ", and it is no BIDS root" if self.path.is_dir() else ""
            raise ValueError(
                f"MNE cannot read {self.path.name} as Raw or Epochs{hint} "
                f"({type(error).__name__}: {error})"
            ) from error

    def _read(self) -> Any:
        if self.bids is not None:
            bids = import_extra("mne_bids")
            return bids.read_raw_bids(self.bids, verbose="warning")
        try:
            return mne.io.read_raw(self.path, verbose="warning")
        except (TypeError, ValueError):  # what FIF and EEGLAB files of epochs give
            with suppress(Exception):
                if self.path.suffix.lower() == ".set":
                    return mne.read_epochs_eeglab(self.path, verbose="warning")
                return mne.read_epochs(self.path, preload=False, verbose="warning")
            raise

    def fingerprint(self, data: Any) -> list[tuple[str, int, int]]:
        """List the name, size and time of each file that the opened data rest on."""
        files = {self.path, *self.path.rglob("*")}
        files.update(Path(name) for name in getattr(data, "filenames", ()) if name)
        for ending in ".vmrk", ".fdt", "-[0-9].fif":  # markers, samples, split epochs
            files.update(self.path.parent.glob(escape(self.stem) + ending))
        if self.bids is not None:
            files.update(self._sidecars())
        stats = ((file, file.stat()) for file in sorted(files) if file.is_file())
        return [(file.name, stat.st_size, stat.st_mtime_ns) for file, stat in stats]

    def _sidecars(self) -> Iterator[Path]:
        """Find the BIDS metadata that apply, which may be inherited from above."""
        own = {*self.stem.split("_"), "channels", "events"}
        for level in self.path.parents:
            if level.is_relative_to(self.bids.root):
                for file in (*level.glob("*.json"), *level.glob("*.tsv")):
                    if own.issuperset(file.stem.split("_")):
                        yield file


def is_bids_root(path: Path) -> bool:
    """Tell whether a path is the top folder of a BIDS dataset."""
    return (path / "dataset_description.json").is_file()


def absolute(path: FileName) -> Path:
    """Resolve the folder but keep the name, as data sets link to nameless objects."""
    path = Path(os.path.abspath(Path(path).expanduser()))
    return path.parent.resolve() / path.name


def _in_bids(root: Path) -> list[Source]:
    found = import_extra("mne_bids").find_matching_paths(
        root,
        suffixes=_BIDS_TYPES,
        extensions=_BIDS_FORMATS,
        datatypes=_BIDS_TYPES,
        ignore_nosub=True,
    )
    sources = [
        Source(absolute(path.fpath), path)
        for path in found
        if path.subject != "emptyroom"
        and path.task not in (None, "noise")
        and int(path.split or 1) == 1
    ]
    if not sources:
        raise ValueError(f"The BIDS dataset {root} has no EEG, iEEG or MEG recording.")
    return sorted(sources, key=lambda source: source.path)


def find_sources(paths: Iterable[FileName]) -> list[Source]:
    """Expand BIDS roots, and keep each recording once."""
    found: dict[Path, Source] = {}
    for path in map(absolute, paths):
        for source in _in_bids(path) if is_bids_root(path) else [Source(path)]:
            found.setdefault(source.path, source)
    if not found:
        raise ValueError("There are no files to check: the list is empty.")
    return list(found.values())
