"""The filter that carries out a correction of equipment delays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...io.filters import Filter, Place
from ...results.records import AlignmentRecord
from ...utils.messages import listing
from .response import Response, convolve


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
