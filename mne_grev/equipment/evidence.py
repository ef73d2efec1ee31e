"""How strongly the data demand a correction.

True links are asymmetric too, and some of their asymmetry always looks like delays.
So each measure is a ratio like Fisher's F: the asymmetry explained for each term that
was fitted, over the asymmetry left for each degree of freedom. Noise and true links
give about 1.
"""

from __future__ import annotations

from .asymmetry import Asymmetry, chance
from .fitting import Fit
from .mixing import FEWEST_BANDS

# The evidence at which delays are fitted, and at which they are removed. Sound
# recordings of real EEG reach 3.
SUSPECT, EVIDENT = 2.5, 6.0


def wrapped(start: Fit) -> float:
    """Return the evidence for further delays in the lowest bands, where none wraps."""
    return max(_linear(start, 1), _linear(start, 2))


def suspicion(start: Fit) -> float:
    """Return the evidence for further delays of any length."""
    return max(predicted(start), wrapped(start))


def predicted(start: Fit) -> float:
    """Return the evidence for further delays over at least a third of the bands."""
    n_bands = len(start.basis)
    counts = {max(FEWEST_BANDS, n_bands // part) for part in (3, 2, 1)}
    return max(_linear(start, count) for count in counts)


def _linear(start: Fit, n_bands: int) -> float:
    """Return the evidence for delays in the lowest bands, from one linear step."""
    found, low = start.asymmetry, slice(n_bands)
    step, gain = start.newton_step(n_bands)
    phases = start.basis[low] @ step
    curved = (found.hessian[low] @ phases[..., None])[..., 0]
    by_band = -(phases * (2 * found.gradient[low] + curved)).sum(axis=1)
    left = found.level[low] - by_band / (found.trust * found.n_pairs)[low]
    return gain / (step.shape[1] - 1) / chance(left)


def achieved(fit: Fit) -> float:
    """Return the evidence for a response, beside the patterns that it ignores."""
    before = Asymmetry.measure(fit.spectra, fit.lost.turned(fit.phases))
    n_terms = int(fit.free.sum()) - 1 + fit.lost.n_unknown * len(fit.shaped)
    return improvement(before, fit.asymmetry, n_terms)


def improvement(before: Asymmetry, after: Asymmetry, n_terms: int) -> float:
    """Return the evidence for whatever leads from ``before`` to ``after``."""
    gain = (before.level - after.level) @ (after.n_pairs * after.trust)
    return float(gain) / n_terms / chance(after.level)
