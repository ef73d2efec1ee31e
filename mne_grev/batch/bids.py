"""Open a recording of a BIDS dataset with mne-bids, and supply what that overlooks."""

from __future__ import annotations

import json
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mne
import numpy as np
import pandas as pd

from ..io.instances import kind_of_mark
from ..utils.checks import import_extra
from .errors import UnreadableError, explain_read_errors
from .readers import Reader

SIDECARS = (".json", ".tsv")
# Derivatives, as of MNE-BIDS-Pipeline, are FIF files with these suffixes.
DERIVED = ("epo", "raw")
# These formats are continuous, so they can hold epochs only laid end to end.
_CONTINUOUS = (".edf", ".bdf", ".vhdr")
# These warnings of mne-bids concern nothing that we use. Events that were asked for
# and are missing raise an error later.
_IRRELEVANT_WARNINGS = (
    "Unable to map",
    "participants.tsv file not found",
    "Did not find any events.tsv",
    "The unit for channel",
)


def stem(path: Path) -> str:
    """Return a file's name without its extension, and without ".gz"."""
    return Path(path.name.removesuffix(".gz")).stem


def suffix_of(path: Path) -> str:
    """Return the last word of a name, such as "eeg", "events" or "epo"."""
    return stem(path).split("_")[-1]


def sidecars(path: Path, root: Path) -> Iterator[Path]:
    """Find a recording's metadata files, from those it inherits down to its own."""
    own = {*stem(path).split("_"), path.parent.name}
    own |= {"channels", "events", "electrodes", "coordsystem"}
    for level in reversed(path.parents):
        if level.is_relative_to(root):
            for file in sorted(level.iterdir(), key=lambda file: len(file.name)):
                words = {w for w in file.stem.split("_") if not w.startswith("space-")}
                if file.suffix in SIDECARS and words <= own:
                    yield file


def read_bids(path: Path, root: Path, reader: Reader) -> Any:
    """Open a recording with the bad channels, events and positions of its sidecars."""
    mne_bids = import_extra("mne_bids")
    if path.suffix.lower() == ".nwb":
        raise UnreadableError(f"MNE has no reader for {path.name}. Convert it to EDF.")
    is_bti = path.is_dir() and path.suffix in ("", ".pdf")
    own = None if is_bti else reader.read(path)
    advice = "Correct its sidecars, or name the file itself to read it without them."
    with explain_read_errors(path, advice, "mne-bids"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "|".join(_IRRELEVANT_WARNINGS))
        files = list(sidecars(path, root))
        facts, is_epochs = _inherited(files, path), isinstance(own, mne.BaseEpochs)
        if own is not None and (
            suffix_of(path) in DERIVED or (is_epochs and path.suffix == ".fif")
        ):
            # mne-bids reads neither, and MNE's own files lack little but the bads.
            bads = _look_up(files, "channels", "name", having=("status", "bad"))
            own.info["bads"] = sorted({*own.info["bads"], *bads} & {*own.ch_names})
            return _set_line_freq(own, facts)
        bids_path = mne_bids.get_bids_path_from_fname(path, check=False)
        bids_path.update(root=root, extension=".pdf" if is_bti else path.suffix)
        options = dict(reader.options)
        if "exclude" in options:  # mne-bids drops this keyword, but not its opposite.
            kept = mne.io.read_raw(path, exclude=options.pop("exclude")).ch_names
            options["include"] = kept
            # The sidecars still list the other channels, which is no fault.
            warnings.filterwarnings("ignore", "The number of channels in|Cannot set")
        if is_epochs:
            data = mne_bids.read_epochs_bids(bids_path, options)
        elif path.suffix in _CONTINUOUS and facts.get("RecordingType") == "epoched":
            data = _read_end_to_end(bids_path, files, facts, options)
        else:
            data = mne_bids.read_raw_bids(bids_path, options)
            data = _restore_marks(data, own, files)
        return _set_line_freq(data, facts)


def _inherited(files: list[Path], path: Path) -> dict[str, Any]:
    """Merge a recording's JSON sidecars key by key. mne-bids reads only the nearest."""
    facts: dict[str, Any] = {}
    for file in files:
        is_own_kind = suffix_of(file) in (suffix_of(path), path.parent.name)
        if file.suffix == ".json" and is_own_kind:
            facts |= json.loads(file.read_bytes())
    return facts


def _set_line_freq(data: Any, facts: dict[str, Any]) -> Any:
    if isinstance(line_freq := facts.get("PowerLineFrequency"), int | float):
        data.info["line_freq"] = line_freq
    return data


def _read_end_to_end(
    bids_path: Any, files: list[Path], facts: dict[str, Any], options: dict[str, Any]
) -> mne.BaseEpochs:
    """Let mne-bids cut and load the epochs from a copy that has the merged sidecar."""
    path, root = bids_path.fpath, bids_path.root
    parts = [file for file in path.parent.iterdir() if file.stem == path.stem]
    with TemporaryDirectory() as folder:
        copy = bids_path.copy().update(root=folder).mkdir()
        for file in {*files, *parts}:
            shutil.copyfile(file, folder / file.relative_to(root))
        copy.fpath.with_suffix(".json").write_text(json.dumps(facts))
        return import_extra("mne_bids").read_epochs_bids(copy, options)


def _look_up(
    files: list[Path], table: str, column: str, having: tuple[str, str]
) -> list[str]:
    """Return a column of the nearest table, in the rows that have a certain cell."""
    tables = [f for f in files if suffix_of(f) == table and f.suffix == ".tsv"]
    if not tables or not tables[-1].stat().st_size:
        return []
    rows = pd.read_csv(
        tables[-1],
        sep="\t",
        dtype=str,
        na_filter=False,
        index_col=False,
        encoding_errors="replace",
    )
    key, cell = having
    return rows[column][rows[key] == cell].tolist() if key in rows else []


def _restore_marks(raw: Any, own: Any, files: list[Path]) -> Any:
    """Add the bad spans and joins that mne-bids loses.

    It replaces the file's own annotations by those of events.tsv. It also names each
    event by its ``trial_type``, which hides a ``value`` of "boundary".
    """
    onsets = _look_up(files, "events", "onset", having=("value", "boundary"))
    marks = mne.Annotations([float(t) for t in onsets if t != "n/a"], 0.0, "boundary")
    if own is not None:
        is_mark = [bool(kind_of_mark(text)) for text in own.annotations.description]
        marks += _from_first_sample(own)[np.flatnonzero(is_mark)]
    return raw.set_annotations(_from_first_sample(raw) + marks, emit_warning=False)


def _from_first_sample(raw: Any) -> mne.Annotations:
    """Time the annotations from the first sample, as a sidecar can change the date."""
    found = raw.annotations
    onsets = found.onset - raw.first_time
    return mne.Annotations(
        onsets, found.duration, found.description, ch_names=found.ch_names
    )
