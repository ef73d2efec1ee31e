"""From the samples of some channels to the correction of their equipment."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ...core.blocks import Reader
from ...core.frames import evenly, frame_starts
from . import layouts
from .asymmetry import MOST_REBUILT, rebuilding_filters
from .mixing import FEWEST_BANDS
from .phase_fit import PhaseFit
from .response import Response, read_corrected
from .search import FEWEST_CHANNELS, CannotTell, search
from .spectra import CrossSpectra, Survey, cross_spectra, survey

# A channel's phase is too rough to remove past this misfit. Real EEG reaches 14.
_MISFIT = 25.0
# The search takes a quarter of the frames, or this many, and the final fit all of them
# up to this many.
_FIRST_FRAMES, _MOST_FRAMES = 512, 2**15
# Frames are chosen in runs of this many, so that the rest need not be read.
_RUN = 64


@dataclass(frozen=True)
class Equipment:
    """The equipment of some channels.

    Attributes
    ----------
    rows : ndarray, shape (n,)
        The channels that were measured.
    response : Response
        Their phase lags.
    top : float
        The highest frequency that was used, in radians per sample.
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
) -> Equipment:
    """Measure the equipment of channels of one type, or raise :class:`CannotTell`.

    ``places`` are the channels' rising positions in the file.
    """
    found = _look(read, len(places), segments, sfreq)
    if len(found.live) < len(places):
        read, places = partial(read_rows, read, found.live), places[found.live]
    starts = frame_starts(segments, found.length + 1, found.length // 2)
    n_first = min(max(_FIRST_FRAMES, len(starts) // 4), _MOST_FRAMES)
    spectra = cross_spectra(read, found, _in_runs(starts, n_first))
    try:
        fit, evident = search(spectra, found)
    except CannotTell:
        if (converter := _one_converter(spectra, found, places)) is None:
            raise
        return converter
    top = float(fit.spectra.freqs[-1])
    result = Equipment(found.live, _centred(fit.response), top, evident)
    if not evident:
        return _one_converter(spectra, found, places) or result
    if fit.lost.too_many:
        return replace(result, doubtful=found.live)

    # Frames blur a delay of several samples, so the last steps see corrected data.
    corrected = partial(read_corrected, read, segments, result.response.inverse_taps())
    bins = np.rint(fit.spectra.freqs * found.length / (2 * np.pi)).astype(int)
    starts = _in_runs(starts, _MOST_FRAMES)
    spectra = cross_spectra(corrected, replace(found, bins=bins), starts)
    fit = replace(fit, response=result.response, removed=result.response.terms)
    fit = replace(fit, spectra=spectra).converged().pruned().with_shapes()
    doubtful = found.live[fit.misfit() > _MISFIT]
    result = replace(result, response=_centred(fit.response), doubtful=doubtful)
    if fit.lost.patterns.size:
        return _with_rebuilding(result, fit, found.scale)
    return replace(result, response=layouts.simplified(fit, places) or result.response)


def _in_runs(starts: np.ndarray, most: int) -> np.ndarray:
    """Keep at most this many frames, in runs that are spread over the recording."""
    runs = np.arange(len(starts)) // _RUN
    return starts[np.isin(runs, evenly(np.arange(runs[-1] + 1), most // _RUN))]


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


def _one_converter(
    spectra: CrossSpectra, found: Survey, places: np.ndarray
) -> Equipment | None:
    """Look for a ramp, which shows in data that are too poor for free delays."""
    response = layouts.ramp(spectra, places)
    if response is None:
        return None
    # What a re-reference has spread cannot be rebuilt from such data.
    doubtful = found.live if found.empty.size else found.live[:0]
    top = float(spectra.freqs[-1])
    return Equipment(found.live, response, top, evident=True, doubtful=doubtful)


def _with_rebuilding(result: Equipment, fit: PhaseFit, scale: np.ndarray) -> Equipment:
    """Add the step that rebuilds what subtracted signals spoil, if enough is left."""
    spoilt = fit.lost.spoilt(fit.asymmetry)
    n, n_spoilt = spoilt.shape
    if n_spoilt > MOST_REBUILT * n:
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
