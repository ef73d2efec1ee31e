"""Whether each signal's level and amplitude stay the same."""

from __future__ import annotations

import math
import warnings
from types import ModuleType

import numpy as np
from scipy import special

from ..core.blocks import chunk_length, chunks
from ..core.frames import evenly
from ..io.recording import Recording
from ..utils.messages import progress

LEVEL_COLUMNS = ("adf_statistic", "adf_p", "kpss_statistic", "kpss_p", "slow_share")
N_PARTS, _CELLS_PER_PART = 8, 4
_N_CELLS = N_PARTS * _CELLS_PER_PART
# In samples: the shortest segment that is tested, the length that longer ones are
# thinned to, and how many are sought over all segments.
_SHORTEST, _LONGEST, _ENOUGH = 32, 8192, 2400
_FEWEST_SEGMENTS, _MOST_SEGMENTS = 4, 24
# Eight normal values span 6 standard errors once in 2,000 times; ours are estimated.
_CHANCE_RANGE = 8


def _thinned(recording: Recording, start: int, stop: int) -> np.ndarray:
    """Read every k-th sample of a segment, which keeps its trends and unit roots."""
    step = math.ceil((stop - start) / _LONGEST)
    length = max(1, chunk_length(recording.n_channels) // step) * step
    pieces = (
        recording.read(first, min(first + length, stop))[:, ::step].copy()
        for first in range(start, stop, length)
    )
    return np.concatenate(list(pieces), axis=1)


def _test_level(x: np.ndarray, stattools: ModuleType) -> list[float]:
    """Return the ``LEVEL_COLUMNS`` of one series."""
    x = (x - x.mean()) / x.std()
    lags = int(4 * (len(x) / 100) ** 0.25)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # KPSS warns of every p-value off its table
        unit_root = stattools.adfuller(x, maxlag=lags, autolag=None, result_object=True)
        level = stattools.kpss(x, result_object=True)
    slow = np.var([part.mean() for part in np.array_split(x, N_PARTS)])
    return [unit_root.statistic, unit_root.pvalue, level.statistic, level.pvalue, slow]


def level_tests(recording: Recording) -> dict[str, np.ndarray]:
    """Run ADF and KPSS on each signal, within a few of the longest segments.

    Over several segments, ADF's p-values are combined by Fisher's method, since one
    short epoch has little power. The other columns are medians.
    """
    from statsmodels.tsa import stattools

    lengths = np.diff(recording.segments)[:, 0]
    count = int(np.clip(_ENOUGH // lengths.max(), _FEWEST_SEGMENTS, _MOST_SEGMENTS))
    long = recording.segments[lengths >= max(lengths.max() / 2, _SHORTEST)]
    series = [_thinned(recording, *ends) for ends in evenly(long, count)]
    n = recording.n_channels
    table = np.full((n, len(LEVEL_COLUMNS)), np.nan)
    for row in progress(range(n), n, "ADF and KPSS"):
        found = [_test_level(x[row], stattools) for x in series if np.ptp(x[row])]
        if found:
            table[row] = np.median(found, axis=0)
            evidence = -2 * sum(np.log(max(each[1], 1e-300)) for each in found)
            table[row, 1] = special.chdtrc(2 * len(found), evidence)
    return dict(zip(LEVEL_COLUMNS, table.T, strict=True))


def _cell_power(recording: Recording) -> np.ndarray:
    """Return the mean square along all data and along the units, (2, n, n_cells)."""
    spans, bounds = recording.spans(0), recording.units.bounds
    total, done = np.diff(spans).sum(), 0
    sums = np.zeros((2, recording.n_channels + 1, _N_CELLS))
    for chunk in chunks([spans], chunk_length(recording.n_channels)):
        used = np.flatnonzero(chunk.used())
        squares = np.square(recording.read(chunk.start, chunk.stop)[:, used])
        squares = np.vstack([squares, np.ones(len(used))])
        times = chunk.start + used
        unit = bounds.searchsorted(times, side="right") - 1
        along = (done + np.arange(len(used))) / total
        within = (times - bounds[unit]) / np.diff(bounds)[unit]
        for place, out in zip((along, within), sums, strict=True):
            cells = (place * _N_CELLS).astype(int)
            starts = np.flatnonzero(np.diff(cells, prepend=-1))
            np.add.at(out.T, cells[starts], np.add.reduceat(squares, starts, axis=1).T)
        done += len(used)
    return sums[:, :-1] / np.where(sums[:, -1:] > 0, sums[:, -1:], np.nan)


def _amplitude(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each part's relative RMS, and whether its range is beyond chance."""
    power = power[:, ~np.isnan(power[0])] + 1e-18  # a part may be silent
    groups = np.array_split(power, min(N_PARTS, power.shape[1]), axis=1)
    rms = np.sqrt([group.mean(axis=1) for group in groups]).T
    # Neighbouring cells differ by chance alone, but for the few that hold a step.
    steps = np.median(np.abs(np.diff(np.log(power) / 2)), axis=1)
    error = steps / (special.ndtri(0.75) * np.sqrt(2 * power.shape[1] / len(groups)))
    clear = np.ptp(np.log(rms), axis=1) > _CHANCE_RANGE * error
    return rms / np.median(rms, axis=1, keepdims=True), clear


def amplitude_profiles(
    recording: Recording, epoched: bool
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Follow the amplitude through the "recording" and, for epochs, the "epoch"."""
    along, within = _cell_power(recording)
    profiles = {"recording": _amplitude(along)}
    return profiles | ({"epoch": _amplitude(within)} if epoched else {})
