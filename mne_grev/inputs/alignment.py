"""The step that removes equipment delays, and its estimate for named channels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np

from ..core.blocks import Reader
from ..core.frames import evenly
from ..core.workers import Workers
from ..equipment.estimate import estimate, read_rows
from ..equipment.filters import Response, convolve, read_corrected
from ..equipment.search import FEWEST_CHANNELS, CannotTell
from ..results.records import AlignmentRecord
from ..utils.messages import listing
from .alignment_record import concluded, given_record, with_estimate, with_offsets
from .steps import Place, Step

# A given delay of more seconds than this was meant in milliseconds or samples.
_LONGEST_DELAY = 1.0
# So many channels of each type show whether the types are apart in time. They are if
# their delays differ by this many times the scatter within a type.
_CHANNELS_A_SYSTEM, _APART = 24, 5.0


def check_align(align: Any) -> None:
    """Refuse anything but "auto", None, or delays in seconds by channel name."""
    if align is None or (isinstance(align, str) and align == "auto"):
        return
    if not isinstance(align, Mapping):
        raise ValueError(
            "align must be 'auto', None, or a dict of each channel's delay in seconds, "
            f"got {align!r}."
        )
    for name, delay in align.items():
        is_number = isinstance(delay, Real) and not isinstance(delay, bool)
        if not (isinstance(name, str) and is_number and abs(delay) <= _LONGEST_DELAY):
            raise ValueError(
                f"align maps {name!r} to {delay!r}. It must map channel names to "
                f"delays in seconds, of at most {_LONGEST_DELAY:g} either way."
            )


@dataclass(frozen=True)
class Alignment(Step):
    """The correction that a record describes, for data whose rows are ``names``.

    Attributes
    ----------
    record : AlignmentRecord
        What to remove.
    names : list of str
        The channels.
    sfreq : float
        Their sampling rate in Hz.
    scale : ndarray, shape (n_channels,) | None
        What each channel has been divided by, if anything.
    """

    record: AlignmentRecord
    names: list[str]
    sfreq: float
    scale: np.ndarray | None = None

    def on(self, names: Sequence[str], scale: np.ndarray | None = None) -> Alignment:
        """Return the step for these channels, which must include all that they need."""
        missing = [name for name in self.needs(names) if name not in names]
        if missing:
            raise ValueError(
                f"The correction of equipment delays also needs {listing(missing)}."
            )
        return replace(self, names=list(names), scale=scale)

    def needs(self, names: Sequence[str]) -> list[str]:
        """Return these channels, and then any others that their correction reads."""
        used = _rows(self.record.patterns, names).any(axis=0)
        others = self.record.filters.items()
        read = [name for name, row in others if np.array(row)[used].any()]
        return list(dict.fromkeys([*names, *read]))

    @cached_property
    def response(self) -> Response:
        """The phase lags of the channels."""
        sines = [
            {lag: size for lag, size in self.record.sines.get(name, [])}
            for name in self.names
        ]
        lags = sorted({lag for terms in sines for lag in terms})
        delays = [self.sfreq * self.record.delays.get(name, 0) for name in self.names]
        amplitudes = [[terms.get(lag, 0) for terms in sines] for lag in lags]
        return Response(np.array([delays, *amplitudes]), self.sfreq * np.array(lags))

    @property
    def changes_data(self) -> bool:
        """Whether there is anything to remove from these channels."""
        return bool(self.response.terms.any() or self._rebuilding[0].any())

    @property
    def margin(self) -> int:
        """The reach of the filters."""
        return self.taps.shape[1] // 2 if self.changes_data else 0

    @property
    def trim(self) -> tuple[int, int]:
        """The samples that a channel has no value for, and one that rings."""
        if not self.changes_data:
            return 0, 0
        # All channels count, so that picks do not change which samples are used.
        every = replace(self, names=list(self.record.delays))
        return (every.response.longest_delay() + 1,) * 2

    @cached_property
    def taps(self) -> np.ndarray:
        """The channels' filters, (n_channels, n_taps), which no pick changes."""
        every = list(dict.fromkeys([*self.names, *self.record.delays]))
        # A gain would move the signals that are to be rebuilt off their patterns.
        restored = ~np.isin(every, list(self.record.patterns))
        taps = replace(self, names=every).response.inverse_taps(restored)
        return taps[: len(self.names)]

    @cached_property
    def _rebuilding(self) -> tuple[np.ndarray, np.ndarray]:
        scale = 1.0 if self.scale is None else self.scale[:, None]
        patterns = _rows(self.record.patterns, self.names)
        return patterns / scale, _rows(self.record.filters, self.names) * scale

    def apply(self, x: np.ndarray, place: Place | None = None) -> np.ndarray:
        """Undo the lags of x, (n_channels, n_segments, n_times), and rebuild."""
        lagged = self.response.terms.any(axis=0)
        if lagged.any():
            unchanged = x[~lagged]
            x = convolve(x, self.taps)
            x[~lagged] = unchanged
        patterns, filters = self._rebuilding
        if patterns.any():
            x = x - np.tensordot(patterns, np.tensordot(filters.T, x, 1), 1)
        return x


def _rows(table: dict[str, list[float]], names: Sequence[str]) -> np.ndarray:
    """Stack the rows of these names, with zeros for those that have none."""
    absent = [0.0] * max(map(len, table.values()), default=0)
    rows = [table.get(name, absent) for name in names]
    return np.reshape(rows, (len(names), len(absent)))


def estimate_alignment(
    read: Reader,
    segments: np.ndarray,
    sfreq: float,
    names: Sequence[str],
    types: Sequence[str],
    align: str | Mapping[str, float],
    workers: Workers,
    places: Sequence[int] | None = None,
) -> Alignment:
    """Return the correction that the data demand, or the one that ``align`` gives.

    ``read(start, stop)`` returns the channels ``names`` in any units, and ``segments``
    holds their clean stretches. Each of the channel ``types`` is measured on its own,
    and then against the others. ``places`` are the channels' rising positions in the
    file, if any were left out.
    """
    step = Alignment(AlignmentRecord(), list(names), sfreq)
    if isinstance(align, Mapping):
        step = replace(step, record=given_record(align, names))
        if sum(step.trim) >= np.diff(segments).max(initial=0) > 0:
            raise ValueError(
                "The delays in align are too long for these data: nothing would be "
                "left. They must be in seconds."
            )
        return step
    record, reasons = step.record, {}
    in_file = np.arange(len(names)) if places is None else np.array(places)
    groups = {
        kind: np.flatnonzero(np.equal(types, kind)) for kind in dict.fromkeys(types)
    }
    for kind, rows in groups.items():
        own = read if len(groups) == 1 else partial(read_rows, read, rows)
        try:
            found = estimate(own, in_file[rows], segments, sfreq, workers)
        except CannotTell as reason:
            reasons[kind] = str(reason)
            continue
        members = [names[row] for row in rows.tolist()]
        record = with_estimate(record, members, found, sfreq)
    systems = [rows for rows in groups.values() if len(rows) >= FEWEST_CHANNELS]
    if len(systems) > 1:
        step = replace(step, record=record)
        offsets = _between_systems(read, segments, step, systems, workers)
        record = with_offsets(record, offsets)
    return replace(step, record=concluded(record, reasons))


def _between_systems(
    read: Reader,
    segments: np.ndarray,
    step: Alignment,
    systems: list[np.ndarray],
    workers: Workers,
) -> dict[str, float]:
    """Return by name the delays in seconds that each of these sets of rows shares."""
    samples = [evenly(rows, _CHANNELS_A_SYSTEM) for rows in systems]
    rows, sizes = np.concatenate(samples), [len(sample) for sample in samples]
    some: Reader = partial(read_rows, read, rows)
    if step.changes_data:
        some = partial(read_corrected, some, segments, step.taps[rows])
    try:
        found = estimate(some, np.arange(len(rows)), segments, step.sfreq, workers)
    except CannotTell:
        return {}
    system_of = np.repeat(np.arange(len(systems)), sizes)[found.rows]
    if not found.evident or len(set(system_of)) < len(systems):
        return {}
    delays = found.response.terms[0] / step.sfreq
    shared = np.array([np.median(delays[system_of == k]) for k in range(len(systems))])
    if np.ptp(shared) <= _APART * np.std(delays - shared[system_of]):
        return {}
    return {
        step.names[row]: float(offset)
        for members, offset in zip(systems, shared - shared[0], strict=True)
        for row in members.tolist()
    }
