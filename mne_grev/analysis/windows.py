"""Measure a prepared recording: as a whole, or in sliding windows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.blocks import MOST_BLOCKS
from ..core.reversal import Terms
from ..core.workers import map_jobs
from ..inputs.recording import Recording
from .measuring import Measured, Quantities, measure_recording
from .preparing import Prepared
from .summing import TooLittleDataError


@dataclass(frozen=True)
class Windows:
    """Sliding windows: their first samples within a unit, length and centres in s."""

    starts: np.ndarray
    length: int
    times: np.ndarray

    @classmethod
    def of(cls, prepared: Prepared) -> Windows | None:
        """Resolve ``window`` and ``step``, in samples of the input."""
        seconds, step = prepared.settings.window, prepared.settings.step
        if seconds is None or step is None:
            return None
        units, sfreq = prepared.signals.units, prepared.signals.sfreq
        length, longest = max(1, round(seconds * sfreq)), int(units.lengths.max())
        if length > longest:
            raise ValueError(
                f"window={seconds:g} s is longer than the data, which last "
                f"{longest / sfreq:g} s. It is in seconds."
            )
        if np.ptp(units.onsets) > 0.5 / sfreq:
            raise ValueError(
                "With window=, all epochs must start at the same time. Pass tmin=."
            )
        hop = max(1.0, step * sfreq)
        starts = np.rint(np.arange(0, longest - length + 0.5, hop)).astype(int)
        return cls(
            starts, length, units.onsets[0] + (starts + (length - 1) / 2) / sfreq
        )


def cut_window(signals: Recording, start: int, length: int, decim: int) -> Recording:
    """Return these samples of each unit at the rate of the models."""
    if start >= signals.units.lengths.max():
        raise TooLittleDataError("Too little data: the window lies past their end.")
    return signals.crop(start, start + length).decimated(decim)


def measure(
    prepared: Prepared,
    quantities: Quantities,
    windows: Windows | None,
) -> Measured:
    """Measure the links. Windows add a last axis, with NaN for too little data."""
    if windows is None:
        return measure_recording(prepared.recording, prepared, quantities)
    stacked = _Stack(prepared, quantities, len(windows.starts))

    def in_window(start: int) -> Measured | TooLittleDataError:
        try:
            part = cut_window(prepared.signals, start, windows.length, prepared.decim)
            return measure_recording(part, prepared, quantities)
        except TooLittleDataError as error:
            return error

    refusal = None
    for time, found in enumerate(
        map_jobs(in_window, windows.starts.tolist(), "Windows")
    ):
        if isinstance(found, Measured):
            stacked.put(time, found)
        else:
            refusal = found
    if refusal is not None and not stacked.parts:
        raise refusal
    return stacked.finish()


class _Stack:
    """Collects the measures of windows along a last axis."""

    def __init__(
        self, prepared: Prepared, quantities: Quantities, n_windows: int
    ) -> None:
        shape = *prepared.shape, n_windows
        self.parts: list[Measured] = []
        self._measures = {name: np.full(shape, np.nan) for name in quantities.names}
        self._shares = np.zeros((n_windows, MOST_BLOCKS))
        self._terms = {
            name: Terms(np.zeros((*shape, MOST_BLOCKS), np.float32), np.zeros(shape))
            for name in (("gc", "mtrgc", "trgc") if quantities.keep_terms else ())
        }

    def put(self, time: int, part: Measured) -> None:
        """Copy in the arrays of one window, and keep its notes."""
        for name, values in part.measures.items():
            self._measures[name][..., time] = values
        if part.shares is not None:
            n_blocks = len(part.shares)
            self._shares[time, :n_blocks] = part.shares
            for name, (influence, unsteady) in self._terms.items():
                influence[..., time, :n_blocks] = part.terms[name].influence
                np.asarray(unsteady)[..., time] = part.terms[name].unsteady
        self.parts.append(replace(part, measures={}, terms={}))

    def finish(self) -> Measured:
        """Return all windows, with their joint notes."""
        notes = joint_notes(self.parts, len(self._shares) - len(self.parts))
        shares = self._shares if self._terms else None
        return replace(notes, measures=self._measures, terms=self._terms, shares=shares)


def joint_notes(parts: list[Measured], n_skipped: int) -> Measured:
    """Return the typical amount of data in some fits, and all unusable signals."""
    typical = sorted(parts, key=lambda part: part.n_samples)[len(parts) // 2]
    flat = dict.fromkeys(name for part in parts for name in part.flat)
    copies = dict.fromkeys(tuple(pair) for part in parts for pair in part.copies)
    return Measured(
        {},
        list(flat),
        [list(pair) for pair in copies],
        typical.n_samples,
        typical.n_blocks,
        n_skipped=n_skipped,
    )
