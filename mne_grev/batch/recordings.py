"""The recordings that a user's paths stand for, and what their names tell.

As in BIDS, a recording's *entities* are its subject, session, task, run and the like.
"""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from glob import escape, glob
from pathlib import Path
from typing import Any
from urllib.parse import quote

import mne

from ..results.files import FileName
from ..utils.messages import listing
from .bids import DERIVED, SIDECARS, read_bids, sidecars, stem, suffix_of
from .readers import Reader

Entities = Mapping[str, str]
Selection = Mapping[str, Sequence[str]]  # The values to keep, for each entity.

FULL_NAMES = {
    "sub": "subject",
    "ses": "session",
    "task": "task",
    "run": "run",
    "acq": "acquisition",
    "proc": "processing",
    "desc": "description",
}
_DATATYPES = ("eeg", "ieeg", "meg")
# BrainVision and EEGLAB keep a recording in several files. MNE opens the header.
_HEADERS = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}
# A digest of 64 kB tells two recordings of the same size and date apart. A digest of
# the whole file would make a resumed study read all its data again.
_DIGEST_BYTES = 2**16


@dataclass(frozen=True)
class RecordingFile:
    """A recording on disk, or its epochs of one event. It gives one result.

    Attributes
    ----------
    path : Path
        The file that MNE opens.
    entities : dict
        The entities that are known. If there is an "event", only its epochs are used.
    root : Path | None
        The BIDS dataset in which the file was found.
    """

    path: Path
    entities: dict[str, str] = field(default_factory=dict)
    root: Path | None = None

    @property
    def label(self) -> Path:
        """The path that identifies the recording, ending in any ``#event``."""
        if "event" not in self.entities:
            return self.path
        return Path(f"{self.path}#{quote(self.entities['event'], safe='')}")

    @property
    def folder_name(self) -> str:
        """The first choice of a name for its folder of outputs."""
        if "event" not in self.entities:
            return stem(self.path)
        event = "".join(filter(str.isalnum, self.entities["event"]))
        return f"{stem(self.path)}_event-{event}"

    def read(self, reader: Reader) -> Any:
        """Open the recording as Raw or Epochs."""
        _check_present(self.path)
        if self.root is None:
            return reader.read(self.path)
        return read_bids(self.path, self.root, reader)

    def fingerprint(self, data: Any) -> list[tuple[str, int, int, str]]:
        """Describe every file that ``data`` was read from, to notice later changes."""
        files = {self.path, *self.path.rglob("*")}
        files.update(Path(name) for name in getattr(data, "filenames", ()) if name)
        # MNE does not list markers, EEGLAB's samples, or the files of any Epochs.
        for ending in ".vmrk", ".eeg", ".fdt", "-[0-9].fif":
            files.update(self.path.parent.glob(escape(stem(self.path)) + ending))
        if self.root is not None:
            files.update(sidecars(self.path, self.root))
        return [_fingerprint(file) for file in sorted(files) if file.is_file()]


def _check_present(path: Path) -> None:
    if path.is_symlink() and not path.exists():
        raise FileNotFoundError(
            f"{path.name} links to {path.readlink()}, which does not exist. If the "
            "data set is kept with DataLad or git-annex, get the file first."
        )
    if is_pattern(path):
        raise FileNotFoundError(f"No file matches {path}.")
    if not path.exists():
        raise FileNotFoundError(f"{path.name} does not exist in {path.parent}.")


def _fingerprint(path: Path) -> tuple[str, int, int, str]:
    """Return a file's name, size and time, and a digest of its middle."""
    status = path.stat()
    with path.open("rb") as file:
        file.seek(max(0, status.st_size - _DIGEST_BYTES) // 2)
        digest = hashlib.sha256(file.read(_DIGEST_BYTES)).hexdigest()
    return path.name, status.st_size, status.st_mtime_ns, digest


def find_recordings(
    paths: Iterable[FileName], selection: Selection, name_pattern: str | None
) -> list[RecordingFile]:
    """Expand wildcards and BIDS roots, and list each selected recording once."""
    roots: dict[Path, Path | None] = {}
    for path in map(absolute, expand_wildcards(paths)):
        root = path if is_bids_root(path) else None
        for file in _bids_files(root) if root else [path]:
            roots.setdefault(_header_file(file), root)
    if not roots:
        raise ValueError("There are no files to check: the list is empty.")
    recordings = [
        RecordingFile(path, _entities(path, root, name_pattern), root)
        for path, root in roots.items()
        if not _is_later_part(path, roots)
    ]
    check_selection([each.entities for each in recordings], selection)
    return [each for each in recordings if is_selected(each.entities, selection)]


def split_by_event(
    recordings: list[RecordingFile], events: Sequence[str]
) -> list[RecordingFile]:
    """List each recording once per event."""
    if not events:
        raise ValueError("--split-events needs their names: pass --events too.")
    return [
        replace(recording, entities=recording.entities | {"event": event})
        for recording in recordings
        for event in dict.fromkeys(events)
    ]


def absolute(path: FileName) -> Path:
    """Make a path absolute, and resolve the links in its folder but not in its name.

    In a DataLad dataset each recording links to a file that is named by its checksum.
    """
    path = Path(os.path.abspath(Path(path).expanduser()))
    return path.parent.resolve() / path.name


def is_pattern(path: FileName) -> bool:
    """Tell whether a path has wildcards, and is not just a file with an odd name."""
    return bool(re.search(r"[*?[]", os.fspath(path))) and not os.path.lexists(path)


def expand_wildcards(paths: Iterable[FileName]) -> Iterator[FileName]:
    """Expand wildcards, which reach us from quotes and from the shells of Windows.

    A pattern that matches nothing is kept, so that it is reported as a missing file.
    """
    for path in paths:
        pattern = os.path.expanduser(path)
        if is_pattern(path) and (found := glob(pattern, recursive=True)):
            yield from sorted(found)
        else:
            yield path


def _header_file(path: Path) -> Path:
    if path.suffix not in _HEADERS:
        return path
    header = path.with_suffix(_HEADERS[path.suffix])
    return header if os.path.lexists(header) else path


def _is_later_part(path: Path, files: Collection[Path]) -> bool:
    """Tell whether a file continues a split FIF file that is among ``files``."""
    name = re.sub(r"(?<=_split-)\d+", lambda n: "1".zfill(len(n[0])), path.name)
    if name != path.name:
        return path.with_name(name) in files
    first = path.with_name(re.sub(r"-\d+(?=\.fif(\.gz)?$)", "", path.name))
    if first == path or first not in files:
        return False
    if re.search(r"[-_]epo\.fif", first.name):
        return True
    # rest-2.fif may be a recording of its own, so ask rest.fif which parts it has.
    with suppress(Exception):  # The job of that file will report the error.
        raw = mne.io.read_raw_fif(first, allow_maxshield="yes", verbose="error")
        return path.resolve() in [Path(part).resolve() for part in raw.filenames]
    return False


def is_bids_root(path: Path) -> bool:
    """Tell whether a path is the top folder of a BIDS dataset."""
    return (path / "dataset_description.json").is_file()


def _bids_files(root: Path) -> list[Path]:
    """List the EEG, iEEG and MEG recordings, whether or not they can be read.

    The search of mne-bids would silently skip folders, dangling links and unknown
    formats, and the study's table must list those too.
    """
    found = [path for path in _walk_bids(root) if not _is_empty_room(path)]
    if not found:
        raise ValueError(f"The BIDS dataset {root} has no EEG, iEEG or MEG recording.")
    return found


def _walk_bids(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        name = path.name
        is_subject_or_session = name.startswith(("sub-", "ses-")) and "_" not in name
        if folder.name in _DATATYPES and _is_bids_recording(path):
            yield path
        elif name in _DATATYPES or is_subject_or_session:
            if path.is_dir():
                yield from _walk_bids(path)
            elif not path.exists():  # A dangling link is reported as a missing file.
                yield path


def _is_bids_recording(path: Path) -> bool:
    is_derived = suffix_of(path) in DERIVED and ".fif" in path.suffixes
    named = path.name.startswith("sub-") and (
        is_derived or suffix_of(path) in _DATATYPES
    )
    return named and not any(end.lower() in SIDECARS for end in path.suffixes)


def _is_empty_room(path: Path) -> bool:
    """Tell whether an MEG file was recorded without a subject."""
    entities = read_entities(path)
    return (
        entities.get("subject") == "emptyroom"
        or (entities.get("task") == "noise" and path.parent.name == "meg")
        or entities.get("acquisition") in ("calibration", "crosstalk")
    )


def _entities(path: Path, root: Path | None, pattern: str | None) -> dict[str, str]:
    entities = read_entities(path)
    if root is not None and path.name.startswith("sub-") and "_" in path.name:
        entities["datatype"] = path.parent.name
        if suffix_of(path) in DERIVED:  # so that Raw and Epochs never pass for two runs
            entities["suffix"] = suffix_of(path)
    return entities | (_match_pattern(path, pattern) if pattern else {})


def read_entities(path: Path) -> dict[str, str]:
    """Read pairs such as ``sub-01`` from a file's name and the folders around it."""
    # BIDS puts a file at most three folders deep, as in sub-01/ses-a/eeg/.
    folders = [each.name for each in path.parents[:3]][::-1]
    words = [name for name in folders if re.fullmatch(r"(sub|ses)-[^_]+", name)]
    words += re.sub(r"-(raw|epo)$", "", stem(path)).split("_")
    pairs = (word.partition("-") for word in words)
    return {
        FULL_NAMES[key]: value for key, _, value in pairs if key in FULL_NAMES and value
    }


def _match_pattern(path: Path, pattern: str) -> dict[str, str]:
    """Read the fields of a pattern such as ``S{subject}R{task}.edf`` from a path.

    The pattern covers the end of the path, and may leave out the extension. ``*``
    stands for any text within a name.
    """
    pieces = re.split(r"\{(\w+)\}", pattern.replace("\\", "/"))
    texts, fields = pieces[::2], pieces[1::2]
    if not fields:
        raise ValueError(
            f"The name pattern {pattern!r} has no field. It reads like "
            "'S{subject}_{task}.edf'."
        )
    literals = (re.escape(text).replace(r"\*", "[^/]*") for text in texts)
    ending = r"(?:\.[^/]*)?$"
    found = re.search("/" + "([^/]+?)".join(literals) + ending, path.as_posix())
    if found is None:
        raise ValueError(f"{path} does not match the name pattern {pattern!r}.")
    return {
        FULL_NAMES.get(field, field): value
        for field, value in zip(fields, found.groups(), strict=True)
    }


def canonical(value: str) -> str:
    """Return the form in which "sub-01", "01" and "1" are equal."""
    value = unicodedata.normalize("NFC", value.strip())  # macOS decomposes accents.
    value = re.sub(rf"^({'|'.join(FULL_NAMES)})-", "", value)
    return str(int(value)) if value.isdecimal() else value


def is_selected(entities: Entities, selection: Selection) -> bool:
    """Tell whether a recording has one of the selected values for every key."""
    return all(
        key in entities and canonical(entities[key]) in map(canonical, values)
        for key, values in selection.items()
    )


def check_selection(recordings: Sequence[Entities], selection: Selection) -> None:
    """Refuse a value that no recording has, and a combination that none has."""
    for key, values in selection.items():
        known = sorted({each[key] for each in recordings if key in each})
        if not known:
            keys = listing(sorted(set().union(*recordings)))
            raise ValueError(
                f"No recording has a {key!r} (known: {keys or 'nothing'}). For file "
                "names that are not like sub-01_task-rest, give check a pattern such "
                "as --name-pattern 'S{subject}_{task}'."
            )
        for value in values:
            if canonical(value) not in map(canonical, known):
                raise ValueError(
                    f"No recording has {key}={value}. There are {listing(known)}."
                )
    if not any(is_selected(each, selection) for each in recordings):
        raise ValueError(f"No recording has all of {format_selection(selection)}.")


def format_selection(selection: Selection) -> str:
    """Write a selection as it is typed: ``task=rest run=1,2``."""
    return " ".join(f"{key}={','.join(values)}" for key, values in selection.items())
