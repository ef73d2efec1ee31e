r"""The check by time reversal: forward minus backward GC, and its tests.

With G the GC of the data and G~ that of the data played backwards,

    mTRGC(x -> y) = G(x -> y) - G~(x -> y)
    TRGC(x -> y) = mTRGC(x -> y) - mTRGC(y -> x)

Instantaneous mixtures of independent sources have the same covariances in both
directions of time, so both are zero for them (Haufe et al. 2013, NeuroImage 64;
Chvostekova, Jakubik and Krakovska 2021, Entropy 23).
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .links import LinkEstimates, OneWay
from .significance import standard_error, t_test


class Asymmetry(NamedTuple):
    """How much reversing time weakens each link, and its net GC."""

    mtrgc: np.ndarray
    trgc: np.ndarray


class Terms(NamedTuple):
    """What the error of a measure is made of.

    Attributes
    ----------
    influence : ndarray, shape (..., n_blocks)
        What each block adds to the measure.
    unsteady : ndarray | float
        What amplitudes that grow within epochs may add, however many there are.
    """

    influence: np.ndarray
    unsteady: np.ndarray | float = 0.0


@dataclass(frozen=True)
class ReversalTests:
    """The standard errors and p-values of a check, named as its measures are."""

    p_gc: np.ndarray
    p_gc_reversed: np.ndarray
    p_mtrgc: np.ndarray
    p_trgc: np.ndarray
    se_gc: np.ndarray
    se_net_gc: np.ndarray
    se_mtrgc: np.ndarray
    se_trgc: np.ndarray
    dof: np.ndarray


def asymmetry(links: LinkEstimates) -> Asymmetry:
    """Subtract the GC of the reversed data from that of the data."""
    forward, backward = links.ways
    mtrgc = forward.gc - backward.gc
    return Asymmetry(mtrgc, links.net(mtrgc))


def error_terms(links: LinkEstimates) -> dict[str, Terms]:
    """Return the terms of "gc", "net_gc", "mtrgc" and "trgc"."""
    forward, backward = links.ways
    assert forward.influence is not None and forward.dependence is not None
    change = forward.influence - backward.influence
    # Amplitudes that grow within epochs make even a mixture asymmetric in time. How
    # much shows in the dependence between the pasts, which reversal otherwise keeps.
    unsteady = np.abs(forward.dependence - backward.dependence) / 2
    if forward.gc.ndim == 2:
        unsteady = unsteady[:, None]
    return {
        "gc": Terms(forward.influence),
        "net_gc": Terms(links.net(forward.influence)),
        "mtrgc": Terms(change, unsteady),
        "trgc": Terms(links.net(change), (unsteady + links.of_opposite(unsteady)) / 2),
    }


def reversal_tests(
    links: LinkEstimates,
    differences: Asymmetry,
    terms: dict[str, Terms],
    shares: np.ndarray,
) -> ReversalTests:
    """Test whether reversal weakens each link, given the blocks' shares of the data."""
    forward, backward = links.ways
    mtrgc, trgc = differences
    dof = len(shares) - 1
    error = {
        name: np.hypot(standard_error(each.influence, shares), each.unsteady)
        for name, each in terms.items()
    }
    return ReversalTests(
        p_gc=_test_of_gc(forward, shares),
        p_gc_reversed=_test_of_gc(backward, shares),
        p_mtrgc=t_test(mtrgc, error["mtrgc"], dof),
        p_trgc=t_test(trgc, error["trgc"], dof),
        se_gc=error["gc"],
        se_net_gc=error["net_gc"],
        se_mtrgc=error["mtrgc"],
        se_trgc=error["trgc"],
        dof=np.full(mtrgc.shape, float(dof)),
    )


def _test_of_gc(way: OneWay, shares: np.ndarray) -> np.ndarray:
    """Return the p-values of GC.

    A frequency or band must pass the test of temporal GC, and its own GC must lie
    above its bias.
    """
    assert way.p is not None and way.influence is not None
    if way.gc.ndim == 1:
        return way.p
    unbiased = way.gc + way.influence.sum(axis=-1)
    own = t_test(unbiased, standard_error(way.influence, shares), len(shares) - 1)
    return np.maximum(own, way.p[:, None])
