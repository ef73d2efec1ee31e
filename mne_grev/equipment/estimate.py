"""Decide what the data show to be equipment, and how to remove it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..core.blocks import Reader
from ..core.frames import evenly, frame_starts
from ..core.workers import Workers
from . import evidence, mixing
from .filters import Response, convolve
from .fitting import Fit
from .lost import Lost, rebuilding_filters
from .spectra import CrossSpectra, Survey, cross_spectra, survey

# With fewer independent channels, one true link can pass for a set of delays.
FEWEST_CHANNELS = 8
_FEWEST_BANDS = 3
# Evidence at which delays are fitted, and at which they are removed.
_SUSPECT, _EVIDENT = 2.5, 6.0
# Dependence in nats a channel: that of a band which shows phases, that of the most
# mixed bands, and the part of the latter which no tree of links explains.
_COHERENT, _MIXED, _LOOPED = 0.03, 0.2, 0.04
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
    read: Reader, n: int, segments: np.ndarray, sfreq: float, workers: Workers
) -> Estimate:
    """Measure the equipment of n channels of one type, or raise :class:`CannotTell`."""
    found = _look(read, n, segments, sfreq)
    if len(found.live) < n:
        read = partial(read_rows, read, found.live)
    starts = frame_starts(segments, found.length + 1, found.length // 2)
    some = evenly(starts, min(max(_FIRST_FRAMES, len(starts) // 4), _MOST_FRAMES))
    spectra = _mixed_bands(cross_spectra(read, found, some, workers), found)
    fit, evident = _search(spectra, found)
    response, top = _centred(fit.response), float(spectra.freqs[-1])
    if not evident:
        return Estimate(found.live, response, top)

    # Frames blur a delay of several samples, so the last steps see corrected data.
    corrected = partial(_read_corrected, read, segments, response.inverse_taps())
    bins = np.rint(spectra.freqs * found.length / (2 * np.pi)).astype(int)
    starts = evenly(starts, _MOST_FRAMES)
    spectra = cross_spectra(corrected, replace(found, bins=bins), starts, workers)
    fit = replace(fit, spectra=spectra, response=response, removed=response.terms)
    fit = fit.converged().with_shapes()
    result = Estimate(found.live, _centred(fit.response), top, evident=True)
    return _with_rebuilding(result, fit, found.scale)


def read_rows(read: Reader, rows: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Read some of the rows."""
    return read(start, stop)[rows]


def _look(read: Reader, n: int, segments: np.ndarray, sfreq: float) -> Survey:
    """Survey the data, if there are enough of them."""
    too_few = CannotTell(f"there are fewer than {FEWEST_CHANNELS} independent channels")
    if n < FEWEST_CHANNELS:
        raise too_few
    found = survey(read, n, segments, sfreq)
    if found is None or len(found.bins) < 2 * _FEWEST_BANDS:
        raise CannotTell("the data are too short or too narrow in frequency")
    # An average reference may take one dimension.
    if len(found.live) - max(found.empty.shape[1] - 1, 0) < FEWEST_CHANNELS:
        raise too_few
    return found


def _mixed_bands(spectra: CrossSpectra, found: Survey) -> CrossSpectra:
    """Keep the bands in which the channels are coherent, if they are mixed enough."""
    if len(spectra.counts) < _FEWEST_BANDS:
        raise CannotTell("the data are too short for so many channels")
    coherencies = mixing.coherency(spectra.bands(), found.empty)
    dependence = mixing.dependence(coherencies, spectra.counts)
    best = np.argsort(dependence)[-_FEWEST_BANDS:]
    looped = dependence[best] - mixing.dependence_of_tree(coherencies[best])
    # Taking a signal out of all channels makes loops in any network.
    has_loops = found.empty.size or np.median(looped) > _LOOPED
    if dependence[best].min() < _MIXED or not has_loops:
        raise CannotTell("the channels are too little mixed to tell delays from links")
    return spectra.only(dependence > _COHERENT)


def _search(spectra: CrossSpectra, found: Survey) -> tuple[Fit, bool]:
    """Fit as far as the data give cause to, and tell whether the fit is equipment."""
    # A reference electrode that was dropped leaves no empty direction to betray it.
    lost = Lost.guess(found.empty, found.scale)
    start = Fit.start(
        spectra, lost if lost.n_known else lost.with_reference(found.scale)
    )
    n_bands = len(spectra.counts)
    # Long delays wrap around in all but the lowest bands.
    narrow = [evidence.predicted(start, count) for count in (1, 2)]
    broad = [evidence.predicted(start, max(3, n_bands // part)) for part in (3, 2, 1)]
    if max(narrow + broad) < _SUSPECT:
        return replace(
            start, response=start.response.plus(start.newton_step()[0])
        ), False
    fit = start.widened().with_shapes()
    if max(*broad, evidence.achieved(start, fit)) < _EVIDENT:
        return fit, False
    if lost.n_known:
        return fit, True
    plain = replace(fit, lost=lost).converged().with_shapes()
    need = evidence.improvement(plain.asymmetry, fit.asymmetry, len(found.live))
    return (fit if need > _EVIDENT else plain), True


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


def _read_corrected(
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
