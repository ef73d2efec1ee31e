"""Which annotations mark bad stretches and joins, and where those lie."""

from __future__ import annotations

import copy
from typing import Any

import mne
import numpy as np

from .segments import NO_SPANS


def kind_of_mark(description: str) -> str | None:
    """Return "bad" for a stretch, "join" or EEGLAB's "boundary" for a cut, or None."""
    # BrainVision files give exported annotations back as comments, and mne-bids puts
    # the trial type in front of the value.
    text = description.lower().removeprefix("comment/")
    if text.startswith("bad"):
        return "bad"
    if text.startswith(("edge", "new segment")):
        return "join"
    return "boundary" if text.rpartition("/")[2] == "boundary" else None


def find_marks(
    annotations: Any, names: list[str], zero: float, sfreq: float
) -> np.ndarray:
    """Return bad stretches and joins in samples from the time ``zero``, unrounded.

    An annotation that names channels counts only if one of them is among ``names``.
    """
    if annotations is None or not len(annotations):
        return NO_SPANS
    used = set(names)
    kinds = np.array(
        [
            kind_of_mark(text) if not channels or used.intersection(channels) else None
            for text, channels in zip(
                annotations.description, annotations.ch_names, strict=True
            )
        ],
        object,
    )
    # EEGLAB puts a boundary between two samples; its duration is what was cut out.
    start = (annotations.onset - zero) * sfreq + 0.25 * (kinds == "boundary")
    stop = start + annotations.duration * sfreq * (kinds == "bad")
    return np.c_[start, stop][kinds.astype(bool)]


def epoch_origins(epochs: mne.BaseEpochs) -> np.ndarray:
    """Return the sample of the recording at which each epoch began, at its own rate.

    Resampling leaves events at the old rate, and ``shift_time`` moves the times but
    not the events. MNE tells neither directly. But an annotation at time zero, seen
    from a known event, reveals the rate, and decimating restores the original times.
    """
    probe, far = copy.copy(epochs), 10**6
    probe.events = np.array([[far, 0, 1]])
    probe.set_annotations(mne.Annotations(0, 1e12, "probe"), verbose="error")
    event_rate = far / -probe.get_annotations_per_epoch()[0][0][0]
    onset = (
        probe.decimate(1, verbose="error").times[0] if epochs.preload else epochs.tmin
    )
    return (epochs.events[:, 0] / event_rate + onset) * epochs.info["sfreq"]


def marks_in_epochs(marks: np.ndarray, origins: np.ndarray, length: int) -> np.ndarray:
    """Move a recording's marks onto epochs that began at ``origins``."""
    found = [NO_SPANS]
    for mark in marks:
        touched = np.flatnonzero((origins < mark[1]) & (origins + length > mark[0]))
        within = np.rint(mark - origins[touched, None]).astype(int).clip(0, length)
        found.append(within + length * touched[:, None])
    return np.concatenate(found)
