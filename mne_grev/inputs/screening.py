"""Decide which samples of a recording can be used."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.blocks import count_windows
from ..core.workers import Workers
from ..results.records import Excluded
from ..utils.limits import check_memory, fits_in_memory
from .containers import Container
from .degenerate import find_exploding
from .fingerprints import fingerprints
from .hum import Hum, find_hum
from .options import CleaningOptions
from .overlap import find_shifts
from .recording import LARGEST_COPY, Recording
from .ringing import find_ringing
from .scan import standardise
from .segments import NO_SPANS, between, cut, merge, time_range
from .steps import Mute
from .transients import find_transients

# A file with more values than this (8 MB) is streamed, unless its owner loaded it.
_LARGEST_READ = 2**20


@dataclass(frozen=True)
class Screened:
    """The usable samples, centred and scaled, and what was found on the way.

    Attributes
    ----------
    recording : Recording
        The data. Epochs are still whole.
    span : ndarray, shape (2, n_units) | None
        The samples of each epoch from ``tmin`` to ``tmax``, if that is not all.
    excluded : Excluded
        The seconds of that span that were left out.
    hum : Hum
        The mains lines.
    exploding : list of str
        The channels that grow without bound. They are zero.
    fingerprints : list of list of str
        The digests of each unit.
    """

    recording: Recording
    span: np.ndarray | None
    excluded: Excluded
    hum: Hum
    exploding: list[str]
    fingerprints: list[list[str]]


def screen(
    container: Container,
    names: list[str],
    options: CleaningOptions,
    workers: Workers,
    groups: np.ndarray | None = None,
) -> Screened:
    """Read these channels, and leave out what is marked, constant or a transient.

    ``groups`` holds a condition for each epoch, with -1 to leave it out.
    """
    recording = _in_groups(container.read(names, options.tmin, options.tmax), groups)
    if not len(recording.segments):
        raise ValueError("No data are left: BAD annotations cover all of them.")
    check_memory(
        recording.memory_to_survey, "screening the data", "Pick fewer channels"
    )
    span, outside = _find_span(recording, options)
    stages = [between(recording.units.bounds), recording.segments]
    if _is_to_be_loaded(recording, options, container.in_memory):
        recording = _without_gaps_outside(recording.load(), outside)
    digests = fingerprints(recording)

    recording = standardise(recording, workers)
    stages.append(recording.segments)
    if recording.units.events is not None:
        units = replace(recording.units, shifts=find_shifts(recording))
        recording = replace(recording, units=units)
    exploding = find_exploding(recording)
    if exploding.any():
        recording = recording.apply(Mute(exploding))
    mains = options.mains(recording.sfreq, container.info.get("line_freq"))
    hum = find_hum(recording, mains, certain=options.line_freq != "auto")
    transients = find_ringing(recording, hum, mains)
    if options.remove_transients:
        transients = np.r_[
            transients, find_transients(recording, hum.strongest, workers)
        ]
    if len(transients):
        recording = standardise(recording.without(transients), workers)
    stages.append(recording.segments)

    left = [count_windows(cut(segments, outside)) for segments in stages]
    annotated, constant, transient = (-np.diff(left) / recording.sfreq + 0).tolist()
    excluded = Excluded(annotated=annotated, constant=constant, transient=transient)
    unstable = [name for name, marked in zip(names, exploding, strict=True) if marked]
    return Screened(recording, span, excluded, hum, unstable, digests)


def _in_groups(recording: Recording, groups: np.ndarray | None) -> Recording:
    if groups is None:
        return recording
    units = replace(recording.units, groups=np.asarray(groups))
    return replace(recording, units=units).select(np.flatnonzero(units.groups >= 0))


def _is_to_be_loaded(
    recording: Recording, options: CleaningOptions, in_memory: bool
) -> bool:
    """Tell whether the data are small, or have a step that needs whole segments."""
    small = recording.size <= (LARGEST_COPY if in_memory else _LARGEST_READ)
    small = small and fits_in_memory(recording.memory_to_clean)
    epoched = recording.units.events is not None
    return bool(small or epoched or options.degree or options.difference)


def _find_span(
    recording: Recording, options: CleaningOptions
) -> tuple[np.ndarray | None, np.ndarray]:
    """Return each epoch's span from ``tmin`` to ``tmax``, and what lies outside."""
    units = recording.units
    if units.events is None or (options.tmin is None and options.tmax is None):
        return None, NO_SPANS
    span = np.array(
        [
            time_range(onset, length, recording.sfreq, options.tmin, options.tmax)
            for onset, length in zip(
                units.onsets.tolist(), units.lengths.tolist(), strict=True
            )
        ]
    )
    return span.T, cut(between(units.bounds), span + units.bounds[:-1, None])


def _without_gaps_outside(recording: Recording, outside: np.ndarray) -> Recording:
    """Leave out NaN that lie outside the span asked for, as around a stimulus."""
    gaps = [NO_SPANS]
    for start, stop in outside.tolist():
        broken = start + np.flatnonzero(
            ~np.isfinite(recording.read(start, stop).sum(0))
        )
        gaps.append(np.c_[broken, broken + 1])
    return recording.without(merge(np.concatenate(gaps)))
