"""The step that removes equipment delays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from ...core.blocks import Reader, chunk_length
from ...core.frames import evenly
from ...io.base import Input
from ...io.recording import Recording
from ...results.records import AlignmentRecord
from ...utils.checks import check_memory, find_names
from ..pipeline import Step
from .alignment import Alignment
from .estimate import CannotTell, estimate, read_rows
from .record import Finding, earlier_alignment, given_record, make_record
from .response import read_corrected
from .search import FEWEST_CHANNELS

# A given delay of more seconds than this was meant in milliseconds or samples.
_LONGEST_DELAY = 1.0
# So many channels of each type show whether the types are apart in time. They are if
# their delays differ by this many times the scatter within a type.
_CHANNELS_PER_SYSTEM, _APART = 24, 5.0
# The search for delays holds this many values of cross-spectra for two channels.
_SPECTRA_PER_PAIR = 64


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
class Delays(Step):
    """Remove the equipment delays that a ``record`` describes.

    They belong to the amplifier, so :meth:`of` measures them on the whole input, and
    neither picks nor times change them.

    Attributes
    ----------
    record : AlignmentRecord
        What to remove, and in its ``alternative`` what else may be there.
    sfreq : float
        The sampling rate in Hz.
    beyond : set of tuple
        The pairs of channels whose links that alternative cannot explain.
    """

    record: AlignmentRecord
    sfreq: float
    beyond: frozenset[tuple[str, str]] = frozenset()

    @classmethod
    def of(cls, data: Input, names: list[str], align: Any) -> Delays:
        """Measure the delays on all good channels of these channels' types."""
        is_given = isinstance(align, Mapping)
        group = data.names if is_given else data.of_same_types(names)
        recording = data.read(names if is_given else group)
        check_memory(
            recording.memory_to_survey + _SPECTRA_PER_PAIR * recording.n_channels**2,
            f"the equipment delays of {recording.n_channels:,} channels",
            "Drop channels from the data, pass align=None",
        )
        types = data.types(group) or [""] * len(group)
        places = find_names(group, data.names, "picks")

        # MNE hands over all of a short recording faster than a few pieces of it.
        is_short = recording.units.bounds[-1] <= chunk_length(recording.n_channels)
        whole = recording.samples if is_short else None

        def read(start: int, stop: int) -> np.ndarray:
            x = (
                recording.read(start, stop)
                if whole is None
                else whole[:, start:stop].copy()
            )
            return x if np.isfinite(x.sum()) else np.nan_to_num(x, posinf=0, neginf=0)

        segments = recording.segments
        if is_given:
            found = cls(given_record(align, group, segments, data.sfreq), data.sfreq)
        else:
            found = _estimate_types(read, segments, data.sfreq, group, types, places)
        if earlier := earlier_alignment(data.info):
            summary = f"{earlier} {found.record.summary}"
            return replace(found, record=replace(found.record, summary=summary))
        return found

    def alternative(self) -> Delays | None:
        """Return the step that also removes the delays that are merely possible."""
        other = self.record.alternative
        return None if other is None else Delays(other, self.sfreq)

    def best(self) -> Delays:
        """Return that step if its delays are evident, for work that cannot use both."""
        other = self.alternative()
        return other if other and other.record.status == "corrected" else self

    def in_doubt(self, names: list[str]) -> np.ndarray:
        """Mark the links among these channels that the alternative could change."""
        other = self.record.alternative or self.record
        extra = [other.delays.get(n, 0) - self.record.delays.get(n, 0) for n in names]
        reshaped = np.isin(names, [*other.sines, *other.patterns])
        changed = np.not_equal.outer(extra, extra) | reshaped | reshaped[:, None]
        return changed & ~np.array(
            [[(a, b) in self.beyond for b in names] for a in names]
        )

    def inputs(self, names: list[str]) -> list[str]:
        """Add the channels that the correction of these reads."""
        return Alignment(self.record, names, self.sfreq).needs(names)

    def apply(self, recording: Recording) -> Recording:
        """Shift the channels."""
        shift = Alignment(self.record, recording.names, self.sfreq, recording.scale)
        return recording.filtered(shift) if shift.changes_data else recording

    def describe(self) -> str | None:
        """Say what is removed."""
        evident = self.record.status in ("corrected", "unresolved")
        return self.record.summary if evident else None

    def facts(self) -> dict[str, Any]:
        """Give the record."""
        return {"alignment": self.record}


def _estimate_types(
    read: Reader,
    segments: np.ndarray,
    sfreq: float,
    names: Sequence[str],
    types: Sequence[str],
    places: Sequence[int],
) -> Delays:
    """Measure each of the channel ``types`` on its own, and then against the others.

    ``read(start, stop)`` returns the channels ``names`` in any units, and ``segments``
    holds their clean stretches. ``places`` are their rising positions in the file.
    """
    findings, reasons, beyond = [], {}, set()
    groups = {
        kind: np.flatnonzero(np.equal(types, kind)) for kind in dict.fromkeys(types)
    }
    for kind, rows in groups.items():
        own = read if len(groups) == 1 else partial(read_rows, read, rows)
        try:
            found = estimate(own, np.array(places)[rows], segments, sfreq)
        except CannotTell as reason:
            reasons[kind] = str(reason)
            continue
        live = [names[row] for row in rows[found.rows].tolist()]
        findings.append(Finding(live, found, [names[i] for i in rows[found.doubtful]]))
        if found.possible and found.beyond is not None:
            beyond |= {
                (live[a], live[b]) for a, b in np.argwhere(found.beyond).tolist()
            }
    offsets = {}
    systems = [rows for rows in groups.values() if len(rows) >= FEWEST_CHANNELS]
    if len(systems) > 1:
        within = Delays(make_record(findings, {}, {}, sfreq), sfreq).best().record
        step = Alignment(within, list(names), sfreq)
        offsets = _between_systems(read, segments, step, systems)
    record = make_record(findings, offsets, reasons, sfreq)
    return Delays(record, sfreq, frozenset(beyond))


def _between_systems(
    read: Reader,
    segments: np.ndarray,
    step: Alignment,
    systems: list[np.ndarray],
) -> dict[str, float]:
    """Return by name the delays in seconds that each of these sets of rows shares."""
    samples = [evenly(rows, _CHANNELS_PER_SYSTEM) for rows in systems]
    rows, sizes = np.concatenate(samples), [len(sample) for sample in samples]
    some: Reader = partial(read_rows, read, rows)
    if step.changes_data:
        some = partial(read_corrected, some, segments, step.taps[rows])
    try:
        found = estimate(some, np.arange(len(rows)), segments, step.sfreq)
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
