"""Delays from pairs of channels, for data too poor to establish any.

With few or little mixed channels, a link and a delay can be the same data. This finds
the delays that a converter could have, so that links can be checked without them too.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import special

from ...core.linalg import WORKSPACE
from .layouts import LONGEST_TURN
from .spectra import BIN_OVERLAP, CrossSpectra

# The delays that are tried for a pair, in samples, and the longest step from there.
_TRIED, _STEP = np.linspace(-4, 4, 129), 0.25
# A converter reads all its channels within one sample. A pair is further apart if it
# is so within this many standard errors, or this many samples if that is less.
_TURN, _ERRORS, _MOST_SLACK = 0.99, 2.5, 0.25
# Delays matter if some pair's are significant at this level, over all pairs. Weaker
# ones are weaker still in the check, which spreads its evidence over many lags.
_SIGNIFICANT = 0.05
# A pair shows a phase if its log likelihood passes this many times the root of the
# number of bins, which is five standard deviations of chance.
_COHERENT = 2.7
# No bin counts as more coherent than this, so that one rhythm cannot decide.
_MOST_COHERENT = 0.9


class PairDelays(NamedTuple):
    """What the pairs show.

    Attributes
    ----------
    delays : ndarray, shape (n,)
        The channels' delays in samples that fit the pairs best, within one sample.
    beyond : ndarray of bool, shape (n, n)
        The pairs that are a sample or more apart, which no converter explains.
    significant : bool
        Whether the delays differ from zero.
    """

    delays: np.ndarray
    beyond: np.ndarray
    significant: bool


def pair_delays(spectra: CrossSpectra) -> PairDelays:
    """Fit each pair's delay, and then the channels' by weighted least squares.

    Under mixing, the coherency C is real once the delay d is undone. Twice the log
    likelihood of d is the sum over observations of
    ``Re(C**2 exp(2 i w d)) / (1 - |C|**2)``.
    """
    squares, freqs = spectra.squared_coherencies(), spectra.freqs
    n = squares.shape[-1]
    first, second = np.triu_indices(n, 1)
    terms = squares[:, first, second]
    weights = (
        spectra.n_frames / BIN_OVERLAP / (1 - np.abs(terms).clip(max=_MOST_COHERENT))
    )
    terms = weights * terms

    def turned(delays: np.ndarray) -> np.ndarray:
        return terms * np.exp(2j * np.outer(freqs, delays))

    def gain(delays: np.ndarray) -> np.ndarray:
        return (turned(delays) - terms).real.sum(axis=0)

    def newton(delays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each pair's delay after a step from these, and its precision."""
        at = turned(delays)
        precision = np.maximum(2 * freqs**2 @ at.real, 1e-9)
        return delays - (freqs @ at.imag / precision).clip(-_STEP, _STEP), precision

    turns = np.exp(2j * np.outer(_TRIED, freqs))
    pieces = np.array_split(terms, 1 + len(_TRIED) * len(first) // WORKSPACE, axis=1)
    best = np.concatenate([(turns @ some).real.argmax(axis=0) for some in pieces])
    own, precision = newton(_TRIED[best])
    slack = np.minimum(_ERRORS / np.sqrt(precision), _MOST_SLACK)
    is_far = np.abs(own) + slack >= _TURN
    is_coherent = turned(own).real.sum(axis=0) > _COHERENT * np.sqrt(len(freqs))
    delays = _of_channels(own, precision * (is_coherent & ~is_far), n)
    # Pairs that seem far apart by chance, or by a whole turn, fit the channels' delays.
    is_far &= gain(delays[first] - delays[second]) < gain(own) / 2
    refined, precision = newton(delays[first] - delays[second])
    delays = _of_channels(refined, precision * (is_coherent & ~is_far), n)
    delays /= max(1, np.ptp(delays) / LONGEST_TURN)

    # A link's phase swings to and fro. So the gain is held against what is left, as in
    # an F-test, and not against noise alone.
    apart = delays[first] - delays[second]
    left = BIN_OVERLAP * (np.abs(terms) - turned(apart).real).mean(axis=0)
    statistic = (gain(apart) / np.maximum(left, 1))[~is_far & is_coherent].max(
        initial=0
    )
    significant = special.chdtrc(1, statistic) * len(first) < _SIGNIFICANT
    return PairDelays(delays, _square(is_far, n) > 0, significant)


def _square(values: np.ndarray, n: int, sign: int = 1) -> np.ndarray:
    """Put the pairs' values above the diagonal, and with this ``sign`` below it."""
    upper = np.zeros((n, n))
    upper[~np.tri(n, dtype=bool)] = values
    return upper + sign * upper.T


def _of_channels(delays: np.ndarray, precision: np.ndarray, n: int) -> np.ndarray:
    """Return the delays of channels whose differences fit the pairs' ``delays``."""
    weights = _square(precision, n)
    # The 1 is a prior of one sample, which also fixes what all channels share.
    normal = np.diag(weights.sum(axis=1) + 1) - weights
    return np.linalg.solve(normal, (weights * _square(delays, n, -1)).sum(axis=1))
