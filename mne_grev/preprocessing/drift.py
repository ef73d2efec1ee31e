"""Find slow drift, which channels share and which then acts as a common driver.

Segments are summed in bins, and the cosine transform of those sums tells how much
power the slowest shapes have.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import fft

from ..core.blocks import chunk_length
from ..core.frames import evenly
from ..io.filters import Filter, Only, Place
from ..io.recording import Recording
from .line_noise import FRAME_SECONDS, Notch, local_fit
from .pipeline import Step
from .spectrum import Spectrum

# Bins last a quarter of a second and 16 samples, if that leaves a segment 16 to 1,024.
_BIN_SECONDS, _SHORTEST_BIN, _FEWEST_BINS, _MOST_BINS = 0.25, 16, 16, 1024
# Drift shows best in the longest segments, and as well in some as in all.
_LENGTHS_TRIED, _SEGMENTS_TRIED = 8, 64
# The slowest tenth of the cosines is held against the mean of this range of them.
_SLOW, _REFERENCE = 0.1, (0.15, 0.75)
# Each limit is a ratio of powers: what a 1/f spectrum explains, and what chance adds
# to that in one segment. Chance shrinks with the number of segments.
_WAVE_LIMIT, _WAVE_CHANCE = 50, 200
_SLOPE_LIMIT, _SLOPE_CHANCE = 2, 58
# With this many segments, the even cosines tell how steeply the spectrum itself rises.
# From one octave to the next that is fourfold at most, as for a random walk.
_ENOUGH_SEGMENTS, _STEEPEST_RISE = 8, 4
# Slopes count if they show in this share of the channels that are filtered alike.
_SLOPING_SHARE = 0.25
# A local trend takes nothing of a wave that has this many periods in a frame.
_PERIODS_PER_FRAME = 3


@dataclass(frozen=True)
class Drift(Step):
    """Remove slow drift.

    Attributes
    ----------
    always : bool
        Whether to remove it from all channels, and not only where it shows.
    beside_evoked : bool
        Whether what epochs share will be removed anyway, and so is no drift.
    slowest : float
        The lowest frequency that was asked for, in Hz. It stays.
    marked : ndarray of bool, shape (n_channels,)
        The channels to remove it from.
    """

    always: bool = False
    beside_evoked: bool = True
    slowest: float = np.inf
    marked: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Find the channels that drift, and those that must be filtered as they are."""
        if self.always:
            return replace(self, marked=np.ones(recording.n_channels, bool))
        evoked = self.beside_evoked and recording.units.are_trials
        waving, sloping = find_drift(recording, evoked)
        if waving.all() or not (waving | sloping).any():
            return replace(self, marked=waving)
        kin = spectrum.kin(recording)
        slopes_count = (kin & sloping).sum(axis=1) >= _SLOPING_SHARE * kin.sum(axis=1)
        return replace(self, marked=kin @ waving | slopes_count)

    def apply(self, recording: Recording) -> Recording:
        """Subtract the local trend."""
        if not self.marked.any():
            return recording
        seconds = max(FRAME_SECONDS, _PERIODS_PER_FRAME / self.slowest)
        trend = Notch((0.0,), recording.sfreq, seconds)
        return recording.filtered(Only.of(trend, self.marked))

    def describe(self) -> str | None:
        """Say whether it is removed."""
        if self.marked.all() or not self.marked.any():
            return "Removed slow drift." if self.marked.any() else None
        n_marked, n_channels = self.marked.sum(), len(self.marked)
        return f"Removed slow drift from {n_marked} of {n_channels} channels."

    def facts(self) -> dict[str, Any]:
        """Record that."""
        return {"drift_removed": bool(self.marked.any())}


@dataclass(frozen=True)
class Trend(Step):
    """Remove a polynomial of this ``degree`` from each segment."""

    degree: int

    def apply(self, recording: Recording) -> Recording:
        """Subtract it."""
        return recording.load().filtered(Polynomial(self.degree))

    def describe(self) -> str:
        """Give the degree."""
        return f"Removed a polynomial of degree {self.degree} from each segment."


@dataclass(frozen=True)
class Differences(Step):
    """Replace the samples by their differences, so many ``times``."""

    times: int

    def apply(self, recording: Recording) -> Recording:
        """Take them."""
        differenced = recording.load().filtered(Difference(self.times))
        if not len(differenced.segments):
            raise ValueError(f"The data are too short for difference={self.times}.")
        return differenced

    def describe(self) -> str:
        """Give their order."""
        return f"Took differences of order {self.times}."


@dataclass(frozen=True)
class Polynomial(Filter):
    """Subtract the least-squares polynomial of this degree from whole segments."""

    degree: int
    by_channel = True

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Subtract it."""
        analyse, basis = local_fit(x.shape[-1], (0.0,), self.degree, tapered=False)
        x -= x @ analyse @ basis
        return x


@dataclass(frozen=True)
class Difference(Filter):
    """Difference whole segments so many ``times``, and remove the mean that leaves."""

    times: int
    by_channel = True

    @property
    def trim(self) -> tuple[int, int]:
        """The first samples, which have no earlier ones."""
        return self.times, 0

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Take the differences."""
        if place.length > self.times:
            differences = np.diff(x, self.times)
            x[..., self.times :] = differences - differences.mean(
                axis=-1, keepdims=True
            )
        return x


def find_drift(recording: Recording, evoked: bool) -> np.ndarray:
    """Mark the channels with more power at their slowest than a 1/f rise explains.

    The two rows mark strong slow waves of any shape, and weaker slopes. With
    ``evoked``, what all segments share is about to be removed, and is ignored.
    """
    segments, found = recording.segments, np.zeros((2, recording.n_channels), bool)
    lengths = segments[:, 1] - segments[:, 0]
    for length in sorted(set(lengths.tolist()), reverse=True)[:_LENGTHS_TRIED]:
        if length < _FEWEST_BINS:
            break
        width = max(round(_BIN_SECONDS * recording.sfreq), _SHORTEST_BIN)
        width = min(max(width, math.ceil(length / _MOST_BINS)), length // _FEWEST_BINS)
        starts = evenly(segments[lengths == length, 0], _SEGMENTS_TRIED)
        cosines = fft.dct(_bin_sums(recording, starts, length, width))
        if evoked:
            cosines -= cosines.mean(axis=1, keepdims=True)
        found |= _too_slow(np.square(cosines).sum(axis=1), max(1, len(starts) - evoked))
    return found


def _bin_sums(
    recording: Recording, starts: np.ndarray, length: int, width: int
) -> np.ndarray:
    """Sum segments of one length in bins, giving (n_channels, n_segments, n_bins)."""
    n, ones = recording.n_channels, np.ones(width)
    used, step = length // width * width, max(1, chunk_length(n) // width) * width
    parts = [
        recording.read(start + i, start + min(i + step, used)).reshape(n, -1, width)
        @ ones
        for start in starts.tolist()
        for i in range(0, used, step)
    ]
    return np.concatenate(parts, axis=1).reshape(n, len(starts), -1)


def _too_slow(power: np.ndarray, count: int) -> np.ndarray:
    """Judge the power of cosines, (n_channels, n_bins), summed over some segments."""
    n_bins = power.shape[1]
    first, last = (int(share * n_bins) for share in _REFERENCE)
    reference = power[:, first:last].mean(axis=1)
    slow = power[:, 1 : int(_SLOW * n_bins) + 1].max(axis=1)
    waving = slow > (_WAVE_LIMIT + _WAVE_CHANCE / count) * reference
    # Slopes raise the first cosine, and leave the even ones alone.
    limit = (_SLOPE_LIMIT + _SLOPE_CHANCE) * reference
    if count >= _ENOUGH_SEGMENTS:
        rise = power[:, 2] / np.maximum(power[:, 4], np.finfo(float).tiny)
        expected = np.maximum(reference, power[:, 2] * rise.clip(1, _STEEPEST_RISE))
        limit = (_SLOPE_LIMIT + _SLOPE_CHANCE / count) * expected
    return np.array([waving, power[:, 1] > limit])
