"""Decide what the data show to be equipment, and how to remove it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..core.blocks import Reader
from ..core.frames import evenly, frame_starts
from ..core.workers import Workers
from . import evidence, layouts, mixing
from .coarse import rough_delays
from .evidence import EVIDENT, SUSPECT
from .filters import Response, convolve
from .fitting import Fit
from .lost import Lost, rebuilding_filters
from .mixing import FEWEST_BANDS
from .spectra import CrossSpectra, Survey, cross_spectra, survey

# With fewer independent channels, one true link can pass for a set of delays.
FEWEST_CHANNELS = 8
# A channel's phase is too rough to remove past this misfit. Real EEG reaches 7.
_MISFIT = 20.0
# Delays are sought up to this share of a frame. From this many samples on, they wrap
# around even at low frequencies.
_LONGEST, _LONG = 0.23, 1.6
# Two sets of this many channels, this many samples apart, may be the ends of a link.
_FEWEST_IN_A_SET, _SHORTEST_LINK = 3, 0.5
# An asymmetry of this many times chance is past what one step can explain.
_STRONG = 2.0
# The search takes a quarter of the frames, or this many, and the final fit all of them
# up to this many.
_FIRST_FRAMES, _MOST_FRAMES = 512, 2**15


class CannotTell(Exception):
    """The data cannot show whether there are delays. The message says why."""


@dataclass(frozen=True)
class Estimate:
    """The equipment of some channels.

    Attributes
    ----------
    rows : ndarray, shape (n,)
        The channels that were measured.
    response : Response
        Their phase lags.
    top : float
        The highest frequency that was used, in radians a sample.
    evident : bool
        Whether the data demand that the response be removed.
    patterns, filters : ndarray, shape (n, m)
        U and F of the step ``x - U F' x`` that must follow the removal.
    doubtful : ndarray
        The rows whose links may still be the equipment's.
    """

    rows: np.ndarray
    response: Response
    top: float
    evident: bool = False
    patterns: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    filters: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    doubtful: np.ndarray = field(default_factory=lambda: np.zeros(0, int))


def estimate(
    read: Reader,
    places: np.ndarray,
    segments: np.ndarray,
    sfreq: float,
    workers: Workers,
) -> Estimate:
    """Measure the equipment of channels of one type, or raise :class:`CannotTell`.

    ``places`` are the channels' rising positions in the file.
    """
    found = _look(read, len(places), segments, sfreq)
    if len(found.live) < len(places):
        read, places = partial(read_rows, read, found.live), places[found.live]
    starts = frame_starts(segments, found.length + 1, found.length // 2)
    some = evenly(starts, min(max(_FIRST_FRAMES, len(starts) // 4), _MOST_FRAMES))
    spectra = cross_spectra(read, found, some, workers)
    try:
        fit, evident = _search(spectra, found)
    except CannotTell:
        if (converter := _one_converter(spectra, found, places)) is None:
            raise
        return converter
    top = float(fit.spectra.freqs[-1])
    if not evident:
        nothing = Estimate(found.live, _centred(fit.response), top)
        return _one_converter(spectra, found, places) or nothing

    # Frames blur a delay of several samples, so the last steps see corrected data.
    response = _centred(fit.response)
    corrected = partial(read_corrected, read, segments, response.inverse_taps())
    bins = np.rint(fit.spectra.freqs * found.length / (2 * np.pi)).astype(int)
    starts = evenly(starts, _MOST_FRAMES)
    spectra = cross_spectra(corrected, replace(found, bins=bins), starts, workers)
    fit = replace(fit, spectra=spectra, response=response, removed=response.terms)
    fit = fit.converged().pruned().with_shapes()
    result = Estimate(found.live, _centred(fit.response), top, evident=True)
    result = replace(result, doubtful=found.live[fit.misfit() > _MISFIT])
    if fit.lost.patterns.size:
        return _with_rebuilding(result, fit, found.scale)
    return replace(result, response=layouts.simplified(fit, places) or result.response)


def read_rows(read: Reader, rows: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Read some of the rows."""
    return read(start, stop)[rows]


def _look(read: Reader, n: int, segments: np.ndarray, sfreq: float) -> Survey:
    """Survey the data, if there are enough of them."""
    too_few = CannotTell(f"there are fewer than {FEWEST_CHANNELS} independent channels")
    if n < FEWEST_CHANNELS:
        raise too_few
    found = survey(read, n, segments, sfreq) if len(segments) else None
    if found is None or len(found.bins) < 2 * FEWEST_BANDS:
        raise CannotTell("the data are too short or too narrow in frequency")
    # An average reference may take one dimension.
    if len(found.live) - max(found.empty.shape[1] - 1, 0) < FEWEST_CHANNELS:
        raise too_few
    return found


def _search(spectra: CrossSpectra, found: Survey) -> tuple[Fit, bool]:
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
    rough = rough_delays(spectra, found.length * _LONGEST)
    is_long = np.ptp(rough) > _LONG
    fits = []
    if is_long or _is_far_out(start, rough):
        fits.append(_widened(zero.delayed(rough), found.scale, from_lowest=False))
    if max(predicted, wrapped) > SUSPECT and (
        is_long or wrapped > predicted or not fits
    ):
        fits.append(_widened(zero, found.scale, from_lowest=wrapped > predicted))
    if not fits:
        return start.delayed(start.newton_step()[0][0]), 0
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


def _one_converter(
    spectra: CrossSpectra, found: Survey, places: np.ndarray
) -> Estimate | None:
    """Look for a ramp, which shows in data that are too poor for free delays."""
    response = layouts.ramp(spectra, places)
    if response is None:
        return None
    # What a re-reference has spread cannot be rebuilt from such data.
    doubtful = found.live if found.empty.size else found.live[:0]
    top = float(spectra.freqs[-1])
    return Estimate(found.live, response, top, evident=True, doubtful=doubtful)


def _with_rebuilding(result: Estimate, fit: Fit, scale: np.ndarray) -> Estimate:
    """Add the step that rebuilds what subtracted signals spoil, if enough is left."""
    if not fit.lost.patterns.size:
        return result
    spoilt = fit.lost.spoilt(fit.asymmetry)
    n, n_spoilt = spoilt.shape
    if 4 * n_spoilt > 3 * n:
        return replace(result, doubtful=result.rows)
    filters = rebuilding_filters(spoilt, fit.asymmetry.real.mean(axis=0))
    scale = scale[:, None] / scale.max()
    return replace(result, patterns=spoilt * scale, filters=filters / scale)


def _centred(response: Response) -> Response:
    """Count the delays from the channel that most others agree with."""
    delays = response.terms[0]
    centre = np.sqrt(np.abs(delays[:, None] - delays)).sum(axis=1).argmin()
    shift = np.zeros_like(response.terms)
    shift[0] = -delays[centre]
    return response.plus(shift)


def read_corrected(
    read: Reader, segments: np.ndarray, taps: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """Read a stretch through the filters, which ring only at the ends of segments."""
    reach = taps.shape[1] // 2
    first = segments[segments[:, 1].searchsorted(start, side="right"), 0]
    last = segments[segments[:, 0].searchsorted(stop) - 1, 1]
    low, high = int(max(first, start - reach)), int(min(last, stop + reach))
    x = read(low, high)
    inside = segments[(segments[:, 1] > low) & (segments[:, 0] < high)]
    out = np.zeros(x.shape)
    bounds = inside.clip(low, high) - low
    lengths = bounds[:, 1] - bounds[:, 0]
    for length in np.unique(lengths):
        samples = bounds[lengths == length, :1] + np.arange(length)
        out[:, samples] = convolve(x[:, samples], taps)
    return out[:, start - low : stop - low]
