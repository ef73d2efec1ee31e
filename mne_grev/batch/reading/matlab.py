"""MATLAB files that hold a FieldTrip structure or a bare array."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mne
import numpy as np

from ...utils.checks import check_positive, import_extra
from ...utils.messages import listing
from ..errors import UnreadableError

_AXES = ["epochs", "channels", "times"]


def read_matlab(path: Path, data_name: str | None = None, **options: Any) -> Any:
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
    trials = structure["trial"]  # a single trial comes as its matrix
    several = np.ndim(trials[0]) == 2
    if several and len({trial.shape for trial in trials}) > 1:
        raise UnreadableError(
            f"The trials of {path.name} differ in length, which MNE cannot read. Cut "
            "them to one length with ft_redefinetrial."
        )
    read = mne.read_epochs_fieldtrip if several else mne.io.read_raw_fieldtrip
    with warnings.catch_warnings():
        # No flag can pass an Info, and channels of unknown type are analysed too.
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
    expected = _AXES[-array.ndim :]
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
