"""Delays from pairs of channels, for data too poor to establish any.

With few or little mixed channels, a link and a delay can be the same data. This finds
the delays that a converter could have, so that links can be checked without them too.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import special

from ...core.linalg import WORKSPACE
from .spectra import BIN_OVERLAP, CrossSpectra

# The delays that are tried for a pair, in samples.
_TRIED = np.linspace(-4, 4, 129)
# A converter reads all its channels within one sample. A pair is further apart if it
# is so within this many standard errors, or this many samples if that is less.
_TURN, _ERRORS, _MOST_SLACK = 0.99, 2.5, 0.25
# Delays matter if some pair's are significant at this level, over all pairs. Weaker
# ones are weaker still in the check, which spreads its evidence over many lags.
_SIGNIFICANT = 0.05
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
    squares = squares[:, first, second]
    coherence = np.abs(squares)
    terms = squares * (spectra.n_frames / BIN_OVERLAP)
    terms /= 1 - coherence.clip(max=_MOST_COHERENT)
    turns = np.exp(2j * np.outer(_TRIED, freqs)).astype(np.complex64)
    pieces = np.array_split(terms, 1 + len(_TRIED) * len(first) // WORKSPACE, axis=1)
    own = np.concatenate(
        [_TRIED[(turns @ some).real.argmax(axis=0)] for some in pieces]
    )
    turned = terms * np.exp(2j * np.outer(freqs, own))
    precision = np.maximum(2 * freqs**2 @ turned.real, 1e-9)
    own -= (freqs @ turned.imag / precision).clip(-0.1, 0.1)  # a Newton step
    slack = np.minimum(_ERRORS / np.sqrt(precision), _MOST_SLACK)
    is_beyond = np.abs(own) + slack >= _TURN

    weights, differences = np.zeros((2, n, n))
    weights[first, second] = weights[second, first] = precision * ~is_beyond
    differences[first, second], differences[second, first] = own, -own
    # The 1 is a prior of one sample, which also fixes what all channels share.
    laplacian = np.diag(weights.sum(axis=1) + 1) - weights
    delays = np.linalg.solve(laplacian, (weights * differences).sum(axis=1))
    delays /= max(1, np.ptp(delays))
    turned = terms * np.exp(2j * np.outer(freqs, delays[first] - delays[second]))
    # A link's phase swings to and fro. So the gain is held against what is left, as in
    # an F-test, and not against noise alone.
    left = BIN_OVERLAP * (np.abs(turned) - turned.real).mean(axis=0)
    gain = (turned - terms).real.sum(axis=0) / np.maximum(left, 1)
    p = special.chdtrc(1, gain[~is_beyond].max(initial=0)) * len(first)
    beyond = np.zeros((n, n), bool)
    beyond[first, second] = beyond[second, first] = is_beyond
    return PairDelays(delays, beyond, p < _SIGNIFICANT)
