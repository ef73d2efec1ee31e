"""The frequencies at which a model is evaluated, and their bands."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.estimators import Spectral
from ..results.axes import MOSTLY, SLACK, Bands, band_weights, check_bands
from ..results.scales import band_tops
from ..utils.checks import check_memory, check_positive

# The default spacing in Hz, and the fewest steps that it leaves up to Nyquist.
_STEP, _FEWEST_STEPS = 0.5, 50


@dataclass(frozen=True)
class FrequencyAxis:
    """The frequencies or bands of a result.

    Attributes
    ----------
    freqs : ndarray
        The frequencies at which models are evaluated, in Hz.
    bands : dict | None
        The bands that they are averaged into.
    midpoints : tuple of str
        The bands too narrow for the grid. Their midpoints are the last frequencies.
    named : bool
        Whether the caller named the lowest frequencies, or they are just the default.
    """

    freqs: np.ndarray
    bands: Bands | None = None
    midpoints: tuple[str, ...] = ()
    named: bool = True

    def __len__(self) -> int:
        return len(self.bands or self.freqs)

    @property
    def fields(self) -> dict[str, Any]:
        """The result's ``freqs`` or ``bands``."""
        return {"bands": self.bands} if self.bands else {"freqs": self.freqs}

    @property
    def tops(self) -> np.ndarray:
        """The highest frequency of each entry."""
        return np.asarray(band_tops(self.freqs, self.bands))

    @property
    def slowest(self) -> float:
        """The lowest frequency that was asked for by name, or inf."""
        lows = self.freqs
        if self.bands:  # a band from 0 Hz has its weight in its upper octaves
            lows = np.array([low or high / 8 for low, high in self.bands.values()])
        return float(lows.min(initial=np.inf, where=(lows > 0) & self.named))

    def estimator(
        self,
        sfreq: float,
        wanted: np.ndarray | bool = True,
        bandwidth: float | None = None,
    ) -> tuple[Spectral, np.ndarray]:
        """Return the estimator for models at this rate, and the entries that it fills.

        Those are the ``wanted`` ones below Nyquist and any ``bandwidth``. Above that,
        a band's GC counts as 0.
        """
        limit = min(sfreq / 2, bandwidth or np.inf)
        held = self.freqs <= limit + SLACK
        if self.bands is None:
            filled = np.flatnonzero(held & wanted)
            estimator = Spectral(2 * np.pi / sfreq * self.freqs[filled])
        else:
            weights = self._weights * held[:, None] * wanted
            used, filled = weights.any(axis=1), np.flatnonzero(weights.any(axis=0))
            omega = 2 * np.pi / sfreq * self.freqs[used]
            estimator = Spectral(omega, weights[used][:, filled])
        if not len(filled):
            raise ValueError(
                f"The data hold nothing above {limit:.4g} Hz, where all the "
                "frequencies asked for lie. Ask for lower ones, or pass an integer "
                "order, without decim, to model the whole band."
            )
        return estimator, filled

    def lost_to(self, gaps: list[tuple[float, float]]) -> np.ndarray:
        """Mark the frequencies within these gaps, or the bands that mostly are."""
        low, high = np.array(gaps).T[..., None]
        lost = ((self.freqs > low + SLACK) & (self.freqs < high)).any(axis=0)
        return lost if self.bands is None else lost @ self._weights > MOSTLY

    @cached_property
    def _weights(self) -> np.ndarray:
        """Weight the frequencies. A narrow band's midpoint serves that band alone."""
        assert self.bands is not None
        n_grid = len(self.freqs) - len(self.midpoints)
        weights = np.zeros((len(self.freqs), len(self.bands)))
        for column, (name, band) in enumerate(self.bands.items()):
            if name in self.midpoints:
                weights[n_grid + self.midpoints.index(name), column] = 1
            else:
                own = band_weights(self.freqs[:n_grid], {name: band})
                weights[:n_grid, column] = own[:, 0]
        return weights


def _in_range(what: str, values: Any, sfreq: float) -> np.ndarray:
    freqs = np.atleast_1d(values)
    if freqs.dtype.kind not in "iuf" or freqs.ndim != 1 or not len(freqs):
        raise ValueError(f"{what} must be in Hz, got {values!r}.")
    outside = ~((freqs >= 0) & (freqs <= sfreq / 2 * (1 + SLACK)))
    if outside.any():
        raise ValueError(
            f"{what} must lie between 0 and the Nyquist frequency, {sfreq / 2:g} Hz, "
            f"but {freqs[outside][0]:g} Hz was asked for."
        )
    return freqs.astype(float)


def _grid(sfreq: float, fmin: Any, fmax: Any, step: Any) -> np.ndarray:
    """Step up from ``fmin``; by default, over multiples of 0.5 Hz."""
    low = 0.0 if fmin is None else _in_range("fmin", fmin, sfreq)[0]
    high = sfreq / 2 if fmax is None else _in_range("fmax", fmax, sfreq)[0]
    if low > high:
        raise ValueError(f"fmin={low:g} Hz lies above fmax={high:g} Hz.")
    if step is None:
        step = min(_STEP, sfreq / 2 / _FEWEST_STEPS)
        rounded = np.ceil(low / step - SLACK) * step
        low = rounded if rounded <= high else low
    count = int((high - low) / check_positive("freq_step", step) + SLACK) + 1
    check_memory(16 * count, f"{count:,} frequencies", "Take a larger freq_step")
    return low + step * np.arange(count)


def make_axis(
    sfreq: float,
    freqs: Any = None,
    bands: Any = None,
    fmin: Any = None,
    fmax: Any = None,
    freq_step: Any = None,
) -> FrequencyAxis:
    """Check the frequency keywords, and return what they ask for."""
    if freqs is not None and (fmin, fmax, freq_step) != (None, None, None):
        raise ValueError("Pass either freqs, or fmin, fmax and freq_step.")
    grid = (
        _grid(sfreq, fmin, fmax, freq_step)
        if freqs is None
        else _in_range("freqs", freqs, sfreq)
    )
    if bands is None:
        return FrequencyAxis(grid, named=freqs is not None or bool(fmin))
    bands = check_bands(bands, sfreq)
    if freqs is None:  # fmin and fmax must not change a band's value
        grid = _grid(sfreq, None, None, freq_step)
    empty = [
        name
        for name, (low, high) in bands.items()
        if not ((grid >= low - SLACK) & (grid <= high + SLACK)).any()
    ]
    if empty and freqs is not None:
        raise ValueError(f"None of freqs lies in band {empty[0]!r}. Leave out freqs.")
    return FrequencyAxis(
        np.r_[grid, [np.mean(bands[name]) for name in empty]], bands, tuple(empty)
    )
