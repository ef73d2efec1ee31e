"""The arithmetic of stretches ``(start, stop)`` on a time line of samples."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from numbers import Real

import numpy as np

from ..core.blocks import Reader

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
