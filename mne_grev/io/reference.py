"""The reference of EEG channels, on which the direction of a flow depends."""

from __future__ import annotations

from typing import Any

import mne
import numpy as np
from mne.io.constants import FIFF

# Channels add up to nothing if their mean is below this share of their own size, which
# allows for the rounding of a 16-bit file. This many samples show that.
_NOTHING, _N_SAMPLES = 0.01, 64


def eeg_reference(run: Any, names: list[str], body_channels: list[str]) -> str | None:
    """Name the reference of the EEG among ``names``, in a Raw or Epochs.

    MNE records only that a reference was set, and other programs not even that. So the
    average reference is recognised by the samples.
    """
    info, used = run.info, set(names)
    types = dict(zip(run.ch_names, run.get_channel_types(), strict=True))
    if any(types.get(name) == "csd" for name in used):
        return "current source density"
    eeg = [
        c for c in info["chs"] if c["ch_name"] in used and types[c["ch_name"]] == "eeg"
    ]
    if not eeg:
        return None
    if all(channel["coil_type"] == FIFF.FIFFV_COIL_EEG_BIPOLAR for channel in eeg):
        return "bipolar"
    if any(proj["kind"] == FIFF.FIFFV_PROJ_ITEM_EEG_AVREF for proj in info["projs"]):
        return "average"
    rows = mne.pick_types(info, eeg=True, exclude="bads")
    x = _some_samples(run, rows)
    on_scalp = ~np.isin(np.array(run.ch_names)[rows], body_channels)
    if _adds_to_nothing(x) or _adds_to_nothing(x[on_scalp]):
        return "average"
    return "custom" if info["custom_ref_applied"] else "as recorded"


def _some_samples(run: Any, rows: np.ndarray) -> np.ndarray:
    """Read a few samples from the middle of a Raw, or from the first good epoch."""
    if not len(rows):
        return np.zeros((0, 0))
    if isinstance(run, mne.io.BaseRaw):
        middle = int(run.n_times) // 2
        return run.get_data(rows, middle, middle + _N_SAMPLES, verbose="error")
    for number in range(len(run.events)):
        # Reading epochs from disk drops the rejected ones in place, so take a copy.
        some, item = (run, [number]) if run.preload else (run[number], None)
        for epoch in some.get_data(rows, item, verbose="error"):
            return epoch[:, :_N_SAMPLES]
    return np.zeros((len(rows), 0))


def _adds_to_nothing(x: np.ndarray) -> bool:
    changes = np.diff(x[:, np.isfinite(x).all(axis=0)])
    if len(x) < 2 or not changes.size:
        return False
    return bool(np.abs(changes.mean(axis=0)).mean() < _NOTHING * np.abs(changes).mean())
