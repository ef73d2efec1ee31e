"""Find channels that no autoregression describes, and whose GC would be meaningless."""

from __future__ import annotations

import numpy as np

from .bandwidth import Periodograms, power_beyond
from .recording import Recording

# An exploding channel's RMS grows by one factor in each eighth of its second half. At
# 1.8 that is a hundredfold in all, which no drift and no change of state imitates.
_LEAST_GROWTH, _GROWTH_SLACK, _PROBE = 1.8, 1.25, 32
# A generator's spectrum repeats from frame to frame, to this share of its power. For
# a random signal the share is 1, and under a sinusoid it is that of the noise.
_REPEATING, _FEWEST_FRAMES = 1e-4, 3
# Of a generator at the mains frequency, the notch leaves this share of the range.
_LEFT_BY_NOTCH = 1e-4
# A channel that was upsampled falls by 80 dB within a few frequencies, which filters do
# not. At the top of the fastest channel's band, it is 60 dB below that channel.
_WALL, _WALL_BINS, _EMPTY, _TOP_OF_BAND = 1e-8, 12, 1e-6, 0.8


def find_exploding(recording: Recording) -> np.ndarray:
    """Mark the channels that grow exponentially, as an unstable process does."""
    start, stop = recording.longest
    step = (stop - start) // 8
    if step < _PROBE:
        return np.zeros(recording.n_channels, bool)
    ends = [start + _PROBE, *range(stop - 4 * step, stop + 1, step)]
    first, *later = (recording.read(end - _PROBE, end) for end in ends)
    rms = np.linalg.norm(np.array(later) - first[:, :1], axis=-1) + np.finfo(float).eps
    growth = rms[1:] / rms[:-1]
    least = growth.min(axis=0)
    return (least > _LEAST_GROWTH) & (growth.max(axis=0) < _GROWTH_SLACK * least)


def find_predictable(periodograms: Periodograms, shares: np.ndarray) -> np.ndarray:
    """Mark test generators, and channels that were recorded at a lower rate.

    The past of both tells their future exactly. ``shares`` are the periodograms'.
    """
    power = periodograms.power
    mean = power.mean(axis=1)
    total = mean.sum(axis=1)
    marked = total < (_LEFT_BY_NOTCH * periodograms.length) ** 2 / 8
    if power.shape[1] >= _FEWEST_FRAMES:
        variation = power.var(axis=1) / (mean + np.finfo(float).tiny)
        marked |= variation.sum(axis=1) < _REPEATING * total
    widest = shares.max(axis=0)
    reach = np.count_nonzero(power_beyond(widest) >= _EMPTY * widest.max())
    top = np.median(shares[:, int(_TOP_OF_BAND * reach) : reach], axis=1)
    if (empty := top < _EMPTY * top.max()).any():
        walls = power_beyond(shares)[:, _WALL_BINS:] < _WALL * shares[:, :-_WALL_BINS]
        marked |= empty & walls.any(axis=1)
    return marked & (total > 0)
