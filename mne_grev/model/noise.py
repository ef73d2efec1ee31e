"""How noisy each node is, so that a test over subjects can warn of a difference."""

from __future__ import annotations

import numpy as np

from ..io.recording import Recording
from ..preprocessing.bandwidth import LowPasses, Periodograms
from .network import Network

# The floor and the signal are these quantiles of the power over frequencies. A lower
# one would find notches and the slope of a low-pass, and a higher one peaks or drift.
_FLOOR, _SIGNAL = 0.25, 0.75
# Fewer frequencies than this show no floor.
_FEWEST_BINS = 8


def noise_shares(recording: Recording, network: Network) -> dict[str, float]:
    """Return each node's noise floor, as a share of the power of its signal.

    It is taken below any low-pass, and does not depend on a channel's gain.
    """
    start, stop = recording.longest
    if stop - start < 2 * _FEWEST_BINS:
        return {}
    periodograms = Periodograms.of(recording)
    power = periodograms.shares()[:, 1:]
    held = periodograms.freqs[1:] <= LowPasses.of(periodograms).edges[:, None]
    n_held, rising = held.sum(axis=1), np.sort(np.where(held, power, np.inf), axis=1)
    places = np.outer([_FLOOR, _SIGNAL], n_held).astype(int)
    floor, signal = rising[np.arange(len(power)), places]
    known = (n_held >= _FEWEST_BINS) & (signal > 0)
    shares = floor / np.where(known, signal, 1)
    return {
        name: float(f"{shares[signals].mean():.3g}")
        for name, signals in zip(network.names, network.members, strict=True)
        if len(signals) and known[signals].all()
    }
