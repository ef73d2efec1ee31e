"""Which time scale each link is read from, in one recording or in a group.

A result of the ladder keeps two dicts of arrays, whose first axis counts the scales
from the finest on. ``by_scale`` holds the measures. ``ladder`` holds "decim" and, for
each pair of nodes, its "order" in samples of the input and the evidence:

- "asymmetry", the squared t of net TRGC, less the 1 that chance gives, and less what
  the next coarser scale contradicts;
- "strength", the chi-square of GC in both directions, less what chance gives;
- for spectra, "needed" in their place: 1 if the next finer scale's model misses
  something at the frequencies that this scale holds.

None changes when time is reversed. The evidence of a group is that of its members added
up, with "count" for their number, so it is blind to any condition.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from .axes import Bands

Arrays = dict[str, np.ndarray]

# A scale holds the frequencies up to this share of its rate. Higher ones come too close
# to the anti-alias filter. From the second share on, it fades into the next finer one.
HIGHEST_SHARE, _FADING_FROM = 1 / 3, 1 / 4
# An asymmetry counts as evidence if chance gives it less often than this.
_CLEAR_P = 0.01
# GC counts from this chi-square on, which is six standard deviations at 16 lags.
_CLEAR_STRENGTH = 50.0
# A finer scale blurs delays less, so it wins if it has this share of the best evidence.
_NEARLY_AS_GOOD = 0.7


def band_tops(freqs: np.ndarray | None, bands: Bands | None) -> np.ndarray | None:
    """Return the highest frequency of each entry of a frequency axis."""
    return freqs if bands is None else np.array([high for _, high in bands.values()])


def reach(rates: np.ndarray, tops: np.ndarray, fade: bool) -> np.ndarray:
    """Return how far each scale may serve each frequency, from 0 to 1."""
    shares = tops / rates[:, None]
    served = (shares <= HIGHEST_SHARE) * 1.0
    if fade:
        served = np.interp(shares, [_FADING_FROM, HIGHEST_SHARE], [1, 0])
    served[0] = 1
    return served


def scale_weights(
    ladder: Arrays, sfreq: float, freqs: np.ndarray | None, bands: Bands | None
) -> np.ndarray:
    """Return each scale's share in each link, (n_scales, n_nodes, n_nodes, ...).

    Temporal GC comes from one scale. A frequency or band comes from the coarsest that
    holds it, unless the finer ones miss nothing there: those see short delays better.
    """
    tops = band_tops(freqs, bands)
    if tops is None:
        chosen = choose_scale(ladder)
        return np.equal.outer(np.arange(len(ladder["decim"])), chosen) * 1.0
    needed = ladder["needed"] > 0
    needed[0] = True
    served = reach(sfreq / ladder["decim"], tops, fade=bands is None)
    weights, left = needed[..., None] * served[:, None, None], 1.0
    for own in weights[::-1]:
        own *= left
        left = left - own
    return weights


def choose_scale(ladder: Arrays) -> np.ndarray:
    """Return the number of the scale at which each pair's direction is clearest.

    A pair with no clear direction, as under balanced feedback or mixing, takes the
    scale of its strongest GC, and a pair without that the finest.
    """
    count, asymmetry, strength = (ladder[k] for k in ("count", "asymmetry", "strength"))
    is_directed = special.chdtrc(count, asymmetry + count) < _CLEAR_P
    is_strong = strength > _CLEAR_STRENGTH * np.sqrt(count)
    asymmetry = asymmetry * is_directed
    clearest = np.argmax(asymmetry >= _NEARLY_AS_GOOD * asymmetry.max(axis=0), axis=0)
    strongest = np.argmax(strength * is_strong, axis=0)
    return np.where(is_directed.any(axis=0), clearest, strongest)


def main_scale(ladder: Arrays) -> int:
    """Return the number of the one scale that suits all pairs best."""
    if "asymmetry" not in ladder:
        return 0
    summed = {k: v.sum(axis=(1, 2)) / 2 for k, v in ladder.items() if v.ndim == 3}
    return int(choose_scale(ladder | summed))


def blend(stacked: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Add up values, (n_scales, ...), by their weights. A scale of none may be NaN."""
    weights = weights.reshape(weights.shape + (1,) * (stacked.ndim - weights.ndim))
    return np.where(weights > 0, stacked * weights.astype(stacked.dtype), 0).sum(axis=0)


def highest(stacked: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the highest value among the scales that have any weight."""
    weights = weights.reshape(weights.shape + (1,) * (stacked.ndim - weights.ndim))
    return np.where(weights > 0, stacked, -np.inf).max(axis=0)


def describe_links(
    ladder: Arrays, weights: np.ndarray, sfreq: float, like: np.ndarray
) -> Arrays:
    """Return each link's "rate" and "order", with the shape and NaN of ``like``."""
    most = weights.argmax(axis=0)
    orders = ladder["order"].reshape(ladder["order"].shape + (1,) * (most.ndim - 2))
    found = {
        "rate": sfreq / ladder["decim"][most],
        "order": np.take_along_axis(orders, most[None], axis=0)[0],
    }
    shape = most.shape + (1,) * (like.ndim - most.ndim)
    return {
        name: np.where(np.isnan(like), np.nan, values.reshape(shape))
        for name, values in found.items()
    }
