"""A rough guess of the delays, which needs no starting point."""

from __future__ import annotations

import numpy as np

from .spectra import CrossSpectra

# The steps of the search, in samples.
_COARSE_STEP, _FINE_STEP = 0.25, 0.005
# A channel is left at zero unless its delay explains this share of its phases, and
# within so many samples unless a longer delay explains that much more.
_CLEAR, _NEAR = 0.5, 1.0
# Paths of this many pairs reach channels that are not coherent with the first.
_PATH_LENGTH = 3


def rough_delays(spectra: CrossSpectra, longest: float) -> np.ndarray:
    """Return each channel's delay in samples, of at most ``longest`` either way.

    Under mixing a squared coherency is positive, but for twice the difference of the
    two channels' phases. So every path of such pairs from one channel to another has
    the same phase, and the powers of their matrix sum the paths.
    """
    squares = spectra.squared_coherencies()
    first = np.abs(squares).sum(axis=(0, 1)).argmax()
    paths = squares[:, :, [first]]
    for _ in range(_PATH_LENGTH - 1):
        paths = squares @ paths
    turns, freqs = np.exp(1j * np.angle(paths[..., 0])), spectra.freqs

    def best(turns: np.ndarray, reach: float, step: float) -> tuple[np.ndarray, ...]:
        count = int(reach / step)
        tried = step * np.arange(-count, count + 1)
        scores = (np.exp(2j * np.outer(tried, freqs)) @ turns).real / len(freqs)
        return tried[scores.argmax(axis=0)], scores.max(axis=0)

    near, near_scores = best(turns, _NEAR, _COARSE_STEP)
    far, far_scores = best(turns, longest, _COARSE_STEP)
    delays = np.where(far_scores > near_scores + _CLEAR, far, near)
    turns *= np.exp(2j * np.outer(freqs, delays))
    rest, scores = best(turns, _COARSE_STEP, _FINE_STEP)
    return np.where(scores > _CLEAR, delays + rest, 0)
