"""The step that removes equipment delays, and its estimate for named channels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np

from ..core.blocks import Reader
from ..core.workers import Workers
from ..equipment.estimate import CannotTell, Estimate, estimate, read_rows
from ..equipment.filters import Response, convolve
from ..schema.alignment import AlignmentRecord
from ..utils.messages import listing
from .steps import Place, Step

# A given delay of more seconds than this was meant in milliseconds or samples.
_LONGEST_DELAY = 1.0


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

    def withheld(self, names: Sequence[str]) -> np.ndarray:
        """Mark the links, [source, target], that a remaining delay could explain."""
        doubtful = np.isin(names, self.record.doubtful)
        return (doubtful[:, None] | doubtful) & ~np.eye(len(names), dtype=bool)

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
        return self._taps.shape[1] // 2 if self.changes_data else 0

    @property
    def trim(self) -> tuple[int, int]:
        """The samples that a channel has no value for, and one that rings."""
        if not self.changes_data:
            return 0, 0
        # All channels count, so that picks do not change which samples are used.
        every = replace(self, names=list(self.record.delays))
        return (every.response.longest_delay() + 1,) * 2

    @cached_property
    def _taps(self) -> np.ndarray:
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
            x = convolve(x, self._taps)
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
    holds their clean stretches. Each of the channel ``types`` is measured on its own.
    ``places`` are the channels' rising positions in the file, if any were left out.
    """
    if isinstance(align, Mapping):
        given = Alignment(_given(align, names), list(names), sfreq)
        if sum(given.trim) >= np.diff(segments).max(initial=0) > 0:
            raise ValueError(
                "The delays in align are too long for these data: nothing would be "
                "left. They must be in seconds."
            )
        return given
    found, reasons = [], {}
    in_file = np.arange(len(names)) if places is None else np.array(places)
    for kind in dict.fromkeys(types):
        rows = np.flatnonzero(np.array(types) == kind)
        own = read if len(rows) == len(names) else partial(read_rows, read, rows)
        try:
            result = estimate(own, in_file[rows], segments, sfreq, workers)
            found.append(([names[row] for row in rows[result.rows]], result))
        except CannotTell as reason:
            reasons[kind] = str(reason)
    record = _record(found, sfreq)
    summary = " ".join(_sentences(record, reasons))
    return Alignment(replace(record, summary=summary), list(names), sfreq)


def _given(align: Mapping[str, float], names: Sequence[str]) -> AlignmentRecord:
    unknown = [name for name in align if name not in names]
    if unknown:
        raise ValueError(
            f"align has delays for {listing(unknown)}, but the channels are "
            f"{listing(names)}."
        )
    delays = {name: float(delay) for name, delay in align.items()}
    summary = f"The given equipment delays of {len(delays)} channels were removed."
    return AlignmentRecord(
        status="corrected", summary=summary, delays=delays, measured=delays
    )


def _record(found: list[tuple[list[str], Estimate]], sfreq: float) -> AlignmentRecord:
    """Gather the estimates of all types, each with the names of its channels."""
    if not found:
        return AlignmentRecord()
    fmax = max(result.top for _, result in found) * sfreq / (2 * np.pi)
    record = AlignmentRecord(status="none found", fmax=fmax)
    n_rebuilt = np.cumsum([0] + [result.patterns.shape[1] for _, result in found])
    for number, (names, result) in enumerate(found):
        response, freqs = result.response, np.linspace(0, result.top, 32)
        slopes = freqs @ response.phases(freqs) / (freqs @ freqs)
        record.measured.update(zip(names, (slopes / sfreq).tolist(), strict=True))
        if not result.evident:
            continue
        for name, (delay, *sines) in zip(names, response.terms.T.tolist(), strict=True):
            record.delays[name] = delay / sfreq
            if any(sines):
                record.sines[name] = np.c_[response.lags / sfreq, sines].tolist()
        record.doubtful.extend(
            np.array(names)[np.isin(result.rows, result.doubtful)].tolist()
        )
        if result.patterns.size:
            others = (0, 0), (n_rebuilt[number], n_rebuilt[-1] - n_rebuilt[number + 1])
            patterns = np.pad(result.patterns, others).tolist()
            filters = np.pad(result.filters, others).tolist()
            record.patterns.update(zip(names, patterns, strict=True))
            record.filters.update(zip(names, filters, strict=True))
    if record.delays:
        return replace(record, status="unresolved" if record.doubtful else "corrected")
    return record


def _sentences(record: AlignmentRecord, reasons: dict[str, str]) -> list[str]:
    """Say what was found and done. ``reasons`` has the types that were not checked."""
    sentences = []
    if record.delays:
        spread = 1e3 * np.ptp([record.measured[name] for name in record.delays])
        text = (
            f"Equipment delays of up to {spread:.2g} ms between {len(record.delays)} "
            "channels were estimated from the data and removed"
        )
        if record.sines:
            text += f", as was the different phase response of {listing(record.sines)}"
        sentences.append(text + ".")
    elif record.measured:
        sentences.append("The data showed no equipment delays between channels.")
    if record.patterns:
        count = len(next(iter(record.patterns.values())))
        sentences.append(
            f"An earlier re-reference or spatial cleaning had spread the delays into "
            f"{count} spatial components, which were rebuilt from the others."
        )
    if record.doubtful:
        sentences.append(
            f"The delays of {listing(record.doubtful)} could not be removed in full, "
            "so no link of theirs is confirmed. Run align_channels() on the data as "
            "recorded, before any re-reference or cleaning."
        )
    for kind, reason in reasons.items():
        where = (
            f" in the {kind} channels" if record.measured or len(reasons) > 1 else ""
        )
        sentences.append(f"Equipment delays were not checked{where}: {reason}.")
    return sentences
