"""The frequencies at which a model is evaluated, and their bands."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..utils.limits import check_memory
from ..utils.validation import check_positive


@dataclass(frozen=True)
class Spectrum:
    """Frequencies in Hz, and the weights that average them into any bands."""

    freqs: np.ndarray
    bands: dict[str, tuple[float, float]] | None = None
    averages: np.ndarray | None = None

    @property
    def size(self) -> int:
        """The length of the result's axis."""
        return len(self.bands or self.freqs)

    @property
    def axis(self) -> dict[str, Any]:
        """The result's ``freqs`` or ``bands``."""
        return {"bands": self.bands} if self.bands else {"freqs": self.freqs}


def _in_range(what: str, values: Any, sfreq: float) -> np.ndarray:
    freqs = np.atleast_1d(values)
    if freqs.dtype.kind not in "iuf" or freqs.ndim != 1 or not len(freqs):
        raise ValueError(f"{what} must be in Hz, got {values!r}.")
    outside = ~((freqs >= 0) & (freqs <= sfreq / 2 * (1 + 1e-9)))
    if outside.any():
        raise ValueError(
            f"{what} must lie between 0 and the Nyquist frequency, {sfreq / 2:g} Hz, "
            f"but {freqs[outside][0]:g} Hz was asked for."
        )
    return freqs.astype(float)


def _bands(bands: Any, sfreq: float) -> dict[str, tuple[float, float]]:
    if not isinstance(bands, Mapping) or not bands:
        raise ValueError("bands must be a dict such as {'alpha': (8, 13)}.")
    checked = {}
    for name, band in bands.items():
        edges = _in_range(f"Band {name!r}", band, sfreq).tolist()
        if len(edges) != 2 or edges[0] >= edges[1]:
            raise ValueError(f"Band {name!r} must be (low, high) in Hz, got {band!r}.")
        checked[str(name)] = (edges[0], edges[1])
    return checked


def _grid(sfreq: float, fmin: Any, fmax: Any, step: Any) -> np.ndarray:
    """Step up from ``fmin``; by default, over multiples of 0.5 Hz."""
    low = _in_range("fmin", 0 if fmin is None else fmin, sfreq)[0]
    high = _in_range("fmax", sfreq / 2 if fmax is None else fmax, sfreq)[0]
    if low > high:
        raise ValueError(f"fmin={low:g} Hz lies above fmax={high:g} Hz.")
    if step is None:
        step = min(0.5, sfreq / 100)
        rounded = np.ceil(low / step - 1e-9) * step
        low = rounded if rounded <= high else low
    count = int((high - low) / check_positive("freq_step", step) + 1e-9) + 1
    check_memory(16 * count, f"{count:,} frequencies", "Take a larger freq_step")
    return low + step * np.arange(count)


def make_spectrum(
    sfreq: float,
    freqs: Any = None,
    bands: Any = None,
    fmin: Any = None,
    fmax: Any = None,
    freq_step: Any = None,
) -> Spectrum:
    """Check the frequency keywords, and return what they ask for."""
    if freqs is not None and (fmin, fmax, freq_step) != (None, None, None):
        raise ValueError("Pass either freqs, or fmin, fmax and freq_step.")
    grid = (
        _grid(sfreq, fmin, fmax, freq_step)
        if freqs is None
        else _in_range("freqs", freqs, sfreq)
    )
    if bands is None:
        return Spectrum(grid)
    bands = _bands(bands, sfreq)
    low, high = np.array(list(bands.values())).T
    if freqs is None:  # fmin and fmax must not change a band's value
        grid = _grid(sfreq, None, None, freq_step)
        empty = grid.searchsorted(low - 1e-9) == grid.searchsorted(high + 1e-9)
        grid = np.r_[grid, (low + high)[empty] / 2]
    inside = (grid[:, None] >= low - 1e-9) & (grid[:, None] <= high + 1e-9)
    for name, count in zip(bands, inside.sum(axis=0), strict=True):
        if not count:
            raise ValueError(f"None of freqs lies in band {name!r}. Leave out freqs.")
    used = inside.any(axis=1)
    return Spectrum(grid[used], bands, inside[used] / inside.sum(axis=0))
