"""Search cross-spectra for delays, and judge whether they are the equipment's."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from . import mixing
from .asymmetry import Asymmetry, Lost, chance
from .mixing import FEWEST_BANDS
from .phase_fit import PhaseFit
from .spectra import CrossSpectra, Survey

# With fewer independent channels, one true link can pass for a set of delays.
FEWEST_CHANNELS = 8
# Delays are sought up to this share of a frame. From this many samples on, they wrap
# around even at low frequencies.
_LONGEST, _LONG = 0.23, 1.6
# Two sets of this many channels, this many samples apart, may be the ends of a link.
_FEWEST_IN_A_SET, _SHORTEST_LINK = 3, 0.5
# An asymmetry of this many times chance is past what one step can explain.
_STRONG = 2.0
# The steps of the search, in samples.
_COARSE_STEP, _FINE_STEP = 0.25, 0.005
# A channel is left at zero unless its delay explains this share of its phases, and
# within so many samples unless a longer delay explains that much more.
_CLEAR, _NEAR = 0.5, 1.0
# Paths of this many pairs reach channels that are not coherent with the first.
_PATH_LENGTH = 3
# The evidence at which delays are fitted, and at which they are removed. Sound
# recordings of real EEG reach 3.
SUSPECT, EVIDENT = 2.5, 6.0
# So many of the strongest signals may be waves. The others have the same delays if they
# show this share of them.
_WAVES, _ALIKE = 3, 0.7


def search(spectra: CrossSpectra, found: Survey) -> tuple[PhaseFit, bool] | None:
    """Fit the coherent bands, and tell whether the fit is evident.

    The answer is None if the channels are too few, too short or too little mixed to
    tell delays from links.
    """
    # An average reference may take one dimension.
    n_independent = len(found.live) - max(found.empty.shape[1] - 1, 0)
    if n_independent < FEWEST_CHANNELS or len(spectra.counts) < FEWEST_BANDS:
        return None
    bands, caution = mixing.judge(spectra, found.empty)
    if caution == np.inf:
        return None
    fit, strength = _fit(spectra.only(bands), found)
    if strength < EVIDENT:
        return fit, False
    if strength < caution * EVIDENT or _may_be_one_link(fit, found):
        return None
    return fit, True


def _fit(spectra: CrossSpectra, found: Survey) -> tuple[PhaseFit, float]:
    """Fit as far as the data give cause to, and return the evidence as well."""
    zero = PhaseFit.start(spectra, Lost.guess(found.empty, found.scale))
    start = _average_referenced(zero, found.scale)
    predicted, wrapped = _predicted(start), _wrapped(start)
    one_step = start.delayed(start.newton_step()[0][0])
    if zero.lost.too_many:
        return one_step, max(predicted, wrapped)
    rough = rough_delays(spectra, found.length * _LONGEST)
    is_long, wraps = np.ptp(rough) > _LONG, wrapped > predicted
    fits = []
    if is_long or _is_far_out(start, rough):
        fits.append(_widened(zero.delayed(rough), found.scale, from_lowest=False))
    # After a re-reference the rough guess of long delays can be wrong.
    if max(predicted, wrapped) > SUSPECT and (is_long or wraps or not fits):
        fits.append(_widened(zero, found.scale, from_lowest=wraps))
    if not fits:
        return one_step, predicted
    fit = min(fits, key=lambda fit: fit.asymmetry.level.mean())
    return fit, max(predicted, achieved(fit))


def _is_far_out(start: PhaseFit, rough: np.ndarray) -> bool:
    """Tell whether the noise is so low that even short delays need a head start."""
    is_strong = start.asymmetry.excess > _STRONG
    return is_strong and achieved(start.delayed(rough)) > SUSPECT


def _widened(start: PhaseFit, scale: np.ndarray, from_lowest: bool) -> PhaseFit:
    """Fit, and allow for a subtracted reference if that explains evidently more."""
    fit = start.widened(from_lowest)
    if start.lost.n_known or not _may_lack_reference(fit, scale):
        return fit
    other = _average_referenced(start, scale).widened(from_lowest)
    other = replace(other, spectra=start.spectra)
    gain = improvement(fit.asymmetry, other.asymmetry, len(scale))
    return other if gain > EVIDENT else fit


def _average_referenced(fit: PhaseFit, scale: np.ndarray) -> PhaseFit:
    """Take a fit to the average reference, in which any earlier one has cancelled.

    A reference electrode that was dropped leaves no empty direction to betray it.
    """
    if fit.lost.n_known:
        return fit
    lost = fit.lost.with_reference(scale)
    ones, n = lost.patterns[:, 0], len(scale)
    spectra = fit.spectra.mixed(np.eye(n) - np.outer(ones, ones) / n)
    return replace(fit, spectra=spectra, lost=lost)


def _may_lack_reference(fit: PhaseFit, scale: np.ndarray) -> bool:
    """Tell whether a subtracted reference explains more, or shows further delays."""
    other = _average_referenced(replace(fit, shaped=np.zeros_like(fit.shaped)), scale)
    gain = improvement(fit.asymmetry, other.asymmetry, len(scale))
    return max(gain, suspicion(other)) > EVIDENT


def _may_be_one_link(fit: PhaseFit, found: Survey) -> bool:
    """Tell whether a single lagged signal may be all that the delays stand for."""
    delays = fit.response.terms[0]
    ranked = np.sort(delays)
    gap = np.diff(ranked).argmax()
    early = delays <= ranked[gap]
    two_sets = ranked[gap + 1] - ranked[gap] > np.ptp(ranked) / 2 > _SHORTEST_LINK / 2
    if two_sets and min(early.sum(), (~early).sum()) >= _FEWEST_IN_A_SET:
        return not mixing.bridged(fit.asymmetry.real, fit.spectra.counts, early)
    return not _shown_by_tied_channels(fit.spectra, found)


def _shown_by_tied_channels(spectra: CrossSpectra, found: Survey) -> bool:
    """Tell whether delays show without the channels that have just one partner."""
    tied = mixing.tied(spectra, found.empty)
    if tied.all() or tied.sum() < FEWEST_CHANNELS:
        return bool(tied.all())
    lost = Lost.guess(found.empty[tied], found.scale[tied])
    start = PhaseFit.start(spectra.mixed(np.eye(len(tied))[tied]), lost)
    return suspicion(_average_referenced(start, found.scale[tied])) > SUSPECT


def rough_delays(spectra: CrossSpectra, longest: float) -> np.ndarray:
    """Return each channel's delay in samples, of at most ``longest`` either way.

    Under mixing a squared coherency is positive, but for twice the difference of the
    two channels' phases. So every path of such pairs from one channel to another has
    the same phase, and the powers of their matrix sum the paths.
    """
    squares = spectra.squared_coherencies()
    first = np.abs(squares).sum(axis=(0, 1)).argmax()
    paths = squares[:, :, [first]]
    for _ in range(_PATH_LENGTH - 1):
        paths = squares @ paths
    turns, freqs = np.exp(1j * np.angle(paths[..., 0])), spectra.freqs

    def best(turns: np.ndarray, reach: float, step: float) -> tuple[np.ndarray, ...]:
        count = int(reach / step)
        tried = step * np.arange(-count, count + 1)
        scores = (np.exp(2j * np.outer(tried, freqs)) @ turns).real / len(freqs)
        return tried[scores.argmax(axis=0)], scores.max(axis=0)

    near, near_scores = best(turns, _NEAR, _COARSE_STEP)
    far, far_scores = best(turns, longest, _COARSE_STEP)
    delays = np.where(far_scores > near_scores + _CLEAR, far, near)
    turns *= np.exp(2j * np.outer(freqs, delays))
    rest, scores = best(turns, _COARSE_STEP, _FINE_STEP)
    return np.where(scores > _CLEAR, delays + rest, 0)


def _wrapped(start: PhaseFit) -> float:
    """Return the evidence for further delays in the lowest bands, where none wraps."""
    return max(_linear(start, 1), _linear(start, 2))


def suspicion(start: PhaseFit) -> float:
    """Return the evidence for further delays of any length."""
    return max(_predicted(start), _wrapped(start))


def _predicted(start: PhaseFit) -> float:
    """Return the evidence for further delays over at least a third of the bands."""
    n_bands = len(start.basis)
    counts = {max(FEWEST_BANDS, n_bands // part) for part in (3, 2, 1)}
    return max(_linear(start, count) for count in counts)


def _linear(start: PhaseFit, n_bands: int) -> float:
    """Return the evidence for delays in the lowest bands, from one linear step."""
    found, low = start.asymmetry, slice(n_bands)
    step, gain = start.newton_step(n_bands)
    phases = start.basis[low] @ step
    curved = (found.hessian[low] @ phases[..., None])[..., 0]
    by_band = -(phases * (2 * found.gradient[low] + curved)).sum(axis=1)
    left = found.level[low] - by_band / (found.trust * found.n_pairs)[low]
    return gain / (step.shape[1] - 1) / chance(left)


def achieved(fit: PhaseFit) -> float:
    """Return the evidence for a response, beside the patterns that it ignores."""
    before = Asymmetry.measure(fit.spectra, fit.lost.turned(fit.phases))
    n_terms = int(fit.free.sum()) - 1 + fit.lost.n_unknown * len(fit.shaped)
    return improvement(before, fit.asymmetry, n_terms)


def improvement(before: Asymmetry, after: Asymmetry, n_terms: int) -> float:
    """Return the evidence for whatever leads from ``before`` to ``after``."""
    gain = (before.level - after.level) @ (after.n_pairs * after.trust)
    return float(gain) / n_terms / chance(after.level)


def holds_for_all_signals(fit: PhaseFit) -> bool | None:
    """Tell whether the signals beside the strongest have the fitted phases too.

    Equipment delays everything in a channel alike, but a travelling wave leaves the
    local background as it is. The answer is None if those signals cannot tell.
    """
    found, n = fit.asymmetry, len(fit.shaped)
    strongest = np.linalg.eigh(found.real)[1][..., -max(1, min(n // 8, _WAVES)) :]
    patterns = np.concatenate([fit.lost.turned(fit.phases), strongest * n**0.5], -1)
    rest = Asymmetry.measure(fit.corrected, patterns)
    precision = np.einsum("fi,fij,fj->", fit.phases, rest.hessian, fit.phases)
    share = 1 - np.vdot(fit.phases, rest.gradient) / max(precision, 1e-9)
    # Both the phases and their absence must be evident at the least.
    if precision / chance(rest.level) < EVIDENT * n:
        return None
    return bool(share > _ALIKE)
