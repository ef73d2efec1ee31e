"""The first look at the samples: bad values, constant stretches, means and ranges."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core.blocks import Chunk, chunk_length, chunks
from ..core.workers import map_tasks
from ..io.base import Input
from ..io.filters import Filter, Place
from ..io.recording import LARGEST_COPY, Recording
from ..io.timeline import NO_SPANS, between, cut, merge, time_range
from ..utils.checks import check_memory, fits_in_memory
from .overlap import fingerprints
from .pipeline import Step

# A file with more values than this (8 MB) is streamed, unless its owner loaded it.
_LARGEST_READ = 2**20
# All channels constant for this long, in seconds and in samples, is no signal.
_DEAD_SECONDS, _DEAD_SAMPLES = 0.04, 8
# One channel is silent if it is constant for this many samples. Coarsely quantised
# signals repeat a value too, but not for so long.
_SILENT_SAMPLES = 64
# A range below this share of a channel's values is the rounding of 64-bit floats.
_ROUNDING = 1e-13


def read_samples(
    data: Input,
    names: list[str],
    tmin: float | None = None,
    tmax: float | None = None,
    groups: np.ndarray | None = None,
) -> Recording:
    """Read these channels, centred and scaled, without marked or constant stretches.

    Runs are cut to ``tmin`` and ``tmax``, and epochs stay whole. ``groups`` holds a
    condition for each epoch, with -1 to leave it out.
    """
    recording = data.read(names, tmin, tmax)
    if groups is not None:
        grouped = replace(recording, units=replace(recording.units, groups=groups))
        recording = grouped.select(np.flatnonzero(groups >= 0))
    if not len(recording.segments):
        raise ValueError("No data are left: BAD annotations cover all of them.")
    check_memory(
        recording.memory_to_survey, "screening the data", "Pick fewer channels"
    )
    small = recording.size <= (LARGEST_COPY if data.in_memory else _LARGEST_READ)
    if recording.units.events is not None:
        recording = _without_gaps_outside(recording.load(), tmin, tmax)
    elif small and fits_in_memory(recording.memory_to_clean):
        recording = recording.load()
    units = replace(recording.units, fingerprints=fingerprints(recording))
    return standardise(replace(recording, units=units))


@dataclass(frozen=True)
class Crop(Step):
    """Cut epochs to these times. It comes late, so that they are cleaned whole."""

    tmin: float | None
    tmax: float | None

    def apply(self, recording: Recording) -> Recording:
        """Crop epochs. Runs were cut as they were read."""
        if recording.units.events is None or (self.tmin, self.tmax) == (None, None):
            return recording
        return recording.crop(*_wanted_spans(recording, self.tmin, self.tmax).T)


def _wanted_spans(
    recording: Recording, tmin: float | None, tmax: float | None
) -> np.ndarray:
    """Return the samples of each epoch from ``tmin`` to ``tmax``, (n_epochs, 2)."""
    units = recording.units
    epochs = zip(units.onsets.tolist(), units.lengths.tolist(), strict=True)
    return np.array([time_range(*each, recording.sfreq, tmin, tmax) for each in epochs])


def _without_gaps_outside(
    recording: Recording, tmin: float | None, tmax: float | None
) -> Recording:
    """Leave out NaN that lie outside the times asked for, as around a stimulus."""
    if tmin is None and tmax is None:
        return recording
    bounds, gaps = recording.units.bounds, [NO_SPANS]
    wanted = _wanted_spans(recording, tmin, tmax) + bounds[:-1, None]
    for start, stop in cut(between(bounds), wanted).tolist():
        finite = np.isfinite(recording.read(start, stop).sum(axis=0))
        broken = start + np.flatnonzero(~finite)
        gaps.append(np.c_[broken, broken + 1])
    return recording.without(merge(np.concatenate(gaps)), "missing")


@dataclass(frozen=True)
class Standardise(Filter):
    """Subtract each segment's ``means``, (n_channels, n_segments), and apply gains."""

    means: np.ndarray
    gains: np.ndarray

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Centre and scale."""
        x -= self.means[:, place.segments, None]
        x *= self.gains[:, None, None]
        return x


class _Look(NamedTuple):
    """One chunk: its sums by segment, its extremes, and its constant stretches."""

    sums: np.ndarray
    low: np.ndarray
    high: np.ndarray
    dead: np.ndarray
    silences: dict[int, np.ndarray]


def standardise(recording: Recording) -> Recording:
    """Check the samples, remove each segment's mean, and scale channels to range 1.

    Stretches in which all channels are constant are left out. Flat channels become 0.
    """
    segments, n = recording.segments, recording.n_channels
    if not len(segments):
        raise ValueError("All picked channels are flat: there is no signal.")
    tasks = list(chunks([segments], chunk_length(n)))
    looks = map_tasks(lambda c: _look(recording, c), tasks, recording.size, "Reading")
    sums, low, high = np.zeros((n, len(segments))), np.inf, -np.inf
    dead, silences = [NO_SPANS], defaultdict(list)
    for chunk, look in zip(tasks, looks, strict=True):
        first = segments[:, 0].searchsorted(chunk.spans[0, 0])
        sums[:, first : first + len(chunk.spans)] += look.sums
        low, high = np.minimum(low, look.low), np.maximum(high, look.high)
        dead.append(look.dead)
        for channel, spans in look.silences.items():
            silences[recording.names[channel]].append(spans)

    runs = merge(np.concatenate(dead))
    is_long = runs[:, 1] - runs[:, 0] >= _shortest_dead(recording)
    live = recording.without(runs[is_long], "constant")
    if not np.array_equal(live.segments, segments):
        return standardise(live)
    size = np.asarray(high - low)
    flat = size <= _ROUNDING * np.abs(high)
    size[flat] = 1
    step = Standardise(sums / (segments[:, 1] - segments[:, 0]), ~flat / size)
    return replace(
        recording.filtered(step),
        scale=recording.scale * size,
        silences={name: merge(np.concatenate(s)) for name, s in silences.items()},
    )


def _shortest_dead(recording: Recording) -> float:
    return max(_DEAD_SAMPLES, _DEAD_SECONDS * recording.sfreq)


def _look(recording: Recording, chunk: Chunk) -> _Look:
    # One sample more joins this chunk's constant stretches to the last chunk's.
    origin = chunk.start - int(chunk.spans[0, 0] < chunk.start)
    wider = recording.read(origin, chunk.stop)
    x = wider[:, chunk.start - origin :]
    limits = (chunk.spans.ravel() - chunk.start).clip(0)[:-1]
    with np.errstate(invalid="ignore"):
        sums = np.add.reduceat(x, limits, axis=1)[:, ::2]
    if not np.isfinite(sums).all():
        _refuse(recording, x, chunk)
    if len(chunk.spans) > 1 and not (used := chunk.used() > 0).all():
        x = x[:, used]

    # Stretches of up to 64 samples hold three of these probes.
    probes = wider[:, :: _SILENT_SAMPLES // 3]
    repeats = probes[:, 1:] == probes[:, :-1]
    silences = {}
    for channel in np.flatnonzero(
        (repeats[:, 1:] & repeats[:, :-1]).any(axis=1)
    ).tolist():
        if len(runs := _constant_runs(wider[[channel]], _SILENT_SAMPLES)):
            silences[channel] = runs + origin
    dead = _constant_runs(wider, _shortest_dead(recording), open_ends=True) + origin
    return _Look(sums, x.min(axis=1), x.max(axis=1), dead, silences)


def _constant_runs(
    x: np.ndarray, shortest: float, open_ends: bool = False
) -> np.ndarray:
    """Return the stretches of at least this length in which no row changes.

    With ``open_ends``, shorter ones that may go on beyond ``x`` are kept too.
    """
    same = np.flatnonzero(x[0, 1:] == x[0, :-1])
    for rows in x[1:4], x[4:]:  # a few rows rule out nearly all samples
        if len(same):
            same = same[(rows[:, same + 1] == rows[:, same]).all(axis=0)]
    if not len(same):
        return NO_SPANS
    runs = merge(np.c_[same, same + 2])
    at_an_end = (runs[:, 0] == 0) | (runs[:, 1] == x.shape[1])
    return runs[(runs[:, 1] - runs[:, 0] >= shortest) | (at_an_end & open_ends)]


def _refuse(recording: Recording, x: np.ndarray, chunk: Chunk) -> None:
    sample, channel = np.argwhere(~np.isfinite(x.T) & (chunk.used()[:, None] > 0))[0]
    value = "NaN" if np.isnan(x[channel, sample]) else "inf"
    where = recording.units.describe(chunk.start + sample, recording.sfreq)
    raise ValueError(
        f"Channel {recording.names[channel]!r} holds {value} at {where}. Mark that "
        "stretch with a BAD annotation (mne.preprocessing.annotate_nan finds NaN), or "
        "leave out the channel or epoch."
    )
