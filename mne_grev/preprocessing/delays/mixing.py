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

# The dependence of a band that shows phases.
_COHERENT = 0.03
# The richness below which nothing can be told, and that of 14 scalp channels. Leakage
# between the nodes of a network mostly lies between, and real EEG is above 1.
_UNMIXED, _SCALP = 0.05, 0.5
# The dependence beyond what a tree explains: 0 for a tree, 0.2 or more on the scalp.
_LOOPED = 0.04
# So many of the most mixed bands are judged, so that hum decides nothing.
FEWEST_BANDS = 3
# Added to a unit diagonal: more than the rounding of sums in float32.
_RIDGE = 1e-5


class Mixing(NamedTuple):
    """How much the channels' phases can tell.

    Attributes
    ----------
    bands : ndarray of bool
        The bands in which the channels are coherent.
    caution : float
        The factor by which the evidence must exceed that asked of scalp EEG, or inf.
    """

    bands: np.ndarray
    caution: float


def judge(spectra: CrossSpectra, empty: np.ndarray) -> Mixing:
    """Judge the mixing of channels that lack the ``empty`` directions."""
    coherencies = _coherency(spectra.bands(), empty)
    dependence = _dependence(coherencies, spectra.counts)
    bands, best = dependence > _COHERENT, np.argsort(dependence)[-FEWEST_BANDS:]
    looped = dependence[best] - _dependence_of_tree(coherencies[best])
    # Taking a signal out of all channels makes loops in any network.
    has_loops = empty.size or np.median(looped) > _LOOPED
    if not (has_loops and bands[best].all()):
        return Mixing(bands, np.inf)
    # Components are only ever removed from mixed channels. What is left looks less
    # mixed than it is, so its richness is not held against it.
    if empty.shape[1] > 1:
        return Mixing(bands, 1)
    richness = _richness(coherencies[bands], spectra.counts[bands])
    caution = max(1, _SCALP / richness) ** 2 if richness > _UNMIXED else np.inf
    return Mixing(bands, caution)


def _richness(coherencies: np.ndarray, counts: np.ndarray) -> float:
    """Return the dependence at lag zero, beyond one signal that all channels share.

    The mean over frequency is the correlation of whitened channels, which holds no
    lagged link. The dependence is the log of the arithmetic over the geometric mean of
    its eigenvalues, without the largest.
    """
    variances = np.linalg.eigvalsh(np.average(coherencies.real, 0, counts))[:-1]
    by_chance = len(variances) / (4 * counts.sum())
    return float(np.log(variances.mean()) - np.log(variances).mean() - by_chance)


def tied(spectra: CrossSpectra, empty: np.ndarray) -> np.ndarray:
    """Mark the channels that the others predict better than any one of them does."""
    coherencies = _coherency(spectra.bands(), empty)
    by_all = np.log(np.einsum("fii->fi", np.linalg.inv(coherencies)).real)
    by_all += np.log1p(-(len(empty) / spectra.counts[:, None]).clip(max=0.99))
    by_one = _pair_weights(coherencies * ~np.eye(len(empty), dtype=bool)).max(axis=2)
    return (by_all - by_one).mean(axis=0) > _LOOPED


def bridged(real: np.ndarray, counts: np.ndarray, first: np.ndarray) -> bool:
    """Tell whether the ``first`` channels share more than one signal with the others.

    If they share just one, it may be a true link from one set to the other. The test is
    on the second canonical correlation of the aligned cross-spectra ``real``.
    """
    roots = [np.linalg.cholesky(real[:, rows][:, :, rows]) for rows in (first, ~first)]
    cross = np.linalg.solve(roots[0], real[:, first][:, :, ~first])
    second = np.linalg.svdvals(np.linalg.solve(roots[1], cross.mT))[:, 1] ** 2
    by_chance = (first.sum() ** 0.5 + (~first).sum() ** 0.5) ** 2 / (2 * counts)
    return bool(np.sort(second - by_chance)[-FEWEST_BANDS] > _LOOPED)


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
