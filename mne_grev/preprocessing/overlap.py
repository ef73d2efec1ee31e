"""Samples that epochs share, or that two analyses share.

Events can be made up, as in an EpochsArray, or moved, as by ``concatenate_epochs``. So
the samples themselves decide. They are compared as differences, which baseline
correction and detrending leave alone.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.frames import evenly
from ..io.recording import Recording
from .pipeline import Step
from .spectrum import Spectrum

# A few channels, and a few pairs of epochs, tell as much as all.
_CHANNELS, _PAIRS = 8, 32
# Repeated samples agree to this share of their typical size, even as 32-bit floats.
_TOLERANCE = 1e-3
# So many in a row do not agree by chance.
_SHORTEST = 4
# Epochs that were resampled or filtered one by one repeat samples less exactly. They
# overlap if the parts that their events say so correlate by this much beyond chance.
_LEAST_CORRELATION = 0.25
# A digest is of this many samples of one channel, whose differences are rounded
# to this share of their range. So units and baseline correction do not change it.
_LENGTH, _LEVELS = 17, 10**4
# A run has digests at the multiples of a power of two, and at least this many. Two
# spans of it then share one if they overlap by a fair part of the longer.
_FEWEST_ANCHORS = 8
# About this many digests are kept. They are the smallest of each place, so the order
# of the channels does not matter, and other picks most likely share one.
_MOST_DIGESTS = 256
_WEIGHTS = np.uint64(0x9E3779B97F4A7C15) ** np.arange(1, _LENGTH, dtype=np.uint64)


@dataclass(frozen=True)
class Overlap(Step):
    """Note which epochs overlap, so that no sample counts twice."""

    shifts: np.ndarray | None = None

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Compare the epochs' samples."""
        if recording.units.events is None:
            return self
        return replace(self, shifts=find_shifts(recording))

    def apply(self, recording: Recording) -> Recording:
        """Give the shifts to the epochs that they were found in."""
        if self.shifts is None:
            return recording
        return replace(recording, units=replace(recording.units, shifts=self.shifts))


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


def fingerprints(recording: Recording) -> np.ndarray:
    """Return the digests of each unit: an epoch's middle, or places all over a run."""
    units, anchors = recording.units, []
    for unit, length in enumerate((units.lengths - _LENGTH).tolist()):
        if units.events is not None or units.origins is None:
            within = [length // 2] if length >= 0 else []
        else:
            step = 2 ** int(math.log2(max(length / _FEWEST_ANCHORS, 1)))
            within = list(range(-int(units.origins[unit]) % step, length, step))
        anchors += [(unit, int(units.bounds[unit]) + at) for at in within]
    found = np.empty(len(units), object)
    found[:] = [[] for _ in found]
    if not anchors:
        return found
    with np.errstate(invalid="ignore"):
        steps = np.array(
            [np.diff(recording.read(at, at + _LENGTH)) for _, at in anchors]
        )
    steps[~np.isfinite(steps)] = 0
    sizes = np.abs(steps).max(axis=-1, keepdims=True)
    levels = np.rint(steps / np.where(sizes > 0, sizes, 1) * _LEVELS).astype(np.int64)
    digests = levels.view(np.uint64) @ _WEIGHTS
    varied = np.count_nonzero(levels, axis=-1) > _LENGTH // 2
    n_kept = max(1, _MOST_DIGESTS // len(anchors))
    for (unit, _), own, usable in zip(anchors, digests, varied, strict=True):
        found[unit] += [f"{digest:016x}" for digest in np.sort(own[usable])[:n_kept]]
    return found
