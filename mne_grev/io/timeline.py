"""A time line of samples: its runs or epochs, and spans ``(start, stop)`` on it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from ..core.blocks import Reader, chunk_length
from ..core.decimation import REACH, decimate

NO_SPANS = np.zeros((0, 2), int)


def between(bounds: np.ndarray) -> np.ndarray:
    """Return the stretches from each bound to the next."""
    return np.array([bounds[:-1], bounds[1:]]).T


def merge(spans: np.ndarray) -> np.ndarray:
    """Join rising spans that share a sample."""
    if not len(spans):
        return spans
    new = np.r_[True, spans[1:, 0] >= spans[:-1, 1]]
    return np.c_[spans[new, 0], spans[np.r_[new[1:], True], 1]]


def array_reader(x: np.ndarray) -> Reader:
    """Return a reader of views on an array."""
    return lambda start, stop: x[:, start:stop]


def epochs_reader(x: np.ndarray, rows: list[int]) -> Reader:
    """Return a reader of copies from (n_epochs, n_channels, n_times), end to end."""
    length = x.shape[-1]
    channels = slice(None) if rows == list(range(x.shape[1])) else rows

    def fetch(start: int, stop: int) -> np.ndarray:
        first, skipped = divmod(start, length)
        if skipped + stop - start <= length:
            return x[first, channels, skipped : skipped + stop - start].astype(
                float, "C"
            )
        epochs = x[first : math.ceil(stop / length), channels].swapaxes(0, 1)
        whole = epochs.astype(float, "C").reshape(len(rows), -1)
        return whole[:, skipped : skipped + stop - start]

    return fetch


def time_range(
    onset: float, n_times: int, sfreq: float, tmin: float | None, tmax: float | None
) -> tuple[int, int]:
    """Return the samples from ``tmin`` to ``tmax``, both included."""
    for name, time in ("tmin", tmin), ("tmax", tmax):
        if time is not None and not (
            isinstance(time, Real) and np.isfinite(float(time))
        ):
            raise ValueError(f"{name} must be a time in seconds or None, got {time!r}.")
    start = 0 if tmin is None else max(0, round((tmin - onset) * sfreq))
    stop = n_times if tmax is None else min(n_times, round((tmax - onset) * sfreq) + 1)
    if stop <= start:
        raise ValueError(
            f"No samples lie between tmin={tmin} and tmax={tmax}: the data run from "
            f"{onset:g} to {onset + (n_times - 1) / sfreq:g} s."
        )
    return start, stop


def join_readers(readers: Sequence[Reader], bounds: np.ndarray) -> Reader:
    """Lay the readers of several units end to end."""
    units = between(bounds)

    def fetch(start: int, stop: int) -> np.ndarray:
        out = None
        for unit, low, high in overlapping(units, start, stop):
            x = readers[unit](low - bounds[unit], high - bounds[unit])
            if high - low == stop - start:
                return x
            if out is None:
                out = np.empty((len(x), stop - start))
            out[:, low - start : high - start] = x
        assert out is not None
        return out

    return readers[0] if len(readers) == 1 else fetch


@dataclass(frozen=True)
class DecimatingReader:
    """A reader at a lower rate, whose ``segments`` begin at ``starts`` in the old."""

    read: Reader
    n_channels: int
    factor: int
    segments: np.ndarray
    starts: np.ndarray

    def __call__(self, start: int, stop: int) -> np.ndarray:
        """Filter the segments piece by piece, and leave zeros between them."""
        out = np.zeros((self.n_channels, stop - start))
        step = max(chunk_length(self.n_channels) // self.factor, 8 * REACH)
        for number, low, high in overlapping(self.segments, start, stop):
            first, last = self.segments[number].tolist()
            origin = int(self.starts[number]) - self.factor * first
            for begin in range(low, high, step):
                end = min(begin + step, high)
                before, after = min(REACH, begin - first), min(REACH, last - end)
                x = self.read(
                    origin + self.factor * (begin - before),
                    origin + self.factor * (end + after),
                )
                mirrored = REACH - before, REACH - after
                out[:, begin - start : end - start] = decimate(x, self.factor, mirrored)
        return out


def move_spans(
    spans: np.ndarray, origins: np.ndarray, bounds: np.ndarray, factor: int
) -> np.ndarray:
    """Carry rising spans over to units that began at ``origins``, now at ``bounds``."""
    lengths = bounds[1:] - bounds[:-1]
    first = spans[:, 1].searchsorted(origins, side="right")
    counts = (spans[:, 0].searchsorted(origins + factor * lengths) - first).clip(0)
    unit = np.repeat(np.arange(len(origins)), counts)
    number = np.arange(len(unit)) + (first + counts - counts.cumsum())[unit]
    # A new sample is kept only if all that it stands for lie within the span.
    within = (spans[number] - origins[unit, None] + [factor - 1, 0]) // factor
    moved = within.clip(0, lengths[unit, None]) + bounds[unit, None]
    return moved[moved[:, 1] > moved[:, 0]]


def overlapping(
    segments: np.ndarray, start: int, stop: int
) -> Iterator[tuple[int, int, int]]:
    """Yield the number and the limits of each segment's part within a range."""
    first = int(segments[:, 1].searchsorted(start, side="right"))
    for index in range(first, segments[:, 0].searchsorted(stop)):
        low, high = segments[index].tolist()
        yield index, max(low, start), min(high, stop)


def cut(segments: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Take marks out of segments. A mark of length zero splits one."""
    if not len(marks):
        return segments
    points = np.union1d(segments, marks)

    def covered(spans: np.ndarray) -> np.ndarray:
        begun, ended = (np.sort(s).searchsorted(points[:-1], "right") for s in spans.T)
        return begun > ended

    return np.c_[points[:-1], points[1:]][covered(segments) & ~covered(marks)]


def in_order(spans: np.ndarray) -> np.ndarray:
    """Sort spans by their starts."""
    return spans[spans[:, 0].argsort()]


def union(spans: np.ndarray) -> np.ndarray:
    """Return rising spans that cover what any of these does."""
    pieces = between(np.unique(spans))
    return cut(pieces, cut(pieces, spans))


def stacks(
    x: np.ndarray, segments: np.ndarray, most: float = np.inf
) -> Iterator[tuple[slice, np.ndarray]]:
    """View back-to-back segments of one length as (n_channels, n_segments, length).

    The numbers of the segments come with each view. A view of several segments has
    ``most`` values at most.
    """
    starts, stops = segments[:, 0], segments[:, 1]
    lengths = stops - starts
    breaks = np.flatnonzero((starts[1:] != stops[:-1]) | (lengths[1:] != lengths[:-1]))
    for first, end in pairwise(
        [0, *(breaks + 1).tolist(), len(segments)] if len(segments) else []
    ):
        count = max(1, int(min(most / (len(x) * lengths[first]), end - first)))
        for low in range(first, end, count):
            high = min(low + count, end)
            yield (
                slice(low, high),
                x[:, starts[low] : stops[high - 1]].reshape(len(x), high - low, -1),
            )


def demean(x: np.ndarray, segments: np.ndarray) -> None:
    """Remove the mean of each segment, in place."""
    for _, stack in stacks(x, segments):
        stack -= np.einsum("nst->ns", stack)[..., None] / stack.shape[-1]


@dataclass(frozen=True)
class Units:
    """What is known of each run or epoch. Both are called *units*.

    Attributes
    ----------
    bounds : ndarray, shape (n_units + 1,)
        Where each unit starts on the time line, and where the last one stops.
    onsets : ndarray, shape (n_units,)
        The time of each unit's first sample, in seconds.
    index : ndarray, shape (n_units,)
        Its position among the units that were handed over.
    runs : ndarray, shape (n_units,)
        The position of its Raw or Epochs in the list that was handed over.
    groups : ndarray, shape (n_units,)
        Its condition. Evoked responses are removed within a group and event type.
    shifts : ndarray, shape (n_units,)
        How many samples it lies after a unit that it overlaps, or inf.
    events : ndarray of str, shape (n_units,) | None
        For epochs, the event type.
    origins : ndarray, shape (n_units,) | None
        The sample of the recording at which it began; for an epoch, by its event.
    metadata : DataFrame | None
        For epochs, a row for each.
    fingerprints : ndarray of list of str, shape (n_units,) | None
        Digests of its samples.
    """

    bounds: np.ndarray
    onsets: np.ndarray
    index: np.ndarray
    runs: np.ndarray
    groups: np.ndarray
    shifts: np.ndarray
    events: np.ndarray | None = None
    origins: np.ndarray | None = None
    metadata: Any = None
    fingerprints: np.ndarray | None = None

    @classmethod
    def of(cls, lengths: Any, onsets: Any, runs: Any = None, **epochs: Any) -> Units:
        """Lay out units of these lengths. By default each is a run."""
        index = np.arange(len(lengths))
        return cls(
            bounds=np.cumsum([0, *lengths]),
            onsets=np.asarray(onsets, float),
            index=index,
            runs=index if runs is None else np.asarray(runs),
            groups=np.zeros(len(index), int),
            shifts=np.full(len(index), np.inf),
            **epochs,
        )

    def __len__(self) -> int:
        return len(self.onsets)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of samples in each unit."""
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def are_trials(self) -> bool:
        """Whether these are several epochs, which may share an evoked response."""
        return self.events is not None and len(self) > 1

    def containing(self, samples: Any) -> np.ndarray:
        """Return the unit that each sample of the time line lies in."""
        return self.bounds.searchsorted(samples, side="right") - 1

    def take(self, which: np.ndarray, lengths: np.ndarray) -> Units:
        """Keep these units, in this order, at new lengths."""
        return replace(
            self,
            bounds=np.concatenate([[0], np.cumsum(lengths)]),
            onsets=self.onsets[which],
            index=self.index[which],
            runs=self.runs[which],
            groups=self.groups[which],
            shifts=self.shifts[which],
            events=None if self.events is None else self.events[which],
            origins=None if self.origins is None else self.origins[which],
            metadata=None if self.metadata is None else self.metadata.iloc[which],
            fingerprints=None
            if self.fingerprints is None
            else self.fingerprints[which],
        )

    def describe(self, sample: int, sfreq: float) -> str:
        """Say where a sample lies, for a message."""
        unit = int(self.containing(sample))
        time = self.onsets[unit] + (sample - self.bounds[unit]) / sfreq
        kind = "run" if self.events is None else "epoch"
        return f"{time:.3f} s" + (f" of {kind} {unit}" if len(self) > 1 else "")
