"""The check by time reversal, and its cluster correction by sign flips of blocks.

A check's own p-values form the clusters. Their masses are ranked among those of maps in
which the centred terms have random signs. Such maps have no effect, and are as smooth
over frequencies, windows and links as the errors of the check.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ..core.blocks import FEWEST_BLOCKS, MOST_BLOCKS
from ..io.recording import Recording
from ..model.analysis import analyse
from ..model.design import Design
from ..model.measurement import Measurement
from ..model.options import Thresholds
from ..model.plan import plan
from ..model.request import Prepared
from ..model.windows import Windows, cell_coordinates
from ..results.links import TrialResults
from ..results.verdicts import ReversalCheck
from ..utils.checks import seed_of
from .clusters import (
    CLUSTER_ALPHA,
    Coordinates,
    coordinates,
)
from .inference import Inference
from .linear_model import Regressors
from .permutations import Family

_LOWEST_P = 1e-300  # keeps the t of a p-value finite


def check_design(prepared: Prepared, thresholds: Thresholds) -> Design:
    """Return what a check measures."""
    clustered = thresholds.correction == "cluster"
    return plan(
        prepared,
        test=prepared.options.test,
        reverse=True,
        keep_terms=clustered,
        flow=prepared.own_links,
    )


def run_check(
    prepared: Prepared, design: Design, thresholds: Thresholds
) -> ReversalCheck | TrialResults[ReversalCheck]:
    """Measure GC in both directions of time, and record what decides the verdicts."""
    settings: dict[str, Any] = {
        "test": design.test,
        "alpha": float(thresholds.alpha),
        "correction": thresholds.correction or "none",
        "rule": thresholds.rule,
    }
    if thresholds.correction != "cluster":
        return analyse(ReversalCheck, prepared, design, **settings)
    return analyse(
        ReversalCheck,
        prepared,
        design,
        partial(_cluster_p, design, Windows.of(prepared), thresholds),
        n_permutations=thresholds.n_permutations,
        rng=seed_of(thresholds.rng),
        cluster_alpha=CLUSTER_ALPHA,
        **settings,
    )


def _cluster_p(
    design: Design,
    windows: Windows | None,
    thresholds: Thresholds,
    measured: Measurement,
    recording: Recording,
) -> dict[str, np.ndarray]:
    """Rank each link's clusters among those that sign flips of the blocks give."""
    if measured.shares is None:
        return {}
    n_units = len(np.unique(recording.segment_units))
    starts = windows.starts / windows.length if windows else 0.0
    inference = Inference(
        correction="cluster",
        alpha=thresholds.alpha,
        tail=1,
        n_permutations=thresholds.n_permutations,
        cluster_alpha=None,
        rng=np.random.default_rng(thresholds.rng),
    )
    flips = BlockFlips(
        measured.shares,
        flip_groups(measured.shares, n_units, starts),
        coordinates(*cell_coordinates(design, windows)),
        inference,
    )
    name = "trgc" if thresholds.rule == "trgc" else "mtrgc"
    found = flips.correct(
        measured.measures["p_gc"],
        measured.terms["gc"].influence,
        measured.measures[f"p_{name}"],
        measured.terms[name].influence,
    )
    return found._asdict()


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
    inference : Inference
        The number of sign patterns, and their generator.
    """

    shares: np.ndarray
    groups: np.ndarray
    axes: Coordinates
    inference: Inference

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
        rank = self.inference.ranking(family, tested, self.axes)
        for p, out in zip(maps, corrected, strict=True):
            t, passing = np.zeros(len(family.testable)), p[tested] < CLUSTER_ALPHA
            t[passing] = -special.stdtrit(
                family.dof, p[tested][passing].clip(_LOWEST_P)
            )
            out[tested] = rank(t)
        return corrected
