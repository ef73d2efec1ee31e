"""Cut epochs around the events that a user names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import mne
import numpy as np

from ...utils.messages import listing


def cut_epochs(
    data: Any, names: Sequence[str], tmin: float | None, tmax: float | None
) -> tuple[Any, str]:
    """Return the epochs of the named events, and a sentence on what was done.

    Epochs are only selected from. In a Raw, the events are its annotations and the
    codes on its trigger channel, and ``tmin`` is 0 by default.
    """
    if isinstance(data, mne.BaseEpochs):
        chosen = _choose(names, data.event_id)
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
    codes_by_name = {name: code for code, name in enumerate(_choose(names, onsets), 1)}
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


def _choose(names: Sequence[str], known: Iterable[str]) -> list[str]:
    known = sorted(known)
    for name in names:
        if not _having_tags(name, known):
            raise ValueError(
                f"The recording has no event {name!r}. It has "
                f"{listing(known, 20) or 'none at all'}."
            )
    return sorted({each for name in names for each in _having_tags(name, known)})
