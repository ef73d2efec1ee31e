"""How strongly the data demand a correction.

True links are asymmetric too, and some of their asymmetry always looks like delays.
So each measure is a ratio like Fisher's F: the asymmetry explained for each term that
was fitted, over the asymmetry left for each degree of freedom. What is left counts as
if it were the same in all bands, as that of a broadband link is. Noise and true links
give about 1.
"""

from __future__ import annotations

import numpy as np

from .asymmetry import Asymmetry
from .fitting import Fit


def _ratio(gain: float, n_terms: int, left: np.ndarray) -> float:
    return gain / n_terms / (1 + len(left) * max(float(np.median(left)) - 1, 0))


def predicted(start: Fit, n_bands: int) -> float:
    """Return the evidence for delays in the lowest bands, from one linear step."""
    found, low = start.asymmetry, slice(n_bands)
    step, gain = start.newton_step(n_bands)
    phases = start.basis[low] @ step
    curved = (found.hessian[low] @ phases[..., None])[..., 0]
    by_band = -(phases * (2 * found.gradient[low] + curved)).sum(axis=1)
    left = found.level[low] - by_band / (found.trust * found.n_pairs)[low]
    return _ratio(gain, step.shape[1] - 1, left)


def achieved(start: Fit, fit: Fit) -> float:
    """Return the evidence for a response, beside the patterns that it ignores."""
    before = Asymmetry.measure(start.spectra, fit.lost.turned(fit.phases))
    return improvement(before, fit.asymmetry, int(fit.free.sum()) - 1)


def improvement(before: Asymmetry, after: Asymmetry, n_terms: int) -> float:
    """Return the evidence for whatever leads from ``before`` to ``after``."""
    gain = (before.level - after.level) @ (after.n_pairs * after.trust)
    return _ratio(float(gain), n_terms, after.level)
