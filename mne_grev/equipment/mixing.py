"""Tell mixed channels, where a shared phase is equipment, from a network of links.

In a sparse network, a chain or a star, links at a lag of one sample have exactly the
cross-spectra of delays. Volume conduction ties each channel to many others, so that
one phase for each channel is far too few to imitate links. The measures here ignore
the phases, and are in nats a channel.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .spectra import CrossSpectra

# The dependence of a band that shows phases, and of the most mixed bands. Pairs with
# links of weight 0.8 give 0.25, and 14 scalp channels 0.6 or more.
_COHERENT, _MIXED = 0.03, 0.3
# The dependence beyond what a tree explains: 0 for a tree, 0.2 or more on the scalp.
_LOOPED = 0.04
# So many of the most mixed bands are judged, so that hum decides nothing.
FEWEST_BANDS = 3
# Added to a unit diagonal: more than the rounding of sums in float32.
_RIDGE = 1e-5


class Mixing(NamedTuple):
    """Which ``bands`` are coherent, and whether the channels are mixed ``enough``."""

    bands: np.ndarray
    enough: bool


def judge(spectra: CrossSpectra, empty: np.ndarray) -> Mixing:
    """Judge the mixing of channels that lack the ``empty`` directions."""
    coherencies = _coherency(spectra.bands(), empty)
    dependence = _dependence(coherencies, spectra.counts)
    best = np.argsort(dependence)[-FEWEST_BANDS:]
    looped = dependence[best] - _dependence_of_tree(coherencies[best])
    # Taking a signal out of all channels makes loops in any network.
    has_loops = empty.size or np.median(looped) > _LOOPED
    enough = dependence[best].min() > _MIXED and has_loops
    return Mixing(dependence > _COHERENT, bool(enough))


def tied(spectra: CrossSpectra, empty: np.ndarray) -> np.ndarray:
    """Mark the channels that the others predict better than any one of them does."""
    coherencies = _coherency(spectra.bands(), empty)
    by_all = np.log(np.einsum("fii->fi", np.linalg.inv(coherencies)).real)
    by_all += np.log1p(-(len(empty) / spectra.counts[:, None]).clip(max=0.99))
    by_one = _pair_weights(coherencies * ~np.eye(len(empty), dtype=bool)).max(axis=2)
    return (by_all - by_one).mean(axis=0) > _LOOPED


def _pair_weights(coherencies: np.ndarray) -> np.ndarray:
    return -np.log1p(-np.square(np.abs(coherencies)).clip(max=1 - _RIDGE))


def _coherency(bands: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """Fill the ``empty`` directions of cross-spectra, and scale the diagonal to 1."""
    filled = bands + empty @ empty.T + _RIDGE * np.eye(len(empty))
    size = np.sqrt(np.einsum("fii->fi", filled).real)
    return filled / size[:, :, None] / size[:, None]


def _dependence(coherencies: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return ``-log det C / n`` in each band, less what chance gives."""
    n = coherencies.shape[-1]
    by_chance = -np.log1p(-(np.arange(n) / counts[:, None]).clip(max=0.99)).mean(axis=1)
    return -np.linalg.slogdet(coherencies)[1] / n - by_chance


def _dependence_of_tree(coherencies: np.ndarray) -> np.ndarray:
    """Return the most of that which a network without loops explains, in each band.

    That is the heaviest spanning tree, where a pair weighs ``-log(1 - |C|**2)`` (Chow
    and Liu, 1968). Prim's rule grows it.
    """
    n_bands, n, _ = coherencies.shape
    weights = _pair_weights(coherencies)
    bands, total = np.arange(n_bands), np.zeros(n_bands)
    outside, offers = np.tile(np.arange(n) > 0, (n_bands, 1)), weights[:, 0]
    for _ in range(n - 1):
        best = np.where(outside, offers, -1).argmax(axis=1)
        total += offers[bands, best]
        outside[bands, best] = False
        offers = np.maximum(offers, weights[bands, best])
    return total / n
