"""Cluster correction of one check, from sign flips of its blocks' terms.

A check's own p-values form the clusters. Their masses are ranked among those of maps in
which the centred terms have random signs. Such maps have no effect, and are as smooth
over frequencies, windows and links as the errors of the check.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from .blocks import FEWEST_BLOCKS, MOST_BLOCKS
from .clusters import CLUSTER_ALPHA, Coordinates, Neighbours, Scoring, cluster_threshold
from .linear_model import Regressors
from .resampling import Family

_LOWEST_P = 1e-300  # keeps the t of a p-value finite


class ClusterP(NamedTuple):
    """Family-wise p-values, named as a check's measures are."""

    p_gc_cluster: np.ndarray
    p_link_cluster: np.ndarray
    p_opposed_cluster: np.ndarray


def flip_groups(
    shares: np.ndarray, n_epochs: int, starts: np.ndarray | float = 0.0
) -> np.ndarray:
    """Say which blocks take the same sign, so that the same data do in every window.

    Many epochs are flipped whole. Few epochs, or continuous data, are flipped in
    stretches of time, which move through a window's blocks as the window slides.

    Parameters
    ----------
    shares : ndarray, shape ([n_windows,] n_blocks)
        Each block's share of a window's data, in the order of time. 0 pads.
    n_epochs : int
        The number of epochs or runs in a window.
    starts : ndarray, shape (n_windows,) | float
        Where each window starts, in lengths of a window.

    Returns
    -------
    ndarray, shape ([n_windows,] n_blocks, n_groups)
        1 where a block belongs to a group.
    """
    middles = np.cumsum(shares, axis=-1) - shares / 2
    if n_epochs >= FEWEST_BLOCKS:
        n_groups = min(n_epochs, shares.shape[-1])
    else:
        # A stretch of two blocks is mostly the same data wherever the blocks are cut.
        n_groups = min(MOST_BLOCKS // 2, shares.shape[-1])
        middles += np.asarray(starts)[..., None] / n_epochs
    groups = np.floor(middles * n_groups) % n_groups
    return (groups[..., None] == np.arange(n_groups)).astype(np.float32)


@dataclass(frozen=True)
class BlockFlips:
    """The cluster test of one check.

    Attributes
    ----------
    shares : ndarray, shape ([n_windows,] n_blocks)
        Each block's share of a window's data.
    groups : ndarray, shape ([n_windows,] n_blocks, n_groups)
        From :func:`flip_groups`.
    axes : Coordinates
        The frequencies and times.
    n_permutations : int
        The number of sign patterns, with that of the data.
    rng : numpy.random.Generator
        Their source.
    """

    shares: np.ndarray
    groups: np.ndarray
    axes: Coordinates
    n_permutations: int
    rng: np.random.Generator

    def correct(
        self,
        p_gc: np.ndarray,
        gc_terms: np.ndarray,
        p_asymmetry: np.ndarray,
        asymmetry_terms: np.ndarray,
    ) -> ClusterP:
        """Correct both tests of a check. A link must lie in a cluster of each.

        The p-values are (n_nodes, n_nodes, ...), NaN where there is no test. The terms
        are what each block adds to the tested measure, on one more axis.
        """
        (gc,) = self._correct([p_gc], gc_terms)
        link, opposed = self._correct([p_asymmetry, 1 - p_asymmetry], asymmetry_terms)
        return ClusterP(gc, np.maximum(gc, link), np.maximum(gc, opposed))

    def _correct(self, maps: list[np.ndarray], terms: np.ndarray) -> list[np.ndarray]:
        """Correct each map of one-sided p-values, whose errors these terms describe."""
        tested, n_groups = ~np.isnan(maps[0]), self.groups.shape[-1]
        corrected = [np.full(tested.shape, np.nan) for _ in maps]
        if not tested.any():
            return corrected
        centring = self.groups - self.shares[..., None, :] @ self.groups
        grouped = np.einsum(
            "...k,...kg->g...", terms, centring.astype(terms.dtype), optimize=True
        )
        family = Family.fit(
            grouped[:, tested].astype(np.float32), Regressors.mean(n_groups)
        )
        threshold = cluster_threshold(CLUSTER_ALPHA, 1, family.dof)
        scoring = Scoring(1)
        if any(labels is not None for labels in self.axes):
            scoring = Scoring(1, Neighbours.of(tested, self.axes), threshold)
        null = family.null(scoring, self.n_permutations, self.rng)
        for p, out in zip(maps, corrected, strict=True):
            t, passing = np.zeros(len(family.testable)), p[tested] < CLUSTER_ALPHA
            t[passing] = -special.stdtrit(
                family.dof, p[tested][passing].clip(_LOWEST_P)
            )
            out[tested] = null.p(scoring.scores(t))
        return corrected
