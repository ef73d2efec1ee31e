"""Search cross-spectra for delays, and judge whether they are the equipment's."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from . import evidence, mixing
from .coarse import rough_delays
from .evidence import EVIDENT, SUSPECT
from .fitting import Fit
from .lost import Lost
from .mixing import FEWEST_BANDS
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


class CannotTell(Exception):
    """The data cannot show whether there are delays. The message says why."""


def search(spectra: CrossSpectra, found: Survey) -> tuple[Fit, bool]:
    """Fit the coherent bands, and tell whether the fit is equipment."""
    if len(spectra.counts) < FEWEST_BANDS:
        raise CannotTell("the data are too short for so many channels")
    unclear = CannotTell("the channels are too little mixed to tell delays from links")
    bands, caution = mixing.judge(spectra, found.empty)
    if caution == np.inf:
        raise unclear
    spectra = spectra.only(bands)
    fit, strength = _fit(spectra, found)
    if strength < EVIDENT:
        return fit, False
    if strength < caution * EVIDENT or _may_be_one_link(fit, found):
        raise unclear
    return fit, True


def _fit(spectra: CrossSpectra, found: Survey) -> tuple[Fit, float]:
    """Fit as far as the data give cause to, and return the evidence as well."""
    zero = Fit.start(spectra, Lost.guess(found.empty, found.scale))
    start = _average_referenced(zero, found.scale)
    predicted, wrapped = evidence.predicted(start), evidence.wrapped(start)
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
    return fit, max(predicted, evidence.achieved(fit))


def _is_far_out(start: Fit, rough: np.ndarray) -> bool:
    """Tell whether the noise is so low that even short delays need a head start."""
    is_strong = start.asymmetry.excess > _STRONG
    return is_strong and evidence.achieved(start.delayed(rough)) > SUSPECT


def _widened(start: Fit, scale: np.ndarray, from_lowest: bool) -> Fit:
    """Fit, and allow for a subtracted reference if that explains evidently more."""
    fit = start.widened(from_lowest)
    if start.lost.n_known or not _may_lack_reference(fit, scale):
        return fit
    other = _average_referenced(start, scale).widened(from_lowest)
    other = replace(other, spectra=start.spectra)
    gain = evidence.improvement(fit.asymmetry, other.asymmetry, len(scale))
    return other if gain > EVIDENT else fit


def _average_referenced(fit: Fit, scale: np.ndarray) -> Fit:
    """Take a fit to the average reference, in which any earlier one has cancelled.

    A reference electrode that was dropped leaves no empty direction to betray it.
    """
    if fit.lost.n_known:
        return fit
    lost = fit.lost.with_reference(scale)
    ones, n = lost.patterns[:, 0], len(scale)
    spectra = fit.spectra.mixed(np.eye(n) - np.outer(ones, ones) / n)
    return replace(fit, spectra=spectra, lost=lost)


def _may_lack_reference(fit: Fit, scale: np.ndarray) -> bool:
    """Tell whether a subtracted reference explains more, or shows further delays."""
    other = _average_referenced(replace(fit, shaped=np.zeros_like(fit.shaped)), scale)
    gain = evidence.improvement(fit.asymmetry, other.asymmetry, len(scale))
    return max(gain, evidence.suspicion(other)) > EVIDENT


def _may_be_one_link(fit: Fit, found: Survey) -> bool:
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
    start = Fit.start(spectra.mixed(np.eye(len(tied))[tied]), lost)
    return evidence.suspicion(_average_referenced(start, found.scale[tied])) > SUSPECT
