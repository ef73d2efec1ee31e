"""Find every recording of a BIDS dataset, and read it with its sidecars."""

from __future__ import annotations

import csv
import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mne
import numpy as np

from ...io.instances import kind_of_mark
from ...utils.checks import import_extra
from ..errors import UnreadableError, reading
from .entities import read_entities
from .paths import stem
from .readers import Reader

_DATATYPES = ("eeg", "ieeg", "meg")
_SIDECARS = (".json", ".tsv")
# The formats in which only the sidecar tells that the data are a row of epochs.
_EPOCHS_END_TO_END = (".edf", ".bdf", ".vhdr")
# mne-bids' warnings on what no analysis uses, or on events, whose lack is an error.
_BESIDE_THE_POINT = (
    "Unable to map",
    "participants.tsv file not found",
    "Did not find any events.tsv",
    "The unit for channel",
)
_ADVICE = "Correct its sidecars, or name the file itself to read it without them."


def is_bids_root(path: Path) -> bool:
    """Tell whether a path is the top folder of a BIDS dataset."""
    return (path / "dataset_description.json").is_file()


def find_recordings(root: Path) -> list[Path]:
    """List the EEG, iEEG and MEG recordings, in any format and readable or not.

    mne-bids' own search passes over folders, dangling links and unknown formats.
    """
    found = [path for path in _walk(root) if not _is_empty_room(path)]
    if not found:
        raise ValueError(f"The BIDS dataset {root} has no EEG, iEEG or MEG recording.")
    return found


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if folder.name in _DATATYPES and _is_recording(path):
            yield path
        elif path.name in _DATATYPES or _is_subject_or_session(path):
            if path.is_dir():
                yield from _walk(path)
            elif not path.exists():  # a dangling link, to be listed as such
                yield path


def _is_subject_or_session(path: Path) -> bool:
    return path.name.startswith(("sub-", "ses-")) and "_" not in path.name


def _is_recording(path: Path) -> bool:
    named = path.name.startswith("sub-") and stem(path).split("_")[-1] in _DATATYPES
    return named and not any(end.lower() in _SIDECARS for end in path.suffixes)


def _is_empty_room(path: Path) -> bool:
    """Tell the MEG files that have no subject in them."""
    entities = read_entities(path)
    return (
        entities.get("subject") == "emptyroom"
        or (entities.get("task") == "noise" and path.parent.name == "meg")
        or entities.get("acquisition") in ("calibration", "crosstalk")
    )


def sidecars(path: Path, root: Path) -> Iterator[Path]:
    """Find the metadata that apply to a recording, which it may inherit from above."""
    own = {*stem(path).split("_"), "channels", "events", "electrodes", "coordsystem"}
    for level in path.parents:
        if level.is_relative_to(root):
            for file in level.iterdir():
                words = {w for w in file.stem.split("_") if not w.startswith("space-")}
                if file.suffix in _SIDECARS and words <= own:
                    yield file


def read_bids(path: Path, root: Path, reader: Reader) -> Any:
    """Open a recording with the bad channels, events and positions of its sidecars."""
    mne_bids = import_extra("mne_bids")
    if path.suffix.lower() == ".nwb":
        raise UnreadableError(f"MNE has no reader for {path.name}. Convert it to EDF.")
    is_bti = path.is_dir() and path.suffix in ("", ".pdf")
    own = None if is_bti else reader.read(path)
    with reading(path, _ADVICE, "mne-bids"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "|".join(_BESIDE_THE_POINT))
        where = mne_bids.get_bids_path_from_fname(path, check=False)
        where.update(root=root, extension=".pdf" if is_bti else path.suffix)
        if isinstance(own, mne.BaseEpochs) and path.suffix == ".fif":
            # mne-bids does not read these, but FIF holds all else that sidecars say.
            bads = _look_up(where, "channels", "name", having=("status", "bad"))
            own.info["bads"] = sorted({*own.info["bads"], *bads})
            return own
        if isinstance(own, mne.BaseEpochs) or _declared_epoched(where):
            return mne_bids.read_epochs_bids(where, dict(reader.options))
        raw = mne_bids.read_raw_bids(where, dict(reader.options))
        return _restore_marks(raw, own, _boundaries(where))


def _declared_epoched(where: Any) -> bool:
    sidecar = where.find_matching_sidecar(where.suffix, ".json", on_error="ignore")
    if sidecar is None or where.extension not in _EPOCHS_END_TO_END:
        return False
    return json.loads(Path(sidecar).read_bytes()).get("RecordingType") == "epoched"


def _boundaries(where: Any) -> list[float]:
    """Return the times of the events whose *value* is EEGLAB's "boundary".

    mne-bids names an event after its ``trial_type``, and drops one that has none.
    """
    onsets = _look_up(where, "events", "onset", having=("value", "boundary"))
    return [float(onset) for onset in onsets if onset != "n/a"]


def _look_up(where: Any, table: str, column: str, having: tuple[str, str]) -> list[str]:
    """Return a column of a sidecar's table, in the rows that have a certain cell."""
    sidecar = where.find_matching_sidecar(table, ".tsv", on_error="ignore")
    if sidecar is None:
        return []
    lines = Path(sidecar).read_text("utf-8-sig", errors="replace").splitlines()
    rows = csv.DictReader(lines, delimiter="\t")
    return [row[column] for row in rows if having in row.items()]


def _restore_marks(raw: Any, own: Any, boundaries: list[float]) -> Any:
    """Add the file's own bad spans and joins, which mne-bids replaces by its events."""
    marks = mne.Annotations(boundaries, 0.0, "boundary")
    if own is not None:
        is_mark = [bool(kind_of_mark(text)) for text in own.annotations.description]
        marks += _from_first_sample(own)[np.flatnonzero(is_mark)]
    return raw.set_annotations(_from_first_sample(raw) + marks, emit_warning=False)


def _from_first_sample(raw: Any) -> mne.Annotations:
    """Return the annotations free of the date, which a sidecar may have changed."""
    found = raw.annotations
    onsets = found.onset - raw.first_time
    return mne.Annotations(
        onsets, found.duration, found.description, ch_names=found.ch_names
    )
