"""Open a file as Raw or Epochs with MNE, and cut epochs from events."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mne
import numpy as np

from ..utils.checks import check_memory, check_option, check_positive, import_extra
from ..utils.messages import listing
from .errors import UnreadableError, explain_read_errors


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

    The only sign of such a file is that MNE warns when it reads a piece.
    """
    if not isinstance(data, mne.io.BaseRaw) or data.preload:
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        data.get_data(stop=1, verbose="warning")
    if any(each.category is RuntimeWarning for each in caught):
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
    advice = (
        "If its Neuroscan header does not tell the size of a sample, pass "
        "--reader-options data_format=int16, or data_format=int32 if it was recorded "
        "with 32 bits (SynAmps2 and later)."
    )
    with explain_read_errors(path, advice):
        return mne.io.read_raw_cnt(path, **options)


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
