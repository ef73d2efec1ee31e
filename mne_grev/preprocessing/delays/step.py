"""The step that removes equipment delays, and the record of what it found."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any

import mne
import numpy as np

from ...core.blocks import Reader
from ...core.frames import evenly
from ...io.base import Input
from ...io.filters import Filter, Place
from ...io.recording import Recording
from ...results.records import AlignmentRecord
from ...utils.checks import check_memory, find_names
from ...utils.messages import listing
from ..pipeline import Step
from .estimate import Equipment, estimate, read_rows
from .response import Response, convolve, read_corrected
from .search import FEWEST_CHANNELS, CannotTell

# A given delay of more seconds than this was meant in milliseconds or samples.
_LONGEST_DELAY = 1.0
# So many channels of each type show whether the types are apart in time. They are if
# their delays differ by this many times the scatter within a type.
_CHANNELS_PER_SYSTEM, _APART = 24, 5.0
# The search for delays holds this many values of cross-spectra for two channels.
_SPECTRA_PER_PAIR = 64
# The start of the line that align_channels() leaves in a description.
_NOTE = "mne-grev aligned the channels. "
_MOST_NAMES = 4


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
    """

    record: AlignmentRecord
    sfreq: float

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

        def read(start: int, stop: int) -> np.ndarray:
            x = recording.read(start, stop)
            return x if np.isfinite(x.sum()) else np.nan_to_num(x, posinf=0, neginf=0)

        found = estimate_alignment(
            read, recording.segments, data.sfreq, group, types, align, places
        )
        record = found.record
        if earlier := _earlier_alignment(data.info):
            record = replace(record, summary=f"{earlier} {record.summary}")
        return cls(record, data.sfreq)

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


@dataclass(frozen=True)
class Alignment(Filter):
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
            found = estimate(own, in_file[rows], segments, sfreq)
        except CannotTell as reason:
            reasons[kind] = str(reason)
            continue
        members = [names[row] for row in rows.tolist()]
        record = with_estimate(record, members, found, sfreq)
    systems = [rows for rows in groups.values() if len(rows) >= FEWEST_CHANNELS]
    if len(systems) > 1:
        step = replace(step, record=record)
        offsets = _between_systems(read, segments, step, systems)
        record = with_offsets(record, offsets)
    return replace(step, record=concluded(record, reasons))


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


def given_record(align: Mapping[str, float], names: Sequence[str]) -> AlignmentRecord:
    """Record the delays that the user gave for some of these channels."""
    unknown = [name for name in align if name not in names]
    if unknown:
        raise ValueError(
            f"align has delays for {listing(unknown)}, but the channels are "
            f"{listing(names)}."
        )
    delays = {name: float(align[name]) for name in names if name in align}
    summary = f"The given equipment delays of {len(delays)} channels were removed."
    return AlignmentRecord(
        status="corrected", summary=summary, delays=delays, measured=delays
    )


def with_estimate(
    record: AlignmentRecord, names: Sequence[str], found: Equipment, sfreq: float
) -> AlignmentRecord:
    """Add what was found in the channels ``names``."""
    live, response = [names[row] for row in found.rows], found.response
    freqs = np.linspace(0, found.top, 32)
    slopes = freqs @ response.phases(freqs) / (freqs @ freqs)
    record = replace(
        record,
        measured=record.measured | _by_name(live, slopes / sfreq),
        fmax=max(record.fmax or 0, found.top * sfreq / (2 * np.pi)),
    )
    if not found.evident:
        return record
    sines = {
        name: np.column_stack([response.lags / sfreq, sizes]).tolist()
        for name, sizes in zip(live, response.terms[1:].T, strict=True)
        if sizes.any()
    }
    return replace(
        record,
        delays=record.delays | _by_name(live, response.terms[0] / sfreq),
        sines=record.sines | sines,
        patterns=_with_columns(record.patterns, live, found.patterns),
        filters=_with_columns(record.filters, live, found.filters),
        doubtful=record.doubtful + [names[row] for row in found.doubtful],
    )


def with_offsets(record: AlignmentRecord, offsets: dict[str, float]) -> AlignmentRecord:
    """Add to the delays of some channels, in seconds."""
    delays, measured = (
        table | {name: table.get(name, 0) + offset for name, offset in offsets.items()}
        for table in (record.delays, record.measured)
    )
    return replace(record, delays=delays, measured=measured)


def _by_name(names: Sequence[str], values: np.ndarray) -> dict:
    return dict(zip(names, values.tolist(), strict=True))


def _with_columns(
    table: dict[str, list[float]], names: Sequence[str], block: np.ndarray
) -> dict[str, list[float]]:
    """Extend a block-diagonal matrix, whose rows are kept by name."""
    if not block.size:
        return table
    width = max(map(len, table.values()), default=0)
    widened = {name: row + [0.0] * block.shape[1] for name, row in table.items()}
    return widened | _by_name(names, np.pad(block, [(0, 0), (width, 0)]))


def concluded(record: AlignmentRecord, reasons: dict[str, str]) -> AlignmentRecord:
    """Add the status and the summary. ``reasons`` has the types not checked."""
    status = "none found" if record.measured else "not checked"
    if record.delays:
        status = "unresolved" if record.doubtful else "corrected"
    return replace(record, status=status, summary=" ".join(_sentences(record, reasons)))


def _sentences(record: AlignmentRecord, reasons: dict[str, str]) -> Iterator[str]:
    if record.delays:
        spread = 1e3 * np.ptp([record.measured[name] for name in record.delays])
        sizes = {name: np.abs(rows)[:, 1].sum() for name, rows in record.sines.items()}
        shaped = listing(sorted(sizes, key=sizes.__getitem__)[::-1], _MOST_NAMES)
        yield (
            f"Equipment delays of up to {spread:.2g} ms between {len(record.delays)} "
            "channels were estimated from the data and removed"
            + (f", as were the differing filters of {shaped}." if sizes else ".")
        )
    elif record.measured:
        yield "No equipment delays between channels were found in the analysed data."
    if record.patterns:
        yield (
            "An earlier re-reference or spatial cleaning had spread the delays into "
            f"{max(map(len, record.patterns.values()))} spatial components, which were "
            "rebuilt from the others."
        )
    if record.doubtful:
        yield (
            f"The delays of {listing(record.doubtful, _MOST_NAMES)} could not be "
            "removed in full, so no link of theirs is confirmed. Run align_channels() "
            "on the whole recording, before any re-reference or cleaning."
        )
    for kind, reason in reasons.items():
        where = f" in the {kind} channels" * (bool(record.measured) or len(reasons) > 1)
        yield f"Equipment delays were not checked{where}: {reason}."


def note_earlier_alignment(info: mne.Info, summary: str) -> None:
    """Leave word of a correction in the description, which is saved with the data."""
    lines = [info["description"], _NOTE + summary]
    info["description"] = "\n".join(filter(None, lines))


def _earlier_alignment(info: Any) -> str:
    lines = (info.get("description") or "").splitlines()
    notes = [line.removeprefix(_NOTE) for line in lines if line.startswith(_NOTE)]
    return "Before the analysis: " + " ".join(notes) if notes else ""
