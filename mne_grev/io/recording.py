"""Signals on a time line, and the operations that make new recordings from them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial

import numpy as np

from ..core.blocks import Reader, count_windows
from ..core.decimation import REACH
from ..core.workers import map_tasks
from ..utils.checks import check_memory
from .filters import Filter, Mix, Mute, Place
from .timeline import (
    NO_SPANS,
    DecimatingReader,
    Units,
    array_reader,
    between,
    cut,
    demean,
    in_order,
    join_readers,
    move_spans,
    overlapping,
    stacks,
)

# Signals have a range of about 1, so a variance below this is rounding.
FLAT = 1e-20
# Continuous data with more values than this (256 MB) are read piece by piece.
LARGEST_COPY = 2**25
# A filter works on about this many values at a time (8 MB), which bounds its copies.
_PIECE, _COPIES_OF_A_PIECE = 2**20, 4
# A decimated segment gives up one sample in this many at each end, for a clean edge.
_SAMPLES_PER_TRIMMED = 40

# The lowest and highest of some frequencies that a filter took out, in Hz.
Gap = tuple[float, float]


class Status(StrEnum):
    """Why a channel has no links."""

    PREDICTABLE = "predictable"
    UNSTABLE = "unstable"
    UNUSED = "unused"


@dataclass(frozen=True)
class Recording:
    """Unbroken segments of signals, on a time line of runs or epochs.

    A *loaded* recording owns an array, which :meth:`filtered` and :meth:`without`
    change in place: go on with the recording that they return. Any other is
    *streamed*, and each read gives a new array.

    Attributes
    ----------
    read : callable
        ``read(start, stop)`` returns those samples, (n_channels, n_times).
    names : list of str
        The signals.
    sfreq : float
        The sampling rate in Hz.
    segments : ndarray, shape (n_segments, 2)
        The stretches that can be used.
    units : Units
        The runs or epochs.
    scale : ndarray, shape (n_channels,)
        What each signal was divided by.
    loaded : bool
        Whether reading costs nothing.
    silences : dict of ndarray
        For each channel that is constant for a while, those stretches.
    cuts : dict of ndarray
        The stretches that were left out, by the reason.
    status : dict of Status
        The channels that cannot be used, with the reason.
    gaps : dict of list
        For each signal that a filter emptied at some frequencies, their (low, high).
    floor : ndarray, shape (n_channels, n_channels) | 0
        The covariance of the white noise that models add to the signals.
    """

    read: Reader
    names: list[str]
    sfreq: float
    segments: np.ndarray
    units: Units
    scale: np.ndarray
    loaded: bool = False
    silences: dict[str, np.ndarray] = field(default_factory=dict)
    cuts: dict[str, np.ndarray] = field(default_factory=dict)
    status: dict[str, Status] = field(default_factory=dict)
    gaps: dict[str, list[Gap]] = field(default_factory=dict)
    floor: np.ndarray | float = 0.0

    @classmethod
    def of(
        cls, read: Reader, names: list[str], sfreq: float, units: Units
    ) -> Recording:
        """Describe data as they were handed over, with a segment for each unit."""
        return cls(
            read, names, sfreq, between(units.bounds), units, np.ones(len(names))
        )

    @property
    def n_channels(self) -> int:
        """The number of signals."""
        return len(self.names)

    @property
    def size(self) -> int:
        """The number of values on the whole time line."""
        return self.n_channels * int(self.units.bounds[-1])

    @property
    def held(self) -> int:
        """The number of values that it keeps in memory."""
        return self.size if self.loaded else 0

    @property
    def memory_to_survey(self) -> int:
        """The values that a search for delays, hum or drift holds: a few frames."""
        return min(8 * self.size, 2 * _PIECE + 2**14 * self.n_channels)

    @property
    def memory_to_clean(self) -> int:
        """The values that cleaning holds once loaded: two copies, and some pieces."""
        longest = self.n_channels * int(self.units.lengths.max())
        return 2 * self.size + _COPIES_OF_A_PIECE * max(
            longest, min(self.size, 2 * _PIECE)
        )

    @property
    def samples(self) -> np.ndarray:
        """The whole time line: the array itself, if the recording is loaded."""
        return self.read(0, int(self.units.bounds[-1]))

    @property
    def segment_units(self) -> np.ndarray:
        """The unit that each segment lies in."""
        return self.units.containing(self.segments[:, 0])

    @property
    def longest(self) -> tuple[int, int]:
        """The start and the stop of the longest segment."""
        start, stop = self.segments[
            np.argmax(self.segments[:, 1] - self.segments[:, 0])
        ]
        return int(start), int(stop)

    def spans(self, order: int) -> np.ndarray:
        """Return the starts of the windows that lie within a segment.

        A window is left out if an overlapping epoch has predicted its last sample.
        """
        spans = self.segments - [0, order]
        if self.units.shifts.min() < np.inf:
            spans[:, 0] = np.maximum(spans[:, 0], self._first_new() - order)
        return spans[spans[:, 1] > spans[:, 0]]

    def count_windows(self, orders: np.ndarray) -> np.ndarray:
        """Count the windows that :meth:`spans` gives at each order."""
        start, stop = self.segments.T
        counts = np.minimum(stop - start - orders[:, None], stop - self._first_new())
        return counts.clip(0).sum(axis=1)

    def _first_new(self) -> np.ndarray:
        """Return for each segment the first sample that no earlier epoch has."""
        return (self.units.bounds[1:] - self.units.shifts)[self.segment_units]

    def silent_channels(self) -> list[str]:
        """Name the channels that are constant in more than half of the segments."""
        total = count_windows(self.segments)
        return [
            name
            for name, spans in self.silences.items()
            if 2 * count_windows(cut(self.segments, spans)) < total
        ]

    def having(self, status: Status) -> list[str]:
        """Name the channels that have this status."""
        return [name for name, own in self.status.items() if own is status]

    def load(self) -> Recording:
        """Read all samples into an array, with zeros between the segments."""
        if self.loaded:
            return self
        check_memory(
            self.memory_to_clean, "cleaning the data", "Pick fewer channels or times"
        )
        loaded = replace(self, read=array_reader(self.samples), loaded=True)
        return loaded._keep(self.segments)

    def without(self, marks: np.ndarray, reason: str) -> Recording:
        """Leave out these stretches. One of length zero splits a segment."""
        if not len(marks):
            return self
        kept = cut(self.segments, marks)
        lost = np.r_[self.cuts.get(reason, NO_SPANS), cut(self.segments, kept)]
        return replace(self._keep(kept), cuts=self.cuts | {reason: in_order(lost)})

    def muted(self, names: list[str], status: Status) -> Recording:
        """Set these channels to zero, which makes their links NaN, and note why."""
        if not names:
            return self
        muted = self.filtered(Mute(np.isin(self.names, names)))
        return replace(muted, status=dict.fromkeys(names, status) | self.status)

    def _keep(self, segments: np.ndarray) -> Recording:
        if self.loaded:
            gaps = np.concatenate([[0], segments.ravel(), self.units.bounds[-1:]])
            gaps = gaps.reshape(-1, 2)
            for start, stop in gaps[gaps[:, 1] > gaps[:, 0]].tolist():
                self.read(start, stop)[:] = 0
        return replace(self, segments=segments)

    def filtered(self, change: Filter) -> Recording:
        """Apply a filter: at once if loaded, and otherwise at each read."""
        if self.loaded:
            changed = replace(self, read=array_reader(self._apply_now(change)))
        else:
            changed = replace(self, read=partial(self._read_through, change))
        first, last = change.trim
        if not first + last:
            return changed
        segments = self.segments + np.array([first, -last])
        return changed._keep(segments[segments[:, 1] > segments[:, 0]])

    def _apply_now(self, change: Filter) -> np.ndarray:
        """Apply a filter to a few segments, or channels of a long one, at a time."""
        out = x = self.samples
        units, tasks = self.segment_units, []
        for which, stack in stacks(x, self.segments, _PIECE):
            n_parts = math.ceil(stack.size / _PIECE) if change.by_channel else 1
            place = Place(which, units[which], 0, stack.shape[-1])
            tasks += [
                (some, place) for some in np.array_split(stack, min(n_parts, len(x)))
            ]
        answers = map_tasks(lambda task: change.apply(*task), tasks, x.size, "Cleaning")
        for (stack, place), changed in zip(tasks, answers, strict=True):
            if changed is stack:
                continue
            changed = changed.reshape(len(changed), -1)
            if changed.shape[1] == x.shape[1]:
                return changed
            if out is x and isinstance(change, Mix):
                out = np.zeros((len(changed), x.shape[1]))
            start = self.segments[place.segments.start, 0]
            out[:, start : start + changed.shape[1]] = changed
        return out

    def _read_through(self, change: Filter, start: int, stop: int) -> np.ndarray:
        """Read a stretch with the margins that a filter needs, and apply it."""
        out = None
        for number, low, high in overlapping(self.segments, start, stop):
            first, last = self.segments[number].tolist()
            begin, end = (
                max(first, low - change.margin),
                min(last, high + change.margin),
            )
            unit = self.units.containing([first])
            place = Place(slice(number, number + 1), unit, begin - first, last - first)
            x = change.apply(self.read(begin, end)[:, None], place)
            x = x[:, 0, low - begin : high - begin]
            if high - low == stop - start:
                return x
            if out is None:
                out = np.zeros((len(x), stop - start))
            out[:, low - start : high - start] = x
        if out is None:  # the stretch lies in a gap, and one sample tells the shape
            first = int(self.segments[0, 0])
            out = np.zeros(
                (len(self._read_through(change, first, first + 1)), stop - start)
            )
        return out

    def mix(
        self, matrices: list[np.ndarray], names: list[str], scale: np.ndarray
    ) -> Recording:
        """Replace the signals by combinations, with one matrix or one for each run.

        The matrices act on the signals in their own units, and the new ones are
        divided by ``scale``. This recording stays as it is.
        """
        change = Mix([m * self.scale / scale[:, None] for m in matrices], self.units)
        small = len(names) * self.units.bounds[-1] <= max(self.size, LARGEST_COPY)
        mixed = replace(self, loaded=self.loaded and bool(small)).filtered(change)
        lacked = [set(self.gaps.get(name, [])) for name in self.names]
        gaps = {
            name: self.gaps.get(name, [*set.intersection(*lacked)]) for name in names
        }
        return replace(mixed, names=names, scale=scale, gaps=gaps)

    def lacking(self, gaps: Iterable[list[Gap]]) -> Recording:
        """Note more frequencies that each signal lacks."""
        known = dict(self.gaps)
        for name, more in zip(self.names, gaps, strict=True):
            known[name] = known.get(name, []) + more
        return replace(self, gaps=known)

    def select(self, which: np.ndarray | list[int]) -> Recording:
        """Keep these units, in this order. A loaded recording is copied."""
        which = np.asarray(which)
        selected = self._rearrange(which, 0, self.units.lengths[which])
        if len(which) == 1:
            alone = replace(selected.units, shifts=np.array([np.inf]))
            return replace(selected, units=alone)
        return selected

    def between(self, start: int | np.ndarray, stop: int | np.ndarray) -> Recording:
        """Keep these samples of each unit. A loaded recording is copied."""
        lengths = np.minimum(self.units.lengths, stop) - start
        return self._rearrange(np.arange(len(lengths)), start, lengths.clip(0))

    def crop(self, start: int | np.ndarray, stop: int | np.ndarray) -> Recording:
        """Load these samples of each unit, and remove each segment's new mean."""
        cropped = self.between(start, stop).load()
        demean(cropped.samples, cropped.segments)
        return cropped

    def decimated(self, factor: int) -> Recording:
        """Lower the rate through an anti-alias filter, which mirrors each segment."""
        if factor == 1:
            return self
        origins, every = self.units.bounds[:-1], np.arange(len(self.units))
        units = self.units.take(every, self.units.lengths // factor)
        onsets = units.onsets + (factor - 1) / 2 / self.sfreq
        units = replace(units, onsets=onsets, shifts=np.round(units.shifts / factor))
        lowered = self._moved(units, origins, self.read, factor)
        segments, owners = lowered.segments, lowered.segment_units
        starts = origins[owners] + factor * (segments[:, 0] - units.bounds[owners])
        read = DecimatingReader(self.read, self.n_channels, factor, segments, starts)
        # The mirror makes a kink, which stands out in smooth data.
        trim = np.minimum(REACH, np.diff(segments) // _SAMPLES_PER_TRIMMED)
        lowered = replace(lowered, segments=segments + trim * [1, -1])
        if not self.loaded and lowered.size > LARGEST_COPY:
            return replace(lowered, read=read)
        return replace(
            lowered, read=array_reader(read(0, units.bounds[-1])), loaded=True
        )

    def _rearrange(
        self, which: np.ndarray, start: int | np.ndarray, lengths: np.ndarray
    ) -> Recording:
        """Lay these units out anew, from their sample ``start`` on."""
        origins = self.units.bounds[which] + start
        units = self.units.take(which, lengths)
        units = replace(units, onsets=units.onsets + start / self.sfreq)
        readers = [partial(self._read_from, at) for at in origins.tolist()]
        rearranged = self._moved(units, origins, join_readers(readers, units.bounds))
        if not self.loaded:
            return rearranged
        parts = [read(0, n) for read, n in zip(readers, lengths.tolist(), strict=True)]
        return replace(rearranged, read=array_reader(np.hstack(parts)), loaded=True)

    def _read_from(self, origin: int, start: int, stop: int) -> np.ndarray:
        return self.read(origin + start, origin + stop)

    def _moved(
        self, units: Units, origins: np.ndarray, read: Reader, factor: int = 1
    ) -> Recording:
        """Return a streamed recording on the time line of other ``units``.

        They begin at ``origins`` on this one, and have one sample for each ``factor``.
        """
        move = partial(move_spans, origins=origins, bounds=units.bounds, factor=factor)
        return replace(
            self,
            read=read,
            sfreq=self.sfreq / factor,
            floor=self.floor / factor,
            segments=move(self.segments),
            units=units,
            loaded=False,
            silences={name: move(spans) for name, spans in self.silences.items()},
            cuts={reason: move(spans) for reason, spans in self.cuts.items()},
        )
