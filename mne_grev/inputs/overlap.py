"""Find epochs that share samples, so that no sample counts twice.

Events can be made up, as in an EpochsArray, or moved, as by ``concatenate_epochs``. So
the samples have the last word. They are compared as second differences, which baseline
correction and detrending leave alone.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.frames import evenly
from .recording import Recording

# A few channels, and a few pairs of epochs, tell as much as all.
_CHANNELS, _PAIRS = 8, 32
# Repeated samples agree to this share of their typical size, even as 32-bit floats.
_TOLERANCE = 1e-3
# So many in a row do not agree by chance.
_SHORTEST = 4
# Epochs that were resampled or filtered one by one repeat samples less exactly. They
# overlap if the parts that their events say so correlate by this much beyond chance.
_LEAST_CORRELATION = 0.25


def find_shifts(recording: Recording) -> np.ndarray:
    """Return how many samples each epoch lies after one that it overlaps, or inf."""
    units = recording.units
    rows = evenly(np.arange(recording.n_channels), _CHANNELS)
    x = recording.samples[rows]
    shifts = np.full(len(units), np.inf)
    for length in np.unique(units.lengths[units.lengths > _SHORTEST + 2]).tolist():
        epochs = np.flatnonzero(units.lengths == length)
        if len(epochs) < 2:
            continue
        bends = np.diff(
            sliding_window_view(x, length, axis=1)[:, units.bounds[epochs]], 2
        )
        weights = np.sqrt(np.arange(len(rows)) + 2)  # their ratios are irrational
        shifts[epochs] = _by_samples(np.tensordot(weights, bends, 1))
        if units.origins is not None:
            stated = _by_events(bends, units.origins[epochs], units.runs[epochs])
            shifts[epochs] = np.minimum(shifts[epochs], stated)
    return shifts


def _by_events(bends: np.ndarray, starts: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Return the shifts that the events state, if the samples bear them out.

    Several Epochs may come from one recording, or each from its own.
    """
    length, shifts = bends.shape[-1] + 2, np.full(len(starts), np.inf)
    apart = starts + runs * (np.ptp(starts) + 2 * length)
    for clock in (starts, apart) if runs.any() else (starts,):
        ranked = np.argsort(clock, kind="stable")
        gaps = np.rint(np.diff(clock[ranked])).astype(int)
        near = np.flatnonzero(gaps < length - 1)
        early, late = ranked[near], ranked[near + 1]
        across = runs[early] != runs[late]
        judged = across if across.any() else ~across
        if len(near) and _repeats(
            bends, early[judged], late[judged], gaps[near][judged]
        ):
            shifts[late] = gaps[near]
            break
    return shifts


def _repeats(
    bends: np.ndarray, early: np.ndarray, late: np.ndarray, gaps: np.ndarray
) -> bool:
    """Tell whether the ``late`` epochs begin as the ``early`` ones end."""
    evoked = bends.mean(axis=1) * (bends.shape[1] > 2)
    ends, beginnings = [], []
    for pair in np.argsort(gaps, kind="stable")[:_PAIRS].tolist():
        gap = gaps[pair]
        ends.append((bends[:, early[pair]] - evoked)[:, gap:])
        beginnings.append((bends[:, late[pair]] - evoked)[:, : bends.shape[-1] - gap])
    end, beginning = np.hstack(ends), np.hstack(beginnings)
    norm = np.linalg.norm(end, axis=1) * np.linalg.norm(beginning, axis=1)
    if not norm.any():
        return False
    correlation = np.vecdot(end, beginning)[norm > 0] / norm[norm > 0]
    return bool(correlation.mean() > _LEAST_CORRELATION + 2 / end.size**0.5)


def _by_samples(bends: np.ndarray) -> np.ndarray:
    """Look for each epoch's first samples in all others; ``bends`` is one signal."""
    n_epochs, length = bends.shape
    tolerance = _TOLERANCE * np.abs(bends).mean()
    starts = bends[:, : length - _SHORTEST + 1].ravel()
    ranked = np.argsort(starts)
    limits = starts[ranked].searchsorted(bends[:, :1] + [-tolerance, tolerance])
    shifts = np.full(n_epochs, np.inf)
    varying = np.abs(bends[:, :_SHORTEST]).max(axis=1) > tolerance
    for epoch in np.flatnonzero(varying & (limits[:, 1] - limits[:, 0] > 1)).tolist():
        low, high = limits[epoch]
        other, shift = np.divmod(ranked[low:high], length - _SHORTEST + 1)
        possible = (other < epoch) | ((other > epoch) & (shift > 0))
        possible &= np.abs(bends[other, shift + 1] - bends[epoch, 1]) <= tolerance
        for one, lag in zip(other[possible], shift[possible], strict=True):
            mismatch = bends[one, lag:] - bends[epoch, : length - lag]
            if lag < shifts[epoch] and np.abs(mismatch).max() <= tolerance:
                shifts[epoch] = lag
    return shifts
