"""The input stage that all analyses share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..core.blocks import count_windows
from ..core.moments import Reader
from ..core.workers import Workers
from ..utils.limits import check_memory
from ..utils.validation import check_integer, check_option, check_positive
from .drift import has_drift
from .evoked import remove_evoked
from .hum import find_lines, find_stop_band, hum_at_ends
from .overlap import find_shifts
from .recording import Recording, array_reader
from .removal import Notch, remove_polynomial, without_transients
from .scan import Scan, scan
from .timeline import Timeline, cut, demean, overlapping, stacks

# Continuous data with more values, in memory or in a file, are read piece by piece.
_LARGEST_COPY, _LARGEST_READ = 2**25, 2**20
_DEGREES = {"constant": 0, "linear": 1, "quadratic": 2}


@dataclass(frozen=True)
class Cleaning:
    """What to do to the data; see :func:`mne_grev.granger` for the options."""

    line_freq: Any = "auto"
    remove_evoked: bool = True
    detrend: Any = "auto"
    difference: int = 0
    pool: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.line_freq, (str, bool)):
            check_option("line_freq", self.line_freq, ("auto", None, 50, 60))
        elif self.line_freq is not None:
            check_positive("line_freq", self.line_freq)
        if isinstance(self.detrend, (str, bool, type(None))):
            if self.detrend is not False:
                check_option(
                    "detrend", self.detrend, ("auto", "local", *_DEGREES, None)
                )
        else:
            check_integer("detrend", self.detrend, 0)
        check_integer("difference", self.difference, 0)
        check_option("remove_evoked", self.remove_evoked, (True, False))
        check_option("pool", self.pool, (True, False))

    def mains(self, sfreq: float, stated: float | None) -> list[float]:
        """Return the mains frequencies to try, given any that the recording states."""
        if self.line_freq == "auto":
            return sorted({50.0, 60.0, stated or 50.0})
        if self.line_freq is not None and self.line_freq > sfreq / 2:
            raise ValueError(
                f"line_freq={self.line_freq:g} Hz lies past the Nyquist frequency, "
                f"{sfreq / 2:g} Hz. Pass 'auto' or None."
            )
        return [] if self.line_freq is None else [float(self.line_freq)]

    @property
    def degree(self) -> int:
        """The degree of the polynomial to take out of each segment."""
        if isinstance(self.detrend, str):
            return _DEGREES.get(self.detrend, 0)
        return int(self.detrend or 0)


def clean(
    timeline: Timeline, options: Cleaning, mains: float | None, workers: Workers
) -> tuple[Recording, dict[str, Any]]:
    """Turn the data into clean segments, and record what was done.

    ``mains`` is the mains frequency that the recording itself states, if any.
    """
    bounds, sfreq = timeline.bounds, timeline.sfreq
    annotated = cut(np.array([bounds[:-1], bounds[1:]]).T, timeline.marks)
    if not len(annotated):
        raise ValueError("No data are left: BAD annotations cover all of them.")
    x, found = _load(timeline, annotated, options)
    segments, n_types = found.segments, 0
    shifts = np.full(len(bounds) - 1, np.inf)
    if x is not None and timeline.events:
        shifts = find_shifts(x, bounds, timeline.starts)

    def reader(notch: Notch) -> Reader:
        return (
            partial(_stream, timeline.fetch, found, notch)
            if x is None
            else array_reader(x)
        )

    evoked = len(timeline.events or ()) > 1 and options.remove_evoked
    notch, bursts = _survey(
        reader(Notch((), sfreq)), found, sfreq, options, mains, evoked, workers
    )
    live = count_windows(segments)
    if bursts:
        segments = without_transients(segments, sfreq)
        found = found._replace(segments=segments)
    if x is not None:
        _filter(x, segments, notch, workers)
        segments = _difference(x, segments, options.difference)
    if x is not None and timeline.events and evoked:
        segments, n_types = remove_evoked(
            x, segments, bounds, timeline.events, options.pool
        )

    scale = np.where(found.scale > 0, found.scale, 1)
    recording = Recording(
        reader(notch),
        scale,
        sfreq,
        segments,
        bounds,
        timeline.onsets,
        shifts,
        x is not None,
    )
    kept, trimmed = count_windows(annotated), count_windows(found.segments)
    repeated = count_windows(segments) - count_windows(recording.spans(0))
    return recording, {
        "n_epochs": len(timeline.events or ()),
        "n_segments": len(found.segments),
        "duration": (trimmed - repeated) / sfreq,
        "excluded": {
            "annotated": (int(bounds[-1]) - kept) / sfreq,
            "constant": (kept - live) / sfreq,
            "transient": (live - trimmed) / sfreq,
            "overlap": repeated / sfreq,
        },
        "line_freqs": [round(line, 2) for line in notch.lines if line],
        "drift_removed": 0 in notch.lines,
        "evoked_removed": n_types,
        "projectors": timeline.projectors,
    }


def _load(
    timeline: Timeline, segments: np.ndarray, options: Cleaning
) -> tuple[np.ndarray | None, Scan]:
    """Scan the data, and return a standardised copy unless they are to be streamed."""
    size = len(timeline.names) * timeline.bounds[-1]
    small = size <= (_LARGEST_COPY if timeline.in_memory else _LARGEST_READ)
    if not (small or timeline.events or options.degree or options.difference):
        return None, scan(timeline.fetch, segments, timeline)
    check_memory(size, "a copy of the data", "Pick fewer channels or times")
    x = timeline.fetch(0, timeline.bounds[-1])
    found = scan(array_reader(x), segments, timeline)
    _standardise(x, found, options.degree)
    return x, found


def _survey(
    read: Reader,
    found: Scan,
    sfreq: float,
    options: Cleaning,
    stated: float | None,
    evoked: bool,
    workers: Workers,
) -> tuple[Notch, bool]:
    """Return the hum and drift to remove, and whether a filter left bursts of hum."""
    n, segments = len(found.scale), found.segments
    mains, certain = options.mains(sfreq, stated), options.line_freq != "auto"
    lines, measured = find_lines(
        read, n, segments, sfreq, mains, workers, certain=certain
    )
    drift = options.detrend == "local" or (
        options.detrend == "auto"
        and not options.difference
        and has_drift(read, n, segments, sfreq, evoked)
    )
    filtered = bool(lines) and find_stop_band(read, segments, sfreq) < np.inf
    bursts = filtered if measured else hum_at_ends(read, segments, sfreq, mains)
    return Notch((0.0,) * drift + tuple(lines), sfreq, filtered), bursts


def _gain(found: Scan) -> np.ndarray:
    """Return the factors that bring channels to a range of 1, and flat ones to 0."""
    return 1 / np.where(found.scale > 0, found.scale, np.inf)[:, None]


def _standardise(x: np.ndarray, found: Scan, degree: int) -> None:
    """Centre, scale and detrend loaded segments in place, and zero the rest."""
    gain, done = _gain(found)[..., None], 0
    for which, stack in stacks(x, found.segments):
        x[:, done : found.segments[which.start, 0]] = 0
        done = found.segments[which.stop - 1, 1]
        stack -= found.means[:, which, None]
        stack *= gain
        if degree:
            remove_polynomial(stack, degree)
    x[:, done:] = 0


def _filter(
    x: np.ndarray, segments: np.ndarray, notch: Notch, workers: Workers
) -> None:
    """Apply the notch to loaded data in place, a few channels a task."""

    def work(channels: np.ndarray) -> None:
        for _, stack in stacks(channels, segments):
            notch.apply(stack)

    if notch.lines:
        list(workers.map(work, np.array_split(x, -(-len(x) // 32)), x.size, "Cleaning"))


def _stream(
    fetch: Reader, found: Scan, notch: Notch, start: int, stop: int
) -> np.ndarray:
    """Read and clean a stretch of data that are not loaded."""
    out = np.zeros((len(found.scale), stop - start))
    for index, low, high in overlapping(found.segments, start, stop):
        first, last = found.segments[index].tolist()
        a, b = max(first, low - notch.margin), min(last, high + notch.margin)
        x = fetch(a, b)
        x -= found.means[:, index, None]
        x *= _gain(found)
        notch.apply(x, a - first, last - first)
        if high - low == stop - start:
            return x[:, low - a : high - a]
        out[:, low - start : high - start] = x[:, low - a : high - a]
    return out


def _difference(x: np.ndarray, segments: np.ndarray, times: int) -> np.ndarray:
    """Difference each segment in place, and return what is left of the segments."""
    if not times:
        return segments
    x[:, times:] = np.diff(x, times)
    segments = segments + np.array([times, 0])
    segments = segments[segments[:, 1] > segments[:, 0]]
    if not len(segments):
        raise ValueError(f"The data are too short for difference={times}.")
    demean(x, segments)
    return segments
