"""From the samples of some channels to the correction of their equipment."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ...core.blocks import Reader
from ...core.frames import evenly, frame_starts
from .asymmetry import MOST_REBUILT, Asymmetry, orthonormal, rebuilding_filters
from .layouts import LONGEST_TURN, equipment_layout
from .mixing import FEWEST_BANDS
from .pairs import pair_delays
from .phase_fit import PhaseFit
from .response import Response, read_corrected
from .search import SUSPECT, holds_for_all_signals, improvement, search
from .spectra import CrossSpectra, Survey, cross_spectra, survey

# A channel's phase is too rough to remove past this misfit. Real EEG reaches 14.
_MISFIT = 25.0
# The search takes a quarter of the frames, or this many, and the final fit all of them
# up to this many.
_FIRST_FRAMES, _MOST_FRAMES = 512, 2**15
# Frames are chosen in runs of this many, so that the rest need not be read.
_RUN = 64
# An amplifier's filter leaves nothing past this many images of the band.
_MOST_IMAGES = 3
# Delays of whole samples turn no image: its phases then spread less than this.
_WHOLE_SAMPLES = 1e-6


class CannotTell(Exception):
    """The data cannot show whether there are delays. The message says why."""


@dataclass(frozen=True)
class Equipment:
    """The equipment of some channels.

    Attributes
    ----------
    rows : ndarray, shape (n,)
        The channels that were measured.
    response : Response
        The phase lags that fit best.
    top : float
        The highest frequency that was used, in radians per sample.
    established : ndarray, shape (n,) | None
        The delays of converters and systems, in samples, if the data prove any.
    possible : bool
        Whether the response, and any rebuilding, may be the equipment's as well.
    evident : bool
        Whether many signals show that response alike, so that it is no link or wave.
    patterns, filters : ndarray, shape (n, m)
        U and F of the step ``x - U F' x`` that must follow its removal.
    beyond : ndarray of bool, shape (n, n) | None
        The pairs whose links it cannot explain.
    doubtful : ndarray
        The rows that even it leaves with a delay.
    """

    rows: np.ndarray
    response: Response
    top: float
    established: np.ndarray | None = None
    possible: bool = False
    evident: bool = False
    patterns: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    filters: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    beyond: np.ndarray | None = None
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
    found = survey(read, len(places), segments, sfreq) if len(segments) else None
    if found is None or len(found.bins) < FEWEST_BANDS:
        raise CannotTell("the data are too short or too narrow in frequency")
    if len(found.live) < 2:
        raise CannotTell("there is just one channel")
    if len(found.live) < len(places):
        read, places = partial(read_rows, read, found.live), places[found.live]
    starts = frame_starts(segments, found.length + 1, found.length // 2)
    n_first = min(max(_FIRST_FRAMES, len(starts) // 4), _MOST_FRAMES)
    spectra = cross_spectra(read, found, _in_runs(starts, n_first))
    searched = search(spectra, found)
    if searched is None:
        return _from_pairs(spectra, found)
    fit, evident = searched
    result = Equipment(found.live, _centred(fit.response), float(fit.spectra.freqs[-1]))
    if not evident:
        return result
    if fit.lost.too_many:
        return replace(result, doubtful=found.live)

    # Frames blur a delay of several samples, so the last steps see corrected data.
    corrected = partial(read_corrected, read, segments, result.response.inverse_taps())
    bins = np.rint(fit.spectra.freqs * found.length / (2 * np.pi)).astype(int)
    starts = _in_runs(starts, _MOST_FRAMES)
    aligned = cross_spectra(corrected, replace(found, bins=bins), starts)
    fit = replace(fit, response=result.response, removed=result.response.terms)
    fit = replace(fit, spectra=aligned).converged().pruned().with_shapes()
    alike = holds_for_all_signals(fit)
    if alike is None:
        return _from_pairs(spectra, found)
    result = replace(result, response=_centred(fit.response))
    return _of_evident_fit(result, fit, places, found) if alike else result


def _from_pairs(spectra: CrossSpectra, found: Survey) -> Equipment:
    """Find the delays that a converter may have, where none can be established."""
    delays, beyond, significant = pair_delays(spectra)
    response, top = Response(delays[None], np.zeros(0)), float(spectra.freqs[-1])
    return Equipment(found.live, response, top, possible=significant, beyond=beyond)


def _of_evident_fit(
    result: Equipment, fit: PhaseFit, places: np.ndarray, found: Survey
) -> Equipment:
    """Split a fit into what equipment is known to do, and what it may have done."""
    doubtful = result.rows[fit.misfit() > _MISFIT]
    result = replace(result, evident=True, possible=True, doubtful=doubtful)
    layout, terms = equipment_layout(fit, places), result.response.terms.copy()
    if layout is not None:
        offset = np.median((terms[0] - layout)[~fit.shaped])
        terms[0] = np.where(fit.shaped, terms[0] - offset, layout)
    # A channel that is far from all others in time, and mostly has a signal of its own,
    # is a stimulus or the end of a link.
    own_share = 1 / np.einsum("fii,fii->fi", fit.asymmetry.metric, fit.asymmetry.real)
    n_near = (np.abs(terms[0] - terms[0, :, None]) <= LONGEST_TURN).sum(axis=1)
    apart = (n_near == 1) & (np.median(own_share, axis=0) > 1 / 2)
    terms[:, apart] = 0
    terms[0, apart] = 0 if layout is None else layout[apart]
    result = replace(result, response=replace(result.response, terms=terms))
    if fit.lost.patterns.size:
        # Differing filters spread into so many components that rebuilt data show other
        # links than aligned ones: a third of them, on real EEG.
        if fit.shaped.any():
            return replace(result, possible=False, doubtful=result.rows)
        return _with_rebuilding(result, fit, fit.lost.spoilt(fit.asymmetry), found)
    if layout is None or not layout.any():
        return result
    result = replace(result, established=layout, possible=bool(fit.shaped.any()))
    aliases = _aliases(fit, layout, found.scale)
    return _with_rebuilding(result, fit, aliases, found) if aliases.size else result


def _aliases(fit: PhaseFit, delays: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return the patterns, (n, m), of any common signal from above Nyquist.

    A channel samples it t samples late, so its k-th image keeps the phase ``2 pi k t``
    after the delay is undone.
    """
    kept, before, n = np.zeros((len(scale), 0)), fit.asymmetry, len(scale)
    for image in range(1, 1 + min(_MOST_IMAGES, n // 8)):
        waves = np.exp(2j * np.pi * image * delays) / scale
        patterns = orthonormal(np.column_stack([kept, waves.real, waves.imag]))
        after = Asymmetry.measure(fit.corrected, patterns[None])
        if (
            np.std(waves * scale) < _WHOLE_SAMPLES
            or improvement(before, after, 2 * n) < SUSPECT
        ):
            break
        kept, before = patterns, after
    return kept


def _in_runs(starts: np.ndarray, most: int) -> np.ndarray:
    """Keep at most this many frames, in runs that are spread over the recording."""
    runs = np.arange(len(starts)) // _RUN
    return starts[np.isin(runs, evenly(np.arange(runs[-1] + 1), most // _RUN))]


def read_rows(read: Reader, rows: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Read some of the rows."""
    return read(start, stop)[rows]


def _with_rebuilding(
    result: Equipment, fit: PhaseFit, spoilt: np.ndarray, found: Survey
) -> Equipment:
    """Add the step that rebuilds the ``spoilt`` patterns, if enough is left."""
    n, n_spoilt = spoilt.shape
    if n_spoilt > MOST_REBUILT * n:
        return replace(result, doubtful=result.rows)
    filters = rebuilding_filters(spoilt, fit.asymmetry.real.mean(axis=0))
    # What the user took out of the data, such as their mean, must stay out.
    lost, empty = fit.lost.patterns, found.empty
    back = lost @ np.linalg.pinv(empty.T @ lost)
    spoilt = np.hstack([spoilt - back @ (empty.T @ spoilt), back])
    filters = np.hstack([filters, empty])
    scale = found.scale[:, None] / found.scale.max()
    return replace(
        result, possible=True, patterns=spoilt * scale, filters=filters / scale
    )


def _centred(response: Response) -> Response:
    """Count the delays from the channel that most others agree with."""
    delays = response.terms[0]
    centre = np.sqrt(np.abs(delays[:, None] - delays)).sum(axis=1).argmin()
    shift = np.zeros_like(response.terms)
    shift[0] = -delays[centre]
    return response.plus(shift)
