"""Open a file as Raw or Epochs with MNE or mne-bids, and cut epochs from events."""

from __future__ import annotations

import csv
import json
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mne
import numpy as np

from ..io.instances import kind_of_mark
from ..utils.checks import check_memory, check_option, check_positive, import_extra
from ..utils.messages import listing
from .errors import UnreadableError, explain_read_errors

# These warnings of mne-bids concern nothing that we use. Events that were asked for
# and are missing raise an error later.
_IRRELEVANT_BIDS_WARNINGS = (
    "Unable to map",
    "participants.tsv file not found",
    "Did not find any events.tsv",
    "The unit for channel",
)


@dataclass(frozen=True)
class Reader:
    """How to open files.

    Attributes
    ----------
    name : str | None
        The NAME of ``mne.io.read_raw_NAME``. With None, the extension decides.
    options : dict
        The keywords of that function.
    """

    name: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.name is not None:
            readers = (name for name in dir(mne.io) if name.startswith("read_raw_"))
            known = [name.removeprefix("read_raw_") for name in readers]
            check_option("reader", self.name, known)

    def read(self, path: Path) -> Any:
        """Open a recording as Raw or Epochs, without loading it where MNE can."""
        advice = (
            "To choose mne.io.read_raw_NAME or set its keywords, pass --reader NAME or "
            "--reader-options KEY=VALUE."
        )
        with explain_read_errors(path, advice):
            return self._function(path)(path, **self.options)

    def _function(self, path: Path) -> Callable[..., Any]:
        ours: dict[str, Callable[..., Any]]
        if self.name is not None:
            ours = {"fif": _read_fif, "eeglab": _read_eeglab, "fieldtrip": _read_matlab}
            return ours.get(self.name) or getattr(mne.io, f"read_raw_{self.name}")
        extension = Path(path.name.lower().removesuffix(".gz")).suffix
        if path.is_dir() and extension not in (".ds", ".mff", ".mefd"):
            raise UnreadableError(
                f"{path} is a folder, and no BIDS root, which has a "
                "dataset_description.json. Name the files in it, as in "
                f"{path / '*.edf'}, or its reader, as in --reader neuralynx."
            )
        ours = {
            ".fif": _read_fif,
            ".set": _read_eeglab,
            ".cnt": _read_cnt,
            ".mat": _read_matlab,
        }
        return ours.get(extension, mne.io.read_raw)


def load_if_rates_differ(data: Any) -> None:
    """Load an EDF or BDF with mixed rates, which MNE would resample piece by piece.

    The only sign of such a file is the warning that MNE gives when it reads a piece.
    """
    if not isinstance(data, mne.io.BaseRaw) or data.preload:
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        data.get_data(stop=1, verbose="warning")
    if any("mixed sampling frequencies" in str(each.message) for each in caught):
        size = 2 * data.info["nchan"] * data.n_times
        way_out = "Leave out the slow channels with --reader-options exclude=NAME,NAME"
        check_memory(size, "a file with mixed sampling rates", way_out)
        data.load_data(verbose="warning")


def _read_fif(path: Path, **options: Any) -> Any:
    """Read Raw or Epochs. MaxShield data come with MNE's warning, as in mne-bids."""
    try:
        return mne.io.read_raw_fif(path, **{"allow_maxshield": True, **options})
    except ValueError:
        with suppress(ValueError):  # If both fail, the first error is the clearer.
            return mne.read_epochs(path, preload=False, **options)
        raise


def _read_eeglab(path: Path, **options: Any) -> Any:
    try:
        return mne.io.read_raw_eeglab(path, **options)
    except TypeError:  # MNE raises this if the file holds epochs.
        return mne.read_epochs_eeglab(path, **options)


def _read_cnt(path: Path, **options: Any) -> Any:
    """Choose the reader by the first bytes, as ANT's crashes on Neuroscan's files."""
    with path.open("rb") as file:
        if file.read(4) in (b"RIFF", b"RF64"):
            return mne.io.read_raw_ant(path, **options)
    try:
        return mne.io.read_raw_cnt(path, **options)
    except RuntimeError as error:
        if "data_format" not in str(error):
            raise
        raise UnreadableError(
            f"The Neuroscan header of {path.name} does not tell the size of a sample. "
            "Pass --reader-options data_format=int16, or data_format=int32 if it was "
            "recorded with 32 bits (SynAmps2 and later)."
        ) from error


def _read_matlab(path: Path, data_name: str | None = None, **options: Any) -> Any:
    """Read the variable ``data_name``, or the only one that can be a recording."""
    variables = import_extra("pymatreader").read_mat(path, ignore_fields=["previous"])
    names = [name for name, value in variables.items() if _is_fieldtrip(value)]
    names = names or [name for name, value in variables.items() if _is_array(value)]
    if not names:
        raise UnreadableError(
            f"{path.name} holds no FieldTrip structure with trials, and no array of "
            "channels and times. Save the output of ft_preprocessing."
        )
    if data_name is None and len(names) == 1:
        data_name = names[0]
    if data_name is None or data_name not in names:
        raise UnreadableError(
            f"{path.name} holds {listing(names)}. Choose one, as in --reader-options "
            f"data_name={names[0]}."
        )
    if _is_fieldtrip(variables[data_name]):
        return _read_fieldtrip(path, data_name, variables[data_name], **options)
    return _from_array(path, variables[data_name], **options)


def _is_fieldtrip(value: Any) -> bool:
    return isinstance(value, dict) and {"trial", "label"} <= value.keys()


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim in (2, 3)


def _read_fieldtrip(
    path: Path, name: str, structure: dict[str, Any], **options: Any
) -> Any:
    trials = structure["trial"]  # A single trial is a matrix, not a list of them.
    several = np.ndim(trials[0]) == 2
    if several and len({trial.shape for trial in trials}) > 1:
        raise UnreadableError(
            f"The trials of {path.name} differ in length, which MNE cannot read. Cut "
            "them to one length with ft_redefinetrial."
        )
    read = mne.read_epochs_fieldtrip if several else mne.io.read_raw_fieldtrip
    with warnings.catch_warnings():
        # The user cannot pass an Info, and we analyse channels of unknown type too.
        warnings.filterwarnings("ignore", "Importing FieldTrip data without an info")
        warnings.filterwarnings("ignore", "Cannot guess the correct type of channel")
        return read(path, None, name, **options)


def _from_array(
    path: Path,
    array: np.ndarray,
    sfreq: float | None = None,
    axes: Sequence[str] = (),
    tmin: float = 0.0,
) -> Any:
    expected = ["epochs", "channels", "times"][-array.ndim :]
    if sfreq is None or sorted(axes) != sorted(expected):
        raise UnreadableError(
            f"{path.name} holds a bare array of shape {array.shape}. Give its sampling "
            "rate and its axes in their order, as in --reader-options sfreq=1000 "
            f"axes={','.join(expected[::-1])}."
        )
    array = array.transpose([list(axes).index(axis) for axis in expected])
    info = mne.create_info(array.shape[-2], check_positive("sfreq", sfreq), "misc")
    if array.ndim == 2:
        return mne.io.RawArray(array, info)
    return mne.EpochsArray(array, info, tmin=tmin)


def read_bids(path: Path, root: Path, reader: Reader) -> Any:
    """Open a recording with the bad channels, events and positions of its sidecars."""
    mne_bids = import_extra("mne_bids")
    if path.suffix.lower() == ".nwb":
        raise UnreadableError(f"MNE has no reader for {path.name}. Convert it to EDF.")
    is_bti = path.is_dir() and path.suffix in ("", ".pdf")
    own = None if is_bti else reader.read(path)
    advice = "Correct its sidecars, or name the file itself to read it without them."
    with explain_read_errors(path, advice, "mne-bids"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "|".join(_IRRELEVANT_BIDS_WARNINGS))
        bids_path = mne_bids.get_bids_path_from_fname(path, check=False)
        bids_path.update(root=root, extension=".pdf" if is_bti else path.suffix)
        if isinstance(own, mne.BaseEpochs) and path.suffix == ".fif":
            # mne-bids cannot read epochs from FIF. Of all that the sidecars hold, such
            # a file can lack only the bad channels.
            bads = _look_up(bids_path, "channels", "name", having=("status", "bad"))
            own.info["bads"] = sorted({*own.info["bads"], *bads})
            return own
        if isinstance(own, mne.BaseEpochs) or _declared_epoched(bids_path):
            return mne_bids.read_epochs_bids(bids_path, dict(reader.options))
        raw = mne_bids.read_raw_bids(bids_path, dict(reader.options))
        return _restore_marks(raw, own, bids_path)


def _declared_epoched(bids_path: Any) -> bool:
    """Tell whether a file of a continuous format holds epochs, laid end to end."""
    sidecar = bids_path.find_matching_sidecar(
        bids_path.suffix, ".json", on_error="ignore"
    )
    if sidecar is None or bids_path.extension not in (".edf", ".bdf", ".vhdr"):
        return False
    return json.loads(Path(sidecar).read_bytes()).get("RecordingType") == "epoched"


def _look_up(
    bids_path: Any, table: str, column: str, having: tuple[str, str]
) -> list[str]:
    """Return a column of a sidecar's table, in the rows that have a certain cell."""
    sidecar = bids_path.find_matching_sidecar(table, ".tsv", on_error="ignore")
    if sidecar is None:
        return []
    lines = Path(sidecar).read_text("utf-8-sig", errors="replace").splitlines()
    rows = csv.DictReader(lines, delimiter="\t")
    return [row[column] for row in rows if having in row.items()]


def _restore_marks(raw: Any, own: Any, bids_path: Any) -> Any:
    """Add the bad spans and joins that mne-bids loses.

    It replaces the file's own annotations by those of events.tsv. It also names each
    event by its ``trial_type``, which hides a ``value`` of "boundary".
    """
    onsets = _look_up(bids_path, "events", "onset", having=("value", "boundary"))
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


def cut_epochs(
    data: Any, names: Sequence[str], tmin: float | None, tmax: float | None
) -> tuple[Any, str]:
    """Return the epochs of the named events, and a sentence on what was done.

    If ``data`` are Epochs already, this only selects among them. The events of a Raw
    are its annotations and the codes on its trigger channel. ``tmin`` is 0 by default.
    """
    if isinstance(data, mne.BaseEpochs):
        chosen = _matching_events(names, data.event_id)
        codes = [data.event_id[name] for name in chosen]
        epochs = data[np.isin(data.events[:, 2], codes)]
        return epochs, f"Kept the {len(epochs.events)} epochs of {listing(chosen)}."
    if tmax is None:
        raise ValueError(
            "To cut epochs around events, give their span too, as in --tmin -0.2 "
            "--tmax 0.8."
        )
    onsets = _annotated_events(data)
    if not all(_having_tags(name, onsets) for name in names):
        onsets = _triggers(data) | onsets
    codes_by_name = {
        name: code for code, name in enumerate(_matching_events(names, onsets), 1)
    }
    rows = [
        (sample, 0, code)
        for name, code in codes_by_name.items()
        for sample in onsets[name]
    ]
    events = np.unique(rows, axis=0)
    epochs = mne.Epochs(
        data,
        events,
        codes_by_name,
        tmin or 0.0,
        tmax,
        baseline=None,
        event_repeated="merge",
    ).drop_bad(verbose="error")
    if not len(epochs):
        raise ValueError(
            f"All {len(events)} epochs of {listing(codes_by_name)} touch a bad span or "
            "an end of the recording. Times are in seconds: check --tmin and --tmax."
        )
    return epochs, (
        f"Cut {len(epochs)} epochs from {epochs.tmin:.4g} to {epochs.tmax:.4g} s "
        f"around the {len(events)} events {listing(codes_by_name)}."
    )


def _annotated_events(raw: Any) -> dict[str, np.ndarray]:
    """Return the samples of the annotations, by description."""
    codes = {str(text): n for n, text in enumerate(set(raw.annotations.description))}
    events, found = mne.events_from_annotations(raw, codes)
    return {str(name): events[events[:, 2] == code, 0] for name, code in found.items()}


def _triggers(raw: Any) -> dict[str, np.ndarray]:
    """Return the samples of the codes on the trigger channel, by code."""
    if "stim" not in raw:
        return {}
    events = mne.find_events(raw, shortest_event=1)
    return {str(code): events[events[:, 2] == code, 0] for code in set(events[:, 2])}


def _having_tags(name: str, known: Iterable[str]) -> list[str]:
    """Match as MNE does, where "left" selects "visual/left" and "auditory/left"."""
    return [each for each in known if set(name.split("/")) <= set(each.split("/"))]


def _matching_events(names: Sequence[str], known: Iterable[str]) -> list[str]:
    known = sorted(known)
    for name in names:
        if not _having_tags(name, known):
            raise ValueError(
                f"The recording has no event {name!r}. It has "
                f"{listing(known, 20) or 'none at all'}."
            )
    return sorted({each for name in names for each in _having_tags(name, known)})
