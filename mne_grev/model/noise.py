"""How noisy each node is, so that a test over subjects can warn of a difference."""

from __future__ import annotations

import numpy as np

from ..io.recording import Recording
from ..preprocessing.bandwidth import LowPasses, Periodograms
from .network import Network

# The floor is the power that all but this share of the frequencies exceed. A lower
# share would find notches, and the slope of a low-pass.
_BELOW_FLOOR = 0.25
# Fewer frequencies than this show no floor.
_FEWEST_BINS = 8


def noise_shares(recording: Recording, network: Network) -> dict[str, float]:
    """Return the share of each node's power that a flat floor accounts for.

    It is taken below any low-pass, and does not depend on a channel's gain.
    """
    start, stop = recording.longest
    if stop - start < 2 * _FEWEST_BINS:
        return {}
    periodograms = Periodograms.of(recording)
    power = periodograms.shares()[:, 1:]
    held = periodograms.freqs[1:] <= LowPasses.of(periodograms).edges[:, None]
    n_held, total = held.sum(axis=1), power.sum(axis=1, where=held)
    rising = np.sort(np.where(held, power, np.inf), axis=1)
    floor = rising[np.arange(len(power)), (_BELOW_FLOOR * n_held).astype(int)]
    known = (n_held >= _FEWEST_BINS) & (total > 0)
    shares = np.where(known, floor, np.nan) * n_held / np.where(known, total, 1)
    return {
        name: float(f"{shares[signals].mean():.3g}")
        for name, signals in zip(network.names, network.members, strict=True)
        if len(signals) and known[signals].all()
    }
