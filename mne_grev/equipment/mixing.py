"""Tell mixed channels, where a shared phase is equipment, from a network of links.

In a sparse network, a chain or a star, links at a lag of one sample have exactly the
cross-spectra of delays. Volume conduction ties each channel to many others, so that
one phase for each channel is far too few to imitate links. Both measures here ignore
the phases, and are in nats a channel.
"""

from __future__ import annotations

import numpy as np

# Added to a unit diagonal: more than the rounding of sums in float32.
_RIDGE = 1e-5


def coherency(bands: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """Fill the ``empty`` directions of cross-spectra, and scale the diagonal to 1."""
    filled = bands + empty @ empty.T + _RIDGE * np.eye(len(empty))
    size = np.sqrt(np.einsum("fii->fi", filled).real)
    return filled / size[:, :, None] / size[:, None]


def dependence(coherencies: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return ``-log det C / n`` in each band, less what chance gives."""
    n = coherencies.shape[-1]
    by_chance = -np.log1p(-(np.arange(n) / counts[:, None]).clip(max=0.99)).mean(axis=1)
    return -np.linalg.slogdet(coherencies)[1] / n - by_chance


def dependence_of_tree(coherencies: np.ndarray) -> np.ndarray:
    """Return the most of that which a network without loops explains, in each band.

    That is the heaviest spanning tree, where a pair weighs ``-log(1 - |C|**2)`` (Chow
    and Liu, 1968). Prim's rule grows it.
    """
    n_bands, n, _ = coherencies.shape
    weights = -np.log1p(-np.square(np.abs(coherencies)).clip(max=1 - _RIDGE))
    bands, total = np.arange(n_bands), np.zeros(n_bands)
    outside, offers = np.tile(np.arange(n) > 0, (n_bands, 1)), weights[:, 0]
    for _ in range(n - 1):
        best = np.where(outside, offers, -1).argmax(axis=1)
        total += offers[bands, best]
        outside[bands, best] = False
        offers = np.maximum(offers, weights[bands, best])
    return total / n
